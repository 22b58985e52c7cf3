"""Linear models, naive Bayes and networks: the compiled C against `predict`, and against the estimator."""

import subprocess
import warnings

import numpy as np
import pytest
from sklearn import datasets, discriminant_analysis, ensemble, impute, linear_model, naive_bayes, svm
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support.running import SANITIZED, STRICT, compile_c

from fieldcast.codegen.library import write_sources
from fieldcast.codegen.plain import plain_sources
from fieldcast.forecaster.errors import InputError
from fieldcast.hil.boards import get_board
from fieldcast.pipeline.own_model.costs import measure_call
from fieldcast.trainer.importers.estimators import plain_model

ROWS, LABELS = datasets.make_classification(2600, 8, n_informative=5, n_classes=4, random_state=0)
ROWS = np.float32(ROWS * [1, 30, 0.01, 5, 2, 100, 1, 8] + [0, 1000, 0, -40, 0, 0, 7, 0]).astype(float)
WHOLE = np.rint(StandardScaler().fit_transform(ROWS) * [3, 30, 300, 6000, 10, 10, 10, 10] - 500)
FIT, NEW = slice(600), slice(600, None)
ODD = [np.nan, np.inf, -np.inf, 0, -0.0, 1e-42, 3e38, -1e9, 77.5, -3]
MAIN = """
#include <stdio.h>
#include "model.h"
int main(void) {
    TYPE features[MODEL_FEATURES];
    float outputs[2 + MODEL_OUTPUTS] = {0};
    while (fread(features, sizeof features, 1, stdin)) {
        outputs[0] = model_predictSUFFIX(features, outputs + 2);
#ifdef MODEL_CLASSES
        outputs[1] = (float)model_classifySUFFIX(features);
#endif
        fwrite(outputs, sizeof outputs, 1, stdout);
    }
    return 0;
}
"""


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def perceptron(activation, kind=MLPClassifier):
    return scaled(
        kind(
            hidden_layer_sizes=(12, 8),
            activation=activation,
            learning_rate_init=0.02,
            max_iter=40,
            random_state=0,
        )
    )


def fitted(estimator, rows, wanted):
    with warnings.catch_warnings(action="ignore"):
        return estimator.fit(rows[FIT], wanted[FIT])


def in_c(model, rows, folder, columns=()):
    """The outputs and classes of the compiled C, which must be those of the model on odd rows too."""
    library = write_sources(
        plain_sources(model, "A test.", "model", "speed", columns), folder / "lib", "model", ""
    )
    random = np.random.default_rng(0)
    ways = [(np.float32, "float", "", ODD), (np.int16, "int16_t", "_int16", [-32768, 32767, 0, -700, 900])]
    for dtype, name, suffix, odd in ways[model.integer_inputs :: -1]:
        hostile = np.where(random.random(rows.shape) < 0.1, random.choice(odd, rows.shape), rows)
        given = np.vstack([rows, hostile]).astype(dtype)
        (folder / "main.c").write_text(MAIN.replace("TYPE", name).replace("SUFFIX", suffix))
        sources = [folder / "main.c", *library.glob("src/*.c")]
        compile_c("gcc", "-std=c99", *STRICT, *SANITIZED, f"-I{library}/src", *sources, "-o", folder / "main")
        output = subprocess.run(
            folder / "main", input=given.tobytes(), capture_output=True, check=True
        ).stdout
        answers = np.frombuffer(output, np.float32).reshape(len(given), -1)
        outputs = np.where(answers[:, :1], answers[:, 2:], np.nan)
        np.testing.assert_array_equal(outputs, model.predict(given))
        if model.classes:
            np.testing.assert_array_equal(answers[:, 1], model.classify(given))
    return outputs[: len(rows)], answers[: len(rows), 1].astype(int)


