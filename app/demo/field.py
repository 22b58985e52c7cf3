"""`fieldcast gateway --demo`: two sensor nodes and a valve node, emulated, around the real gateway."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from fieldcast import api
from fieldcast.demo.coordinator import Coordinator
from fieldcast.demo.world import Air, EmulatedNode, World, replaying
from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend.front_end import DAY_S
from fieldcast.gateway.service import Gateway
from fieldcast.gateway.settings import GatewaySettings
from fieldcast.hil.boards import get_board
from fieldcast.hil.doctor import require_board
from fieldcast.hil.emulate.stepper import step_through
from fieldcast.pages.terminal import show
from fieldcast.trainer.dataset import Blocks

ORCHARD, MEADOW, VALVE = 0x0013A200_00001001, 0x0013A200_00001002, 0x0013A200_00001003
LAG_S = 14 * DAY_S  # the second node replays the sample from this much later
SPEED = 120  # after its first day, the demo runs this much faster than life
TICK_S = 30
FAULTY_SHARE = 0.05
_SETTINGS_USED = {"host", "http_port", "token"}


@contextmanager
def demo(
    settings: GatewaySettings, database: Path | None = None
) -> Iterator[tuple[Gateway, Callable[[float], None]]]:
    """Yields the gateway, and a function that lets so many seconds pass. `database` must be new."""
    if database and database.exists():
        raise InputError(f"{database} exists, and the demo's readings are not real. Name a new file.")
    require_board(get_board("mega2560"), emulate=True, flash=False)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fieldcast-")))
        log = api.inspect()
        bundle = api.train(model="starter", sensor="bme280", every="10min")
        sensor = api.build(bundle, app="node", sensor="replay", out=folder / "node")
        valve = api.build(app="valve", out=folder / "valve")
        nodes = [
            EmulatedNode(ORCHARD, stack.enter_context(step_through(sensor)), replaying(log)),
            EmulatedNode(MEADOW, stack.enter_context(step_through(sensor)), replaying(log, -LAG_S)),
            EmulatedNode(VALVE, stack.enter_context(step_through(valve))),
        ]
        coordinator = stack.enter_context(Coordinator())
        start = float(log.times[Blocks.of(len(log.times)).test.start])
        world = World(nodes, start, coordinator.exchange, Air(FAULTY_SHARE))
        own = {
            "database": database or folder / "demo.sqlite",
            "port": coordinator.port,
            "timezone": "UTC",
            "names": {f"{ORCHARD:016x}": "Orchard", f"{MEADOW:016x}": "Meadow", f"{VALVE:016x}": "Valve"},
            "irrigation": {
                "valve": f"{VALVE:016x}",
                "sensor": f"{ORCHARD:016x}",
                "times": ["06:00", "15:00"],
                "frost_protection": True,
            },
        }
        served = settings.model_dump(include=_SETTINGS_USED)
        gateway = stack.enter_context(
            Gateway(GatewaySettings.model_validate(served | own), lambda: world.now)
        )

        def let_pass(seconds: float) -> None:
            for _ in range(round(seconds / TICK_S)):
                world.advance(TICK_S)
                gateway.tick()

        yield gateway, let_pass


def run_demo(settings: GatewaySettings, database: Path | None) -> None:
    """Until it is interrupted."""
    if others := sorted(settings.model_fields_set - _SETTINGS_USED - {"database"}):
        show(f"The demo has its own {', '.join(others)}, and leaves those of the settings file alone.")
    show("Building the firmware...")
    with demo(settings, database) as (gateway, let_pass):
        show(f"The page is at {gateway.url} and its token is {gateway.token}\nCtrl-C ends the demo.")
        let_pass(DAY_S)
        while True:
            let_pass(TICK_S)
            time.sleep(TICK_S / SPEED)
