"""The whole call of a converted model beside m2cgen's and emlearn's.

python -m benchmarks.convert [--dataset NAME]... [--model NAME]... [--inputs KIND]... [--board NAME]...
"""

import argparse
import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split

from benchmarks.bare import TEMPLATES
from benchmarks.calls import Call, CallTimer
from benchmarks.peers import AGREEMENT, INCLUDE, peers_of
from benchmarks.targets import Target
from fieldcast.forecaster.errors import CheckError, FieldcastError
from fieldcast.hil.boards import get_board
from fieldcast.pipeline.converted import convert

CLASSIFIED, REGRESSED = ("iris", "wine", "breast_cancer"), ("diabetes", "fair", "randhie")
INPUTS, BOARDS = ("float", "int16"), ("mega2560", "cortex-m4")
ALSO_ON_M4 = ("wine", "diabetes")
TIMED_ROWS, MOST_ROWS, COUNTS_PER_DEVIATION = 36, 2000, 200
PEER_AGREEMENT = 0.9  # a peer that slips on a threshold is still a rival
_FOREST = {"n_estimators": 10, "max_depth": 6, "random_state": 0}
_BOOSTING = {"n_estimators": 20, "max_depth": 3, "learning_rate": 0.3, "n_jobs": 1, "random_state": 0}
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "linear": ("sklearn.linear_model:{linear}", {}),
    "bayes": ("sklearn.naive_bayes:GaussianNB", {}),
    "mlp": ("sklearn.neural_network:MLP{kind}", {"hidden_layer_sizes": (16, 8), "random_state": 0}),
    "tree": ("sklearn.tree:DecisionTree{kind}", {"max_depth": 6, "random_state": 0}),
    "forest": ("sklearn.ensemble:RandomForest{kind}", _FOREST),
    "extra-trees": ("sklearn.ensemble:ExtraTrees{kind}", _FOREST),
    # m2cgen reads these two from the settings, and fails on their defaults.
    "xgboost": ("xgboost:XGB{kind}", _BOOSTING | {"base_score": 0.5, "num_parallel_tree": 1}),
    "lightgbm": ("lightgbm:LGBM{kind}", _BOOSTING | {"verbose": -1}),
}


@dataclass(frozen=True)
class Case:
    title: str
    model: Any
    train: np.ndarray
    test: np.ndarray  # float32 or int16, as the device gets them

    @property
    def classes(self) -> int:
        return len(getattr(self.model, "classes_", ()))

    @property
    def suffix(self) -> str:
        return "_int16" if self.test.dtype == np.int16 else ""

    def agreement(self, call: str, measured: Call) -> float:
        """The share of rows with the estimator's class, or within 3% of its probabilities or its spread."""
        rows = self.test[:TIMED_ROWS].astype(float)
        if call == "classify":
            return float(np.mean(measured.returned == self.model.predict(rows)))
        expected = self.model.predict_proba(rows) if self.classes else self.model.predict(rows)[:, None]
        errors = np.abs(measured.outputs[:, : expected.shape[1]] - expected).max(axis=1)
        return float(
            np.mean((measured.returned != 0) & (errors <= 0.03 * (1 if self.classes else expected.std())))
        )


