"""The report that gathers measurements and checks."""

from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from fieldcast.forecaster.bundle import Search, Split
from fieldcast.pipeline.measurement import Measurement


def step_counts(group: list[Measurement]) -> np.ndarray:
    return np.concatenate([each.replay.step_counts for each in group])


@dataclass(frozen=True)
class Check:
    subject: str
    claim: str
    failure: str = ""


@dataclass(frozen=True, eq=False)
class Report:
    source: str
    splits: tuple[Split, ...]
    measurements: list[Measurement]
    notes: list[str]
    checks: list[Check]
    out: Path
    shortfalls: list[str] = field(default_factory=list)  # forecasts that lose to persistence
    diff: str | None = None  # against the baseline, as Markdown

    @property
    def failures(self) -> list[str]:
        return [check.failure for check in self.checks if check.failure]

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def json_path(self) -> Path:
        return self.out / "report.json"

    @property
    def html_path(self) -> Path:
        return self.out / "report.html"

    @property
    def results(self) -> list[dict[str, Any]]:
        return [
            each.result(horizon) for each in self.measurements for horizon in each.bundle.forecaster.horizons
        ]

    @property
    def firmwares(self) -> dict[str, list[Measurement]]:
        """Each firmware's measurements, one for each scenario."""
        groups: dict[str, list[Measurement]] = {}
        for measurement in self.measurements:
            groups.setdefault(measurement.name, []).append(measurement)
        return groups

    @property
    def models(self) -> dict[str, list[Measurement]]:
        """The same for each model's first firmware; the others forecast alike."""
        groups: dict[str, list[Measurement]] = {}
        for group in self.firmwares.values():
            groups.setdefault(group[0].model, group)
        return groups

    @property
    def by_scenario(self) -> list[list[Measurement]]:
        """The models of each scenario. One whose board failed may lack some."""
        groups: dict[str, list[Measurement]] = {}
        for each in chain(*self.models.values()):
            groups.setdefault(each.scenario, []).append(each)
        return list(groups.values())

    @property
    def plainest(self) -> list[Measurement]:
        """For each model, its replay of clean readings, or else its first."""
        return [min(group, key=lambda each: each.scenario != "clean") for group in self.models.values()]

    @property
    def search(self) -> Search | None:
        return next(filter(None, (each.bundle.training.search for each in self.measurements)), None)

    def to_json(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "data": self.source,
            "refit": any(each.bundle.training.refit for each in self.measurements),
            "splits": [asdict(split) for split in self.splits],
            "search": asdict(self.search) if self.search else None,
            "notes": self.notes,
            "failures": self.failures,
            "shortfalls": self.shortfalls,
            "results": self.results,
        }
