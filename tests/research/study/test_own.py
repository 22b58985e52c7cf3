import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import HuberRegressor, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fieldcast
from fieldcast.pipeline.progress import no_bar
from fieldcast.pipeline.settings.table import gather
from fieldcast.research.study.report.tidy import score_table
from fieldcast.research.study.study import run_study

SMALL = {"model": "paper-ridge", "scenario": "clean", "board": "none", "last": 600, "jobs": 1}


def test_own_estimators_are_scored_beside_ours_and_again_after_a_change(station, tmp_path):
    def errors(estimator):
        results = run_study(station, gather("study", SMALL), tmp_path, no_bar, {"mine": estimator})
        table = score_table(results.cells).query("target == 'temperature'")
        return table.set_index("model").mae, " ".join(results.notes)

    first, _ = errors(make_pipeline(StandardScaler(), HuberRegressor(max_iter=20)))
    second, notes = errors(DummyRegressor())
    assert first["mine"] < second["mine"] / 2 and first["paper-ridge"] == second["paper-ridge"]
    assert "1 of 2 results were kept" in notes


@pytest.mark.parametrize(
    ("estimators", "cause"),
    [
        ({"ridge": Ridge()}, "cannot be called"),
        ({"mine": LogisticRegression()}, "regressor"),
        ({"mine": "Ridge"}, "regressor"),
        ([Ridge()], "a name"),
    ],
)
def test_what_cannot_enter_a_study_is_refused_before_any_work(estimators, cause, tmp_path):
    with pytest.raises(fieldcast.InputError, match=cause):
        fieldcast.study(out=tmp_path, estimators=estimators)
