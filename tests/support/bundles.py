"""The stored bundles, the starter, and a bundle's file taken apart and put together again."""

import io
import zipfile
from functools import cache
from pathlib import Path

import numpy as np

import fieldcast

STORED = Path(__file__).parents[1] / "forecaster" / "format_1"


@cache
def starter(sensor="bme280", every="1h", **settings):
    return fieldcast.train(model="starter", sensor=sensor, every=every, **settings)


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def edited(path, name, edit, to=None):
    members = members_of(path)
    with zipfile.ZipFile(to or path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, edit(content) if member == name else content)
    return to or path


def as_npy(array):
    np.save(buffer := io.BytesIO(), array, allow_pickle=True)
    return buffer.getvalue()
