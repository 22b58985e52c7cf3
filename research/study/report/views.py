"""One horizon of a study, cut the ways in which its tables and figures show it."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from fieldcast.pages.table import with_unit
from fieldcast.research.study.report.ranking import ALL_TARGETS, rank_over_faults
from fieldcast.research.study.report.tidy import CLEAN
from fieldcast.research.study.results import BoardCost, CellResult, StudyResults

ON_CLEAN, ON_SCENARIO = "trained on clean", "trained on that scenario"


@dataclass(frozen=True, eq=False)
class HorizonView:
    """The baseline is the clean scenario, or the mildest one in a study without it."""

    horizon: int
    cells: list[CellResult]  # the finished ones
    costs: list[BoardCost]
    scores: pd.DataFrame  # of the finished cells
    overall: pd.DataFrame  # the ranking over all targets
    reference: str = "persistence"  # what skill is measured against

    @property
    def ahead(self) -> str:
        if not self.horizon:
            return "out of fold"  # an estimate for the same day, and no forecast
        return f"{self.horizon} reading{'s' * (self.horizon != 1)} ahead"

    @cached_property
    def baseline(self) -> tuple[str, str]:
        """Its scenario, and what the models were trained on."""
        finished = {(result.cell.scenario, result.cell.trained_on) for result in self.cells}
        pairs = zip(self.overall.scenario, self.overall.trained_on, strict=True)
        return next(pair for pair in pairs if pair in finished)

    @property
    def baseline_name(self) -> str:
        scenario, trained_on = self.baseline
        if scenario == CLEAN:
            return "clean data"
        return f"{scenario}, {ON_CLEAN if trained_on == CLEAN else ON_SCENARIO}"

    def at_baseline(self, frame: pd.DataFrame) -> pd.DataFrame:
        scenario, trained_on = self.baseline
        return frame[(frame.scenario == scenario) & (frame.trained_on == trained_on)]

    @cached_property
    def standings(self) -> pd.DataFrame:
        """The baseline's ranking, by model."""
        return self.at_baseline(self.overall).set_index("model")

    @cached_property
    def models(self) -> list[str]:
        """The baseline's best first."""
        return list(dict.fromkeys([*self.standings.index, *self.overall.model]))

    @cached_property
    def baseline_cells(self) -> dict[str, list[CellResult]]:
        """By model, best first."""
        cells = [each for each in self.cells if (each.cell.scenario, each.cell.trained_on) == self.baseline]
        by_model = {model: [each for each in cells if each.cell.model == model] for model in self.models}
        return {model: own for model, own in by_model.items() if own}

    @cached_property
    def labels(self) -> dict[str, str]:
        """Of the targets, with their units."""
        targets = self.scores.drop_duplicates("target")
        return {name: with_unit(name, unit) for name, unit in zip(targets.target, targets.unit, strict=True)}

    def trainings(self, frame: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """The rows for each way of training that the grid has. The clean scenario belongs to both."""
        on_clean, clean = frame.trained_on == CLEAN, frame.scenario == CLEAN
        parts = {ON_CLEAN: frame[on_clean]} if on_clean.any() else {}
        return parts | ({} if on_clean.all() else {ON_SCENARIO: frame[~on_clean | clean]})

    @cached_property
    def under_faults(self) -> dict[str, pd.DataFrame]:
        """For each way of training, the ranking over all scenarios but the clean one."""
        groups: dict[str, list[CellResult]] = {}
        for each in self.cells:
            if each.cell.scenario != CLEAN:
                groups.setdefault(ON_CLEAN if each.cell.trained_on == CLEAN else ON_SCENARIO, []).append(each)
        return {name: ranked for name in sorted(groups) if len(ranked := rank_over_faults(groups[name]))}

    def by_target(self, scores: pd.DataFrame, metric: str) -> pd.DataFrame:
        """Models by targets, for the scores of one condition: the mean over stations, folds and seeds."""
        groups = scores.groupby(["model", "target"])[metric]
        runs = groups.size().unstack()
        # A mean over fewer stations or folds than the others' would not be comparable.
        means = groups.mean().unstack().where(runs == runs.max())
        return means.reindex(index=self.models, columns=list(self.labels))


def horizon_views(results: StudyResults, table: pd.DataFrame, ranking: pd.DataFrame) -> list[HorizonView]:
    finished = [result for result in results.cells if not result.failure]
    return [
        HorizonView(
            horizon,
            [result for result in finished if result.cell.horizon == horizon],
            [cost for cost in results.costs if cost.horizon == horizon],
            table[(table.horizon == horizon) & table.error.isna()],
            ranking[(ranking.horizon == horizon) & (ranking.target == ALL_TARGETS)],
            results.reference,
        )
        for horizon in sorted({result.cell.horizon for result in finished})
    ]
