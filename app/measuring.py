"""The replay stage: degraded readings go to a board, and its answers are checked, timed and scored."""

from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np

from fieldcast.codegen.backends import get_backend
from fieldcast.forecaster.bundle import Bundle
from fieldcast.hil.build import Firmware
from fieldcast.hil.emulator import emulate
from fieldcast.hil.replay import connect
from fieldcast.progress import StartBar
from fieldcast.report.records import Measurement
from fieldcast.shipping import Target
from fieldcast.trainer.dataset import Dataset
from fieldcast.trainer.scenarios import Scenario
from fieldcast.trainer.scores import compare


def measure(
    bundle: Bundle,
    target: Target,
    firmware: Firmware,
    dataset: Dataset,
    scenarios: Sequence[Scenario],
    *,
    seed: int,
    port: str | None,
    bar: StartBar,
) -> list[Measurement]:
    """Replays the test block once for each scenario, on the emulator unless there is a port."""
    model, rows = bundle.forecaster, dataset.blocks.replayed
    times = dataset.times[rows]
    advance = bar(f"Replay {target.name(bundle)}", len(times) * len(scenarios))
    measurements = []
    with nullcontext(port) if port else emulate(firmware) as line, connect(line, target.board) as device:
        device.require_model(bundle.model_hash(target.backend, target.layout))
        for scenario in scenarios:
            readings = dataset.readings(scenario, seed)[rows]
            replay = device.replay(times, readings, advance)
            expected = model.forecast(times, readings, in_float=get_backend(target.backend).in_float)
            wrong = model.mismatches(expected, replay.values, replay.status, replay.events)
            measurements.append(
                Measurement(
                    bundle,
                    target.backend,
                    scenario.name,
                    firmware,
                    replay,
                    emulated=not port,
                    state_bytes=device.identity.state_bytes,
                    wrong_steps=np.flatnonzero(wrong),
                    comparisons=compare(dataset, model, readings, replay.values, dataset.blocks.test),
                )
            )
    return measurements
