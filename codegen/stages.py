"""A graph as the steps that C takes: layers with named slots, and choices between them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fieldcast.codegen.rendering import comment
from fieldcast.forecaster.frontend.features import Meaning
from fieldcast.forecaster.frontend.monitor import Tier
from fieldcast.forecaster.ir.graph import Graph, Layer, Linear, Switch

Legend = tuple[Sequence[Meaning], Sequence[Meaning]]  # of a graph's inputs and of its outputs


@dataclass(frozen=True)
class Slot:
    at: int
    meaning: Meaning

    def __str__(self) -> str:
        """Its constant in C. The prefix keeps a user's word apart from macros such as PORTB."""
        return f"SLOT_{self.meaning.name.upper()}"

    def real(self, count: float) -> str:
        return comment(f"{count / self.meaning.scale + self.meaning.offset:.7g} {self.meaning.unit}")


@dataclass(frozen=True, eq=False)
class Stage:
    layer: Layer
    slots: dict[int, Slot]  # those that it may read or write
    first: int  # the slot of its first result
    names: list[str]  # for the code of each result

    @property
    def results(self) -> list[Slot]:
        return [self.slots[self.first + at] for at in range(self.layer.size)]

    @property
    def rectified(self) -> bool:
        return getattr(self.layer, "rectified", False)


@dataclass(frozen=True)
class Choice:
    """Runs the stages of the first arm whose tiers hold the gate's; the last arm takes the rest."""

    arms: list[tuple[list[int], list[Stage]]]
    gate: Slot | None = None


class Program:
    def __init__(self, graph: Graph, legend: Legend | None = None) -> None:
        inputs, outputs = legend or (
            [Meaning(f"feature_{at}") for at in range(graph.inputs)],
            [Meaning(f"output_{at}") for at in range(len(graph.outputs))],
        )
        self._taken: set[str] = set()
        known = dict(zip(graph.outputs, outputs, strict=True)) | dict(enumerate(inputs))
        slots = {
            at: Slot(at, replace(each, name=self._name(each.name))) for at, each in sorted(known.items())
        }
        self.inputs = [slots[at] for at in range(graph.inputs)]
        self.outputs = [slots[at] for at in graph.outputs]
        self.choices: list[Choice] = []
        for number, (layer, first) in enumerate(zip(graph.layers, graph.first_slots, strict=False)):
            if not isinstance(layer, Switch):
                self.choices.append(Choice([([], [self._stage(graph, number, graph.first_slots, slots)])]))
                continue
            start = first + layer.scratch
            for group in layer.groups:
                for at in range(start, start + group.size):
                    slots.setdefault(at, Slot(at, Meaning(f"result_{at}")))
                arms = []
                for taken, branch in enumerate(group.branches):
                    tiers = [tier for tier, each in enumerate(group.branch_of_tier) if each == taken]
                    arm = "".join(f"_{tier.name}" for tier in Tier if [tier] == tiers[:1])
                    # Branches share the slots of their trees, and end straight in the group's slots.
                    own, firsts = slots.copy(), [*branch.first_slots[:-2], start]
                    arms.append(
                        (tiers, [self._stage(branch, at, firsts, own, arm) for at in range(len(firsts))])
                    )
                self.choices.append(Choice(arms, slots.get(group.gate)))
                start += group.size
            slots |= {at: Slot(at, Meaning(f"scratch_{at}")) for at in range(first, first + layer.scratch)}
        self.stages = [stage for choice in self.choices for _, stages in choice.arms for stage in stages]
        named = {slot for stage in self.stages for slot in stage.slots.values()}
        self.slots = sorted(named, key=lambda slot: (slot.at, str(slot)))

    def _stage(
        self, graph: Graph, number: int, firsts: list[int], slots: dict[int, Slot], arm: str = ""
    ) -> Stage:
        """A result without a meaning is named for the one sum that takes it, or the slot it scales."""
        layer, following, names = graph.layers[number], graph.layers[number + 1 : number + 2], []
        for row in range(layer.size):
            at = firsts[number] + row
            kin = [np.array([at])]
            kin += [
                firsts[number + 1] + np.flatnonzero(each.weights[:, at])
                for each in following
                if isinstance(each, Linear)
            ]
            kin += [np.flatnonzero(layer.weights[row])] if isinstance(layer, Linear) else []
            stems = (slots[each[0]].meaning.name for each in kin if len(each) == 1 and each[0] in slots)
            names.append(self._name(f"{next(stems, f'unit_{at}')}{arm}_{type(layer).__name__}"))
            slots.setdefault(at, Slot(at, Meaning(names[-1])))
        return Stage(layer, slots, firsts[number], names)

    def _name(self, text: str) -> str:
        name = "_".join(re.findall("[a-z0-9]+", text.lower()))
        while name in self._taken:
            name += "_again"
        self._taken.add(name)
        return name
