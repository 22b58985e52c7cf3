"""The suite's own rule on skipped tests."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
SAMPLES = """
import pytest

@pytest.fixture
def tool(): pytest.skip("no tool")

def test_fixture(tool): pass

def test_import(): pytest.importorskip("absent_package")

@pytest.mark.skipif(True, reason="no tool")
def test_mark(): pass

@pytest.mark.optional
def test_hardware(): pytest.skip("no board")

@pytest.mark.xfail
def test_known_fault(): assert False
"""


@pytest.mark.parametrize(
    ("ci", "status", "summary"),
    [("true", 1, "1 failed, 1 skipped, 1 xfailed, 3 errors"), ("", 0, "5 skipped, 1 xfailed")],
)
def test_in_ci_only_an_optional_test_may_skip(ci, status, summary, tmp_path):
    shutil.copy(TESTS / "conftest.py", tmp_path)
    (tmp_path / "test_samples.py").write_text(SAMPLES)
    (tmp_path / "test_module.py").write_text("import pytest\npytest.importorskip('absent_package')\n")
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"],
        cwd=tmp_path,
        env=os.environ | {"CI": ci, "PYTHONPATH": str(TESTS), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == status and summary in run.stdout, run.stdout
