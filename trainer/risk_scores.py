"""Scores what is answered beside the values: chances against "as it is now", and the choice of tiers."""

from dataclasses import dataclass

import numpy as np

from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.frontend.cleaning import clean, latest_where
from fieldcast.forecaster.frontend.features import evaluate_features
from fieldcast.forecaster.frontend.monitor import Tier
from fieldcast.forecaster.outputs import CHANCES, FROST
from fieldcast.trainer.dataset import Dataset
from fieldcast.trainer.scenarios import Scenario, faults_on
from fieldcast.trainer.scores import Comparison

WARNING = 0.5  # the chance from which a forecast counts as a warning


@dataclass(frozen=True)
class WarningScore:
    hit_rate: float | None  # of the rows followed by the event, the share warned of
    false_alarm_ratio: float | None  # of the warnings, the share not followed by it
    lead_s: float | None  # the mean unbroken warning before each onset
    brier: float


@dataclass(frozen=True)
class ChanceScore:
    kind: str
    horizon: int
    events: int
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
        happened, following = (
            dataset.happens(output, ahead, model.frost_below)[rows] for ahead in (output.horizon, 1)
        )
        known = ~np.isnan(happened)
        if not known.any():
            continue
        happens, next_reading = happened > 0, following > 0
        if output.kind == FROST:
            now = latest[output.channel.name] <= model.frost_below
        else:  # a node without a gauge is set beside one that has it
            now = latest.get("rain_rate", dataset.log.values["rain_rate"][rows]) > 0
        chance = output.to_values(column[-len(now) :]) / 100
        scored = (
            _score(
                forecast[known],
                happens[known],
                next_reading[known],
                output.horizon,
                model.front_end.cadence_s,
            )
            for forecast in (np.where(np.isnan(chance), now, chance), now.astype(float))
        )
        scores.append(ChanceScore(output.kind, output.horizon, int(happens[known].sum()), *scored))
    return scores


def _score(
    chance: np.ndarray, happens: np.ndarray, next_reading: np.ndarray, horizon: int, cadence_s: int
) -> WarningScore:
    warned, rows = chance >= WARNING, np.arange(len(chance))
    # An onset follows at least a horizon without the event.
    quiet_for = rows[:-1] - latest_where(next_reading)[:-1]
    onsets = 1 + np.flatnonzero(next_reading[1:] & (quiet_for >= horizon))
    leads = np.minimum((rows - latest_where(~warned))[onsets], horizon) * cadence_s
    return WarningScore(
        _mean(warned[happens]), _mean(~happens[warned]), _mean(leads), float(((chance - happens) ** 2).mean())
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
