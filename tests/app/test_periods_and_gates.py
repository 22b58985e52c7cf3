"""A chosen period, `degrade`, and the gates on warnings and intervals."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.logs import dataset_of, sample_log

import fieldcast
from fieldcast.report.baseline import Baseline
from fieldcast.testing.board import Replayed
from fieldcast.trainer.scenarios import parse_scenario

pytestmark = pytest.mark.xdist_group("gates")


@pytest.fixture(scope="module")
def winter(tmp_path_factory):
    bundle = fieldcast.train(model="starter", sensor="thermometer", every="10min", horizon="12h")
    out = tmp_path_factory.mktemp("winter")
    return fieldcast.replay(bundle, scenario="clean", start="2016-11-01", end="2016-11-10", out=out)


def test_a_period_includes_both_its_ends_and_is_scored_on_its_onsets(winter):
    assert (winter.splits[-1].first, winter.splits[-1].last) == ("2016-11-01T00:00:00", "2016-11-10T23:50:00")
    frost = winter.results[0]["chances"]["frost"]
    assert 0 < frost["onsets_warned"] <= frost["onsets"] < 11 < frost["events"]
    assert frost["as_it_is_now"]["hit_rate"] == 0
    assert not any("overlaps" in note for note in winter.notes)


def test_a_period_within_the_training_data_says_so(cli, short_log):
    options = ("--model", "ridge", "--channel", "temperature", "--scenario", "clean")
    code, printed = cli("run", short_log, *options, "--from", "2017-04-12", "--to", "2017-04-12")
    assert code == 0 and "overlaps the training data of ridge" in " ".join(printed.split())


@pytest.mark.parametrize(
    ("period", "complaint"),
    [
        ("--from 2030-01", "The log runs from 2017-04"),
        ("--to winter", "give a month"),
        ("--to 2017-02-30", "day"),
    ],
)
def test_a_period_that_cannot_be_played_is_refused(cli, short_log, period, complaint):
    code, printed = cli("degrade", short_log, *period.split())
    assert code == 2 and complaint in printed


def test_degrade_writes_the_readings_that_a_replay_sends(cli):
    assert cli("degrade", "--scenario", "combined", "--seed", 3, "--from", "2017-04")[0] == 0
    written, dataset = pd.read_csv("out/readings.csv"), dataset_of(sample_log())
    sent = dataset.readings(parse_scenario("combined"), 3)[-30 * 144 :]
    assert np.array_equal(
        dataset.front_end.encode({name: written[name].to_numpy() for name in written}), sent
    )
    assert written.time[0] == "2017-04-01 00:00:00" and 0.15 < written.temperature.isna().mean() < 0.25


def test_the_gates_pass_and_fail_in_pytest(winter):
    result, entry = Replayed(winter), winter.results[0]
    frost, inside = entry["chances"]["frost"], entry["coverage"]["temperature"]
    share, false_alarms = frost["model"]["hit_rate"], frost["model"]["false_alarms"]
    result.assert_warns_of("frost", share=share, false_alarms=false_alarms)
    result.assert_coverage(temperature=inside)
    with pytest.raises(AssertionError, match=r"0 of \d onsets were warned of at least 13h"):
        result.assert_warns_of("frost", share=share, lead="13h")
    with pytest.raises(AssertionError, match="false alarms"):
        result.assert_warns_of("frost", share=share, false_alarms=false_alarms - 1)
    with pytest.raises(AssertionError, match="interval of temperature"):
        result.assert_coverage(temperature=inside + 0.001)
    with pytest.raises(fieldcast.InputError):
        result.assert_coverage(pressure=0.9)


def test_a_baseline_catches_a_missed_frost_a_false_alarm_and_a_leaky_interval(winter, tmp_path):
    (stored := tmp_path / "baseline.json").write_text(json.dumps(winter.to_json()))
    baseline, (each,) = Baseline.load(stored, 0.02, winter.out), winter.measurements
    assert not baseline.compare(winter)[0][0].failure
    frost = each.chances[0]
    warnings = replace(frost.model, false_alarms=frost.model.false_alarms + 1)
    worse = replace(
        each,
        chances=[replace(frost, onsets_warned=frost.onsets_warned - 1, model=warnings), *each.chances[1:]],
        comparisons=[replace(compared, spread=compared.spread / 3) for compared in each.comparisons],
    )
    failure = baseline.compare(replace(winter, measurements=[worse]))[0][0].failure
    assert all(
        text in failure for text in ("frost onsets missed", "false frost alarms", "outside its interval")
    )