def _table(dataset: str) -> tuple[np.ndarray, np.ndarray]:
    if dataset in ("fair", "randhie"):
        loaded = resolve_name(f"statsmodels.datasets.{dataset}:load_pandas")()
        features, wanted = loaded.exog.to_numpy(float), loaded.endog.to_numpy(float)
    else:
        features, wanted = resolve_name(f"sklearn.datasets:load_{dataset}")(return_X_y=True)
    kept = slice(None, None, len(wanted) // MOST_ROWS + 1)
    wanted = wanted if dataset in CLASSIFIED else (wanted - wanted.mean()) / wanted.std()
    return ((features - features.mean(axis=0)) / features.std(axis=0))[kept], wanted[kept]


def _case(dataset: str, name: str, inputs: str) -> Case:
    features, wanted = _table(dataset)
    # emlearn truncates its integer thresholds, so it is right only on even numbers.
    whole = 2 * np.rint(COUNTS_PER_DEVIATION / 2 * features).astype(np.int16)
    rows = whole if inputs == "int16" else features.astype(np.float32)
    train, test, wanted, _ = train_test_split(rows, wanted, random_state=0)
    kind, linear = ("Classifier", "LogisticRegression") if dataset in CLASSIFIED else ("Regressor", "Ridge")
    path, settings = MODELS[name]
    model = resolve_name(path.format(kind=kind, linear=linear))(**settings)
    # Neither peer takes a scaler, so it is folded into the first weights.
    scale = COUNTS_PER_DEVIATION if inputs == "int16" and name in ("linear", "mlp") else 1
    with warnings.catch_warnings(action="ignore"):
        model.fit(train.astype(float) / scale, wanted)
    if scale != 1:
        (model.coef_ if name == "linear" else model.coefs_[0])[...] /= scale
    return Case(f"{dataset} {name} {inputs}", model, train, test)


def _ours(case: Case, calls: list[str], timer: CallTimer, folder: Path) -> list[list[Call]]:
    """In the layouts speed and size."""
    converted, measured = convert(case.model, case.train), {}
    texts = []
    for layout in ("speed", "size"):
        sources = converted.save(folder / layout, layout=layout) / "src"
        texts.append("".join(path.read_text() for path in sorted(sources.iterdir())))
        if texts[-1] not in measured:
            entries = [call + case.suffix for call in calls]
            measured[texts[-1]] = timer.measure(sources, entries, case.test[:TIMED_ROWS])
            if min(map(case.agreement, calls, measured[texts[-1]])) < AGREEMENT:
                raise CheckError(f"In the layout {layout}, the C does not give the estimator's answers.")
    return [measured[text] for text in texts]


def _theirs(case: Case, timer: CallTimer, folder: Path) -> Iterator[tuple[str, str, Call]]:
    shape = {"features": case.test.shape[1], "outputs": case.classes or 1, "suffix": case.suffix}
    for peer in peers_of(case.model, case.test):
        given = "int16_t" if case.suffix else "float"
        source = TEMPLATES.get_template("peer.c.j2").render(given=given, **shape, **asdict(peer))
        (folder / "peer.c").write_text(source)
        calls = [call for call in ("classify", "predict") if getattr(peer, call)]
        try:
            results = timer.measure(
                folder, [at + case.suffix for at in calls], case.test[:TIMED_ROWS], INCLUDE
            )
        except CheckError as error:
            print(f"  {case.title}: {peer.name} does not run. {error}")
            continue
        for call, measured in zip(calls, results, strict=True):
            if (share := case.agreement(call, measured)) >= PEER_AGREEMENT:
                yield call, peer.name, measured
            else:
                print(f"  {case.title}: {peer.name} is right on {share:.0%} in {call}, and is left out.")


def _compare(case: Case, timer: CallTimer) -> Iterator[Target]:
    calls = ["classify", "predict"] if case.classes else ["predict"]
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs = _ours(case, calls, timer, Path(scratch)), list(_theirs(case, timer, Path(scratch)))
    for call, fast, small in zip(calls, *ours, strict=True):
        title, cells = f"{timer.board.name} {case.title} {call}", []
        for figure, unit, own in (("count", timer.board.step_unit, fast), ("flash_bytes", "bytes", small)):
            mine = getattr(own, figure)
            rivals = [(getattr(measured, figure), name) for made, name, measured in theirs if made == call]
            if not rivals:
                cells.append(f"{unit} {mine:.0f} (no peer)")
                continue
            best, name = min(rivals)
            cells.append(f"{unit} {mine:.0f} / {best:.0f} = {best / mine:.2f}x ({name})")
            if timer.board.name == BOARDS[0]:
                yield Target(f"convert: {title}, {unit}", best / mine, at_least=2)
        print(f"{title}: {'; '.join(cells)}", flush=True)


def compare(
    datasets: Sequence[str], models: Sequence[str], inputs: Sequence[str], boards: Sequence[str]
) -> list[Target]:
    """Prints Fieldcast / the better peer. Without `boards`, the Mega, and for two datasets the Cortex-M4."""
    targets: list[Target] = []
    with tempfile.TemporaryDirectory() as scratch:
        timers = {
            name: CallTimer(get_board(name), Path(tempfile.mkdtemp(dir=scratch))) for name in boards or BOARDS
        }
        for dataset, model, kind in product(datasets, models, inputs):
            if model == "bayes" and dataset in REGRESSED:
                continue
            case = _case(dataset, model, kind)
            for board in boards or BOARDS[: 1 + (dataset in ALSO_ON_M4)]:
                try:
                    targets += _compare(case, timers[board])
                except FieldcastError as error:
                    print(f"{board} {case.title}: FAILED. {error}", flush=True)
                    targets.append(Target(f"convert: {board} {case.title}, works", 0, at_least=1))
    return targets


def benchmark(_: object) -> list[Target]:
    return compare(CLASSIFIED + REGRESSED, list(MODELS), INPUTS, ())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.convert")
    everything = {"dataset": CLASSIFIED + REGRESSED, "model": tuple(MODELS), "inputs": INPUTS}
    for option, choices in (everything | {"board": BOARDS}).items():
        parser.add_argument(f"--{option}", action="append", choices=choices)
    asked = vars(parser.parse_args())
    datasets, models, inputs = (asked[option] or choices for option, choices in everything.items())
    met = [target.met for target in compare(datasets, models, inputs, asked["board"] or ())]
    print(f"{sum(met)} of {len(met)} targets are met.")
    sys.exit(0 if all(met) else 1)
