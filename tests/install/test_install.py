"""Fieldcast as a user gets it: installed away from the checkout, among paths with spaces and accents."""

import ast
import json
import os
import re
import subprocess
import sys
import sysconfig
import venv
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from support.logs import write_end_of_sample

from fieldcast.forecaster.bundle import load_bundle

pytestmark = pytest.mark.xdist_group("install")
OFFLINE = ("--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir")


def call(*command, cwd, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | variables
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(source, home):
    """Returns the command. The new environment borrows this one's packages, to save their download."""
    venv.create(home, symlinks=True)
    python = home / "bin" / "python"
    # Python runs no .pth file in a folder that a .pth file names, so an editable Fieldcast stays unseen.
    site = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    call(python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", "--no-compile", source, cwd=home)
    found = call(python, "-c", "import fieldcast; print(fieldcast.__file__)", cwd=home)
    assert Path(found.strip()).is_relative_to(site)
    return home / "bin" / "fieldcast"


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call(sys.executable, "-m", "pip", "wheel", *OFFLINE, repository, cwd=folder)
    (built,) = folder.glob("*.whl")
    return built


def test_the_wheel_holds_the_tracked_files_of_the_packages(wheel, packaged):
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == packaged.keys()


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module


def distribution_of(requirement):
    return re.sub(r"[_.]", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def test_whatever_the_source_imports_is_a_declared_dependency(pyproject, packaged):
    project, providers = pyproject["project"], packages_distributions()
    extras = [
        each for extra, group in project["optional-dependencies"].items() if extra != "dev" for each in group
    ]
    declared = set(map(distribution_of, project["dependencies"] + extras))
    declared |= {"distributed", "pytest"}  # dask[distributed] brings one; only the other loads the plugin
    declared |= {"esphome"}  # only ESPHome loads the component
    declared |= {"lightgbm", "skops", "xgboost-cpu"}  # whoever has a file of theirs to convert has them
    imported = {
        module.partition(".")[0]
        for path in packaged.values()
        if path.suffix == ".py"
        for module in imports_of(path)
    } - {"fieldcast", *sys.stdlib_module_names}
    assert "numpy" in imported
    undeclared = {
        name for name in imported if declared.isdisjoint(map(distribution_of, providers.get(name, [name])))
    }
    assert not undeclared


def test_runs_at_once_from_a_wheel_and_from_git_with_a_cold_cache(wheel, repository, tmp_path):
    here = tmp_path / "météo d'été"
    here.mkdir()
    log = write_end_of_sample(here / "mât nº 1.csv", 1000)
    cache, shared, own = here / "mémoire cachée", here / "résultats à deux", here / "résultats à part"

    def run(command, out, horizon):
        options = f"--model ridge --scenario clean --channel temperature --horizon {horizon}".split()
        call(command, "run", log.name, *options, "--out", out.name, cwd=here, FIELDCAST_CACHE=str(cache))

    with ThreadPoolExecutor() as pool:
        homes = [tmp_path / "installé par roue", tmp_path / "installé par git"]
        from_wheel, from_git = pool.map(install, [wheel, f"git+{repository.as_uri()}"], homes)
        list(pool.map(run, [from_wheel, from_wheel, from_git], [shared, shared, own], [1, 2, 3]))

    assert list(cache.glob("emulator/*"))
    for out, horizons in ((shared, [1, 2]), (own, [3])):
        bundle = load_bundle(out / "ridge.fieldcast")
        (result,) = json.loads((out / "report.json").read_text("utf-8"))["results"]
        (header,) = out.glob("firmware/*/library/src/fieldcast.h")
        assert result["horizon"] in horizons and result["mismatches"] == 0
        # The bundle, the firmware and the report are all of one run.
        assert f"0x{bundle.model_hash('fixed', 'auto'):08X}" in header.read_text("utf-8")
        assert bundle.forecaster.horizons == (result["horizon"],)
        assert log.name in (out / "report.html").read_text("utf-8")
