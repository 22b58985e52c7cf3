"""Which forecasts `auto` takes from the starter, and what a station's own log adds to them."""

import numpy as np
from support.logs import sample_log

from fieldcast.forecaster.station_log import StationLog
from fieldcast.pipeline.budget import confirmed
from fieldcast.pipeline.progress import no_bar
from fieldcast.pipeline.settings.table import Settings
from fieldcast.pipeline.target import targets_of
from fieldcast.pipeline.trainer import Trainer

THREE = ["temperature", "humidity", "pressure"]


def hourly(start, stop=None):
    log = sample_log(start, stop)
    values = {name: column[::6] for name, column in log.values.items()}
    return StationLog(log.times[::6], values, 3600, log.utc_offset_s)


def trained(log, model="auto", **settings):
    return Trainer(log, Settings(**settings), no_bar).train(model).shipped


def error(bundle):
    return np.exp(np.log([mae for mae, _ in bundle.training.test_mae]).mean())


def names(bundle):
    return {output.name for output in bundle.forecaster.outputs}


def test_a_short_log_leaves_the_starter_as_it_is():
    auto, starter = (trained(hourly(-3000), model, channel=THREE) for model in ("auto", "starter"))
    assert error(auto) < 1.01 * error(starter)
    assert any("more than 13 are needed" in note for note in auto.training.notes)


def test_most_of_a_year_teaches_what_is_particular_to_the_site_and_still_exports():
    log = hourly(0)
    log.values["pressure"] = log.values["pressure"] + 0.5 * np.roll(log.values["temperature"], 4)
    auto, starter = (trained(log, model, channel=THREE) for model in ("auto", "starter"))
    assert error(auto) < 0.99 * error(starter)
    assert any("tuned on a log" in note for note in auto.training.notes)
    assert (auto.quantisation_distance() <= auto.max_distance).all()


def test_a_log_that_is_not_weather_is_learned_without_the_starter():
    log = hourly(-9000)
    log.values["temperature"] = 4 + 2 * np.sin(np.arange(len(log.times)) * 2 * np.pi / 2.7)
    bundle = trained(log, channel="temperature", horizon="8h")
    assert bundle.forecaster.integer_graph.network is None and error(bundle) < 0.02


def test_a_pressure_in_whole_hectopascals_is_forecast_no_worse_than_by_persistence():
    bundle = trained(sample_log(-6000), channel=THREE)
    errors = dict(zip(bundle.forecaster.value_outputs, bundle.training.test_mae, strict=True))
    mae, persistence = next(pair for output, pair in errors.items() if output.name == "pressure_6")
    assert mae < 1.05 * persistence


def test_by_default_an_uno_gets_the_day_ahead_and_the_next_reading_of_every_channel():
    settings = Settings(board="uno")
    bundle = confirmed(trained(sample_log(-3000), board="uno"), targets_of(settings), settings)
    assert {"temperature_1", "wind_speed_1", "temperature_144", "temperature_low_72"} <= names(bundle)


def test_a_budget_without_room_for_the_day_ahead_gets_the_next_reading_and_says_so():
    bundle = trained(sample_log(-1500), channel="temperature", max_flash="6KB")
    assert bundle.forecaster.horizons == (1,)
    assert any("no room for the day ahead" in note for note in bundle.training.notes)


def test_without_a_thermometer_the_day_ahead_is_learned_from_the_log():
    bundle = trained(hourly(0), channel="pressure")
    assert "pressure_24" in names(bundle) and bundle.forecaster.integer_graph.network is None
