import numpy as np
import pandas as pd
import pytest

from fieldcast.pipeline.settings.agro import AgroOptions
from fieldcast.research.agro import proxy
from fieldcast.research.agro.validation import Sample, plan_folds


def test_the_proxy_is_the_formula_with_its_settings():
    table = pd.DataFrame(
        {"ndvi": 0.5, "soil_moisture": 0.2, "lst": [9, 10, 35, 36, None], "precipitable_water": 2}
    )
    published = proxy.proxy_yield(table, AgroOptions())
    assert list(published) == pytest.approx([1.14, 3.44, 10.94, 9.24, np.nan], nan_ok=True)
    own = AgroOptions(weight={"vegetation": 0, "lst": 1}, penalty=5, penalty_above=30, penalty_below=0)
    assert list(proxy.proxy_yield(table.drop(columns="ndvi"), own)[:3]) == pytest.approx([9.4, 10.4, 30.4])


@pytest.mark.parametrize(("days", "correlation"), [(0, 0), (10, np.exp(-1))])
def test_the_noise_has_the_asked_variance_and_correlation_time(days, correlation):
    noise = proxy.members(
        pd.Series(np.zeros(300)), 1000, 0.05, AgroOptions(correlation_days=days), 0
    ).to_numpy()
    assert noise.var() == pytest.approx(0.05**2, rel=0.03)
    assert noise[0].var() == pytest.approx(0.05**2, rel=0.15)
    assert np.corrcoef(noise[10:].ravel(), noise[:-10].ravel())[0, 1] == pytest.approx(correlation, abs=0.02)


def test_an_ensemble_is_seeded_and_its_season_adds_up():
    formula, options = pd.Series(np.full(120, 3.0)), AgroOptions(season_days=100, members=1000)
    first, again, other = (proxy.ensemble(formula, options, seed) for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)
    assert first.season_mean.iloc[-1] == pytest.approx(300, abs=0.1)
    assert first.season_sd.iloc[-1] == pytest.approx(0.05 * 100**0.5, rel=0.1)


def test_a_fold_is_a_block_of_time_that_its_model_never_saw():
    rising = np.arange(50.0)
    sample = Sample(pd.DataFrame({"lst": rising}), pd.Series(rising, name="yield"))
    last = plan_folds(sample, "clean", "agro-rf", "farm", 0)[-1].steps[0].work(sample).targets["yield"]
    assert list(last.truth) == list(rising[40:])
    assert last.forecast.max() <= 39 and set(last.persistence) == {19.5}