@pytest.mark.parametrize(
    ("estimator", "rows", "classes"),
    [
        (scaled(linear_model.LogisticRegression()), WHOLE, 2),
        (scaled(linear_model.LogisticRegression()), ROWS, 4),
        (discriminant_analysis.LinearDiscriminantAnalysis(), ROWS, 3),
        (scaled(linear_model.SGDClassifier("log_loss", alpha=0.01, random_state=0)), ROWS, 4),
        (scaled(svm.LinearSVC()), ROWS, 2),
        (linear_model.RidgeClassifier(), WHOLE, 4),
        (naive_bayes.GaussianNB(), WHOLE, 4),
        (make_pipeline(impute.SimpleImputer(), StandardScaler(), naive_bayes.GaussianNB()), ROWS, 2),
        (perceptron("relu"), WHOLE, 4),
        (perceptron("tanh"), ROWS, 2),
        (perceptron("logistic"), ROWS, 3),
    ],
)
def test_a_classifier_agrees_on_new_rows(estimator, rows, classes, tmp_path):
    estimator = fitted(estimator, rows, np.array(list("dcba"))[LABELS % classes])
    model = plain_model(estimator, rows[FIT], 0.03, "fixed")
    assert model.integer_inputs == (rows is WHOLE)
    outputs, chosen = in_c(model, rows[NEW], tmp_path)
    assert (chosen >= 0).all()
    assert (np.take(model.classes, chosen) == estimator.predict(rows[NEW])).mean() >= 0.995
    if hasattr(estimator, "predict_proba"):
        assert np.abs(outputs - estimator.predict_proba(rows[NEW])).max() <= 0.03
    else:
        np.testing.assert_array_equal(outputs, np.eye(classes)[chosen])


@pytest.mark.parametrize(
    ("estimator", "offset"),
    [
        (linear_model.Ridge(), -1e5),
        (perceptron("tanh", MLPRegressor), 0),
        (
            ensemble.StackingRegressor(
                [("a", scaled(ensemble.RandomForestRegressor(3, max_depth=3))), ("b", linear_model.Ridge())],
                cv=2,
            ),
            0,
        ),
    ],
)
def test_a_regressor_follows_on_new_rows(estimator, offset, tmp_path):
    estimator = fitted(estimator, WHOLE, LABELS + offset)
    outputs, _ = in_c(plain_model(estimator, WHOLE[FIT], 0.03, "fixed"), WHOLE[NEW], tmp_path)
    expected = estimator.predict(WHOLE[NEW])
    assert np.abs(outputs[:, 0] - expected).max() < 0.03 * expected.std()


@pytest.mark.parametrize(
    ("estimator", "wanted"),
    [
        (make_pipeline(impute.SimpleImputer(), linear_model.Ridge()), LABELS - 1.5),
        (naive_bayes.GaussianNB(), LABELS % 2),
        (perceptron("relu"), LABELS),
    ],
)
def test_the_assembly_of_an_avr_gives_the_same_bits(estimator, wanted, tmp_path):
    rows = WHOLE + np.array([0, 0, 0, 0, 500, 500, 30000, 0])
    model = plain_model(fitted(estimator, rows, wanted), rows[FIT], 0.03, "fixed")
    sources = plain_sources(model, "A test.", "model", "speed")
    library = write_sources(sources, tmp_path / "lib", "model", "")
    compile_c("avr-gcc", "-mmcu=atmega328p", "-std=c99", *STRICT, "-fsyntax-only", library / "src/model.c")
    random = np.random.default_rng(0)
    given = rows[:120] + random.normal(size=(120, 8))
    given[:, 4] = random.normal(size=120) * 2.0 ** np.tile(np.arange(-28, 12), 3)  # every length of shift
    given[:10, 3] = ODD
    call = "predict"
    if isinstance(estimator, naive_bayes.GaussianNB):
        call, given = "predict_int16", rows[:60] * [1, 1, 1, 1, 1, 12, 1, 1]
    assert 0 < np.isnan(model.predict(given)).mean() < 0.5
    assert measure_call(model, sources, call, given, get_board("mega2560"), None, False).mismatches == 0


