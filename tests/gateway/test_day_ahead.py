import numpy as np
import pytest
from support import coordinator as air
from support.coordinator import NODE, START, VALVE
from support.logs import sample_log

import fieldcast
from fieldcast.forecaster.zigbee import KINDS
from fieldcast.gateway.forecasting import StandIn
from fieldcast.gateway.irrigation.rule import Outlook
from fieldcast.gateway.radio.wire import decode
from fieldcast.gateway.settings import IrrigationSettings
from fieldcast.gateway.store.store import THINNED_AFTER_S
from fieldcast.gateway.web import skill


def test_the_stand_in_remembers_twelve_days_and_stores_the_hours_once_an_hour(store, tmp_path):
    bundle = fieldcast.train(model="starter", sensor="bme280", every="10min", frost_below=2.5)
    model, stand_in = bundle.forecaster, StandIn(bundle.save(tmp_path / "starter.fieldcast"))
    counts, times = model.front_end.encode(sample_log(-1802).values), START + 600 * np.arange(1802)
    for at, (time, row) in enumerate(zip(times.tolist(), counts.tolist(), strict=True)):
        store.add_reading(NODE, decode(*air.reading(at, row, mask=7)), time)
        assert at < 1800 or stand_in.forecast(store, NODE, time, 0)
    made = {(each.kind, each.horizon_s): each.value for each in store.forecasts(NODE, kinds=KINDS[1:])}
    values = model.forecast(times, counts).values
    at = [output.name for output in model.outputs].index
    assert (made["known", 0], made["frost_below", 0]) == (288, 2.5)
    assert made["low", 86400] == values[-1, at("temperature_low_144")] / 100
    assert made["hour", 5 * 3600] == values[-2, at("temperature_hour_5")] / 100
    assert len(store.forecasts(NODE, kinds=["hour"])) == 24


def test_after_a_month_only_a_day_ahead_nodes_forecasts_are_thinned_to_one_an_hour(store):
    for at, after in enumerate([*range(0, 10_801, 600), 10_800 + THINNED_AFTER_S]):
        store.add_reading(NODE, decode(*air.reading(at)), START + after)
        store.add_forecast(NODE, decode(*air.forecast(at, (0, 0, 2200, 30))))
        if after and after % 3600 == 0:  # the first hour is an older model's
            store.add_forecast(NODE, decode(*air.series(at, 0, (4, 0, 0, 9, air.MISSING))))
    assert [made.time - START for made in store.forecasts(NODE)][:-1] == [*range(0, 3601, 600), 7200, 10_800]
    assert len(store.readings(NODE)) == 20


@pytest.mark.parametrize(("chance", "skips"), [(10, False), (80, True)])
def test_the_rule_reads_a_chance_of_rain_from_a_node_without_a_gauge(store, chance, skips):
    store.add_reading(NODE, decode(*air.reading(1)), START)
    store.add_forecast(NODE, decode(*air.forecast(1, (0, 0, 2200, 30), (9, 0, chance, air.MISSING))))
    rule = IrrigationSettings(valve=VALVE, sensor=NODE, times=["06:00"])
    assert bool(Outlook(store, rule, START, is_sprinkling=False).reason_to_skip()) == skips


def test_a_low_is_scored_against_the_lowest_reading_and_the_span_before():
    readings = skill.Series(3600.0 * np.arange(7), np.array([0, 5, 4, 6, 9, 7, 8.0]))
    forecast = skill.Series(np.array([6 * 3600.0]), np.array([6.5]), np.array([np.nan]))
    score = skill.score("temperature", 3 * 3600, skill.extremes(readings, "low", 3 * 3600), forecast)
    assert (score.mae, score.persistence_mae) == (0.5, 3)
