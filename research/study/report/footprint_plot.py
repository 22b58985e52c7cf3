"""The front of accuracy against flash and RAM, for each board."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fieldcast.pages.plots import ALARM, FAINT, INK, canvas, with_legend
from fieldcast.research.study.report.styles import log_if_wide, model_styles
from fieldcast.research.study.report.views import HorizonView

SIZES = {"flash_bytes": "flash of the model alone (B)", "ram_bytes": "RAM of the model alone (B)"}


def front(view: HorizonView) -> Figure | None:
    # Of a whole forecaster that does not fit, only the whole size is known.
    sized = [
        vars(cost) | {"flash_bytes": flash}
        for cost in view.costs
        if (flash := cost.node_flash_bytes if cost.flash_bytes is None else cost.flash_bytes) is not None
    ]
    if not sized:
        return None
    builds = (
        pd.DataFrame(sized)
        .astype(dict.fromkeys(SIZES, float))
        .groupby(["board", "backend", "model"], as_index=False)
        .agg({"fits": "all", **dict.fromkeys(SIZES, "max")})
    )
    builds = builds.assign(error=1 - builds.model.map(view.standings.skill)).dropna(subset="error")
    if builds.empty:
        return None
    boards = list(builds.groupby("board"))
    figure, panels = canvas(len(boards), len(SIZES), 3, sharey=True)
    styles = model_styles(view.models)
    for row, (board, own) in zip(panels.reshape(len(boards), -1), boards, strict=True):
        for axes, (size, name) in zip(row, SIZES.items(), strict=True):
            _draw(axes, own.dropna(subset=size).sort_values([size, "error"]), size, styles)
            axes.set(title=board, xlabel=name)
        row[0].set_ylabel("relative error")
    log_if_wide(panels[0], "y", np.append(builds.error, 1))
    return with_legend(figure, columns=5)


def _draw(axes: Any, builds: pd.DataFrame, size: str, styles: dict[str, dict[str, Any]]) -> None:
    if builds.empty:
        axes.set_visible(False)
        return
    axes.axhline(1, color=INK, linestyle="--", linewidth=0.8, label="no skill")
    fitting, too_large = builds[builds.fits], builds[~builds.fits]
    if len(fitting):
        axes.step(fitting[size], fitting.error.cummin(), where="post", color=FAINT, label="best that fits")
    for model, own in builds.groupby("model"):
        axes.plot(own[size], own.error, label=model, **styles[model] | {"linestyle": "none"})
    if len(too_large):
        ring = {"markersize": 12, "fillstyle": "none", "color": ALARM}
        axes.plot(too_large[size], too_large.error, "o", label="does not fit", **ring)
    for _, build in builds.iterrows():
        words = [build.backend] if builds.backend.nunique() > 1 else []
        words += [] if build.fits else [f"{build[size]:,.0f} B"]
        axes.annotate(
            ", ".join(words),
            (build[size], build.error),
            (0, 8),
            textcoords="offset points",
            ha="center",
            fontsize=8,
            color=INK if build.fits else ALARM,
        )
    log_if_wide(axes, "x", builds[size].to_numpy())
    axes.margins(0.1, 0.12)
