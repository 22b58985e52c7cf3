"""The starter's weights as a forecaster: which sensors and horizons they serve, and the outputs they give."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.forecaster.frontend.features import Feature, evaluate_features
from fieldcast.forecaster.frontend.front_end import DAY_S, FrontEnd
from fieldcast.forecaster.frontend.intmath import LOGIT_ONE, MAX_LOGIT
from fieldcast.forecaster.frontend.memory import HOUR_S, HOURS
from fieldcast.forecaster.ir.graph import Graph
from fieldcast.forecaster.outputs import (
    EXTREMES_FROM_S,
    FROST,
    HIGH,
    HOUR,
    KNOWN,
    LOW,
    RAIN,
    SPREAD,
    VALUE,
    Request,
    arrange,
)
from fieldcast.forecaster.station_log import StationLog
from fieldcast.trainer.dataset import Blocks, Dataset
from fieldcast.trainer.draft import Draft, Fitted, finish, probe_rows
from fieldcast.trainer.job import Job
from fieldcast.trainer.scenarios import ornstein_uhlenbeck
from fieldcast.trainer.starter.descent import DOUBT_COVERAGE
from fieldcast.trainer.starter.heads import DOUBT, MAIN_HOURS, SENSORS, TEMPERATURE
from fieldcast.trainer.starter.weights import Weights

ORIGIN = "the public stations that Fieldcast credits in trainer/starter/CREDITS.md"
# For each channel: a usual level, the swing of a usual day, how far weather takes it from that, and the
# hours over which weather is smooth.
_USUAL = {TEMPERATURE: (12, 4, 3, 0.7), "humidity": (70, -15, 12, 0.4), "pressure": (1013, 0.5, 5, 3)}
_PROBE_DAYS = 60
# Within an hour, errors and the odds of rain shrink with the horizon by this power.
_NEAR_POWER = 0.7
# From the doubt of a low to the margin at which a logistic error has the greatest log-odds.
_REACH = MAX_LOGIT / LOGIT_ONE / np.log((1 + DOUBT_COVERAGE) / (1 - DOUBT_COVERAGE))


def sensor_for(channels: Collection[str]) -> str | None:
    """The one that gives the most of these channels and no others."""
    return next((name for name, own in SENSORS.items() if set(own) <= set(channels)), None)


def day_horizons(cadence_s: int) -> tuple[int, ...]:
    """The next reading, and the readings nearest to the usual hours, up to a day ahead."""
    readings = (min(-(-hours * HOUR_S // cadence_s), DAY_S // cadence_s) for hours in MAIN_HOURS)
    return tuple(sorted({1, *filter(None, readings)}))


def plain_front_end(channels: Sequence[str], cadence_s: int) -> FrontEnd:
    """With nothing in it from any log."""
    fills = {name: CHANNELS[name].count(_USUAL[name][0]) for name in channels}
    return FrontEnd(cadence_s, tuple(CHANNELS[name] for name in channels), (), fills)


def made_up_weather(channels: Sequence[str], cadence_s: int) -> Dataset:
    """Typical inputs, on which the weights are rounded where there is no log. Its readings are hourly."""
    hours, random = np.arange(_PROBE_DAYS * HOURS), np.random.default_rng(0)
    values = {
        name: level
        + swing * np.sin(2 * np.pi * hours / HOURS)
        + gaussian_filter1d(ornstein_uhlenbeck(hours.shape, sigma, 48, random), smoothing)
        for name, (level, swing, sigma, smoothing) in _USUAL.items()
    }
    log = StationLog(hours * HOUR_S, values, HOUR_S)
    return Dataset(log, plain_front_end(channels, cadence_s), Blocks.of(len(hours)))


def fit_starter(job: Job) -> list[Fitted]:
    given, cadence_s = job.dataset.front_end.channels, job.dataset.front_end.cadence_s
    horizons = day_horizons(cadence_s) if job.default_horizons else job.horizons
    sensor = sensor_for(given)
    if sensor is None:
        raise InputError("The starter needs the air's temperature. For other channels, use --model auto.")
    if cadence_s > HOUR_S or horizons[-1] * cadence_s > DAY_S:
        raise InputError(
            "The starter needs a reading at least every hour, and looks at most 24 hours ahead. "
            "Beyond either, use --model auto."
        )
    front_end = plain_front_end(SENSORS[sensor], cadence_s)
    inputs = (
        replace(each, low=given[each.name].low, high=given[each.name].high) for each in front_end.inputs
    )
    front_end = replace(front_end, inputs=tuple(inputs))
    draft = network_draft(job.starter(sensor), front_end, horizons, made_up_weather(SENSORS[sensor], HOUR_S))
    job.progress(1)
    return [replace(finish(front_end, draft, job.frost_below, day_ahead=True), trained_on="a mixture")]


def network_draft(weights: Weights, front_end: FrontEnd, horizons: Sequence[int], typical: Dataset) -> Draft:
    """Everything that the network answers at these horizons. `typical` has its usual inputs."""
    cadence_s, channels = front_end.cadence_s, dict.fromkeys(head.channel for head in weights.heads)
    requests: list[Request] = [(KNOWN, TEMPERATURE, 0, 1)]
    for horizon in horizons:
        requests += [(kind, name, horizon, 1) for kind in (VALUE, SPREAD) for name in channels]
        requests += [(FROST, TEMPERATURE, horizon, 2), (RAIN, TEMPERATURE, horizon, 1)]
        requests += [
            (kind, TEMPERATURE, horizon, 1) for kind in (LOW, HIGH) if horizon * cadence_s >= EXTREMES_FROM_S
        ]
    if horizons[-1] == DAY_S // cadence_s:
        requests += [(HOUR, TEMPERATURE, hours, 1) for hours in range(1, HOURS + 1)]
    outputs = arrange(front_end, requests)

    # Outputs that ask the same of the network share a result.
    asked = [
        (kind, output.channel.name, output.seconds(cadence_s) / HOUR_S)
        for output in outputs[:-1]
        for kind in {FROST: (LOW, DOUBT), HOUR: (VALUE,)}.get(output.kind, (output.kind,))
    ]
    results = list(dict.fromkeys(asked))
    mixing = np.array([_blend(weights, *each) for each in results])
    offsets = np.array(
        [LOGIT_ONE * _NEAR_POWER * np.log(min(hours, 1)) * (kind == RAIN) for kind, _, hours in results]
    )
    features = (*weights.features, Feature("hours_known", TEMPERATURE))
    slots = [len(features) + results.index(each) for each in asked]
    graph = Graph(len(features), (weights.network(mixing, offsets),), (*slots, len(features) - 1))
    rows = probe_rows(np.arange(typical.blocks.training.start, typical.blocks.training.stop))
    probe = evaluate_features(typical.front_end, features, typical.undegraded)[rows]
    errors = np.append((mixing @ weights.units)[np.array(slots) - len(features)], 1)
    spreads = [at for at, each in enumerate(asked) if each[0] == SPREAD]
    errors[spreads] = np.abs(graph.evaluate(probe)).mean(axis=0)[spreads]  # as in the search, its own size
    return Draft(features, outputs, graph, probe, errors)


def _blend(weights: Weights, kind: str, channel: str, hours: float) -> np.ndarray:
    """The share of each head in one result."""
    own = [at for at, head in enumerate(weights.heads) if (head.kind, head.channel) == (kind, channel)]
    knots, shares = [weights.heads[at].hours for at in own], np.zeros(len(weights.heads))
    shares[own] = [np.interp(hours, knots, one) for one in np.eye(len(own))]
    power = {RAIN: 0, SPREAD: _NEAR_POWER, DOUBT: _NEAR_POWER}.get(kind, 1)
    return shares * min(hours, 1) ** power * (_REACH if kind == DOUBT else 1)
