import subprocess
import warnings

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble, impute, preprocessing, tree
from sklearn.base import is_classifier
from sklearn.pipeline import make_pipeline
from support.running import STRICT, compile_c

import fieldcast
from fieldcast.codegen.library import write_sources
from fieldcast.codegen.plain import plain_sources
from fieldcast.forecaster.trees import Split
from fieldcast.trainer.importers.trees import tree_model

RANDOM = np.random.default_rng(0)
X = np.float32(
    np.column_stack(
        [RANDOM.normal(0, 8, 300).round(1), RANDOM.lognormal(0, 3, 300), RANDOM.integers(-2, 3, 300)]
    )
)
WHOLE = np.rint(X.clip(max=30_000))
GAPPY = np.where(RANDOM.random(X.shape) < [0.3, 0, 0.1], np.float32("nan"), X)
Y = RANDOM.normal(size=300) + 2 * np.isnan(GAPPY[:, 0])  # noise, so that neighbouring leaves differ
TWO, THREE = (Y > 0.5).astype(int), np.digitize(Y, [0, 1])
ODD = np.float32([0, -0.0, 1e-42, -1e-42, 1e-35, -1e-35, 1.1e-35, -1.1e-35, 1e30, -1e30])
SEEDED = {"random_state": 0}
SMALL = {"n_estimators": 4, "max_depth": 4, "n_jobs": 1, **SEEDED}
LIGHT = {**SMALL, "verbose": -1, "min_child_samples": 5}
MODELS = {
    "one leaf": (tree.DecisionTreeRegressor(min_samples_split=1000), WHOLE, Y),
    "full tree": (make_pipeline(preprocessing.StandardScaler(), tree.DecisionTreeRegressor(**SEEDED)), X, Y),
    "tree of classes": (tree.DecisionTreeClassifier(max_depth=5, **SEEDED), WHOLE, THREE),
    "pure leaves": (tree.DecisionTreeClassifier(**SEEDED), WHOLE[:20], THREE[:20]),
    "forest of two outputs": (ensemble.RandomForestRegressor(**SMALL), GAPPY, np.column_stack([Y, 1e4 + Y])),
    "forest that ties": (ensemble.RandomForestClassifier(4, **SEEDED), WHOLE[:60], THREE[:60]),
    "imputed extra trees": (
        make_pipeline(
            impute.SimpleImputer(), preprocessing.MinMaxScaler(), ensemble.ExtraTreesClassifier(**SMALL)
        ),
        GAPPY,
        TWO,
    ),
    "ranked boosting": (
        ensemble.GradientBoostingRegressor(n_estimators=40, learning_rate=0.5, **SEEDED),
        X,
        Y,
    ),
    "boosted classes": (ensemble.GradientBoostingClassifier(n_estimators=3, loss="exponential"), X, TWO),
    "histograms": (ensemble.HistGradientBoostingRegressor(max_iter=4), GAPPY, Y),
    "histogram classes": (ensemble.HistGradientBoostingClassifier(max_iter=2, learning_rate=1), WHOLE, THREE),
    "xgboost": (make_pipeline(preprocessing.RobustScaler(), xgboost.XGBRegressor(**SMALL)), GAPPY, Y),
    "xgboost of two": (xgboost.XGBClassifier(**SMALL), WHOLE, TWO),
    "xgboost of three": (xgboost.XGBClassifier(**SMALL), GAPPY, THREE),
    "lightgbm": (lightgbm.LGBMRegressor(**LIGHT), GAPPY, Y),
    "lightgbm without zeros": (lightgbm.LGBMRegressor(zero_as_missing=True, **LIGHT), WHOLE, Y),
    "lightgbm of two": (lightgbm.LGBMClassifier(sigmoid=2, **LIGHT), X, TWO),
    "lightgbm of three": (lightgbm.LGBMClassifier(**LIGHT), GAPPY, THREE),
}
MAIN = """
#include <stdio.h>
#include "model.c"
#if !CLASSES
#define model_classify(x) 0
#define model_classify_int16(x) 0
#endif
int main(void) {
    float x[3], out[2 + MODEL_OUTPUTS] = {0};
    while (fread(x, sizeof x, 1, stdin)) {
        out[0] = model_predict(x, &out[2]);
        out[1] = (float)model_classify(x);
        fwrite(out, sizeof out, 1, stdout);
#if WHOLE
        int16_t n[3];
        for (int at = 0; at < 3; at++) n[at] = (int16_t)(x[at] >= -32768 && x[at] <= 32767 ? x[at] : 0);
        out[0] = model_predict_int16(n, &out[2]);
        out[1] = (float)model_classify_int16(n);
        fwrite(out, sizeof out, 1, stdout);
#endif
    }
    return 0;
}
"""
pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


