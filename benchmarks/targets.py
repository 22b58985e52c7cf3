"""A measured figure beside its target."""

import os
import time
from dataclasses import dataclass

import numpy as np

from fieldcast.pages.table import Table
from fieldcast.pages.terminal import show_table


@dataclass(frozen=True)
class Target:
    what: str
    measured: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool:
        return (self.at_least is None or self.measured >= self.at_least) and (
            self.at_most is None or self.measured <= self.at_most
        )


def clocks() -> np.ndarray:
    """Wall time, and CPU time with that of ended children."""
    return np.array([time.perf_counter(), sum(os.times()[:4])])


def show_targets(targets: list[Target]) -> bool:
    """Prints them, and tells whether all are met."""
    rows = []
    for target in targets:
        bounds = [
            f"{sign} {bound:,g}"
            for sign, bound in ((">=", target.at_least), ("<=", target.at_most))
            if bound is not None
        ]
        measured = f"{target.measured:,.0f}" if abs(target.measured) >= 100 else f"{target.measured:.3f}"
        rows.append([target.what, measured, ", ".join(bounds), "met" if target.met else "MISSED"])
    show_table(Table("Targets", ["", "measured", "target", ""], rows))
    return all(target.met for target in targets)
