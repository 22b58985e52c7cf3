"""The models that make a forecaster for a node."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend.features import Feature
from fieldcast.forecaster.frontend.front_end import FrontEnd
from fieldcast.forecaster.ir.graph import Graph
from fieldcast.forecaster.outputs import list_outputs
from fieldcast.trainer.auto.monitors import with_monitors
from fieldcast.trainer.auto.plans import fit_auto
from fieldcast.trainer.draft import Draft, Fitted, finish, probe_rows
from fieldcast.trainer.formulas import Formula, assemble
from fieldcast.trainer.job import Job, Progress, in_parallel
from fieldcast.trainer.models import compact, published, recurrent
from fieldcast.trainer.problem import Problem, Target, pose
from fieldcast.trainer.starter.model import fit_starter


@dataclass(frozen=True)
class Model:
    fit: Callable[[Job], list[Fitted]]  # the best first, then any fallbacks
    keras: bool = False
    slow: bool = False  # too slow to retrain for each scenario unasked; a study starts it first
    pretrained: bool = False  # it takes only the channels and the cadence from a log


@dataclass(frozen=True)
class Recipe:
    """A model that is one fit on one scenario."""

    features: Callable[[FrontEnd], tuple[Feature, ...]]
    fit: Callable[[Problem, Progress], Graph]
    as_published: bool = False  # predicts levels, and fills long outages with the training mean
    monitored: bool = False
    remembers: bool = False  # may use the memory of the day

    def __call__(self, job: Job) -> list[Fitted]:
        front_end = replace(job.dataset.front_end, fill_outages=self.as_published)
        if self.monitored:
            front_end = replace(with_monitors(front_end, job.dataset, job.seed), gappy=published.GAPPY)
        features = (*self.features(front_end), *compact.day_features(job) * self.remembers)
        problem = pose(job, front_end, features, job.scenario)
        graph = self.fit(problem, job.progress)
        rows, outputs = probe_rows(problem.targets[0].final), list_outputs(front_end, job.targets)
        return [
            finish(
                front_end, Draft(features, outputs, graph, problem.inputs[rows], problem.errors(graph, rows))
            )
        ]


def each_target(fit: Callable[[Problem, Target], Formula]) -> Callable[[Problem, Progress], Graph]:
    def fit_all(problem: Problem, progress: Progress) -> Graph:
        return assemble(in_parallel(partial(fit, problem), problem.targets, progress), len(problem.features))

    return fit_all


def _lstm(window: int) -> Model:
    return Model(
        Recipe(recurrent.features, partial(recurrent.fit_lstm, window=window)), keras=True, slow=True
    )


MODELS = {
    "auto": Model(fit_auto, slow=True),
    "starter": Model(fit_starter, pretrained=True),
    "ridge": Model(Recipe(compact.features, each_target(compact.fit_ridge), remembers=True)),
    "hgb": Model(Recipe(compact.features, each_target(compact.fit_hgb), remembers=True)),
    "lstm": _lstm(recurrent.WINDOW),
    "lstm-stream": _lstm(0),
    "paper-ridge": Model(Recipe(published.features, each_target(published.fit_ridge), as_published=True)),
    "paper-hgb": Model(Recipe(published.features, each_target(published.fit_hgb), as_published=True)),
    "paper-switch": Model(
        Recipe(published.switch_features, published.fit_switch, as_published=True, monitored=True), slow=True
    ),
}
_STUDIED_FAMILIES = ("persistence", "paper-", "iot-", "agro-")


def get_model(name: str) -> Model:
    if name not in MODELS:
        hint = f" If it is a study's model with no firmware form, use: fieldcast study --model {name}"
        raise InputError(
            f"There is no model {name!r} for a node. Choose from {', '.join(MODELS)}."
            + hint * name.startswith(_STUDIED_FAMILIES)
        )
    if MODELS[name].keras:
        recurrent.require_tensorflow()
    return MODELS[name]
