"""`convert` beside m2cgen and emlearn on the Mega, on scikit-learn's and statsmodels' datasets."""

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any

import emlearn
import m2cgen
import numpy as np
from sklearn import datasets, ensemble, linear_model, neural_network, tree
from sklearn.base import clone
from sklearn.model_selection import train_test_split
from statsmodels import datasets as statistics

from benchmarks.bare import MEGA, TEMPLATES
from benchmarks.targets import Target
from fieldcast.forecaster.errors import CheckError
from fieldcast.pages.table import Table
from fieldcast.pages.terminal import show_table
from fieldcast.pipeline.converted import MEASURED_ROWS, Cost, convert, cost_of, replay_floats

MODELS = {
    "ridge": linear_model.Ridge(),
    "tree": tree.DecisionTreeRegressor(max_depth=6, random_state=0),
    "forest": ensemble.RandomForestRegressor(10, max_depth=6, random_state=0),
    "extra trees": ensemble.ExtraTreesRegressor(10, max_depth=6, random_state=0),
    "mlp": neural_network.MLPRegressor(hidden_layer_sizes=(16, 8), max_iter=100, random_state=0),
}


def _datasets() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    yield "diabetes", *datasets.load_diabetes(return_X_y=True)
    for name in ("fair", "randhie"):
        loaded = getattr(statistics, name).load_pandas()
        yield name, loaded.exog.to_numpy(float), loaded.endog.to_numpy(float)


def _peers(name: str, model: Any) -> Iterator[tuple[str, dict[str, str]]]:
    if name != "mlp":
        yield "m2cgen", {"source": m2cgen.export_to_c(model), "slot_type": "double", "call": "score(%s)"}
    if name == "mlp":
        # emlearn leaves its build files in the working folder.
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            source = emlearn.convert(model, method="loadable", return_type="regressor").save(name="peer")
        yield "emlearn", {"source": source, "slot_type": "float", "call": "peer_regress1(%s, MODEL_FEATURES)"}
    elif name != "ridge":
        for method in ("inline", "loadable"):
            source = emlearn.convert(model, method=method).save(name="peer")
            yield (
                f"emlearn {method}",
                {"source": source, "slot_type": "int16_t", "call": "peer_predict(%s, MODEL_FEATURES)"},
            )


def _measure_peer(rows: np.ndarray, **values: str) -> Cost | None:
    sources = {
        f"src/model.{end}": TEMPLATES.get_template(f"peer.{end}.j2").render(features=rows.shape[1], **values)
        for end in "hc"
    }
    sources |= {
        f"src/{header.name}": header.read_text() for header in Path(emlearn.includedir).glob("eml_*.h")
    }
    try:
        return cost_of(*replay_floats(sources, "model", MEGA, rows))
    except CheckError:  # emlearn's tables can exceed the RAM
        return None


def benchmark(_: object) -> list[Target]:
    targets, table = [], []
    for dataset, features, wanted in _datasets():
        features, wanted = (
            (values - values.mean(axis=0)) / values.std(axis=0) for values in (features, wanted)
        )
        for name, blank in MODELS.items():
            # emlearn's trees take int16 and truncate their thresholds: even whole numbers suit them best.
            inputs = features if name in ("ridge", "mlp") else 2 * np.rint(500 * features)
            train, test, train_wanted, test_wanted = train_test_split(inputs, wanted, random_state=0)
            with warnings.catch_warnings(action="ignore"):
                model = clone(blank).fit(train, train_wanted)
            ours = convert(model, train)
            speed, size = (ours.measure(layout=layout) for layout in ("speed", "size"))
            rows = ours.sample[:: len(ours.sample) // MEASURED_ROWS + 1]
            peers = [cost for _, values in _peers(name, model) if (cost := _measure_peer(rows, **values))]
            errors = [np.sqrt(((each.predict(test) - test_wanted) ** 2).mean()) for each in (ours, model)]
            figures = {
                figure: (getattr(cost, figure), min(getattr(peer, figure) for peer in peers))
                for figure, cost in (
                    ("model_mean", speed),
                    ("model_flash_bytes", size),
                    ("step_mean", speed),
                    ("flash_bytes", size),
                )
            }
            title = f"{dataset}, {name}"
            table.append(
                [
                    title,
                    *(f"{mine:,.0f} / {best:,.0f}" for mine, best in figures.values()),
                    f"{errors[0] / errors[1]:.4f}",
                ]
            )
            for figure, what in (("model_mean", "fewer cycles"), ("model_flash_bytes", "less flash")):
                targets.append(
                    Target(f"convert: {title}, {what}", figures[figure][1] / figures[figure][0], at_least=2)
                )
            targets.append(
                Target(f"convert: {title}, RMSE over float's", errors[0] / errors[1], at_most=1.01)
            )
            if speed.mismatches or size.mismatches:
                raise SystemExit(f"{title} differs from its reference.")
    headers = ["", "model cycles", "model flash", "predict cycles", "predict flash", "RMSE ratio"]
    show_table(Table("Fieldcast / the better peer", headers, table))
    return targets
