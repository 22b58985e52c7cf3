from contextlib import ExitStack

import pytest
from support.logs import sample_log

import fieldcast
from fieldcast.demo.world import EmulatedNode, replaying
from fieldcast.hil.emulate.stepper import step_through
from fieldcast.pipeline.progress import no_bar
from fieldcast.pipeline.settings.table import Settings
from fieldcast.pipeline.trainer import Trainer


@pytest.fixture(scope="session")
def auto():
    return (
        Trainer(sample_log(-4000), Settings(horizon=[1, 6], max_flash="14KB"), no_bar).train("auto").shipped
    )


@pytest.fixture(scope="session")
def starter():
    return fieldcast.train(model="starter", sensor="bme280", every="10min", frost_below=2.5)


@pytest.fixture(scope="session")
def images(request, tmp_path_factory):
    class Built(dict):
        def __missing__(self, name):
            sensors = {"switches": ["replay", "switches"], "valve": []}.get(name, ["replay"])
            app = "valve" if name == "valve" else "node"
            bundle = request.getfixturevalue("starter" if name == "starter" else "auto") if sensors else None
            self[name] = fieldcast.build(bundle, app=app, sensor=sensors, out=tmp_path_factory.mktemp(name))
            return self[name]

    return Built()


@pytest.fixture
def power_up(images):
    with ExitStack() as running:

        def start(name, address=0x0013A20000007E11):
            return EmulatedNode(
                address, running.enter_context(step_through(images[name])), replaying(sample_log(-1500))
            )

        yield start
