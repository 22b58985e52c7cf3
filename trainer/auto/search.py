"""Picks from the menu. At a price for each part it minimises loss plus cost; the prices are then searched."""

from collections import Counter
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from fieldcast.forecaster.frontend.features import KINDS
from fieldcast.forecaster.outputs import VALUE
from fieldcast.trainer.auto.menu import Menu
from fieldcast.trainer.auto.paths import Path, Tiers
from fieldcast.trainer.formulas import Formula

_PASSES = 3
_HELD, _RUN = ("term", "sum", "tree", "node"), ("run_term", "run_sum", "run_tree", "run_split")

Picks = dict[Tiers, tuple[int, ...]]  # for each branch of a channel, a point on each path


@dataclass(frozen=True)
class Design:
    picks: dict[str, Picks]
    loss: float
    error: float  # of the values alone, over persistence's

    @property
    def key(self) -> str:
        return repr(self.picks)


class Chooser:
    def __init__(self, menu: Menu) -> None:
        self._menu = menu
        self._features = menu.mixture.problem.features
        self._columns = menu.mixture.problem.inputs.shape[1]
        self._shape_of = cache(self._shape)

    @cached_property
    def _shared(self) -> tuple[np.ndarray, list[Counter[str]]]:
        """What the inputs need, paid for once: a matrix of inputs by needs, and each need's parts."""
        needs: dict[tuple[object, ...], tuple[Counter[str], list[int]]] = {}

        def need(column: int, key: tuple[object, ...], **parts: int) -> None:
            needs.setdefault(key, (Counter(parts), []))[1].append(column)

        for column, feature in enumerate(self._features):
            source = KINDS[feature.kind].source
            need(
                column,
                (feature,),
                feature=int(source != "memory"),
                recall=int(source == "memory"),
                slot=1,
                average=int(source == "average"),
                clock=int(source == "clock"),
            )
            for back in range(2, feature.depth):
                need(column, (feature.component, back), history=1)
            if source != "history":
                part = {
                    "average": "averaged",
                    "clock": "any_clock",
                    "monitor": "monitor",
                    "memory": "remembered",
                }[source]
                need(column, (feature.component, source), **{part: 1})
        results = self._columns - len(self._features)
        for column in range(len(self._features), self._columns):
            need(column, ("lstm",), lstm=1, lstm_result=results, lstm_input=len(self._menu.gates))
        matrix = np.zeros((self._columns, len(needs)), bool)
        for at, (_, columns) in enumerate(needs.values()):
            matrix[columns, at] = True
        return matrix, [parts for parts, _ in needs.values()]

    def _shape(self, path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each formula: its needs, the parts that it holds, and those that it runs."""
        needs = np.array([self._shared[0][formula.columns].any(axis=0) for formula in path.formulas])
        held, run = zip(*map(_sizes, path.formulas), strict=True)
        return needs, np.array(held), np.array(run)

    def choose(self, price: Counter[str]) -> Design:
        """Channel by channel, with what the others need already paid for."""
        matrix, parts = self._shared
        need_prices = np.array([sum(price[name] * count for name, count in each.items()) for each in parts])
        picks: dict[str, Picks] = {}
        used = dict.fromkeys(self._menu.offers, np.zeros(matrix.shape[1], bool))
        for turn in range(_PASSES):
            for channel in self._menu.offers:
                paid = np.any(
                    [each for name, each in used.items() if name != channel] or [used[channel] & False],
                    axis=0,
                )
                # At first each channel pays only a part, or nothing worth sharing would be bought.
                open_prices = need_prices * ~paid * (turn + 1) / _PASSES
                options = [
                    self._fill(channel, structure, price, open_prices)
                    for structure in self._menu.structures(channel)
                ]
                _, picks[channel], used[channel] = min(options, key=lambda option: option[0])
        return self._scored(picks)

    def _fill(
        self, channel: str, structure: tuple[Tiers, ...], price: Counter[str], open_prices: np.ndarray
    ) -> tuple[float, Picks, np.ndarray]:
        offers = self._menu.offers[channel]
        gate = self._shared[0][self._menu.gates[channel]] & (len(structure) > 1)
        # A step runs one branch, so they share the price of its time.
        held_prices, run_prices = (
            np.array([price[n] for n in _HELD]),
            np.array([price[n] for n in _RUN]) / len(structure),
        )
        slots = [(tiers, at) for tiers in structure for at in range(len(offers[tiers].paths))]
        shapes = [self._shape_of(offers[tiers].paths[at]) for tiers, at in slots]
        own_costs = [
            offers[tiers].weights[at] * offers[tiers].paths[at].losses + held @ held_prices + run @ run_prices
            for (tiers, at), (_, held, run) in zip(slots, shapes, strict=True)
        ]
        chosen, users = [0] * len(slots), gate.astype(int) + sum(needs[0] for needs, _, _ in shapes)
        for share in (1 / len(structure), 1):
            for at, (needs, _, _) in enumerate(shapes):
                users -= needs[chosen[at]]
                chosen[at] = int(np.argmin(own_costs[at] + needs @ (open_prices * (users == 0) * share)))
                users += needs[chosen[at]]
        rows = len(offers[structure[0]].paths)
        total = sum(costs[pick] for costs, pick in zip(own_costs, chosen, strict=True)) + open_prices @ (
            users > 0
        )
        total += len(structure) * (price["table"] + rows * price["row"]) + price["run_table"] * (
            len(structure) > 1
        )
        return (
            total,
            {tiers: tuple(chosen[at * rows : (at + 1) * rows]) for at, tiers in enumerate(structure)},
            users > 0,
        )

    def _scored(self, picks: dict[str, Picks]) -> Design:
        loss = error = naive = 0.0
        for channel, branches in picks.items():
            for tiers, points in branches.items():
                offer = self._menu.offers[channel][tiers]
                for output, path, weight, point in zip(
                    offer.kinds, offer.paths, offer.weights, points, strict=True
                ):
                    loss += weight * path.losses[point]
                    if output.kind == VALUE:
                        error, naive = error + weight * path.losses[point], naive + weight * path.losses[0]
        return Design(picks, loss, float(error / naive) if naive else 1.0)


def _sizes(formula: Formula) -> tuple[list[int], list[int]]:
    sums, trees = int(bool(formula.trees)), len(formula.trees)
    counts = [len(formula.weights) + sums, sums, trees]
    return [*counts, sum(len(tree.slot) for tree in formula.trees)], [
        *counts,
        sum(tree.depth for tree in formula.trees),
    ]
