"""A log as the table that learners read: the node's own cleaning and features, in the channels' units."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from fieldcast.forecaster.errors import InputError
from fieldcast.forecaster.frontend.cleaning import Signals, clean
from fieldcast.forecaster.frontend.features import Feature, evaluate_features
from fieldcast.forecaster.frontend.front_end import DAY_S, FrontEnd
from fieldcast.research.learners.examples import Examples, Inputs
from fieldcast.research.study.quantities import QUANTITIES, Past, check_quantity, evaluate, in_unit, parts_of
from fieldcast.trainer.dataset import Dataset
from fieldcast.trainer.models import published
from fieldcast.trainer.problem import example_rows, require_examples, truth_in_counts
from fieldcast.trainer.scenarios import Scenario

WINDOW = 5
QUANTITY_LAGS = 3
HARMONICS = (1, 2)
PERIODS = {"daily": DAY_S, "annual": 365.2425 * DAY_S}
FEATURES = ("history", "latest", *QUANTITIES, *PERIODS)
_GAP_TICKS = 100  # stand for a gap of any length, so that a model with a state forgets


@dataclass(frozen=True, eq=False)
class FeatureTable:
    dataset: Dataset
    features: tuple[str, ...]
    targets: tuple[str, ...]

    def __post_init__(self) -> None:
        if unknown := [name for name in self.features if name not in FEATURES]:
            raise InputError(f"There is no feature {unknown[0]!r}. Choose from {', '.join(FEATURES)}.")
        for name in (*self.targets, *(name for name in self.features if name in QUANTITIES)):
            check_quantity(name, self.front_end)

    @cached_property
    def front_end(self) -> FrontEnd:
        return replace(self.dataset.front_end, fill_outages=True)

    @cached_property
    def parts(self) -> tuple[str, ...]:
        return tuple(part for name in self.targets for part in parts_of(name, self.front_end))

    def inputs(self, scenario: Scenario, seed: int, rows: slice) -> tuple[Inputs, list[str], Signals]:
        """For a node that starts at the first of the rows. Also the group of each column, and the signals."""
        front_end, log = self.front_end, self.dataset.log
        signals = clean(front_end, self.dataset.times[rows], self.dataset.readings(scenario, seed)[rows])

        @cache
        def past(component: str, back: int) -> np.ndarray:
            counts = evaluate_features(front_end, [Feature("lag", component, back)], signals)
            return in_unit(counts[:, 0], component, front_end)

        local_times = log.times[rows] + (log.utc_offset_s or 0)
        named = [pair for name in self.features for pair in self._columns(name, signals, past, local_times)]
        windows = [
            [evaluate(part, front_end, past, back) for back in reversed(range(WINDOW))] for part in self.parts
        ]
        timeline = signals.timeline
        ticks = timeline.row_tick + _GAP_TICKS * np.cumsum(timeline.starts)[timeline.row_tick]
        table = np.array([column for _, column in named]).T
        return (
            Inputs(table, np.array(windows).transpose(2, 0, 1), ticks),
            [group for group, _ in named],
            signals,
        )

    def examples(self, scenario: Scenario, seed: int, horizon: int) -> tuple[Examples, list[str]]:
        """The rows before the test block, and the group of each column."""
        dataset, front_end = self.dataset, self.front_end
        before_test = slice(0, dataset.blocks.test.start)
        inputs, groups, signals = self.inputs(scenario, seed, before_test)
        measured = {
            name: in_unit(counts, name, front_end) for name, counts in truth_in_counts(dataset).items()
        }
        wanted = np.column_stack([self.ahead(part, measured, horizon) for part in self.parts])[before_test]
        _, training, validation = example_rows(dataset, signals, signals.tracks, wanted.sum(axis=1), horizon)
        found = f"{len(training)} training examples have every target"
        require_examples(training, horizon, found, "Choose fewer with --target.")
        return Examples(inputs, wanted, self.parts, training, validation, seed, horizon), groups

    def ahead(self, part: str, measured: dict[str, np.ndarray], horizon: int) -> np.ndarray:
        """For each row, a part of a target `horizon` readings later, from measured components."""

        def past(component: str, back: int) -> np.ndarray:
            return self.dataset.ahead(measured[component], horizon - back)

        return evaluate(part, self.front_end, past)

    def _columns(
        self, name: str, signals: Signals, past: Past, local_times: np.ndarray
    ) -> list[tuple[str, np.ndarray]]:
        front_end = self.front_end
        if name in PERIODS:
            angle = 2 * np.pi * (local_times % PERIODS[name]) / PERIODS[name]
            return [(name, wave(harmonic * angle)) for harmonic in HARMONICS for wave in (np.sin, np.cos)]
        if name in QUANTITIES:
            return [(name, evaluate(name, front_end, past, back)) for back in range(QUANTITY_LAGS)]
        if name == "latest":
            return [(part.channel, past(part.name, 0)) for part in front_end.components.values()]
        features = published.features(front_end)
        return [
            (
                front_end.components[feature.component].channel,
                in_unit(counts, feature.component, front_end, level=feature.kind != "std"),
            )
            for feature, counts in zip(
                features, evaluate_features(front_end, features, signals).T, strict=True
            )
        ]
