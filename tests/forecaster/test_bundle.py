import io
import json
import threading

import numpy as np
import pytest
from support.bundles import STORED, as_npy, edited, starter
from support.running import HostNode, assert_exact
from support.synthetic import wild_readings

from fieldcast.codegen.library import write_library
from fieldcast.forecaster.bundle import FORMAT_VERSION, load_bundle
from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.files.folder import replacing, sole_use, write_text
from fieldcast.forecaster.frontend.cleaning import Status


@pytest.fixture
def saved(bundles, tmp_path):
    return bundles["hgb"].save(tmp_path / "hgb.fieldcast")


def test_a_bundle_comes_back_whole(bundles, saved, tmp_path):
    original, loaded = bundles["hgb"], load_bundle(saved)
    readings = wild_readings(original.forecaster.front_end, 0)
    assert loaded.training == original.training
    assert loaded.model_hash("fixed", "auto") == original.model_hash("fixed", "auto")
    np.testing.assert_array_equal(
        *(each.forecaster.forecast(*readings).values for each in (loaded, original))
    )
    assert loaded.save(tmp_path / "again").read_bytes() == saved.read_bytes()


@pytest.mark.parametrize("model", ["auto", "lstm"])
def test_a_bundle_of_format_1_still_gives_its_forecasts(model, tmp_path):
    """These files stand for those that users keep, so they must never be written again."""
    bundle, stored = load_bundle(STORED / f"{model}.fieldcast"), np.load(STORED / f"{model}.npz")
    forecaster, inputs = bundle.forecaster, (stored["times"], stored["readings"])
    # Format 1 called a day's rain OK though readings were lost: here, at 55 of the steps.
    status = forecaster.forecast(*inputs).status
    daily = np.array([output.channel.name == "rain_daily" for output in forecaster.outputs])
    mended = daily & (stored["status"] == Status.OK) & (status == Status.DEGRADED)
    assert mended.any(axis=1).sum() == 55
    assert_exact(forecaster, *inputs, (stored["values"], stored["status"] + mended, stored["events"]))
    node = HostNode(write_library(bundle, tmp_path / "library"), len(forecaster.outputs))
    assert_exact(forecaster, *inputs, node(*inputs))


def test_a_bundle_of_format_1_that_never_saw_rain_gives_no_chance_of_it(tmp_path):
    bundle = load_bundle(STORED / "dry.fieldcast")
    model, readings = bundle.forecaster, wild_readings(bundle.forecaster.front_end, 0)
    given = dict(
        zip((o.name for o in model.outputs), model.forecast(*readings).status.T < Status.INVALID, strict=True)
    )
    assert not given["rain_chance_1"].any() and given["frost_chance_1"].any() and given["rain_rate_1"].any()
    assert_exact(
        model, *readings, HostNode(write_library(bundle, tmp_path / "lib"), len(model.outputs))(*readings)
    )


def test_a_newer_format_asks_for_an_upgrade(saved):
    version = f'"format_version": {FORMAT_VERSION}'.encode()
    with pytest.raises(InputError, match="Upgrade"):
        load_bundle(edited(saved, "bundle.json", lambda text: text.replace(version, version + b"0")))


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("probe.npy", lambda _: as_npy(np.array([print], object))),
        ("integer/layers/0/right.npy", lambda data: as_npy(np.load(io.BytesIO(data)) + 10**6)),
        ("bundle.json", lambda text: text.replace(b'"deviation"', b'"system"')),
        ("bundle.json", lambda text: text[:100]),
        ("bundle.json", lambda text: text.replace(b'"model": "hgb"', b'"model": "../hgb"')),
        ("bundle.json", lambda text: text.replace(b'"cadence_s": 600', b'"cadence_s": 0')),
        ("integer/layers/1/shift.npy", lambda data: as_npy(np.load(io.BytesIO(data)).astype(np.uint64))),
        ("float/layers/0/result.npy", lambda data: as_npy(np.load(io.BytesIO(data)) * 0)),
        ("integer/layers/0/root.npy", lambda data: as_npy(np.load(io.BytesIO(data))[::-1])),
        (
            "probe.npy",
            lambda data: data.replace(b"'shape': (", b"'shape': (99999999999").replace(b" " * 11, b"", 1),
        ),
    ],
)
def test_pickles_and_damage_are_refused(saved, name, edit):
    with pytest.raises(InputError, match="damaged"):
        load_bundle(edited(saved, name, edit))


def test_a_truncated_or_absent_file_is_named(saved):
    saved.write_bytes(saved.read_bytes()[:-200])
    for path in (saved, saved.with_name("absent")):
        with pytest.raises(InputError, match=path.name):
            load_bundle(path)


def test_an_interrupted_write_leaves_the_earlier_file(saved):
    earlier = saved.read_bytes()
    with pytest.raises(KeyboardInterrupt), replacing(saved) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert saved.read_bytes() == earlier
    assert {path.name for path in saved.parent.iterdir()} == {saved.name, ".fieldcast-files"}


def test_runs_take_turns_with_a_folder_and_leave_no_empty_one(tmp_path):
    folder, entered = tmp_path / "new" / "out", threading.Event()

    def second_run():
        with sole_use(folder):
            entered.set()
            write_text(folder / "report", "")

    with sole_use(folder):
        pass
    assert not folder.parent.exists()
    with sole_use(folder):
        (second := threading.Thread(target=second_run)).start()
        assert not entered.wait(0.2)
    second.join()
    assert (folder / "report").is_file()


@pytest.mark.parametrize(
    "edit",
    [("frost", 1, "humidity"), ("low", 1, "pressure"), ("known", 2, -1), ("hour", 2, 2), ("low", 3, 2)],
)
def test_outputs_that_the_c_could_not_follow_are_refused(edit, tmp_path):
    def with_edit(text):
        index, (kind, field, value) = json.loads(text), edit
        next(each for each in index["forecaster"]["outputs"] if each[0] == kind)[field] = value
        return json.dumps(index)

    with pytest.raises(InputError, match="damaged"):
        load_bundle(edited(starter().save(tmp_path / "starter"), "bundle.json", with_edit))
