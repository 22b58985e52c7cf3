"""The scenario table, and the faults that it puts into raw readings."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from fieldcast.forecaster.channels import Channel
from fieldcast.forecaster.errors import InputError


@dataclass(frozen=True)
class Scenario:
    name: str
    missing: float = 0.0  # the share of readings lost
    noise: float = 0.0  # sigma, as a fraction of each component's standard deviation in training


SCENARIOS = {
    scenario.name: scenario
    for scenario in (
        Scenario("clean"),
        Scenario("missing", missing=0.20),
        Scenario("noise", noise=0.05),
        Scenario("combined", missing=0.20, noise=0.10),
    )
}
_LEVELS = ("missing", "noise")


def parse_scenario(text: str) -> Scenario:
    """A name, with or without levels: `noise`, `missing:30%`, `combined:noise=0.05,missing=0.1`."""
    text = text.lower().replace(" ", "")
    name, _, settings = text.partition(":")
    if name not in SCENARIOS:
        raise InputError(f"There is no scenario {name!r}. Choose from {', '.join(SCENARIOS)}.")
    levels = {}
    for setting in filter(None, settings.split(",")):
        fault, _, level = setting.rpartition("=")
        try:
            levels[fault or name] = float(level[:-1]) / 100 if level.endswith("%") else float(level)
        except ValueError:
            levels[fault or name] = np.nan
    if not all(fault in _LEVELS and 0 <= level < 1 for fault, level in levels.items()):
        raise InputError(
            f"Cannot read the scenario {text!r}. Levels run from 0 to below 1, as in missing:0.3 or "
            "combined:noise=0.05,missing=0.1."
        )
    return replace(SCENARIOS[name], name=text, **levels)


def degrade(
    values: np.ndarray, channel: Channel, training: np.ndarray, scenario: Scenario, seed: int
) -> np.ndarray:
    """One channel's readings under the scenario. `training` holds its good training readings."""
    # A stream for each channel, so that its faults do not depend on which others are in use.
    random = np.random.default_rng([seed, zlib.crc32(channel.name.encode())])
    lost = random.random(len(values)) < scenario.missing

    def noisy(signal: np.ndarray, reference: np.ndarray) -> np.ndarray:
        return signal + random.normal(0, scenario.noise * reference.std(), len(signal))

    if scenario.noise and channel.circular:
        east, north = (
            noisy(part(np.radians(values)), part(np.radians(training))) for part in (np.sin, np.cos)
        )
        values = np.where(
            np.isnan(channel.in_range(values)), values, np.degrees(np.arctan2(east, north)) % 360
        )
    elif scenario.noise:
        values = noisy(values, training)
    return np.where(lost, np.nan, values)
