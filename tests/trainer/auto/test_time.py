from dataclasses import replace

import pytest
from support.logs import sample_log

from fieldcast.pipeline.progress import no_bar
from fieldcast.pipeline.settings.table import Settings
from fieldcast.pipeline.trainer import Trainer
from fieldcast.trainer.auto.explorer import Explorer
from fieldcast.trainer.auto.menu import draw_up
from fieldcast.trainer.auto.mixture import mix
from fieldcast.trainer.auto.monitors import with_monitors

pytestmark = pytest.mark.xdist_group("time")


@pytest.fixture(scope="module")
def drawn_up():
    settings = Settings(board="mega2560", horizon=[1], channel=["temperature", "pressure"])
    job = Trainer(sample_log(-9000), settings, no_bar).job
    front_end = with_monitors(job.dataset.front_end, job.dataset, job.seed)
    return job, front_end, draw_up(job, front_end, mix(job, front_end), job.progress)


def test_a_little_accuracy_is_traded_for_time_unless_the_budget_grants_that_time(drawn_up):
    job, front_end, menu = drawn_up
    ample = replace(job, budgets=(replace(job.budgets[0], step_count=10**6),))
    explorers = (Explorer(each, front_end, menu, None) for each in (job, ample))
    default, accurate = (each.best_within(each.limits).point for each in explorers)
    assert default.step_count < 0.95 * accurate.step_count
    assert accurate.error < default.error <= 1.01 * accurate.error


def test_forecasts_share_a_shortlist_of_features(drawn_up):
    *_, menu = drawn_up
    features, unwanted = menu.mixture.problem.features, menu.mixture.unwanted
    averages = {column for column, each in enumerate(features) if each.kind == "deviation"}
    assert 0 < len(averages - unwanted) < len(averages)
    for offers in menu.offers.values():
        for offer in offers.values():
            assert not unwanted & {column for each in offer.paths[0].formulas for column in each.columns}