def converted(estimator, sample, tolerance=0.03):
    *steps, last = [step for _, step in getattr(estimator, "steps", [("", estimator)])]
    return tree_model(steps, last, sample, tolerance)


def at_every_split(model, rows, odd):
    """For each split, a row that reaches it, with the feature on the threshold, beside it, and odd."""
    made, pending = [rows], [(each, rows) for grove in model.groves for each in grove]
    while pending:
        node, here = pending.pop()
        if isinstance(node, Split) and len(here):
            limit = np.float32(np.clip(node.threshold, -1e30, 1e30))
            values = [
                limit,
                *np.nextafter(limit, np.float32([-np.inf, np.inf])),
                np.floor(limit),
                np.floor(limit) + 1,
                *odd,
            ]
            made.append(np.tile(here[0], (len(values), 1)))
            made[-1][:, node.feature] = values
            left = np.where(
                np.isnan(here[:, node.feature]), node.missing_left, here[:, node.feature] <= limit
            )
            pending += [(node.left, here[left]), (node.right, here[~left])]
    return np.vstack(made)


def assert_c_is_the_reference(model, layout, rows, folder):
    library = write_sources(plain_sources(model, "Trees", "model", layout), folder / layout, "model", "Trees")
    (folder / "main.c").write_text(MAIN)
    flags = [f"-DWHOLE={model.integer_inputs:d}", f"-DCLASSES={len(model.classes)}", f"-I{library}/src"]
    compile_c("gcc", "-std=c99", *STRICT, *flags, folder / "main.c", "-o", folder / "main")
    output = subprocess.run(folder / "main", input=rows.tobytes(), capture_output=True, check=True).stdout
    answers = np.frombuffer(output, np.float32).reshape(len(rows), -1, 2 + model.outputs).swapaxes(0, 1)
    whole = np.where((rows >= -32768) & (rows <= 32767), np.trunc(rows), 0)
    for own, given in zip(answers, (rows, whole), strict=False):
        np.testing.assert_array_equal(np.where(own[:, :1], own[:, 2:], np.nan), model.predict(given))
        if model.classes:
            np.testing.assert_array_equal(own[:, 1], model.classify(given))


@pytest.mark.parametrize("name", MODELS)
def test_the_c_reaches_the_estimators_leaf_on_and_beside_every_threshold(name, tmp_path):
    estimator, sample, wanted = MODELS[name]
    model = converted(estimator.fit(sample, wanted), sample, 1e-4)
    gaps, endless = np.float32([np.nan, -np.nan]), np.float32([np.inf, -np.inf, 3.4e38, -3.4e38])
    takes_endless = name.startswith(("histogram", "lightgbm", "xgboost of"))
    rows = at_every_split(
        model, sample, [*ODD, *gaps[: 2 * (not model.refuses_nan)], *endless[: 4 * takes_endless]]
    )
    with warnings.catch_warnings(action="ignore"):
        expected = (estimator.predict_proba if is_classifier(estimator) else estimator.predict)(rows)
    slack = 0.003 if model.classes else 3e-4 + 2e-7 * np.abs(expected).max()
    np.testing.assert_allclose(model.predict(rows).reshape(expected.shape), expected, atol=slack)
    if model.classes:
        assert (model.classify(rows) == expected.argmax(axis=1)).mean() >= 0.995
    rows = at_every_split(model, sample, [*ODD, *gaps, *endless])
    for layout in ("speed", "size"):
        assert_c_is_the_reference(
            converted(estimator, sample) if len(name) % 2 else model, layout, rows, tmp_path
        )


