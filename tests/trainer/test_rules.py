from dataclasses import replace

import numpy as np
import pytest
from support.logs import dataset_of, sample_log

from fieldcast.trainer.job import Job
from fieldcast.trainer.rules import score_rules
from fieldcast.trainer.scenarios import SCENARIOS
from fieldcast.trainer.training import fit_bundle

ROWS, DAY, AHEAD, TEST = 2000, 144, 36, 1700
STEPS = np.arange(ROWS)
CYCLE = 5 * np.sin(2 * np.pi * STEPS / DAY)


def rule_for(air):
    log = replace(sample_log(0, ROWS), times=600 * STEPS + 1_600_000_200, values={"temperature": air})
    dataset = dataset_of(log)
    model = fit_bundle(Job(dataset, horizons=(AHEAD,)), "ridge").forecaster
    (rule,) = score_rules(dataset, model, dataset.readings(SCENARIOS["clean"], 0)).values()
    return rule


def test_a_daily_cycle_on_a_trend_is_forecast_by_yesterdays_change():
    rule = rule_for(CYCLE + STEPS / 100)
    assert rule.name == "yesterday's change" and rule.mae < 0.01


def test_the_rule_is_chosen_on_validation_data_even_if_another_wins_the_test():
    air = 10 + np.where(STEPS < TEST, CYCLE, CYCLE[TEST])
    rule = rule_for(air)
    assert rule.name == "yesterday's value"
    errors = np.abs(air[TEST + AHEAD :] - air[TEST + AHEAD - DAY : -DAY])
    assert rule.mae == pytest.approx(errors.mean(), abs=0.01) and rule.mae > 1
