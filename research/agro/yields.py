"""The yield study: measured harvests if there are any, and otherwise the proxy with its noise sweep."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fieldcast.forecaster.errors import InputError
from fieldcast.pipeline.progress import StartBar
from fieldcast.pipeline.settings.table import Settings
from fieldcast.research.agro import proxy
from fieldcast.research.agro.inputs import INPUTS
from fieldcast.research.agro.join import Joined
from fieldcast.research.agro.validation import FOLDS, REFERENCE, Sample, plan_folds, pooled_scores
from fieldcast.research.study.report.tidy import CLEAN
from fieldcast.research.study.results import CellResult, StudyResults, failures
from fieldcast.research.study.runner import run_batches

MIN_ROWS = 3 * FOLDS
_WEATHER = ("temperature", "humidity", "rain_rate")
_LEAST_COVER = 0.8  # of the harvests, for a column to be worth the rows that it costs


@dataclass(frozen=True, eq=False)
class YieldStudy:
    results: StudyResults
    scores: pd.DataFrame  # by model
    sweep: pd.DataFrame  # by sigma; empty for measured yields
    failures: list[str]


def harvest_sample(joined: Joined, settings: Settings, notes: list[str]) -> Sample:
    """Each harvest beside the means of the season that ends on its day."""
    harvests, days = joined.observed["yield"].dropna().rename("yield"), settings.season_days
    table = joined.causal.filter([*INPUTS, *_WEATHER]).drop(columns=list(settings.constant))
    means = table.rolling(days, min_periods=(days + 1) // 2).mean().reindex(harvests.index)
    features = means.loc[:, means.count() >= _LEAST_COVER * means.count().max()].dropna()
    if len(features) < MIN_ROWS or features.empty:
        raise InputError(
            f"{0 if features.empty else len(features)} of the {len(harvests)} measured yields have inputs "
            f"for at least half of the {days} days before them, and {FOLDS} folds need {MIN_ROWS}."
        )
    notes.append(
        f"{len(features):,} of {len(harvests):,} measured yields are fitted, from the {days}-day means of "
        f"{', '.join(features)}."
    )
    return Sample(features, harvests[features.index])


def proxy_sample(joined: Joined, settings: Settings, sigma: float) -> Sample:
    formula = proxy.proxy_yield(joined.causal, settings)
    target = proxy.members(formula, 1, sigma, settings, settings.seed)[0].dropna().rename("proxy_yield")
    needed = proxy.needed_inputs(settings)
    # A day without a new observation only repeats the one before it.
    target = target[joined.fresh.filter(needed).notna().any(axis="columns")]
    features = joined.causal.loc[target.index, needed]
    return Sample(features.loc[:, features.nunique() > 1], target)


def study_yield(
    joined: Joined, station: str, settings: Settings, out: Path, bar: StartBar, notes: list[str]
) -> YieldStudy | None:
    """None, with a note, if the proxy leaves too little to learn from."""
    told = [f"{FOLDS} folds, each a block of time, estimated by models that were fitted on the other four."]
    if "yield" in joined.observed:
        sample, sigmas = harvest_sample(joined, settings, told), {}
        notes.append(told[-1])
    else:
        sample = proxy_sample(joined, settings, settings.sigma)
        sigmas = {f"sigma:{sigma:g}": sigma for sigma in sorted(settings.sweep)}
        told = [proxy.CAVEAT, proxy.formula_text(settings), *told]
        if len(sample.target) < MIN_ROWS or sample.features.empty:
            notes.append(
                f"No model of the proxy: it needs {MIN_ROWS} days with all inputs, on which one changes."
            )
            return None
    runs = [(sample, CLEAN, model) for model in dict.fromkeys(settings.learner)]
    runs += [
        (proxy_sample(joined, settings, each), name, settings.learner[0]) for name, each in sigmas.items()
    ]
    batches = [batch for run in runs for batch in plan_folds(*run, station, settings.seed)]
    outcomes, _ = run_batches(batches, settings, out, bar)
    cells = [each for each in outcomes if isinstance(each, CellResult)]
    scores = pooled_scores(cells)
    sigma = scores.pop("scenario").map(sigmas)
    title = f"{'Measured' if 'yield' in joined.observed else 'Proxy'} yield from {station}"
    ranked = [each for each in cells if each.cell.scenario == CLEAN]
    return YieldStudy(
        StudyResults(title, ranked, notes=tuple(told), reference=REFERENCE),
        scores[sigma.isna()],
        scores.assign(sigma=sigma)[sigma.notna()],
        failures(cells),
    )
