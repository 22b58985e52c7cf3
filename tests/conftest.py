import pytest
from hypothesis import settings
from support.logs import dataset_of, sample_log

from fieldcast.trainer.job import Job
from fieldcast.trainer.training import fit_bundle

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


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
