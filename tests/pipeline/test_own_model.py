"""What a user sees of `convert`: labels, columns, files, the command and measurements."""

import pickle
from dataclasses import replace
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from sklearn import datasets, linear_model, naive_bayes, svm, tree
from support.bootloader import emulate_bootloader

import fieldcast
from fieldcast.cli.parser import main
from fieldcast.hil.boards import BOARDS

IRIS = datasets.load_iris(as_frame=True)
X, Y = IRIS.data, IRIS.target
NAMES = IRIS.target_names[Y]
TREE = tree.DecisionTreeClassifier(max_depth=3, random_state=0)


@pytest.fixture
def sample(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.iloc[:, ::-1].assign(species=NAMES).to_csv("sample.csv", index=False)
    return "sample.csv"


def test_a_dataframe_is_matched_by_its_column_names():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"temp": random.normal(10, 5, 500), "wind": random.normal(8, 4, 500)})
    wanted = 2 * frame.temp - frame.wind
    named, unnamed = (linear_model.Ridge().fit(rows, wanted) for rows in (frame, frame.to_numpy()))
    for model in (fieldcast.convert(named, frame[["wind", "temp"]]), fieldcast.convert(unnamed, frame)):
        row = pd.DataFrame({"wind": [2.0], "site": ["north"], "temp": [20.0]})
        assert model.predict(row) == pytest.approx([38], abs=0.05)
        with pytest.raises(fieldcast.InputError, match="fitted on: temp"):
            model.predict(row.rename(columns={"temp": "heat"}))


def test_a_classifier_gives_labels_and_probabilities():
    original = linear_model.LogisticRegression(max_iter=500).fit(X, NAMES)
    model = fieldcast.convert(original, X)
    assert model.classes == tuple(IRIS.target_names) and (model.predict(X) == original.predict(X)).all()
    np.testing.assert_allclose(model.predict_proba(X.iloc[:, ::-1]), original.predict_proba(X), atol=0.03)
    rows = [X.iloc[0].tolist(), [np.nan] * 4]
    assert model.predict(rows).tolist() == ["setosa", None] and np.isnan(model.predict_proba(rows)[1]).all()
    with pytest.raises(fieldcast.CheckError, match="in a probability"):
        fieldcast.convert(original, X, tolerance=1e-9)


def test_it_converts_where_numpy_raises_on_underflow():
    original = naive_bayes.GaussianNB().fit(X, Y)
    expected = original.predict(X)
    with np.errstate(all="raise"):
        assert (fieldcast.convert(original, X).predict(X) == expected).all()


@pytest.mark.parametrize("original", [svm.LinearSVC(), linear_model.Ridge()])
def test_probabilities_are_not_made_up(original):
    model = fieldcast.convert(original.fit(X, Y), X)
    with pytest.raises(fieldcast.InputError, match="no probabilities"):
        model.predict_proba(X)


def test_an_emulated_board_and_one_on_a_port_give_one_table():
    counts = (10 * X).round()
    model = fieldcast.convert(TREE.fit(counts, Y), counts)
    model = replace(model, sample=model.sample[::10])
    with emulate_bootloader(BOARDS["uno"]) as port:
        table = model.measure(["uno", "cortex-m4"], port={"uno": port}, call="classify_int16")
    assert table.port.to_dict() == {"uno": port, "cortex-m4": ""}
    assert table.step_unit.tolist() == ["cycles", "instructions"]
    assert (table.mismatches == 0).all() and (table.step_mean > 0).all()
    for boards, how, cause in (
        (["uno", "mega2560"], {"port": "missing"}, "which port"),
        (["uno", "esp32c6"], {}, "no emulator"),
        ("uno", {"call": "guess"}, "classify_int16"),
    ):
        with pytest.raises(fieldcast.InputError, match=cause):
            model.measure(boards, **how)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("name", ["model.json", "model.ubj", "model.txt"])
def test_a_boosters_own_file_is_converted(name, classes, sample):
    wanted, kind = (Y % classes, "Classifier") if classes else (Y, "Regressor")
    if name == "model.txt":
        original = getattr(lightgbm, f"LGBM{kind}")(n_estimators=4, n_jobs=1, verbose=-1).fit(X, wanted)
        original.booster_.save_model(name)
    else:
        original = getattr(xgboost, f"XGB{kind}")(n_estimators=4, n_jobs=1).fit(X, wanted)
        original.get_booster().save_model(name)
    np.testing.assert_allclose(fieldcast.convert(name, sample).predict(X), original.predict(X), atol=0.01)


def test_the_command_takes_only_trusted_types_from_skops(sample, capsys):
    skops.io.dump(TREE.fit(X, NAMES), "tree.skops")
    command = ["convert", "tree.skops", sample, "--out", "iris", "--prefix", "iris"]
    assert main(command) == 2 and "sklearn.tree._tree.Tree" in capsys.readouterr().err
    assert not Path("iris").exists()
    assert main([*command, "--trust", "sklearn.tree._tree.Tree", "--board", "uno"]) == 0
    assert "cycles" in capsys.readouterr().out and "iris_classify" in Path("iris/src/iris.h").read_text()


def test_a_keras_file_is_converted_in_safe_mode(sample):
    keras = pytest.importorskip("keras")
    keras.utils.set_random_seed(0)
    original = keras.Sequential([keras.Input((4,)), keras.layers.Dense(5, "relu"), keras.layers.Dense(1)])
    original.save("dense.keras")
    np.save("sample.npy", X)
    expected = np.ravel(original(X.to_numpy()))
    answers = fieldcast.convert("dense.keras", "sample.npy").predict(X)
    np.testing.assert_allclose(answers, expected, atol=0.1 * expected.std())
    keras.Sequential([keras.Input((4,)), keras.layers.Lambda(lambda x: x)]).save("code.keras")
    with pytest.raises(fieldcast.InputError, match=r"Cannot read code\.keras"):
        fieldcast.convert("code.keras", sample)


class LeavesAFolder:
    def __reduce__(self):
        return Path.mkdir, (Path("loaded"),)


@pytest.mark.parametrize("suffix", [".pkl", ".joblib", ".json", ".txt", ".skops"])
def test_a_pickle_is_never_loaded_whatever_its_name(suffix, sample, capsys):
    Path(f"model{suffix}").write_bytes(pickle.dumps(LeavesAFolder()))
    assert main(["convert", f"model{suffix}", sample]) == 2 and not Path("loaded").exists()
    assert ("runs any code" if suffix in (".pkl", ".joblib") else "Cannot read") in capsys.readouterr().err
