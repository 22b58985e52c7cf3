import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter
from sklearn.ensemble import RandomForestRegressor

import fieldcast
from fieldcast.research.learners import arima, boosting, tabular, windowed
from fieldcast.research.learners.examples import Examples, Inputs
from fieldcast.research.learners.forest import PresortedForest
from fieldcast.research.learners.importance import importance
from fieldcast.research.learners.registry import PAPER_MODELS

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore:A column-vector"
)
TEST = slice(320, None)


def swinging(horizon=1):
    """An AR(2) series about 20, on which persistence does badly."""
    series = 20 + lfilter([1], [1, 0.9, 0.3], np.random.default_rng(0).normal(0, 5, 420))
    windows, wanted = sliding_window_view(series, 5)[:400], series[4 + horizon :][:400, None]
    inputs = Inputs(windows, windows[:, None], np.arange(400))
    return Examples(inputs, wanted, ("x",), np.arange(260), np.arange(260, 320), horizon=horizon)


@pytest.fixture(autouse=True)
def small_searches(monkeypatch):
    monkeypatch.setattr(arima, "ORDERS", ((1, 1, 0), (2, 0, 0)))
    monkeypatch.setattr(windowed, "PENALTIES", (1, 10))
    forest = windowed.forest_estimator
    monkeypatch.setattr(windowed, "forest_estimator", lambda seed: forest(seed).set_params(n_estimators=20))


@pytest.mark.parametrize("name", PAPER_MODELS)
def test_each_learner_beats_the_mean(name, monkeypatch):
    if PAPER_MODELS[name].keras:
        pytest.importorskip("tensorflow")
        monkeypatch.setattr("fieldcast.research.learners.large_lstm.EPOCHS", 12)
    examples = swinging()
    forecasts = PAPER_MODELS[name].load_learner()(examples).predict(examples.inputs[TEST])
    if name == "persistence":
        assert np.isnan(forecasts).all()
    else:
        wanted = examples.wanted[TEST]
        assert forecasts.shape == wanted.shape
        assert np.abs(forecasts - wanted).mean() < 0.9 * np.abs(wanted - 20).mean()


@pytest.mark.parametrize("order", [(2, 0, 0), (1, 1, 2)])
def test_arima_forecasts_as_statsmodels_does_from_the_past_alone(order):
    inputs = swinging().inputs
    model = arima._Arima.fit(order, inputs[:260], 0)
    past = inputs.windows[:301, 0, -1] - model.centre
    expected = arima._model(past, order).filter(model.weights).forecast(3)[-1] + model.centre
    assert model.follow(inputs, 3)[0][300] == pytest.approx(expected)


def test_arima_reports_its_choice_and_the_adf_test():
    adf, choice = arima.arima(swinging()).notes
    assert "(2, 0, 0)" in choice and "(p=0.000)" in adf
    walk = 100 + np.random.default_rng(1).normal(size=500).cumsum()
    series, difference, log, _ = arima.stationarity(walk).split(",")
    assert "p=0.000" in difference and "p=0.0" not in series + log


def test_presorted_boosting_grows_scikit_learns_trees():
    examples = swinging()
    table = np.column_stack([examples.inputs.table, examples.inputs.table[:, 0] // 3, np.ones(400)])
    examples = replace(examples, inputs=Inputs(table), wanted=np.hstack([examples.wanted, table[:, -2:]]))
    learned = boosting.boosting(examples)
    expected, forecasts = learned.portable().estimator.predict(table), learned.predict(examples.inputs)
    np.testing.assert_allclose(forecasts[examples.training], expected[examples.training], atol=1e-9)
    # Two features that part the training rows alike may part a new row differently.
    assert np.median(np.abs(forecasts - expected)[TEST, 0]) < 0.01 * examples.wanted[:, 0].std()


@pytest.mark.parametrize("features", [1, 5])
def test_the_presorted_forest_grows_scikit_learns_trees(features):
    examples = swinging()
    table, wanted = examples.inputs.table[:, :features].round(1), examples.wanted[:, 0]
    ours, theirs = (
        kind(5, random_state=3).fit(table, wanted) for kind in (PresortedForest, RandomForestRegressor)
    )
    for own, other, drawn in zip(ours, theirs, theirs.estimators_samples_, strict=True):
        # Where two features split a node equally well, rows that the tree has not seen may part ways.
        rows = table if features == 1 else table[drawn]
        np.testing.assert_allclose(own.predict(rows), other.predict(rows))
        assert (own.tree_.node_count, own.get_depth()) == (other.tree_.node_count, other.get_depth())
        assert own.tree_.threshold[0] == other.tree_.threshold[0]
    assert fieldcast.convert(ours, table).distance < 0.01


def test_importance_finds_the_group_that_matters_in_a_plain_table():
    table = np.random.default_rng(0).normal(size=(300, 3))
    examples = Examples(Inputs(table), table[:, 2:], ("y",), np.arange(200), np.arange(200, 300))
    rises = importance(tabular.ridge(examples), examples, ["a", "a", "b"])
    assert rises["b"][0] > 0.8 and abs(rises["a"][0]) < 0.01


def test_training_loads_none_of_a_studys_libraries(station):
    script = (
        "import sys, fieldcast; fieldcast.train(sys.argv[1], model='paper-ridge');"
        "print({'statsmodels', 'dask', 'distributed', 'tensorflow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, station], text=True).strip() == "set()"
