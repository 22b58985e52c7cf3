"""The model registry."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pkgutil import resolve_name

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend.features import Feature
from fieldcast.forecaster.frontend.front_end import FrontEnd
from fieldcast.forecaster.ir.graph import Graph
from fieldcast.research.learners.examples import Learner
from fieldcast.trainer.auto.explorer import fit_auto
from fieldcast.trainer.auto.monitors import with_monitors
from fieldcast.trainer.formulas import Formula, assemble
from fieldcast.trainer.job import Fitted, Job, Progress, finish, in_parallel, probe_rows
from fieldcast.trainer.models import compact, published, recurrent
from fieldcast.trainer.problem import Problem, Target, pose


@dataclass(frozen=True)
class Model:
    """`fit` makes a forecaster for a node. A study prefers `learner`, which is the model as published."""

    fit: Callable[[Job], list[Fitted]] | None = None  # the best first, then any fallbacks
    learner: str | None = None  # MODULE:NAME in `learners`, so that its libraries load only when it is used
    keras: bool = False
    slow: bool = False  # too slow to retrain for each scenario unasked; a study starts it first

    def load_learner(self) -> Learner:
        return resolve_name(f"fieldcast.research.learners.{self.learner}")


@dataclass(frozen=True)
class Recipe:
    """A model that is one fit on one scenario."""

    features: Callable[[FrontEnd], tuple[Feature, ...]]
    fit: Callable[[Problem, Progress], Graph]
    as_published: bool = False  # predicts levels, and fills long outages with the training mean
    monitored: bool = False

    def __call__(self, job: Job) -> list[Fitted]:
        front_end = replace(job.dataset.front_end, fill_outages=self.as_published)
        if self.monitored:
            front_end = replace(with_monitors(front_end, job.dataset, job.seed), gappy=published.GAPPY)
        problem = pose(job, front_end, self.features(front_end), job.scenario)
        graph = self.fit(problem, job.progress)
        rows = probe_rows(problem.targets[0].final)
        return [
            finish(
                front_end,
                problem.features,
                job.horizons,
                graph,
                problem.inputs[rows],
                problem.errors(graph, rows),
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
    "ridge": Model(Recipe(compact.features, each_target(compact.fit_ridge))),
    "hgb": Model(Recipe(compact.features, each_target(compact.fit_hgb))),
    "lstm": _lstm(recurrent.WINDOW),
    "lstm-stream": _lstm(0),
    "paper-ridge": Model(
        Recipe(published.features, each_target(published.fit_ridge), as_published=True), "tabular:ridge"
    ),
    "paper-hgb": Model(
        Recipe(published.features, each_target(published.fit_hgb), as_published=True), "tabular:hgb"
    ),
    "paper-switch": Model(
        Recipe(published.switch_features, published.fit_switch, as_published=True, monitored=True), slow=True
    ),
    "persistence": Model(learner="windowed:persistence"),
    "paper-lasso": Model(learner="tabular:lasso"),
    "paper-elasticnet": Model(learner="tabular:elastic_net"),
    "paper-multitask": Model(learner="tabular:multitask"),
    "paper-pls": Model(learner="tabular:pls"),
    "paper-svr": Model(learner="kernel:svr"),
    "paper-linear-svr": Model(learner="tabular:linear_svr", slow=True),
    "paper-knn": Model(learner="tabular:knn"),
    "paper-rf": Model(learner="tabular:forest", slow=True),
    "paper-extra-trees": Model(learner="tabular:extra_trees", slow=True),
    "paper-gb": Model(learner="boosting:boosting", slow=True),
    "iot-arima": Model(learner="arima:arima", slow=True),
    "iot-svr": Model(learner="windowed:svr"),
    "iot-arima-svr": Model(learner="arima:arima_svr", slow=True),
    "iot-lstm": Model(learner="large_lstm:lstm", keras=True, slow=True),
    "iot-rf": Model(learner="windowed:forest"),
    "iot-rf-lstm": Model(learner="large_lstm:forest_lstm", keras=True, slow=True),
    "agro-rf": Model(learner="tabular:forest_each", slow=True),
    "agro-mlp": Model(learner="tabular:mlp"),
    "agro-hybrid": Model(learner="tabular:hybrid", slow=True),
}


def get_model(name: str, firmware: bool = True) -> Model:
    """With `firmware`, only a model that makes a forecaster for a node."""
    choices = [each for each, model in MODELS.items() if model.fit or not firmware]
    if name not in MODELS:
        raise InputError(f"There is no model {name!r}. Choose from {', '.join(choices)}.")
    if name not in choices:
        raise InputError(
            f"{name} has no firmware form. Score it with: fieldcast study --model {name}. "
            f"For a node, choose from {', '.join(choices)}."
        )
    if MODELS[name].keras:
        recurrent.require_tensorflow()
    return MODELS[name]
