"""A log's readings under a scenario, with the faults that a replay of the same log and seed gets."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend.channels import CHANNELS, Channel
from fieldcast.forecaster.station_log import StationLog
from fieldcast.pipeline.period import timestamps
from fieldcast.pipeline.settings.table import Settings
from fieldcast.trainer.dataset import MIN_ROWS, Blocks
from fieldcast.trainer.scenarios import degrade, parse_scenario


def possible_values(log: StationLog, name: str) -> np.ndarray:
    return CHANNELS[name].in_range(log.values[name]) if name in CHANNELS else log.values[name]


def degraded_table(log: StationLog, channels: Collection[str], settings: Settings) -> pd.DataFrame:
    """Over the whole log, so that a period does not move the faults."""
    scenario = parse_scenario(settings.only_scenario)
    if scenario.channel not in (None, *channels):
        raise InputError(
            f"The scenario {scenario.name} hits {scenario.channel}, which is not among the channels in use "
            f"({', '.join(channels)}). Name one, as in dead:channel={next(iter(channels), 'temperature')}."
        )
    sizing = Blocks.of(len(log.times)).training if len(log.times) >= MIN_ROWS else slice(None)
    columns = {}
    for name in channels:
        known = (usual := possible_values(log, name)[sizing])[~np.isnan(usual)]
        channel = CHANNELS.get(name) or Channel(name, "", 0, 1, 1)  # only a direction's range is used
        sizes = known if len(known) else np.zeros(1)
        columns[name] = degrade(log.values[name], channel, sizes, scenario, settings.seed)
    return pd.DataFrame(columns, index=timestamps(log, log.times))
