"""The robustness benchmark as a plain, serial pandas and scikit-learn script. It uses no Fieldcast code.

It is careful with its time: each model is fitted once, and each scenario's features are built once.
"""

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model
from sklearn.cross_decomposition import PLSRegression
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR, LinearSVR

RANGES = {"temperature": (-40, 60), "humidity": (0, 100), "wind_speed": (0, 100), "pressure": (480, 1100)}


def twelve_models() -> dict:
    scaled = {
        "ridge": linear_model.Ridge(alpha=1.0),
        "lasso": linear_model.Lasso(alpha=1.0),
        "elasticnet": linear_model.ElasticNet(alpha=1.0, l1_ratio=0.3),
        "multitask": linear_model.MultiTaskElasticNet(alpha=1.0, l1_ratio=0.3),
        "pls": PLSRegression(n_components=8),
        "svr": MultiOutputRegressor(SVR(C=3.0, epsilon=0.1)),
        "linear-svr": MultiOutputRegressor(LinearSVR(C=2.0, random_state=0)),
        "knn": KNeighborsRegressor(n_neighbors=5),
    }
    return {name: make_pipeline(StandardScaler(), model) for name, model in scaled.items()} | {
        "rf": ensemble.RandomForestRegressor(random_state=0),
        "extra-trees": ensemble.ExtraTreesRegressor(random_state=0),
        "gb": MultiOutputRegressor(ensemble.GradientBoostingRegressor(random_state=0)),
        "hgb": MultiOutputRegressor(ensemble.HistGradientBoostingRegressor(random_state=0)),
    }


def components(readings: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for name, values in readings.items():
        if name == "wind_direction":
            columns |= {"sin": np.sin(np.radians(values)), "cos": np.cos(np.radians(values))}
        else:
            columns[name] = values.where(values.between(*RANGES.get(name, (-np.inf, np.inf))))
    return pd.DataFrame(columns)


def features(series: pd.DataFrame, fill: pd.Series) -> np.ndarray:
    series = series.ffill(limit=6).fillna(fill)
    columns = []
    for _, values in series.items():
        columns += [values.shift(lag) for lag in range(6)]
        for window in (3, 6, 12):
            columns += [values.rolling(window).mean(), values.rolling(window).std()]
    return np.column_stack(columns)


def mean_errors(forecast: pd.DataFrame, truth: pd.DataFrame) -> dict[str, float]:
    errors = (forecast - truth).abs().drop(columns=["sin", "cos"], errors="ignore")
    if "sin" in truth:
        turn = np.degrees(
            np.arctan2(forecast["sin"], forecast["cos"]) - np.arctan2(truth["sin"], truth["cos"])
        )
        errors["wind_direction"] = ((turn + 180) % 360 - 180).abs()
    return errors.mean().to_dict()


def run(
    readings: pd.DataFrame, faults: dict[str, tuple[float, float]], names: list[str], nudge: float = 0
) -> dict:
    """The MAE by model, scenario and channel. `readings` have no gap; a fault is (missing, noise).

    With `nudge`, features are rounded to that step, which shows how far so small a change moves a score.
    """
    series, random = components(readings), np.random.default_rng(0)
    validation, test = len(series) * 70 // 100, len(series) * 85 // 100
    fill, spread = series[:validation].mean(), series[:validation].std()
    wanted = series.shift(-1)
    training = wanted[11 : validation - 1].dropna().index
    table, tests = features(series, fill), {}
    for scenario, (missing, noise) in faults.items():
        noisy = series + random.normal(0, noise, series.shape) * spread.to_numpy()
        tests[scenario] = features(noisy.mask(random.random(series.shape) < missing), fill)[test:]
    if nudge:
        table = np.round(table / nudge) * nudge
        tests = {scenario: np.round(rows / nudge) * nudge for scenario, rows in tests.items()}
    scores, models = {}, twelve_models()
    for name in names:
        model = models[name].fit(table[training], wanted.loc[training].to_numpy())
        for scenario, rows in tests.items():
            forecast = pd.DataFrame(model.predict(rows), wanted.index[test:], wanted.columns)
            scores[name, scenario] = mean_errors(forecast, wanted[test:])
    return scores