def test_a_saturated_hidden_unit_is_reported(tmp_path):
    # The features move together in the sample, so their difference has a narrow range there.
    rows = np.linspace(-1, 1, 600)[:, None] * [1, 1]
    network = fitted(MLPRegressor(hidden_layer_sizes=1, max_iter=1), rows, rows[:, 0])
    network.coefs_, network.intercepts_ = [np.array([[1.0], [-1]]), np.ones((1, 1))], [np.zeros(1)] * 2
    outputs, _ = in_c(
        plain_model(network, rows, 0.03, "fixed"), np.array([[0.2, 0], [1, -1], [-1, 1]]), tmp_path
    )
    np.testing.assert_allclose(outputs[:, 0], [0.2, np.nan, 0], atol=1e-3)


def test_names_become_constants_whatever_they_hold(tmp_path):
    labels = np.array(["frost", "Frost!", '*/ "\n#error ??/', "雨"])[LABELS]
    model = plain_model(fitted(naive_bayes.GaussianNB(), ROWS, labels), ROWS, 0.03, "fixed")
    in_c(model, ROWS[:5], tmp_path, ["Température °C", "a", "A", "a_2", "", "-1", "1", "/*\\"])
    header = (tmp_path / "lib/src/model.h").read_text()
    for constant in (
        "FEATURE_TEMPERATURE_C 0",
        "FEATURE_MINUS_1 5",
        "CLASS_FROST 1",
        "CLASS_FROST_2 2",
        "CLASS_3 3",
    ):
        assert f"#define MODEL_{constant} " in header


@pytest.mark.parametrize(
    ("estimator", "wanted", "cause"),
    [
        (linear_model.SGDClassifier("modified_huber"), LABELS, "modified_huber"),
        (MLPClassifier(2, max_iter=1), np.eye(4, dtype=int)[LABELS], "several labels"),
        (svm.SVC(), LABELS, "SVC"),
    ],
)
def test_what_has_no_form_is_refused(estimator, wanted, cause):
    with pytest.raises(InputError, match=cause):
        plain_model(fitted(estimator, ROWS, wanted), ROWS, 0.03, "fixed")


@pytest.mark.parametrize(("width", "end"), [(3, "softmax"), (1, "sigmoid"), (2, None)])
def test_a_keras_model_of_dense_layers(width, end, tmp_path):
    keras = pytest.importorskip("keras")
    keras.utils.set_random_seed(0)
    layers, random = keras.layers, np.random.default_rng(0)
    chain = [
        layers.Normalization(mean=ROWS.mean(axis=0), variance=ROWS.var(axis=0)),
        layers.Dense(10, "relu"),
        batches := layers.BatchNormalization(),
        layers.Dropout(0.5),
        layers.Dense(6, use_bias=False),
        layers.LeakyReLU(0.1),
        layers.Dense(6, "tanh"),
        layers.Dense(width, end),
    ]
    start = values = keras.Input((8,))
    for layer in chain:
        values = layer(values)
    network = keras.Model(start, values) if end else keras.Sequential([keras.Input((8,)), *chain])
    batches.set_weights(list(random.uniform(0.3, 1.5, (4, 10))))
    model = plain_model(network, ROWS[FIT], 0.03, "fixed")
    (outputs, chosen), expected = in_c(model, ROWS[NEW], tmp_path), np.asarray(network(ROWS[NEW]))
    assert np.abs(outputs[:, -width:] - expected).max() < 0.01
    if end:
        assert (chosen == (expected.argmax(axis=1) if width > 1 else expected[:, 0] > 0.5)).mean() >= 0.995
    for last, cause in ((layers.Dense(2, "gelu")(start), "gelu"), (2 * start, "Multiply")):
        with pytest.raises(InputError, match=cause):
            plain_model(keras.Model(start, last), ROWS, 0.03, "fixed")
