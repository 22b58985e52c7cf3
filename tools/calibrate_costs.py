"""Writes trainer/auto/costs.json from real builds. Run it after changing the generated C or a compiler.

It builds designs of the search, for the sample with several sets of channels and horizons, on every emulated
board. The weights are non-negative least squares of the relative error, raised to cover 95% of builds.
"""

import json
from collections import Counter
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import nnls

from fieldcast.forecaster.bundle import Bundle, Training
from fieldcast.hil.boards import BOARDS
from fieldcast.pipeline.budget import worst_case
from fieldcast.pipeline.progress import no_bar
from fieldcast.pipeline.settings.table import Settings
from fieldcast.pipeline.sources import load_log
from fieldcast.pipeline.target import BuildTarget
from fieldcast.pipeline.trainer import Trainer
from fieldcast.trainer.auto import costs
from fieldcast.trainer.auto.explorer import explore

STATIONS = (
    {},
    {"horizon": ["1", "12"], "with_lstm": True},
    {"channel": ["temperature"], "horizon": ["1", "6", "36"]},
    {"channel": ["temperature", "humidity", "pressure"], "clock": False},
    {"channel": ["dew_point"], "horizon": ["6"], "with_lstm": True},
    {"channel": ["wind_speed", "wind_direction", "rain_daily"], "horizon": ["1", "3"]},
    {"channel": ["temperature", "pressure", "wind_direction", "rain_rate"], "horizon": ["6"]},
)
DESIGNS_EACH = 7
COVERED = 0.95
MAX_NODES = 9000
HELD_ONLY = ("table", "row", "term", "sum", "tree", "node", "wide_leaf")


def designs() -> list[Bundle]:
    random, bundles = np.random.default_rng(0), []
    for station in STATIONS:
        settings = Settings(**station)
        explorer = explore(Trainer(load_log(None, settings)[0], settings, no_bar).job)
        for flash in np.geomspace(1e-6, 3e-3, DESIGNS_EACH):
            # Uneven prices, so that the counts of the parts do not all rise together.
            prices = {
                "term": 3,
                "node": 5,
                "feature": 15,
                "average": 40,
                "monitor": 50,
                "any_clock": 99,
                "table": 20,
            }
            price = Counter({name: flash * size * random.lognormal(0, 1.2) for name, size in prices.items()})
            fitted = explorer.finish(explorer.chooser.choose(price))
            if fitted.forecaster.integer_graph.tree_nodes <= MAX_NODES:
                training = Training("auto", "", 0, "", 1, False, (), (), {})
                bundles.append(Bundle(fitted.forecaster, training, fitted.probe, fitted.errors + np.inf))
    return bundles


def measure(bundle: Bundle, board: str, layout: str) -> tuple[int, int, int] | None:
    graph = bundle.forecaster.integer_graph
    if board == "uno" and graph.tree_nodes > {"speed": 1800, "size": 4000}[layout]:
        return None
    with BuildTarget("fixed", BOARDS[board], layout, "fieldcast").trial_build(bundle) as firmware:
        return worst_case(firmware, bundle.forecaster.front_end)


def fit(parts: list[Counter], measured: np.ndarray, metric: str) -> dict[str, float]:
    timed = metric == "step_count"
    names = sorted(
        {name for each in parts for name in each if (name not in HELD_ONLY if timed else name[:3] != "run")}
    )
    counts = np.array([[each[name] for name in names] for each in parts]) / measured[:, None]
    weights = nnls(counts, np.ones(len(parts)))[0]
    weights /= np.quantile(counts @ weights, 1 - COVERED)
    ratios = counts @ weights
    print(f"  {metric}: estimates are {ratios.min():.3f} to {ratios.max():.3f} of {len(parts)} measurements")
    return {name: round(weight, 2) for name, weight in zip(names, weights, strict=True) if weight >= 0.005}


bundles = designs()
models = [bundle.forecaster for bundle in bundles]
all_parts = [
    costs.count_parts(each.front_end, each.features, each.outputs, each.integer_graph) for each in models
]
table: dict = {}
for name in (name for name, board in BOARDS.items() if board.emulated):
    for layout in costs.LAYOUTS:
        print(name, layout, flush=True)
        results = Parallel(-1, backend="threading")(
            delayed(measure)(bundle, name, layout) for bundle in bundles
        )
        kept = [parts for parts, result in zip(all_parts, results, strict=True) if result]
        columns = np.array([result for result in results if result]).T
        table.setdefault(name, {})[layout] = {
            metric: fit(kept, column, metric) for metric, column in zip(costs.METRICS, columns, strict=True)
        }
(Path(__file__).parent.parent / "trainer/auto/costs.json").write_text(json.dumps(table, indent=1) + "\n")
