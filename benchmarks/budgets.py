"""`auto` within budgets of flash and time, and on every emulated board."""

from benchmarks.auto import error_ratio, errors, searched
from benchmarks.steps import on_board, published_pipeline
from benchmarks.targets import Target
from fieldcast.hil.boards import BOARDS
from fieldcast.pages.table import Table
from fieldcast.pages.terminal import show_table
from fieldcast.trainer.dataset import Dataset
from fieldcast.trainer.job import Job
from fieldcast.trainer.scenarios import SCENARIOS
from fieldcast.trainer.scores import score_on_host
from fieldcast.trainer.training import fit_bundle

UNO_BUDGETS_KB = (8, 16, 24)
LATENCY_CYCLES = 7500
DEFAULT, AMPLE = "default, Mega", "ample time, Mega"


def benchmark(dataset: Dataset) -> list[Target]:
    published, mismatches = fit_bundle(Job(dataset), "paper-ridge"), 0
    paper_ridge = errors(published, score_on_host(dataset, published.forecaster, SCENARIOS["clean"], 0))[0]
    cases = {f"{size} KB, Uno": {"board": "uno", "max_flash": f"{size}KB"} for size in UNO_BUDGETS_KB}
    cases |= {f"{LATENCY_CYCLES:,} cycles, Mega": {"board": "mega2560", "max_latency": LATENCY_CYCLES}}
    cases |= {AMPLE: {"board": "mega2560", "max_latency": 10**6}, DEFAULT: {"board": "mega2560"}}
    targets, rows, ratios = [], [], {}
    for name, given in cases.items():
        bundle, _ = searched(dataset, horizon=("1",), **given)
        everywhere = {
            board.name: on_board(bundle, "fixed", board, dataset, ("clean", "combined"))
            for board in BOARDS.values()
            if board.emulated and (board.name != "uno" or name not in (DEFAULT, AMPLE))
        }
        mismatches += sum(len(run.wrong_steps) for runs, _ in everywhere.values() for run in runs)
        (clean, combined), worst = everywhere[given["board"]]
        ratio = ratios[name] = error_ratio(errors(bundle, clean.scores)[0], paper_ridge)
        sizes = (
            clean.firmware.flash_bytes,
            max(clean.ram_bytes, combined.ram_bytes),
            clean.replay.step_counts.mean(),
            worst,
        )
        rows.append(
            [
                name,
                *(f"{size:,.0f}" for size in sizes),
                f"{ratio:.3f}",
                f"{errors(bundle, combined.scores)[0, 0]:.3f}",
            ]
        )
        if "max_flash" in given:
            targets.append(Target(f"auto: flash within {name}", sizes[0], at_most=clean.budget.flash_bytes))
        if name == DEFAULT:
            gain = published_pipeline(published, dataset)[0] / sizes[2]
            targets.append(Target("auto: fewer cycles than the published pipeline, mean", gain, at_least=40))
            targets.append(
                Target("auto: its error over that with ample time", ratio / ratios[AMPLE], at_most=1.01)
            )
        if given.get("max_latency") == LATENCY_CYCLES:
            targets.append(Target(f"auto: worst step within {name}", worst, at_most=LATENCY_CYCLES))
            targets.append(Target("auto: its error ratio to paper-ridge, clean", ratio, at_most=1.02))
    headers = ["budget", "flash (B)", "RAM (B)", "mean cycles", "worst cycles", "clean ratio", "combined °C"]
    show_table(Table("auto within budgets, one reading ahead", headers, rows))
    return [*targets, Target("auto: mismatches on all emulated boards", mismatches, at_most=0)]
