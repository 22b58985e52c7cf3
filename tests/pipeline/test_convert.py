import subprocess
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import (
    compose,
    cross_decomposition,
    datasets,
    ensemble,
    impute,
    linear_model,
    multioutput,
    neighbors,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from sklearn.pipeline import make_pipeline
from support.running import SANITIZED, STRICT, compile_c

import fieldcast

X, Y = datasets.load_diabetes(return_X_y=True, scaled=False)
TWO = np.column_stack([Y, 1e-4 * X[:, 2] * X[:, 3]])
GAPPY = np.where((np.random.default_rng(0).random(X.shape) < 0.2) & (np.arange(10) % 2 == 0), np.nan, X)
SEEDED = {"random_state": 0}


def scaled(model):
    return make_pipeline(preprocessing.StandardScaler(), model)


def network():
    fitted = neural_network.MLPRegressor(hidden_layer_sizes=(12, 6), max_iter=60, **SEEDED)
    return compose.TransformedTargetRegressor(scaled(fitted), transformer=preprocessing.MinMaxScaler())


def forest(trees=5):
    return ensemble.RandomForestRegressor(trees, max_depth=5, **SEEDED)


MODELS = {
    "least squares": (linear_model.LinearRegression(), X, Y),
    "features between 0 and 1": (linear_model.Ridge(1e-9), X / 1e4, Y / 1e3),
    "large offsets": (linear_model.Ridge(), X + 1e5, Y - 3e4),
    "lasso": (make_pipeline(preprocessing.RobustScaler(), linear_model.Lasso(8)), X, Y),
    "multi-task": (scaled(linear_model.MultiTaskElasticNet(0.001)), X, TWO),
    "pls": (cross_decomposition.PLSRegression(3), X, TWO),
    "linear svr": (multioutput.MultiOutputRegressor(scaled(svm.LinearSVR(**SEEDED))), X, TWO),
    "imputed": (
        make_pipeline(impute.SimpleImputer(), preprocessing.MaxAbsScaler(), linear_model.Ridge()),
        GAPPY,
        Y,
    ),
    "one leaf": (tree.DecisionTreeRegressor(min_samples_split=1000), X, Y),
    "full tree": (scaled(tree.DecisionTreeRegressor(**SEEDED)), X, Y),
    "forest with gaps": (forest(), GAPPY, TWO),
    "extra trees": (ensemble.ExtraTreesRegressor(8, max_leaf_nodes=20, **SEEDED), X, Y),
    "boosting": (ensemble.GradientBoostingRegressor(n_estimators=30, **SEEDED), X, Y),
    "histogram boosting with gaps": (ensemble.HistGradientBoostingRegressor(max_iter=20), GAPPY, Y),
    "network": (network(), X, TWO),
    "stack": (
        ensemble.StackingRegressor(
            [("a", forest()), ("b", network())], linear_model.LinearRegression(), cv=2
        ),
        X,
        Y,
    ),
}
MAIN = """
#include <stdio.h>
#include "model.h"
int main(void) {
    float features[MODEL_FEATURES], outputs[MODEL_OUTPUTS];
    while (fread(features, sizeof features, 1, stdin)) {
        const float sound = model_predict(features, outputs);
        fwrite(&sound, sizeof sound, 1, stdout);
        fwrite(outputs, sizeof outputs, 1, stdout);
    }
    return 0;
}
"""


def fitted(name):
    model, features, wanted = MODELS[name]
    with warnings.catch_warnings(action="ignore"):
        return model.fit(features, wanted), features


def on_host(library, rows):
    (library.parent / "main.c").write_text(MAIN)
    program, sources = library.parent / "main", [library.parent / "main.c", *library.glob("src/*.c")]
    compile_c("gcc", "-std=c99", *STRICT, *SANITIZED, f"-I{library}/src", *sources, "-lm", "-o", program)
    output = subprocess.run(program, input=np.float32(rows).tobytes(), capture_output=True, check=True).stdout
    answers = np.frombuffer(output, np.float32).reshape(len(rows), -1)
    return np.where(answers[:, :1], answers[:, 1:], np.nan)


@pytest.mark.parametrize("name", MODELS)
def test_the_c_equals_predict_on_any_floats_and_follows_the_estimator_on_new_rows(name, tmp_path):
    model, features = fitted(name)
    converted = fieldcast.convert(model, features[:300])
    expected = model.predict(features[300:])
    assert converted.predict(features[300:]).shape == expected.shape
    error = np.sqrt(((converted.predict(features[300:]) - expected) ** 2).mean(axis=0))
    assert (error <= 0.02 * expected.std(axis=0) + 1e-4 * np.abs(expected.mean(axis=0))).all()

    random = np.random.default_rng(0)
    odd = random.choice([np.nan, np.inf, -np.inf, 0, -0.0, 1e-42, 3e38, -1e9, 77.5, -3], features.shape)
    rows = np.vstack([features, np.where(random.random(features.shape) < 0.1, odd, features)])
    answers = on_host(converted.save(tmp_path / "library", layout=("speed", "size")[len(name) % 2]), rows)
    np.testing.assert_array_equal(answers, converted.predict(rows).reshape(answers.shape))


@pytest.mark.parametrize(
    ("name", "board"),
    [
        ("stack", "uno"),
        ("large offsets", "uno"),
        ("forest with gaps", "mega2560"),
        ("network", "lx106"),
        ("imputed", "cortex-m4"),
        *((name, core) for name in ("stack", "network", "imputed") for core in ("cortex-m0", "rv32imc")),
    ],
)
def test_it_is_measured_on_a_board(name, board):
    converted = fieldcast.convert(*fitted(name))
    odd = np.random.default_rng(0).choice(
        [np.nan, np.inf, -np.inf, 0, -0.0, 1e-42, 3e38, -1e9, 77.5, -3], X.shape
    )
    hostile = np.where(np.random.default_rng(1).random(X.shape) < 0.05, odd, converted.sample)
    cost = replace(converted, sample=hostile).measure(board)
    assert cost.fits and cost.mismatches == 0 and 0 < cost.model_mean <= cost.step_mean <= cost.step_max
    assert 0 < cost.model_flash_bytes < cost.flash_bytes and cost.ram_bytes > 0


@pytest.mark.parametrize("name", ["stack", "histogram boosting with gaps", "imputed"])
def test_the_float_back_end_is_all_but_exact(name, tmp_path):
    model, features = fitted(name)
    library = fieldcast.convert(model, features, backend="m2cgen").save(tmp_path / "library")
    assert np.median(np.abs(on_host(library, features)[:, 0] - model.predict(features))) < 1e-4


@pytest.mark.parametrize("kind", [tree.DecisionTreeRegressor, ensemble.HistGradientBoostingRegressor])
def test_a_round_number_exactly_on_a_threshold_takes_the_estimators_branch(kind):
    trained, between = np.repeat(np.arange(200, 400, 2), 30)[:, None] / 10, np.arange(200, 400)[:, None] / 10
    model = kind().fit(trained, np.sin(trained[:, 0] * 9))
    assert np.abs(fieldcast.convert(model, trained).predict(between) - model.predict(between)).max() < 0.03


def test_an_svr_goes_through_m2cgen():
    model = scaled(svm.SVR(C=30)).fit(X[:25], Y[:25])
    with pytest.raises(fieldcast.InputError, match="m2cgen"):
        fieldcast.convert(model, X)
    converted = fieldcast.convert(model, X[:40], backend="m2cgen")
    assert converted.distance < 1e-6 and converted.measure().mismatches == 0


def test_what_the_model_cannot_take_is_refused_rather_than_answered():
    converted = fieldcast.convert(*fitted("least squares"))
    rows = np.tile(X[0], (3, 1))
    rows[1, 2], rows[2, 2] = np.nan, 1e4
    assert np.isnan(converted.predict(rows)).tolist() == [False, True, True]


def test_a_model_that_does_not_fit_shows_its_size():
    cost = fieldcast.convert(ensemble.ExtraTreesRegressor(20, **SEEDED).fit(X, Y), X).measure("uno")
    assert not cost.fits and cost.flash_bytes > 32_256 and "does not fit" in cost.note
    cost = fieldcast.convert(forest(100).fit(X, Y), X).measure("uno", layout="speed")
    assert not cost.fits and cost.flash_bytes > 32_256


@pytest.mark.parametrize(
    ("model", "named"),
    [
        (neighbors.KNeighborsRegressor(), "KNeighborsRegressor"),
        (make_pipeline(preprocessing.PolynomialFeatures(), linear_model.Ridge()), "PolynomialFeatures"),
        (ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=2), "poisson"),
        (linear_model.PoissonRegressor(), "PoissonRegressor"),
        (neighbors.KNeighborsClassifier(), "KNeighborsClassifier"),
    ],
)
def test_anything_unsupported_is_refused_by_name(model, named):
    with warnings.catch_warnings(action="ignore"), pytest.raises(fieldcast.InputError, match=named):
        fieldcast.convert(model.fit(X, Y), X)


def test_bad_samples_are_named():
    frame = pd.DataFrame(X, columns=list("abcdefghij"))
    model = linear_model.Ridge().fit(frame, Y)
    assert fieldcast.convert(model, frame).distance < 0.001
    for sample, cause in (
        (X[:, :3], "10 columns"),
        (frame.rename(columns={"a": "z"}), "fitted on: a"),
        (GAPPY, "NaN"),
        ([["text"]], "numbers"),
        ("text", "Cannot read the sample"),
    ):
        with pytest.raises(fieldcast.InputError, match=cause):
            fieldcast.convert(model, sample)
    with pytest.raises(fieldcast.InputError, match="not fitted"):
        fieldcast.convert(linear_model.Ridge(), X)
    with pytest.raises(fieldcast.CheckError, match="would differ"):
        fieldcast.convert(model, X, tolerance=1e-9)
