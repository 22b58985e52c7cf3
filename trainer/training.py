"""From a job to a bundle."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version

import numpy as np

from fieldcast.forecaster.bundle import Bundle, Training
from fieldcast.forecaster.ir.graph import Graph
from fieldcast.forecaster.outputs import RAIN, UNTAUGHT
from fieldcast.trainer.draft import Fitted
from fieldcast.trainer.job import Job
from fieldcast.trainer.models.registry import get_model
from fieldcast.trainer.starter.model import ORIGIN

# Integers may move a forecast by this share of its own error, or by one count.
MAX_QUANTISATION_SHARE = 0.1
_PACKAGES = ("fieldcast", "numpy", "scikit-learn")


def fit_bundle(job: Job, model: str, notes: Sequence[str] = ()) -> Bundle:
    blocks = job.dataset.blocks
    history = round(1 - blocks.training.start / blocks.training.stop, 3)
    kind, bundles = get_model(model), []
    splits = () if kind.pretrained else job.dataset.describe_splits()
    for fitted in kind.fit(job):
        graph = fitted.forecaster.integer_graph
        training = Training(
            model,
            fitted.trained_on or job.scenario.name,
            job.seed,
            "" if kind.pretrained else job.dataset.data_hash,
            history,
            job.refit,
            splits,
            (*notes, *fitted.notes, *_persistence_notes(fitted), *_chance_notes(fitted)),
            {package: version(package) for package in (*_PACKAGES, *["keras"] * bool(graph.lstm))},
            search=fitted.search,
            pooled=job.dataset.sites is not None,
            log_name=ORIGIN if kind.pretrained else "",
        )
        max_distance = np.maximum(np.round(MAX_QUANTISATION_SHARE * fitted.errors, 2), 1)
        bundles.append(Bundle(fitted.forecaster, training, fitted.probe, max_distance, _tflite_of(graph)))
    return replace(bundles[0], fallbacks=tuple(bundles[1:]))


def _tflite_of(graph: Graph) -> bytes | None:
    if graph.lstm is None:
        return None
    from fieldcast.trainer.models.tflite import to_tflite  # needs TensorFlow

    return to_tflite(graph.lstm)


def _persistence_notes(fitted: Fitted) -> list[str]:
    model = fitted.forecaster
    results = model.float_graph.evaluate(fitted.probe)
    idle: dict[int, list[str]] = {}
    for output in model.value_outputs:
        if model.predicts_change and not results[:, list(output.results)].any():
            idle.setdefault(output.horizon, []).append(output.channel.name)
    why = "nothing worth its cost" if fitted.search else "nothing"
    return [
        f"At horizon {horizon}, {why} beat persistence on validation data for {', '.join(names)}: "
        "the forecast is the latest reading."
        for horizon, names in idle.items()
    ]


def _chance_notes(fitted: Fitted) -> list[str]:
    model = fitted.forecaster
    results = model.integer_graph.evaluate(fitted.probe)
    return [
        f"{output.name} is not given: the log has too little rain to teach it, or the budget no room for it."
        for output in model.outputs
        if output.kind == RAIN and (results[:, output.results[0]] == UNTAUGHT).all()
    ]
