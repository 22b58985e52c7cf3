"""A bundle's integer reference over a whole log, as a table."""

import numpy as np
import pandas as pd

from fieldcast.forecaster.bundle import Bundle
from fieldcast.forecaster.frontend.cleaning import Status
from fieldcast.forecaster.frontend.timeline import Event
from fieldcast.forecaster.outputs import HIGH, LOW, VALUE
from fieldcast.forecaster.station_log import StationLog
from fieldcast.trainer.dataset import check_log, node_times


def forecast_table(bundle: Bundle, log: StationLog) -> pd.DataFrame:
    """A row for each reading, indexed by the time at which its forecasts are made."""
    model = bundle.forecaster
    check_log(log, model.front_end)
    forecasts = model.forecast(node_times(log, model.front_end), model.front_end.encode(log.values))
    labels = [status.name.lower() for status in Status]
    columns = {}
    for output, values, status in zip(model.outputs, forecasts.values.T, forecasts.status.T, strict=True):
        name = output.name
        decimals = int(np.ceil(np.log10(output.channel.scale)))
        columns[name] = output.to_values(values).round(decimals)
        if output.kind in (VALUE, LOW, HIGH):
            columns[f"{name}_status"] = pd.Categorical.from_codes(status, labels)
    columns["unfamiliar"] = forecasts.events & Event.UNFAMILIAR > 0
    times = pd.to_datetime(log.times, unit="s", utc=log.utc_offset_s is not None)
    return pd.DataFrame(columns, index=times.rename("time"))
