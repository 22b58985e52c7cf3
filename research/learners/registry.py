"""The papers' models as published, and with them every model that a study can score."""

from dataclasses import dataclass
from pkgutil import resolve_name

from fieldcast.forecaster.errors import InputError
from fieldcast.research.learners.examples import Learner
from fieldcast.trainer.models.recurrent import require_tensorflow
from fieldcast.trainer.models.registry import MODELS, Model


@dataclass(frozen=True)
class PaperModel:
    learner: str  # MODULE:NAME in this folder, so that its libraries load only when it is used
    keras: bool = False
    slow: bool = False  # a study starts it first

    def load_learner(self) -> Learner:
        return resolve_name(f"{__package__}.{self.learner}")


PAPER_MODELS = {
    "paper-ridge": PaperModel("tabular:ridge"),
    "paper-hgb": PaperModel("tabular:hgb"),
    "persistence": PaperModel("windowed:persistence"),
    "paper-lasso": PaperModel("tabular:lasso"),
    "paper-elasticnet": PaperModel("tabular:elastic_net"),
    "paper-multitask": PaperModel("tabular:multitask"),
    "paper-pls": PaperModel("tabular:pls"),
    "paper-svr": PaperModel("tabular:svr"),
    "paper-linear-svr": PaperModel("tabular:linear_svr", slow=True),
    "paper-knn": PaperModel("tabular:knn"),
    "paper-rf": PaperModel("tabular:forest", slow=True),
    "paper-extra-trees": PaperModel("tabular:extra_trees", slow=True),
    "paper-gb": PaperModel("boosting:boosting", slow=True),
    "iot-arima": PaperModel("arima:arima", slow=True),
    "iot-svr": PaperModel("windowed:svr"),
    "iot-arima-svr": PaperModel("arima:arima_svr", slow=True),
    "iot-lstm": PaperModel("large_lstm:lstm", keras=True, slow=True),
    "iot-rf": PaperModel("windowed:forest"),
    "iot-rf-lstm": PaperModel("large_lstm:forest_lstm", keras=True, slow=True),
    "agro-rf": PaperModel("tabular:forest_each", slow=True),
    "agro-mlp": PaperModel("tabular:mlp"),
    "agro-hybrid": PaperModel("tabular:hybrid", slow=True),
}
# A name in both tables is studied as published: `trainer.models.published` says how the two differ.
STUDY_MODELS: dict[str, Model | PaperModel] = {**MODELS, **PAPER_MODELS}


def get_study_model(name: str) -> Model | PaperModel:
    if name not in STUDY_MODELS:
        raise InputError(f"There is no model {name!r}. Choose from {', '.join(STUDY_MODELS)}.")
    if STUDY_MODELS[name].keras:
        require_tensorflow()
    return STUDY_MODELS[name]
