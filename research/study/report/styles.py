"""What the study's figures share: a look for each model, and readable log axes."""

from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator, NullFormatter

from fieldcast.pages.plots import COLOURS, INK, colour

PERSISTENCE_STYLE = {"color": INK, "linestyle": "--", "marker": "."}
_MARKERS = "os^DvP"
_LINES = ("-", ":", "-.")


def model_styles(models: list[str]) -> dict[str, dict[str, Any]]:
    """By name and not by rank, so that a model looks the same at every horizon."""
    styles = {
        model: {
            "color": colour(at),
            "marker": _MARKERS[at // len(COLOURS) % len(_MARKERS)],
            "linestyle": _LINES[at // len(COLOURS) % len(_LINES)],
        }
        for at, model in enumerate(sorted(set(models) - {"persistence"}))
    }
    return styles | {"persistence": PERSISTENCE_STYLE}


def log_if_wide(axes: Any, direction: str, values: np.ndarray) -> None:
    """Keeps one very poor or very large model from flattening the rest."""
    spread = np.nanmax(values) / max(np.nanmin(values), 1e-9)
    axis = getattr(axes, f"{direction}axis")
    if spread > 4:
        axes.set(**{f"{direction}scale": "log"})
        roomy = spread < 12 and direction == "y"  # sizes are long numbers, which collide side by side
        axis.set_major_locator(
            LogLocator(subs=(1, 1.5, 2, 3, 5, 7) if roomy else (1, 3) if spread < 100 else (1,))
        )
        axis.set_minor_formatter(NullFormatter())
    axis.set_major_formatter("{x:,.10g}")
