"""Writes trainer/auto/costs.json from real builds. Run it after changing the generated C or a compiler.

It builds designs of the search, for the sample with several sets of channels and horizons, on every emulated
board. The weights are non-negative least squares of the relative error, raised to cover 95% of builds.
Name boards to measure only those.
"""

import json
import sys
from collections import Counter
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import nnls

from fieldcast.forecaster.bundle import Bundle, Training
from fieldcast.forecaster.errors import TooLargeError
from fieldcast.hil.boards import BOARDS
from fieldcast.pipeline.budget import worst_case
from fieldcast.pipeline.progress import no_bar
from fieldcast.pipeline.settings.table import Settings
from fieldcast.pipeline.sources import load_log
from fieldcast.pipeline.target import BuildTarget
from fieldcast.pipeline.trainer import Trainer
from fieldcast.trainer.auto import costs
from fieldcast.trainer.auto.explorer import explore
from fieldcast.trainer.auto.plans import plans_for
from fieldcast.trainer.draft import Fitted

# Each with the number of its designs. With no horizon named, the starter looks a day ahead.
STATIONS = (
    (5, {"horizon": ["1"]}),
    (5, {"horizon": ["1", "5"], "with_lstm": True}),
    (5, {"channel": ["temperature"], "horizon": ["1", "3", "6"]}),
    (5, {"channel": ["temperature", "humidity", "pressure"], "horizon": ["1"], "clock": False}),
    (4, {"channel": ["dew_point"], "horizon": ["6"], "with_lstm": True}),
    (5, {"channel": ["wind_speed", "wind_direction", "rain_daily"], "horizon": ["1", "3"]}),
    (5, {"channel": ["temperature", "pressure", "wind_direction", "rain_rate"], "horizon": ["6"]}),
    (3, {}),
    (2, {"channel": ["temperature"]}),
    (2, {"channel": ["temperature", "humidity", "pressure"]}),
    (2, {"channel": ["temperature", "humidity"], "horizon": ["1", "12h"]}),
    (2, {"channel": ["temperature", "pressure"], "horizon": ["1", "2h", "3h", "24h"]}),
    (3, {"channel": ["wind_speed", "pressure"], "horizon": ["3h", "24h"]}),
    (2, {"channel": ["humidity"], "horizon": ["48h"]}),
)
COVERED = 0.95
MAX_NODES = 9000
HELD_ONLY = ("table", "row", "term", "sum", "tree", "node", "wide_leaf")


def designs() -> list[Fitted]:
    random, found = np.random.default_rng(0), []
    for count, station in STATIONS:
        settings = Settings(**station)
        job, network, _ = next(plans_for(Trainer(load_log(None, settings)[0], settings, no_bar).job))
        explorer = explore(job, network)
        for flash in np.geomspace(1e-6, 3e-3, count):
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
                found.append(fitted)
    return found


def measure(fitted: Fitted, board: str, layout: str) -> tuple[int, int, int] | None:
    """None if it is too large for the board."""
    training = Training("auto", "", 0, "", 1, False, (), (), {})
    bundle = Bundle(fitted.forecaster, training, fitted.probe, fitted.errors + np.inf)
    try:
        with BuildTarget("fixed", BOARDS[board], layout, "fieldcast").trial_build(bundle) as firmware:
            return worst_case(firmware, bundle.forecaster.front_end)
    except TooLargeError:
        return None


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


def calibrate(boards: list[str]) -> None:
    path, models = Path(__file__).parents[1] / "trainer/auto/costs.json", designs()
    table = json.loads(path.read_text())

    @cache
    def measure_once(number: int, board: str, layout: str) -> tuple[int, int, int] | None:
        return measure(models[number], board, layout)

    for name, layout in product(boards, costs.LAYOUTS):
        print(name, layout, flush=True)
        # The layouts differ only in how they hold trees.
        results = Parallel(-1, backend="threading")(
            delayed(measure_once)(number, name, layout if each.forecaster.integer_graph.forests else "speed")
            for number, each in enumerate(models)
        )
        kept = [costs.parts_of(each) for each, result in zip(models, results, strict=True) if result]
        columns = np.array([result for result in results if result]).T
        table.setdefault(name, {})[layout] = {
            metric: fit(kept, column, metric) for metric, column in zip(costs.METRICS, columns, strict=True)
        }
        path.write_text(json.dumps(table, indent=1) + "\n")


if __name__ == "__main__":
    calibrate(sys.argv[1:] or [name for name, board in BOARDS.items() if board.emulated and not board.twin])
