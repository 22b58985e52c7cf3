"""A user's own regressor as a study's model."""

import hashlib
import inspect
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from joblib.externals.loky.backend.reduction import dumps
from sklearn.base import clone, is_regressor
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils import get_tags

from fieldcast.forecaster.errors import InputError
from fieldcast.research.learners.examples import Learner
from fieldcast.research.learners.registry import STUDY_MODELS
from fieldcast.research.learners.tabular import from_estimator


@dataclass(frozen=True)
class OwnModel:
    key: str  # of its parameters and its source, so that a study keeps no result of an earlier version
    blank: Any = field(compare=False)

    @classmethod
    def of(cls, name: str, estimator: Any) -> "OwnModel":
        if name in STUDY_MODELS or not re.fullmatch(r"[A-Za-z][\w.-]{0,39}", str(name)):
            raise InputError(
                f"An estimator cannot be called {name!r}. Give it a name that no other model has, "
                "of up to 40 letters, digits, dots and dashes."
            )
        try:
            if not is_regressor(blank := clone(estimator)):
                raise TypeError("a study forecasts numbers")
            digest = hashlib.sha256(dumps(blank))
        except (TypeError, AttributeError, RuntimeError) as error:
            raise InputError(f"{name} must be a scikit-learn regressor: {error}") from error
        for part in (blank, *blank.get_params().values()):
            with suppress(TypeError, OSError):  # a number has no source, and a notebook's is in the pickle
                digest.update(
                    Path(inspect.getfile(part if inspect.isroutine(part) else type(part))).read_bytes()
                )
        return cls(digest.hexdigest(), blank)

    def load_learner(self) -> Learner:
        return from_estimator(self._seeded)

    def _seeded(self, seed: int) -> Any:
        unset = [
            name
            for name, value in self.blank.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        model = clone(self.blank).set_params(**dict.fromkeys(unset, seed))
        return model if get_tags(model).target_tags.multi_output else MultiOutputRegressor(model)
