"""What the original model reads and answers, whichever library it is from."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from fieldcast.forecaster.errors import InputError


def columns_of(estimator: Any, sample: Any) -> tuple[str, ...]:
    """The names that the model was fitted on or, without those, the sample's."""
    if hasattr(estimator, "feature_name"):  # LightGBM's Booster
        fitted = estimator.feature_name()
    else:
        fitted = getattr(estimator, "feature_names_in_", getattr(estimator, "feature_names", None))
    # LightGBM makes up names where it got none.
    if fitted is not None and not all(re.fullmatch(r"Column_\d+", name) for name in fitted):
        return tuple(map(str, fitted))
    given = tuple(getattr(sample, "columns", ()))
    return given if all(isinstance(name, str) for name in given) else ()


def as_rows(rows: Any, columns: Sequence[str], features: int | None) -> np.ndarray:
    """A DataFrame is matched by name, and may have more columns. Float32 stays so, since a scaler then
    rounds differently, which decides the branch of a reading on a threshold."""
    if columns and hasattr(rows, "columns"):
        # LightGBM writes a space as an underscore.
        given = {str(name).replace(" ", "_"): name for name in rows.columns}
        given |= {str(name): name for name in rows.columns}
        if lacking := [name for name in columns if name not in given]:
            raise InputError(f"The rows lack columns that the model was fitted on: {', '.join(lacking)}.")
        rows = rows[[given[name] for name in columns]]
    try:
        table = np.array(rows, np.float32 if np.asarray(rows).dtype == np.float32 else np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"The rows must be a table of numbers: {error}") from error
    if table.ndim != 2 or not table.size or features not in (None, table.shape[1]):
        raise InputError(
            f"The rows must be a table of {features or 'some'} columns, but their shape is {table.shape}."
        )
    return table


def has_probabilities(estimator: Any) -> bool:
    """Of a classifier. Boosters and Keras models have no labels, and predict probabilities."""
    return hasattr(estimator, "predict_proba") or not hasattr(estimator, "classes_")


def answers_of(estimator: Any, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Its outputs or probabilities, a row each, and the index of each row's label if it gives labels."""
    try:
        if hasattr(estimator, "classes_"):
            if np.ndim(labels := estimator.predict(rows)) != 1:
                raise ValueError("a classifier may have only one output")
            chances = estimator.predict_proba(rows) if has_probabilities(estimator) else rows[:, :0]
            return chances, (labels[:, None] == np.asarray(estimator.classes_)).argmax(axis=1)
        if hasattr(estimator, "inplace_predict"):  # XGBoost's Booster
            outputs = estimator.inplace_predict(rows)
        else:
            outputs = estimator.predict(rows, **{"verbose": 0} if hasattr(estimator, "layers") else {})
        return np.asarray(outputs, float).reshape(len(rows), -1), None
    except MemoryError:
        raise
    except Exception as error:  # each library has errors of its own
        raise InputError(f"{type(estimator).__name__} cannot predict the sample: {error}") from error
