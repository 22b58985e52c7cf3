import io
import zipfile

import numpy as np
import pytest
from support.synthetic import wild_readings

from fieldcast.forecaster.bundle import FORMAT_VERSION, load_bundle
from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.files import replacing


@pytest.fixture
def saved(bundles, tmp_path):
    return bundles["hgb"].save(tmp_path / "hgb.fieldcast")


def edited(path, name, edit):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, edit(content) if member == name else content)
    return path


def as_npy(array):
    np.save(buffer := io.BytesIO(), array, allow_pickle=True)
    return buffer.getvalue()


def test_a_bundle_comes_back_whole(bundles, saved, tmp_path):
    original, loaded = bundles["hgb"], load_bundle(saved)
    readings = wild_readings(original.forecaster.front_end, 0)
    assert loaded.training == original.training
    assert loaded.model_hash("fixed", "auto") == original.model_hash("fixed", "auto")
    np.testing.assert_array_equal(
        *(each.forecaster.forecast(*readings).values for each in (loaded, original))
    )
    assert loaded.save(tmp_path / "again").read_bytes() == saved.read_bytes()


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
    assert list(saved.parent.iterdir()) == [saved]
