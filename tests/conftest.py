import os

import pytest
from hypothesis import settings
from support.logs import dataset_of, sample_log

from fieldcast.trainer.job import Job
from fieldcast.trainer.training import fit_bundle

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "optional: needs real hardware or optional data, so CI may skip it")


def _fail_skip_in_ci(report, node):
    """CI installs every tool, so a skip there is a test that nobody runs."""
    excused = node.get_closest_marker("optional") or hasattr(report, "wasxfail")
    if os.environ.get("CI") and report.skipped and not excused:
        report.outcome, report.longrepr = "failed", f"CI may not skip this test. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return _fail_skip_in_ci((yield), item)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_skip_in_ci((yield), collector)


@pytest.fixture(scope="session")
def dataset():
    """Eight weeks of the sample, with rain."""
    return dataset_of(sample_log(-8000))


@pytest.fixture(scope="session")
def bundles(dataset):
    class Trained(dict):
        def __missing__(self, model):
            self[model] = fit_bundle(Job(dataset), model)
            return self[model]

    return Trained()
