"""A simulation's files: its pins and serial lines as CSV, and a page that plots them against the weather."""

from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.pages.exports import as_csv
from fieldcast.pages.page import page_files, write_files
from fieldcast.pages.plots import ALARM, FAINT, INK, canvas, colour, with_legend
from fieldcast.pages.table import Table, label, table_of
from fieldcast.simulation.record import Simulation

_TIME = "%Y-%m-%d %H:%M:%S"
_MOST_ROWS = 20
_PIN_POINTS = 2000  # about two for each pixel, however often a pin changes


def write_simulation(run: Simulation, out: Path) -> None:
    files = page_files(
        Path(__file__).with_name("page.html.j2"),
        {"timeline": partial(_timeline, run)},
        title="Fieldcast simulation",
        run=run,
        summary=summary(run),
        lines=_serial(run),
    )
    write_files(out, "simulation", files | {"pins.csv": as_csv(run.pins), "serial.csv": as_csv(run.serial)})


def summary(run: Simulation) -> list[Table]:
    first, last = run.weather.index[[0, -1]].strftime(_TIME)
    facts = [
        ["played", f"{len(run.weather):,} readings, {first} to {last}"],
        ["scenario", run.scenario],
        ["peak stack", f"{run.peak_stack_bytes:,} B of the {run.trace.stack_room_bytes:,} B left free"],
        ["awake", f"{run.trace.awake_s:,.1f} s, or {100 * run.awake_share:.3g}% of the time"],
        ["serial lines", f"{len(run.serial):,}"],
    ]
    pins = []
    for number in np.unique(run.pins.pin):
        lengths = np.diff(run.pin(number).spells)
        pins.append(
            {
                "pin": str(number),
                "times high": f"{len(lengths):,}",
                "time high": f"{lengths.sum() / (run.trace.end - run.trace.start):.1%}",
                "longest (min)": f"{lengths.max(initial=0) / 60:,.1f}",
            }
        )
    return [Table(f"On the emulated {run.board.title}", ["", ""], facts, 2), *table_of("Outputs", pins)]


def _serial(run: Simulation) -> list[Table]:
    shown = run.serial.tail(_MOST_ROWS)
    rows = [{"time": f"{time:{_TIME}}", "line": line} for time, line in shown.itertuples(index=False)]
    return table_of("The last serial lines; serial.csv has them all", rows, 2)


def _timeline(run: Simulation) -> Figure:
    numbers = np.unique(run.pins.pin)
    heights = [*[1.0] * len(run.readings.columns), 0.2 + 0.15 * len(numbers)]
    figure, (*panels, outputs) = canvas(
        len(heights), 1, 2 * float(np.mean(heights)), sharex=True, height_ratios=heights
    )
    for axes, name in zip(panels, run.readings, strict=True):
        if run.scenario != "clean":
            axes.plot(run.readings[name], color=FAINT, linewidth=0.6, label="sent to the sensor")
        axes.plot(run.weather[name], color=INK, linewidth=0.7, label="the log")
        axes.set_title(label(CHANNELS[name]) if name in CHANNELS else name)
        if name == "temperature" and run.weather[name].min() < 0:
            axes.axhline(0, color=FAINT, linewidth=0.6)
    edges = np.linspace(run.trace.start, run.trace.end, _PIN_POINTS)
    moments = run.moments(edges[:-1])
    for row, number in enumerate(numbers):
        starts, ends = run.pin(number).spells.T
        high = np.searchsorted(starts, edges[1:]) > np.searchsorted(ends, edges[:-1])
        outputs.fill_between(moments, row, row + 0.8 * high, step="post", color=colour(row), linewidth=0.3)
        if len(numbers) == 1:
            for axes in panels:
                shade = {"color": colour(row), "alpha": 0.15, "linewidth": 0, "label": f"pin {number} high"}
                axes.fill_between(
                    moments, 0, high, step="post", transform=axes.get_xaxis_transform(), **shade
                )
    outputs.set_yticks(np.arange(len(numbers)) + 0.4, [f"pin {number}" for number in numbers])
    outputs.set_title("outputs, filled while high" if len(numbers) else "no output ever changed")
    for time in run.incidents.time[:_MOST_ROWS]:
        outputs.axvline(time, color=ALARM, label="incident")
    return with_legend(figure)