@pytest.mark.parametrize(
    ("name", "board", "layout"),
    [
        ("xgboost", "mega2560", "size"),
        ("lightgbm without zeros", "uno", "size"),
        ("forest that ties", "mega2560", "speed"),
    ],
)
def test_a_board_reaches_the_same_leaves(name, board, layout):
    estimator, sample, wanted = MODELS[name]
    rows = at_every_split(
        converted(estimator.fit(sample, wanted), sample), sample, [0, -0.0, 1e-35, np.nan, -np.nan]
    )
    rows = np.random.default_rng(0).permutation(rows)[:100]
    assert fieldcast.convert(estimator, rows).measure(board, layout=layout).mismatches == 0


def test_nan_is_refused_where_the_estimator_refuses_it():
    model = converted(ensemble.GradientBoostingClassifier(n_estimators=2).fit(X, TWO), X)
    assert ((model.classify(GAPPY) == -1) == np.isnan(GAPPY).any(axis=1)).all()


def test_xgboost_stops_at_its_best_round_and_a_bare_booster_does_not():
    fitted = xgboost.XGBRegressor(early_stopping_rounds=3, n_jobs=1)
    fitted.fit(X[:200], Y[:200], eval_set=[(X[200:], Y[200:])], verbose=False)
    booster = fitted.get_booster()
    for estimator, expected in ((fitted, fitted.predict(X)), (booster, booster.inplace_predict(X))):
        np.testing.assert_allclose(converted(estimator, X, 1e-4).predict(X)[:, 0], expected, atol=1e-3)


def test_readings_that_tie_with_a_threshold_keep_their_side():
    rows = np.random.default_rng(0).normal(10, 8, (3000, 1)).round(1)
    trees = ensemble.HistGradientBoostingRegressor(max_iter=30, **SEEDED).fit(rows, rows[:, 0] > 10.1)
    assert np.abs(fieldcast.convert(trees, rows).predict(rows) - trees.predict(rows)).max() <= 0.0015


def test_a_tree_behind_a_scaler_takes_the_same_branch_on_new_rows():
    random = np.random.default_rng(0)
    rows, wanted = random.normal(10, 8, (400, 1)).round(1), random.normal(size=400)
    new = random.normal(10, 8, (5000, 1)).round(1)
    fitted = make_pipeline(preprocessing.StandardScaler(), tree.DecisionTreeRegressor()).fit(rows, wanted)
    assert np.abs(fieldcast.convert(fitted, rows).predict(new) - fitted.predict(new)).max() < 0.001


def test_one_large_value_hides_no_small_threshold():
    rows = np.random.default_rng(0).lognormal(0, 3, (2000, 1))
    fitted = tree.DecisionTreeRegressor(max_depth=5).fit(rows, np.log(rows[:, 0]))
    assert np.abs(fieldcast.convert(fitted, rows).predict(rows) - fitted.predict(rows)).max() < 0.001


@pytest.mark.parametrize(
    ("estimator", "named"),
    [
        (ensemble.HistGradientBoostingRegressor(max_iter=2), "categorical"),
        (xgboost.XGBRegressor(enable_categorical=True, **SMALL), "categorical"),
        (lightgbm.LGBMRegressor(**LIGHT), "categorical"),
        (xgboost.XGBRegressor(objective="count:poisson", **SMALL), "count:poisson"),
        (xgboost.XGBRegressor(missing=-999, **SMALL), "missing value"),
        (lightgbm.LGBMRegressor(linear_tree=True, **LIGHT), "linear trees"),
        (lightgbm.LGBMRegressor(reg_sqrt=True, **LIGHT), "sqrt"),
        (make_pipeline(preprocessing.Normalizer(), tree.DecisionTreeRegressor()), "Normalizer"),
    ],
)
def test_what_would_not_be_exact_is_refused(estimator, named):
    rows = pd.DataFrame({"a": X[:, 0], "b": pd.Categorical(THREE) if named == "categorical" else THREE})
    with pytest.raises(fieldcast.InputError, match=named):
        converted(estimator.fit(rows, THREE), rows.to_numpy(float))
