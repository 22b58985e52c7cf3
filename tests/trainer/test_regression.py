import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

from fieldcast.trainer.models.regression import booster_settings, fit_binned


@pytest.mark.parametrize("weighted", [False, True])
def test_our_bins_give_the_trees_that_scikit_learns_do(weighted):
    random = np.random.default_rng(0)
    inputs = random.integers(0, [1, 2, 9, 40], (2000, 4), np.int16)
    wanted = inputs[:, 1] * inputs[:, 3] + inputs[:, 2] ** 2 + random.normal(size=2000)
    weights = random.uniform(0.5, 1, 2000) if weighted else None
    ours, theirs = (HistGradientBoostingRegressor(**booster_settings(4, 0)) for _ in range(2))
    np.testing.assert_allclose(
        fit_binned(ours, inputs, wanted, weights).evaluate(inputs),
        theirs.fit(inputs, wanted, weights).predict(inputs),
    )
