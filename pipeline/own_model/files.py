"""Reads a model from the formats that are data, and its sample. Nothing here runs code from a file."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fieldcast.forecaster.errors import InputError, MissingToolError

# A fitted MLP keeps its optimizer, which holds only arrays and is not used to predict.
_OPTIMIZERS = [f"sklearn.neural_network._stochastic_optimizers.{name}Optimizer" for name in ("Adam", "SGD")]


def _xgboost(path: Path) -> Any:
    import xgboost

    config = json.loads(xgboost.Booster(model_file=path).save_config())
    classifies = config["learner"]["objective"]["name"].startswith(("binary:", "multi:"))
    model = xgboost.XGBClassifier() if classifies else xgboost.XGBRegressor()
    model.load_model(path)
    return model


def _lightgbm(path: Path) -> Any:
    import lightgbm

    return lightgbm.Booster(model_file=path)


def _keras(path: Path) -> Any:
    import keras

    return keras.saving.load_model(path, compile=False, safe_mode=True)


def _skops(path: Path, trust: Sequence[str]) -> Any:
    import skops.io

    trusted = [*_OPTIMIZERS, *trust]
    if untrusted := [name for name in skops.io.get_untrusted_types(file=path) if name not in trusted]:
        raise ValueError(
            f"it holds types that skops does not trust: {', '.join(untrusted)}. A crafted file can "
            "abuse them. If you made this one, or trust whoever did, name each type with --trust."
        )
    return skops.io.load(path, trusted=trusted)


def load_model(path: Path, trust: Sequence[str] = ()) -> Any:
    """`trust` names types that a skops file may hold, beyond those that skops trusts."""
    formats: dict[str, tuple[str, Callable[[Path], Any]]] = {
        ".json": ("xgboost", _xgboost),
        ".ubj": ("xgboost", _xgboost),
        ".txt": ("lightgbm", _lightgbm),
        ".keras": ("keras", _keras),
        ".skops": ("skops", partial(_skops, trust=trust)),
    }
    if path.suffix not in formats:
        raise InputError(
            f"{path} is not a file of XGBoost (.json, .ubj), LightGBM (.txt), Keras (.keras) or skops "
            "(.skops). A pickle or joblib file is never loaded, since that runs any code that it holds. "
            'Save a scikit-learn model with skops.io.dump(model, "model.skops").'
        )
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    package, load = formats[path.suffix]
    try:
        return load(path)
    except ImportError as error:
        raise MissingToolError(f"To read {path}, run: pip install {error.name or package}") from error
    except Exception as error:  # each library has errors of its own
        reason = str(error).partition("Stack trace")[0].strip()
        raise InputError(f"Cannot read {path} as a model of {package}: {reason}") from error


def load_sample(path: Path) -> pd.DataFrame | np.ndarray:
    """A CSV file whose first line names the columns, or a NumPy array."""
    try:
        return np.load(path, allow_pickle=False) if path.suffix == ".npy" else pd.read_csv(path)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"Cannot read the sample {path}: {error}") from error
