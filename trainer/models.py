"""The model registry."""

from collections.abc import Callable
from dataclasses import dataclass

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.features import Feature
from fieldcast.forecaster.frontend import FrontEnd
from fieldcast.trainer import compact, published
from fieldcast.trainer.lowering import Formula
from fieldcast.trainer.problem import Problem, Target


@dataclass(frozen=True)
class Recipe:
    features: Callable[[FrontEnd], tuple[Feature, ...]]
    fit: Callable[[Problem, Target], Formula]
    as_published: bool = False  # predicts levels, and fills long outages with the training mean


MODELS = {
    "ridge": Recipe(compact.features, compact.fit_ridge),
    "hgb": Recipe(compact.features, compact.fit_hgb),
    "paper-ridge": Recipe(published.features, published.fit_ridge, as_published=True),
    "paper-hgb": Recipe(published.features, published.fit_hgb, as_published=True),
}


def get_recipe(name: str) -> Recipe:
    if name not in MODELS:
        raise InputError(f"There is no model {name!r}. Choose from {', '.join(MODELS)}.")
    return MODELS[name]
