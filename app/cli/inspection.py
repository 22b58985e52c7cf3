"""What the reader understood of a log: as tables, as a plot, and as settings to edit."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tomli_w

from fieldcast.forecaster.files.folder import replacing, write_text
from fieldcast.forecaster.frontend.channels import CHANNELS
from fieldcast.pages.table import Table, duration, figure, label
from fieldcast.pipeline.settings.table import CONFIG_FILE
from fieldcast.reader.records import InspectedLog

PLOT_FILE = "log.png"
_PLOT_BINS = 2000
_HEADER = "# How Fieldcast read this log. Correct what is wrong, and pass the file with --config.\n"


def describe(log: InspectedLog) -> list[Table]:
    summary = log.summary
    facts = {
        "rows": f"{summary.rows:,}",
        "time": f"{summary.time_column}, {summary.timezone or 'no time zone'}",
        "from": f"{summary.first} to {summary.last}",
        "cadence": duration(summary.cadence_s),
        "resampled to": duration(log.cadence_s) if log.resolved.every else "",
        "gaps": f"{summary.gaps:,}, the longest {summary.longest_gap_s / 3600:,.1f} h"
        if summary.gaps
        else "none",
        "duplicate times": summary.duplicates,
        "clock glitches": summary.clock_glitches,
        "rows without a time": summary.rows_without_time,
    }
    channels = [
        [
            label(CHANNELS[name]) if name in CHANNELS else name,
            read.column,
            read.unit,
            *(f"{count:,}" for count in (read.valid, read.missing, read.unreadable, read.out_of_range)),
            figure(read.mean),
        ]
        for name, read in summary.channels.items()
    ]
    headers = ["channel", "column", "logged in", "valid", "missing", "unreadable", "impossible", "mean"]
    return [
        Table("Time", [], [[name, str(fact)] for name, fact in facts.items() if fact], labels=2),
        Table("Channels", headers, channels, labels=3),
    ]


def write_settings(log: InspectedLog, sources: Sequence[Path], out: Path) -> Path:
    """Beside an earlier settings file, never over it: it may have been edited."""
    data = {"data": [_seen_from(out, source) for source in sources]} if sources else {}
    text = _HEADER + tomli_w.dumps(
        data | {"log": log.resolved.model_dump(mode="json", exclude_defaults=True)}
    )
    target, number = out / CONFIG_FILE, 1
    while target.exists() and target.read_bytes() != text.encode():
        number += 1
        target = out / CONFIG_FILE.replace(".", f"-{number}.")
    return write_text(target, text)


def _seen_from(folder: Path, source: Path) -> str:
    """With forward slashes, which every system reads. No relative path leads to another Windows drive."""
    same_drive = source.absolute().drive.lower() == folder.absolute().drive.lower()
    return (Path(os.path.relpath(source, folder)) if same_drive else source.absolute()).as_posix()


def write_plot(log: InspectedLog, out: Path) -> Path:
    """Each channel as the band between its least and greatest readings, so that no spike is lost."""
    import matplotlib

    from fieldcast.pages import plots

    span_s = int(log.times[-1] - log.times[0])
    bin_s = max(log.cadence_s, span_s // _PLOT_BINS)
    bins = (log.times - log.times[0] + bin_s // 2) // bin_s
    times = (log.times[0] + bin_s * np.arange(bins[-1] + 1)).astype("datetime64[s]")
    with matplotlib.rc_context(plots.STYLE), replacing(out / PLOT_FILE) as draft:
        drawing, panels = plots.canvas(len(log.values), 1, 1.3, sharex=True)
        for axes, (name, values) in zip(panels, log.values.items(), strict=True):
            low, high = np.full((2, len(times)), np.nan)
            np.fmin.at(low, bins, values)
            np.fmax.at(high, bins, values)
            axes.fill_between(times, low, high, color=plots.COLOURS[0], linewidth=0.8)
            axes.set_title(label(CHANNELS[name]) if name in CHANNELS else name)
        drawing.savefig(draft, dpi=120)
    return out / PLOT_FILE
