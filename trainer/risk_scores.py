"""Scores what is answered beside the values: chances against "as it is now", and the choice of tiers."""

from dataclasses import dataclass

import numpy as np

from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.forecaster.frontend.cleaning import clean
from fieldcast.forecaster.frontend.features import evaluate_features
from fieldcast.forecaster.frontend.monitor import Tier
from fieldcast.forecaster.outputs import CHANCES, FROST
from fieldcast.trainer.dataset import Dataset
from fieldcast.trainer.onsets import QUIET_S, leads_before, onset_rows, spells_of
from fieldcast.trainer.scenarios import Scenario, faults_on
from fieldcast.trainer.scores import Comparison

WARNING = 0.5  # the chance from which a forecast counts as a warning


@dataclass(frozen=True)
class WarningScore:
    hit_rate: float | None  # of the onsets, the share warned of beforehand
    false_alarms: int  # spells of warning that the event did not follow within the horizon
    false_alarm_ratio: float | None  # their share of the spells that began before the event did
    lead_s: float | None  # the mean over the onsets warned of
    leads_s: tuple[float, ...]  # the unbroken warning before each onset, at most the horizon
    brier: float


@dataclass(frozen=True)
class ChanceScore:
    kind: str
    horizon: int
    events: int  # readings that the event followed within the horizon
    onsets: int
    onsets_warned: int
    model: WarningScore
    as_it_is_now: WarningScore


@dataclass(frozen=True)
class SwitchScore:
    """One channel's monitor. A fault is the scenario's noise or lost readings."""

    robust_share: float
    switches: int
    wrong_switches: int  # into a robust tier without a fault, or back to the fast one during a fault
    detection_delay: float | None  # mean readings from a fault's start to a robust tier
    faults_missed: int


def score_chances(
    dataset: Dataset, model: Forecaster, values: np.ndarray, comparisons: list[Comparison]
) -> list[ChanceScore]:
    """`values` ends with the test block, which `comparisons` covers."""
    rows, scores = dataset.blocks.test, []
    latest = {each.channel.name: each.persistence for each in comparisons}
    for output, column in zip(model.outputs, values.T, strict=True):
        if output.kind not in CHANCES:
            continue
        happens = dataset.happens(output, output.horizon, model.frost_below)[rows]
        if np.isnan(happens).all():
            continue
        if output.kind == FROST:
            happening = np.heaviside(model.frost_below - dataset.truth["temperature"][rows], 1)
            now = latest[output.channel.name] <= model.frost_below
        else:  # a node without a gauge is set beside one that has it
            happening = np.heaviside(CHANNELS["rain_rate"].in_range(dataset.log.values["rain_rate"][rows]), 0)
            now = latest.get("rain_rate", happening) > 0
        chance = output.to_values(column[-len(now) :]) / 100
        times, cadence_s = dataset.log.times[rows], model.front_end.cadence_s
        ours, theirs = (
            _score(times, forecast, happens, happening, output.horizon, cadence_s)
            for forecast in (np.where(np.isnan(chance), now, chance), now.astype(float))
        )
        counts = int(np.nansum(happens)), len(ours.leads_s), int(np.count_nonzero(ours.leads_s))
        scores.append(ChanceScore(output.kind, output.horizon, *counts, ours, theirs))
    return scores


def _score(
    times: np.ndarray,
    chance: np.ndarray,
    happens: np.ndarray,
    happening: np.ndarray,
    horizon: int,
    cadence_s: int,
) -> WarningScore:
    """`happens` is about the horizon after each reading, and `happening` about the reading itself."""
    warnings = spells_of(times, chance >= WARNING, times[-1] + cadence_s)
    onsets = times[onset_rows(times, happening, cadence_s)]
    leads = np.minimum(leads_before(onsets, warnings), horizon * cadence_s)
    # A chance that hovers about the threshold is one alarm, not many.
    apart = warnings[1:, 0] - warnings[:-1, 1] > min(QUIET_S, horizon * cadence_s)
    alarms = np.delete(warnings.ravel(), 1 + np.flatnonzero(np.repeat(~apart, 2))).reshape(-1, 2)
    in_vain = np.array(
        [
            not (happens[start:stop] > 0).any()
            for start, stop in np.searchsorted(times, alarms)
            if happening[start] != 1 and not np.isnan(happens[start:stop]).all()
        ]
    )
    return WarningScore(
        _mean(leads > 0),
        int(in_vain.sum()),
        _mean(in_vain),
        _mean(leads[leads > 0]),
        tuple(leads.tolist()),
        float(np.nanmean((chance - happens) ** 2)),
    )


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None


def tiers_over(model: Forecaster, times: np.ndarray, readings: np.ndarray) -> dict[str, np.ndarray]:
    """For each channel that switches, its tier at each row."""
    gates = [feature for feature in model.features if feature.kind == "tier"]
    tiers = evaluate_features(model.front_end, gates, clean(model.front_end, times, readings)).T
    by_channel = {
        model.front_end.components[gate.component].channel: row
        for gate, row in zip(gates, tiers, strict=True)
    }
    return {name: by_channel[name] for name in model.front_end.channels if name in by_channel}


def score_switching(
    dataset: Dataset, tiers: dict[str, np.ndarray], scenario: Scenario, seed: int
) -> dict[str, SwitchScore]:
    """Over the replayed rows. Derived channels have no faults of their own to be judged against."""
    scores = {}
    for name in (channel.name for channel in dataset.front_end.inputs if channel.name in tiers):
        faulty = faults_on(len(dataset.times), name, scenario, seed)[: dataset.blocks.test.stop][
            -len(tiers[name]) :
        ]
        faulty &= bool(scenario.noise or scenario.missing or scenario.bursts)
        robust = tiers[name] != Tier.FAST
        flips = np.flatnonzero(np.diff(robust, prepend=False))
        edges = np.flatnonzero(np.diff(faulty, prepend=False, append=False)).reshape(-1, 2)
        delays = np.array([robust[start:stop].argmax() for start, stop in edges if robust[start:stop].any()])
        wrong = int((robust != faulty)[flips].sum())
        scores[name] = SwitchScore(
            float(robust.mean()), len(flips), wrong, _mean(delays), len(edges) - len(delays)
        )
    return scores
