"""A forecaster's integer answers over a stretch of a log, and the figures of the day-ahead benchmark."""

from dataclasses import dataclass

import numpy as np

from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.frontend.front_end import DAY_S
from fieldcast.forecaster.frontend.memory import HOUR_S
from fieldcast.forecaster.outputs import LOW
from fieldcast.forecaster.station_log import StationLog
from fieldcast.trainer.dataset import Blocks, Dataset
from fieldcast.trainer.scenarios import SCENARIOS
from fieldcast.trainer.starter.heads import MAIN_HOURS, SENSORS, TEMPERATURE

CHANNELS = SENSORS["bme280"]
_EVENING_S = 20 * HOUR_S
_FEWEST_IN_A_MONTH = 240  # forecasts, for the month to be judged


def geometric_mean(values: object) -> float:
    return float(np.exp(np.log(np.asarray(values)).mean()))


def last_year(log: StationLog) -> Blocks:
    start = int(np.searchsorted(log.times, log.times[-1] - 365 * DAY_S, "right"))
    return Blocks(slice(0, start * 5 // 6), slice(start * 5 // 6, start), slice(start, len(log.times)))


@dataclass(frozen=True)
class Answers:
    """Each output by name, in its unit, for the dataset's test block."""

    dataset: Dataset
    model: Forecaster
    columns: dict[str, np.ndarray]

    @classmethod
    def of(
        cls, model: Forecaster, dataset: Dataset, scenario: str = "clean", cold: bool = False
    ) -> "Answers":
        dataset = dataset.read_by(model)
        test = dataset.blocks.test
        rows = test if cold else dataset.blocks.replayed_by(model)
        values = model.forecast(dataset.times[rows], dataset.readings(SCENARIOS[scenario], 0)[rows]).values
        pairs = zip(model.outputs, values[test.start - rows.start :].T, strict=True)
        return cls(dataset, model, {output.name: output.to_values(column) for output, column in pairs})

    @property
    def times(self) -> np.ndarray:
        return self.dataset.log.times[self.dataset.blocks.test]

    def horizon(self, hours: int) -> int:
        return hours * HOUR_S // self.dataset.log.cadence_s

    def table(self) -> np.ndarray:
        """The truth, persistence and the forecast, each by channel, horizon and row."""
        dataset, rows = self.dataset, self.dataset.blocks.test
        cells = [
            [
                (dataset.ahead(truth, ahead)[rows], truth[rows], self.columns[f"{name}_{ahead}"])
                for ahead in map(self.horizon, MAIN_HOURS)
            ]
            for name, truth in ((name, dataset.truth[name]) for name in CHANNELS)
        ]
        return np.moveaxis(np.array(cells), 2, 0)

    def low_error(self) -> float:
        """Of the next 12 hours, at 20:00."""
        dataset, ahead = self.dataset, self.horizon(12)
        low = dataset.extreme_ahead(dataset.truth[TEMPERATURE], LOW, ahead)[dataset.blocks.test]
        evening = (self.times + dataset.log.utc_offset_s) % DAY_S == _EVENING_S
        return float(np.nanmean(np.abs(self.columns[f"temperature_low_{ahead}"] - low)[evening]))

    def chances(self, kind: str, hours: int) -> np.ndarray:
        """What was said, as a share, and whether it happened."""
        name = f"{kind}_chance_{self.horizon(hours)}"
        output = next(each for each in self.model.outputs if each.name == name)
        happened = self.dataset.happens(output, output.horizon, self.model.frost_below)
        pairs = np.array([self.columns[name] / 100, happened[self.dataset.blocks.test]])
        return pairs[:, ~np.isnan(pairs).any(axis=0)]

    def coverage(self, hours: int) -> tuple[float, float]:
        """Of temperature's interval: over all rows, and in the worst month."""
        truth, _, forecast = self.table()[:, 0, MAIN_HOURS.index(hours)]
        excess = np.abs(truth - forecast) - self.columns[f"temperature_{self.horizon(hours)}_spread"]
        known = ~np.isnan(excess)
        inside, months = excess[known] < 0.005, self.times[known].astype("M8[s]").astype("M8[M]")
        monthly = (inside[months == month] for month in np.unique(months))
        return inside.mean(), min(each.mean() for each in monthly if len(each) >= _FEWEST_IN_A_MONTH)


def errors(table: np.ndarray) -> np.ndarray:
    """The MAE of persistence and of each forecast in a table, on the rows that all of them have."""
    distances = np.abs(table[1:] - table[0])
    return np.nanmean(np.where(np.isnan(distances).any(axis=0), np.nan, distances), axis=-1)


def ratios(tables: list[np.ndarray], forecast: int = 1) -> tuple[float, float]:
    """Of MAE to persistence's, over stations and horizons: for temperature, and for all channels."""
    shares = np.array([each[forecast] / each[0] for each in map(errors, tables)])
    return geometric_mean(shares[:, 0]), geometric_mean(shares)
