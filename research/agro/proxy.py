"""The proxy yield: a formula of its inputs, with noise."""

import numpy as np
import pandas as pd

from fieldcast.pipeline.settings.agro import AgroOptions, Input, Term
from fieldcast.trainer.scenarios import ornstein_uhlenbeck

CAVEAT = (
    "The proxy yield is a formula of its inputs and no measured harvest. A high R² shows that a model has "
    "learnt that formula, and no skill on real harvests."
)
WEIGHTS: dict[Term, float] = {"vegetation": 0.4, "lst": 0.3, "precipitable_water": 0.2}
_FACTORS: dict[Term, tuple[Input, ...]] = {
    "vegetation": ("ndvi", "soil_moisture"),
    "lst": ("lst",),
    "precipitable_water": ("precipitable_water",),
}
_BAND = (0.05, 0.95)


def _terms(options: AgroOptions) -> list[tuple[float, tuple[Input, ...]]]:
    return [(weight, _FACTORS[term]) for term, weight in (WEIGHTS | options.weight).items() if weight]


def needed_inputs(options: AgroOptions) -> list[Input]:
    names = [name for _, factors in _terms(options) for name in factors]
    return [*names, "lst"] if options.penalty and "lst" not in names else names


def formula_text(options: AgroOptions) -> str:
    terms = " + ".join(" · ".join([f"{weight:g}", *factors]) for weight, factors in _terms(options))
    return (
        f"proxy yield = {terms or 0}, minus {options.penalty:g} when lst is below {options.penalty_below:g} "
        f"°C or above {options.penalty_above:g} °C, plus noise of sigma {options.sigma:g} with a correlation "
        f"time of {options.correlation_days:g} days."
    )


def proxy_yield(table: pd.DataFrame, options: AgroOptions) -> pd.Series:
    """Without noise; NaN on a day that lacks an input."""
    total = pd.Series(0.0, table.index)
    for weight, factors in _terms(options):
        total += weight * table[list(factors)].prod(axis="columns")
    if options.penalty:
        total -= options.penalty * ~table.lst.between(options.penalty_below, options.penalty_above)
    return total.where(table[needed_inputs(options)].notna().all(axis="columns"))


def members(proxy: pd.Series, count: int, sigma: float, options: AgroOptions, seed: int) -> pd.DataFrame:
    """Days by members. Every sigma scales the same draws, so that a sweep shows sigma and not luck."""
    random = np.random.default_rng(seed)
    noise = ornstein_uhlenbeck((count, len(proxy)), sigma, options.correlation_days, random)
    return pd.DataFrame((proxy.to_numpy() + noise).T, proxy.index)


def ensemble(proxy: pd.Series, options: AgroOptions, seed: int) -> pd.DataFrame:
    """The spread of each day's proxy, and of Y in dY/dt = proxy + noise over the season up to that day."""
    daily = members(proxy, options.members, options.sigma, options, seed)
    columns = {"formula": proxy}
    for name, runs in (("daily", daily), ("season", daily.rolling(options.season_days).sum())):
        values = runs.to_numpy()
        low, high = np.quantile(values, _BAND, axis=1)
        figures = {"mean": values.mean(axis=1), "sd": values.std(axis=1, ddof=1), "low": low, "high": high}
        columns |= {f"{name}_{figure}": each for figure, each in figures.items()}
    return pd.DataFrame(columns, proxy.index)
