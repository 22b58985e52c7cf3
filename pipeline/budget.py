"""Budgets: reading them from the settings, and holding a real image to them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fieldcast.forecaster.bundle import Budget, Bundle
from fieldcast.forecaster.errors import CheckError
from fieldcast.forecaster.frontend.cleaning import EARLIEST_CLOCK
from fieldcast.forecaster.frontend.front_end import DAY_S, FrontEnd, components_of
from fieldcast.forecaster.frontend.timeline import MAX_BRIDGED
from fieldcast.hil.boards import Board
from fieldcast.hil.build.image import Firmware
from fieldcast.hil.replay import replay_emulated
from fieldcast.pipeline.settings.table import Settings
from fieldcast.pipeline.target import BuildTarget

# Without a limit, the rest of the board is left to the sketch.
DEFAULT_FLASH_SHARE, DEFAULT_RAM_SHARE = 0.75, 0.625
# Counts at a monitor's own scale: through every tier, to spikes.
_STRESS_NOISE = (0, 4, 15, 40, 80, 160, 2000)
_STRESS_RUN = 200


def _share_of(board: Board, flash: float = 1, ram: float = 1) -> Budget:
    sizes = int(flash * board.flash_bytes), int(ram * board.ram_bytes)
    return Budget(board.name, board.twin or board.name, board.step_unit, *sizes)


def search_budget(board: Board, settings: Settings) -> Budget:
    return _overridden(_share_of(board, DEFAULT_FLASH_SHARE, DEFAULT_RAM_SHARE), board, settings)


def budget_for(target: BuildTarget, settings: Settings, bundle: Bundle) -> Budget:
    """The settings' limits, over those that the bundle was searched for, over the board's own."""
    board, search = target.board, bundle.training.search
    whole = _share_of(board)
    searched = search.budgets if search and target.backend == "fixed" else ()
    return _overridden(next((each for each in searched if each.board == board.name), whole), board, settings)


def _overridden(budget: Budget, board: Board, settings: Settings) -> Budget:
    step = settings.latency_in(board) or budget.step_count
    return replace(
        budget,
        flash_bytes=settings.max_flash or budget.flash_bytes,
        ram_bytes=settings.max_ram or budget.ram_bytes,
        step_count=step,
    )


def stress(front_end: FrontEnd) -> tuple[np.ndarray, np.ndarray]:
    """Readings that make steps dear: each bridges the longest gap, days turn, it rains, and noise grows."""
    random, noise = np.random.default_rng(0), np.repeat(_STRESS_NOISE, _STRESS_RUN)
    columns = []
    for channel in front_end.inputs:
        monitor = front_end.monitors.get(components_of(channel)[0].name)
        usual = {"wind_direction": 3400, "humidity": 1000, "rain_rate": 500}.get(
            channel.name, front_end.fills.get(channel.name)
        )
        values = usual + random.normal(0, noise * 2 ** (monitor.shift if monitor else 0))
        columns.append(np.clip(np.rint(values), channel.count(channel.low), channel.count(channel.high)))
    gaps = np.full(len(noise), (MAX_BRIDGED + 1) * front_end.cadence_s)
    gaps[-2:] = DAY_S - 1  # the most hours that the memory of the day has to fill in
    times = (EARLIEST_CLOCK + np.cumsum(gaps) - gaps[0]) % 2**32
    return times, np.column_stack(columns).astype(np.int16)


def worst_case(firmware: Firmware, front_end: FrontEnd) -> tuple[int, int, int]:
    """Flash, RAM and the dearest step under stress. Without an emulator, the last two wait for a replay."""
    if not firmware.board.emulated:
        return firmware.flash_bytes, firmware.static_ram_bytes, 0
    replay = replay_emulated(firmware, *stress(front_end))
    return firmware.flash_bytes, replay.ram_bytes(firmware), int(replay.step_counts.max())


def confirmed(bundle: Bundle, targets: Sequence[BuildTarget], settings: Settings) -> Bundle:
    """The bundle if its real images keep their budgets, else the first of its fallbacks that does."""
    if not (bundle.training.search or settings.limits_cost):
        return bundle
    choices, first_miss = (bundle, *bundle.fallbacks), ""
    for number, choice in enumerate(choices):
        miss = next(filter(None, (_miss(choice, target, settings) for target in targets)), "")
        first_miss = first_miss or miss
        if not miss and number == 0:
            return bundle
        if not miss:
            note = f"The search's first choice took {first_miss}, so a smaller one ships."
            training = replace(choice.training, notes=(*choice.training.notes, note))
            return replace(choice, training=training, fallbacks=choices[number + 1 :])
    advice = (
        "Train again with this budget" if bundle.training.search else "--model auto searches within a budget"
    )
    raise CheckError(f"{bundle.training.model} takes {miss}. {advice}.")


def _miss(bundle: Bundle, target: BuildTarget, settings: Settings) -> str:
    with target.trial_build(bundle) as firmware:
        used = worst_case(firmware, bundle.forecaster.front_end)
    over = budget_for(target, settings, bundle).overruns(*used)
    return f"{' and '.join(over)} on {target.board.name}" if over else ""
