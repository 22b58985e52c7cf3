"""The scenario table, and the faults that it puts into raw readings."""

import zlib
from dataclasses import dataclass, fields, replace

import numpy as np

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend.channels import Channel
from fieldcast.forecaster.frontend.cleaning import latest_where

EPISODE = 288  # readings for which a fault that comes and goes keeps its state
MEAN_BURST = 12  # readings
WANDER_TIME = 12  # readings
SPIKE_SIZES = (2, 8)


@dataclass(frozen=True)
class Scenario:
    """Sizes are fractions of each component's standard deviation in training."""

    name: str
    missing: float = 0.0  # the share of readings lost, one by one
    noise: float = 0.0  # sigma of white noise
    bursts: float = 0.0  # the share lost in runs
    spikes: float = 0.0  # the share thrown far off
    wander: float = 0.0  # sigma of self-correlated (Ornstein-Uhlenbeck) noise
    drift: float = 0.0  # the offset that builds up over each episode
    dead: float = 0.0  # the share of episodes without readings
    stuck: float = 0.0  # the share of episodes in which the reading does not move
    timeline: float = 1.0  # the share of episodes in which the faults are on, for each channel apart
    channel: str | None = None  # the only channel hit


SCENARIOS = {
    scenario.name: scenario
    for scenario in (
        Scenario("clean"),
        Scenario("missing", missing=0.20),
        Scenario("noise", noise=0.05),
        Scenario("combined", missing=0.20, noise=0.10),
        Scenario("bursts", bursts=0.10),
        Scenario("dead", dead=1.0, channel="humidity"),
        Scenario("stuck", stuck=0.5, channel="humidity"),
        Scenario("drift", drift=0.5),
        Scenario("spikes", spikes=0.01),
        Scenario("wander", wander=0.10),
        Scenario("timeline", missing=0.20, noise=0.10, timeline=0.5),
    )
}
_FAULTS = {
    "missing": "{:.0%} of readings are lost",
    "noise": "noise of {:g} standard deviations is added",
    "bursts": "{:.0%} of readings are lost in runs",
    "spikes": "{:.0%} of readings are thrown far off",
    "wander": "readings wander by {:g} standard deviations",
    "drift": "an offset builds up to {:g} standard deviations",
    "dead": "the sensor is dead for {:.0%} of the time",
    "stuck": "the sensor is stuck for {:.0%} of the time",
}
_LEVELS = [field.name for field in fields(Scenario) if isinstance(field.default, float)]


def parse_level(text: str) -> float:
    """`0.3` or `30%`; NaN for anything else."""
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return np.nan


def parse_scenario(text: str) -> Scenario:
    """A name, with or without settings: `noise`, `missing:30%`, `combined:noise=0.05,channel=pressure`."""
    text = text.lower().replace(" ", "")
    name, _, settings = text.partition(":")
    if name not in SCENARIOS:
        raise InputError(f"There is no scenario {name!r}. Choose from {', '.join(SCENARIOS)}.")
    scenario = replace(SCENARIOS[name], name=text)
    for setting in filter(None, settings.split(",")):
        fault, _, value = setting.rpartition("=")
        if fault == "channel":
            scenario = replace(scenario, channel=value)
            continue
        level = parse_level(value)
        if (fault or name) not in _LEVELS or not 0 <= level <= 1:
            raise InputError(
                f"Cannot read the scenario {text!r}. Levels run from 0 to 1, as in missing:0.3 or "
                "combined:noise=0.05,missing=0.1."
            )
        scenario = replace(scenario, **{fault or name: level})  # type: ignore[arg-type]
    return scenario


def describe_scenario(text: str) -> str:
    scenario = parse_scenario(text)
    faults = [words.format(level) for name, words in _FAULTS.items() if (level := getattr(scenario, name))]
    where = f", for {scenario.channel} alone" * bool(scenario.channel)
    when = f", during {scenario.timeline:.0%} of the time" * (scenario.timeline < 1)
    return " and ".join(faults) + where + when if faults else "the readings are as the log has them"


