"""Runs the search, and turns its best designs into forecasters."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fieldcast.forecaster.bundle import Budget, FrontPoint, Search
from fieldcast.forecaster.errors import CheckError
from fieldcast.forecaster.frontend.front_end import FrontEnd
from fieldcast.forecaster.frontend.intmath import LOGIT_ONE
from fieldcast.forecaster.frontend.memory import HOUR_S
from fieldcast.forecaster.ir.graph import Graph
from fieldcast.forecaster.outputs import HIGH, LOW, SPREAD
from fieldcast.trainer.auto import costs
from fieldcast.trainer.auto.menu import Menu, draw_up, outputs_of
from fieldcast.trainer.auto.mixture import mix, with_lstm
from fieldcast.trainer.auto.monitors import with_monitors
from fieldcast.trainer.auto.search import Chooser, Design
from fieldcast.trainer.draft import Draft, Fitted, finish, probe_rows
from fieldcast.trainer.formulas import Tiered, assemble_switch
from fieldcast.trainer.job import Job
from fieldcast.trainer.models.recurrent import require_tensorflow

# The loss that a byte of flash, a byte of RAM and a cycle must remove, even with room to spare.
_LEAST_PRICES = np.array([1.5e-6, 1e-5, 5e-7])
# Without a limit on time, the whole step is priced at a share of the loss: the first of these that leaves the
# error near the most accurate design's.
_TIME_SHARES, _NEAR = (0.11, 0.095, 0.08, 0.05, 0.02, 0), 1.01
_PRESSURES = (1e-3, 1e3)  # the range of prices for a whole budget, in loss
_FRONT_POINTS, _BISECTIONS, _ROUNDS = 12, 10, 3
# If a real image misses its budget, the search's answers for these shares of it stand by.
_FALLBACK_SHARES = (0.97, 0.93, 0.85, 0.7)
_MAX_ESTIMATE_ERROR = 0.25


@dataclass(frozen=True, eq=False)
class Candidate:
    design: Design
    layout: str
    costs: np.ndarray  # budgets x metrics

    @property
    def point(self) -> FrontPoint:
        flash, ram, step = (round(cost) for cost in self.costs[0])
        return FrontPoint(flash, ram, step, round(self.design.error, 4))


class Explorer:
    def __init__(self, job: Job, front_end: FrontEnd, menu: Menu, network: Draft | None) -> None:
        self._job, self._front_end, self._menu, self.chooser = job, front_end, menu, Chooser(menu)
        self._outputs, self._network = outputs_of(job), network
        cadence_s = front_end.cadence_s
        self._day_ahead = network is not None or cadence_s <= HOUR_S < job.horizons[-1] * cadence_s
        self._layouts = costs.LAYOUTS if job.layout == "auto" else (job.layout,)
        self._seen: dict[tuple[str, str], Candidate] = {}
        self.limits = np.array(
            [[each.flash_bytes, each.ram_bytes, each.step_count or np.inf] for each in job.budgets]
        )

    def survey(self) -> tuple[FrontPoint, ...]:
        """The designs that no other beats in accuracy, flash and time at once."""
        for layout in self._layouts:
            richest = self._at(layout, np.zeros_like(self.limits))
            for metric in (0, 2):
                for pressure in np.geomspace(0.03, _PRESSURES[1], _FRONT_POINTS):
                    self._at(layout, pressure * (np.arange(3) == metric) / richest.costs)
        points = {each.point for each in self._seen.values()}
        table = {point: np.array([point.flash_bytes, point.step_count, point.error]) for point in points}
        front = [
            one
            for one in points
            if not any((other <= table[one]).all() and (other < table[one]).any() for other in table.values())
        ]
        return tuple(sorted(front, key=lambda point: (point.flash_bytes, point.step_count, point.ram_bytes)))

    @cached_property
    def _time_prices(self) -> np.ndarray:
        layout = self._layouts[0]
        richest = self._at(layout, np.zeros_like(self.limits))
        whole = np.isinf(self.limits) * richest.design.loss / richest.costs / len(self.limits)
        return next(
            share * whole
            for share in _TIME_SHARES
            if self._at(layout, share * whole).design.error <= _NEAR * richest.design.error
        )

    def best_within(self, limits: np.ndarray) -> Candidate | None:
        for layout in self._layouts:
            if (self._at(layout, self._time_prices).costs <= limits).all():
                return self._at(layout, self._time_prices)
            self._press(layout, limits)
        fitting = [each for each in self._seen.values() if (each.costs <= limits).all()]
        return min(
            fitting,
            key=lambda each: (each.design.loss + (self._time_prices * each.costs).sum(), each.costs[0, 2]),
            default=None,
        )

    def _press(self, layout: str, limits: np.ndarray) -> None:
        """Raises the prices until the design fits, leaning on whichever limit it then strains most."""
        leaning = (self._at(layout, self._time_prices).costs / limits) ** 2
        for _ in range(_ROUNDS):
            low, high = _PRESSURES
            for _ in range(_BISECTIONS):
                pressure = np.sqrt(low * high)
                prices = self._time_prices + pressure * leaning / leaning.sum() / limits
                strain = self._at(layout, prices).costs / limits
                low, high = (low, pressure) if strain.max() <= 1 else (pressure, high)
            if np.count_nonzero(strain > 0.8) < 2 and leaning.flat[strain.argmax()] > 0.9 * leaning.sum():
                break
            leaning = leaning * strain**6

    def _at(self, layout: str, prices: np.ndarray) -> Candidate:
        prices = prices + _LEAST_PRICES / len(prices)
        by_part: Counter[str] = Counter()
        for budget, row in zip(self._job.budgets, prices, strict=True):
            for weights, price in zip(costs.weights_of(budget.core, layout), row, strict=True):
                by_part.update({name: price * weight for name, weight in weights.items()})
        design = self.chooser.choose(by_part)
        if (design.key, layout) not in self._seen:
            graph, features = self._graph(design, finished=False), self._menu.mixture.problem.features
            draft = self._whole(graph, np.zeros((0, len(features))), np.zeros(len(graph.outputs)))
            parts = costs.count_parts(self._front_end, draft, self._day_ahead)
            self._seen[design.key, layout] = Candidate(design, layout, self._estimate(parts, layout))
        return self._seen[design.key, layout]

    def _whole(self, graph: Graph, probe: np.ndarray, errors: np.ndarray) -> Draft:
        draft = Draft(self._menu.mixture.problem.features, self._outputs, graph, probe, errors).trimmed()
        return draft.beside(self._network, self._front_end) if self._network else draft

    def _estimate(self, parts: costs.Parts, layout: str) -> np.ndarray:
        return np.array([costs.estimate(parts, budget.core, layout) for budget in self._job.budgets])

    def _graph(self, design: Design, finished: bool) -> Graph:
        groups = []
        for channel, picks in design.picks.items():
            offers = self._menu.offers[channel]
            branches = {
                tiers: offers[tiers].finished(points, self._job.refit)
                if finished
                else offers[tiers].formulas(points)
                for tiers, points in picks.items()
            }
            results = [
                result
                for output in self._outputs
                if output.channel.name == channel
                for result in output.results
            ]
            groups.append(Tiered(self._menu.gates[channel], branches, results))
        return assemble_switch(groups, len(self._menu.mixture.problem.features), self._menu.mixture.lead)

    def finish(self, design: Design) -> Fitted:
        problem = self._menu.mixture.problem
        graph, rows = self._graph(design, finished=True), probe_rows(problem.targets[0].final)
        probe = problem.inputs[rows, : len(problem.features)]
        errors, typical = (
            np.full(len(graph.outputs), float(LOGIT_ONE)),
            np.abs(graph.evaluate(probe)).mean(axis=0),
        )
        for output in self._outputs:
            if output.kind in (SPREAD, LOW, HIGH):
                errors[list(output.results)] = typical[list(output.results)]
        errors[: len(problem.targets)] = problem.errors(graph, rows)
        return finish(
            self._front_end, self._whole(graph, probe, errors), self._job.frost_below, self._day_ahead
        )

    def fitted(self, candidate: Candidate, front: tuple[FrontPoint, ...]) -> Fitted:
        fitted = self.finish(candidate.design)
        parts = costs.parts_of(fitted)
        chosen = replace(candidate, costs=self._estimate(parts, candidate.layout)).point
        return replace(
            fitted, search=Search(self._job.budgets, candidate.layout, chosen, front), trained_on="a mixture"
        )

    def refusal(self) -> CheckError:
        least = min(self._seen.values(), key=lambda each: (each.costs / self.limits).max())
        at = int((least.costs / self.limits).max(axis=1).argmax())
        needs = describe(self._job.budgets[at], least.costs[at])
        return CheckError(f"No forecaster fits. By the cost table, the smallest needs {needs}")


def describe(budget: Budget, needed: np.ndarray) -> str:
    flash, ram, step = (f"{cost:,.0f}" for cost in needed)
    time = f"{budget.step_count:,}" if budget.step_count else "any number"
    return (
        f"{flash} B of flash, {ram} B of RAM and {step} {budget.unit} on {budget.board}; the budget is "
        f"{budget.flash_bytes:,} B, {budget.ram_bytes:,} B and {time}. Fewer channels or horizons need less."
    )


def explore(job: Job, network: Draft | None = None) -> Explorer:
    front_end = with_monitors(job.dataset.front_end, job.dataset, job.seed)
    if job.with_lstm:
        require_tensorflow()
    mixture = mix(job, front_end)
    if job.with_lstm:
        mixture = with_lstm(mixture, front_end, lambda share: job.progress(0.2 * share))
    rest = 0.9 - 0.2 * job.with_lstm
    return Explorer(
        job, front_end, draw_up(job, front_end, mixture, lambda share: job.progress(rest * share)), network
    )


def search(job: Job, network: Draft | None, last_resort: bool) -> list[Fitted]:
    """The best design, then its fallbacks. If none fits there are none, or as a last resort an error."""
    if network and not job.targets:
        return _network_alone(job, network)
    explorer = explore(job, network)
    front = explorer.survey()
    best = explorer.best_within(explorer.limits)
    if best is None and last_resort:
        raise explorer.refusal()
    if best is None:
        return []
    chosen = [best]
    if (best.costs / explorer.limits).max() > 1 - _MAX_ESTIMATE_ERROR:
        smaller = (explorer.best_within(explorer.limits * share) for share in _FALLBACK_SHARES)
        chosen = list(dict.fromkeys([best, *filter(None, smaller)]))
    fitted = [explorer.fitted(candidate, front) for candidate in chosen]
    job.progress(0.1)
    return fitted


def _network_alone(job: Job, network: Draft) -> list[Fitted]:
    """It leaves the search nothing to choose."""
    fitted = finish(job.dataset.front_end, network, job.frost_below, day_ahead=True)
    parts, layout = costs.parts_of(fitted), costs.LAYOUTS[0]
    flash, ram, step = (round(cost) for cost in costs.estimate(parts, job.budgets[0].core, layout))
    found = Search(job.budgets, layout, FrontPoint(flash, ram, step, None), ())
    job.progress(1)
    return [replace(fitted, search=found, trained_on="a mixture")] * costs.fits(parts, job.budgets)
