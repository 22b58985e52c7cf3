"""Whatever a file holds, it is refused as input, or it is a bundle that forecasts and exports."""

import io
import json
import math
from copy import deepcopy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.bundles import STORED, as_npy, edited, members_of, starter
from support.fuzzing import mutated
from support.logs import START

from fieldcast.codegen.backends import BACKENDS
from fieldcast.codegen.library import write_library
from fieldcast.forecaster.bundle import load_bundle
from fieldcast.forecaster.errors import CheckError, InputError

NUMBERS = [0, 1, -1, 2, 255, 256, 32767, -32768, 2**31, 2**63, 10**30, 0.5, 1e-300, 1e300, math.inf, math.nan]
ODDITIES = [*NUMBERS, None, True, "", "*/", "../x", "probe", "humidity", "dew_point", "linear", [], [0], {}]
RESHAPINGS = [np.ravel, np.transpose, np.flip, np.sum, np.negative, np.zeros_like]
RESHAPINGS += [lambda array: array[:0], lambda array: array[1:], lambda array: array[None]]
TYPES = ["?", "u1", "i1", ">i2", "u8", "i8", "f2", "f8", "c8", "U3", "m8[s]"]


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.fixture(scope="module", params=["auto", "dry", "lstm", "starter"])
def original(request, scratch):
    if request.param == "starter":
        return starter("thermometer").save(scratch / "starter.fieldcast")
    return STORED / f"{request.param}.fieldcast"


def check(path, rng):
    try:
        loaded = load_bundle(path)
    except InputError:
        return
    model = loaded.forecaster
    times = (START + model.front_end.cadence_s * np.arange(40)).astype(np.uint32)
    readings = np.random.default_rng(0).integers(-500, 9000, (40, len(model.front_end.inputs)), np.int16)
    for in_float in (False, True):
        assert model.forecast(times, readings, in_float=in_float).values.shape == (40, len(model.outputs))
    backend = rng.choice([name for name, each in BACKENDS.items() if not each.refusal(model.integer_graph)])
    try:
        write_library(loaded, path.with_name("library"), backend, rng.choice(["auto", "size", "speed"]))
    except CheckError as error:
        assert "strays" in str(error)  # the two graphs are sound, but no longer agree


def places(node, path=()):
    """Each container with each of its keys, and the path there without positions in lists."""
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        inner = (*path, key) if isinstance(node, dict) else (*path, "")
        yield inner[-3:], node, key
        yield from places(node[key], inner)


def with_odd_entry(text, rng):
    # Each sort of field is as likely as another, or the long lists would draw all the edits.
    index, sorts = json.loads(text), {}
    for sort, *place in places(index["forecaster"] if rng.random() < 0.9 else index):
        sorts.setdefault(sort, []).append(place)
    alike = rng.choice(list(sorts.values()))
    (node, key), (other, other_key) = rng.choice(alike), rng.choice(alike)
    if rng.random() < 0.1:
        del node[key]
    else:
        node[key] = deepcopy(other[other_key]) if rng.random() < 0.2 else rng.choice(ODDITIES)
    return json.dumps(index)


def with_odd_array(data, rng):
    array = np.load(io.BytesIO(data))
    if rng.random() < 0.3:
        return as_npy(rng.choice(RESHAPINGS)(array))
    if array.size and rng.random() < 0.6:
        with np.errstate(all="ignore"):
            array.flat[rng.randrange(array.size)] = np.float64(rng.choice(NUMBERS)).astype(array.dtype)
        return as_npy(array)
    with np.errstate(all="ignore"):
        return as_npy(array.astype(rng.choice(TYPES)))


@settings(max_examples=50)
@given(rng=st.randoms(use_true_random=True))
def test_damaged_bytes(original, scratch, rng):
    path, data = scratch / "bundle", original.read_bytes()
    if rng.random() < 0.5:
        start = rng.choice([0, data.index(b"PK\1\2"), len(data) - 22])  # the zip's directory and its end
        path.write_bytes(data[:start] + mutated(rng, data[start:]))
    else:
        name = rng.choice(list(members_of(original)))
        edited(original, name, lambda data: mutated(rng, data[:128], b"(){}',-9") + data[128:], path)
    check(path, rng)


@settings(max_examples=50)
@given(rng=st.randoms(use_true_random=True))
def test_odd_entries(original, scratch, rng):
    check(edited(original, "bundle.json", lambda text: with_odd_entry(text, rng), scratch / "bundle"), rng)


@settings(max_examples=30)
@given(rng=st.randoms(use_true_random=True))
def test_odd_arrays(original, scratch, rng):
    name = rng.choice(
        [name for name in members_of(original) if name.endswith(".npy") and "fallback" not in name]
    )
    check(edited(original, name, lambda data: with_odd_array(data, rng), scratch / "bundle"), rng)