def _stream(seed: int, *names: str) -> np.random.Generator:
    """One for each channel and fault, so that none depends on which others are in use."""
    return np.random.default_rng([seed, *(zlib.crc32(name.encode()) for name in names)])


def _episodes(rows: int, share: float, random: np.random.Generator) -> np.ndarray:
    """Evenly spread, from a random phase, so that even a short log meets both states."""
    episode = (np.arange(rows) + random.integers(100 * EPISODE)) // EPISODE
    return np.floor((episode + 1) * share) > np.floor(episode * share)


def faults_on(rows: int, channel: str, scenario: Scenario, seed: int) -> np.ndarray:
    """The rows at which the scenario applies to the channel."""
    hit = scenario.channel in (None, channel)
    return _episodes(rows, scenario.timeline * hit, _stream(seed, channel, "timeline"))


def degrade(
    values: np.ndarray, channel: Channel, training: np.ndarray, scenario: Scenario, seed: int
) -> np.ndarray:
    """One channel's readings under the scenario. `training` holds its good training readings."""
    rows, random = len(values), _stream(seed, channel.name)
    lost = random.random(rows) < scenario.missing

    def disturbed(signal: np.ndarray, reference: np.ndarray) -> np.ndarray:
        return signal + reference.std() * _errors(rows, scenario, random)

    if not channel.circular:
        faulty = disturbed(values, training)
    elif scenario.noise or scenario.wander or scenario.drift or scenario.spikes:
        east, north = (
            disturbed(part(np.radians(values)), part(np.radians(training))) for part in (np.sin, np.cos)
        )
        faulty = np.where(
            np.isnan(channel.in_range(values)), values, np.degrees(np.arctan2(east, north)) % 360
        )
    else:
        faulty = values
    if scenario.stuck:
        faulty = faulty[latest_where(~_episodes(rows, scenario.stuck, _stream(seed, channel.name, "stuck")))]
    if scenario.bursts:
        bursts = _stream(seed, channel.name, "bursts")
        run = np.cumsum(bursts.random(rows) < 1 / MEAN_BURST)
        lost |= (bursts.random(run[-1] + 1) < scenario.bursts)[run]
    if scenario.dead:
        lost |= _episodes(rows, scenario.dead, _stream(seed, channel.name, "dead"))
    return np.where(faults_on(rows, channel.name, scenario, seed), np.where(lost, np.nan, faulty), values)


def ornstein_uhlenbeck(
    shape: tuple[int, ...], sigma: float, correlation_steps: float, random: np.random.Generator
) -> np.ndarray:
    """Gaussian noise whose correlation along the last axis falls to 1/e in so many steps; 0 gives white."""
    from scipy.signal import lfilter  # loads all of scipy.stats, which `predict` and `hil` can do without

    kept = np.exp(-1 / correlation_steps) if correlation_steps else 0.0
    shocks = random.normal(0, sigma, shape)
    shocks[..., 1:] *= np.sqrt(1 - kept**2)  # the first stays whole, so the variance is right from the start
    return lfilter([1], [1, -kept], shocks)


def _errors(rows: int, scenario: Scenario, random: np.random.Generator) -> np.ndarray:
    errors = random.normal(0, scenario.noise, rows) if scenario.noise else np.zeros(rows)
    if scenario.wander:
        errors += ornstein_uhlenbeck((rows,), scenario.wander, WANDER_TIME, random)
    if scenario.drift:
        errors += scenario.drift * random.choice([-1, 1]) * (np.arange(rows) % EPISODE) / EPISODE
    if scenario.spikes:
        sizes = random.uniform(*SPIKE_SIZES, rows) * random.choice([-1, 1], rows)
        errors += sizes * (random.random(rows) < scenario.spikes)
    return errors
