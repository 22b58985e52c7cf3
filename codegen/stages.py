"""A graph as the steps that C takes: layers with a name and a place, and choices between them."""

from dataclasses import dataclass

from fieldcast.forecaster.ir.graph import Graph, Layer, Switch


@dataclass(frozen=True, eq=False)
class Stage:
    layer: Layer
    name: str
    first: int  # the slot of its first result

    @property
    def rectified(self) -> bool:
        return getattr(self.layer, "rectified", False)


@dataclass(frozen=True)
class Choice:
    """Runs the stages of the first arm whose tiers hold the gate's; the last arm takes the rest."""

    arms: list[tuple[list[int], list[Stage]]]
    gate: int = 0


def choices_of(graph: Graph) -> list[Choice]:
    choices = []
    for layer, first in zip(graph.layers, graph.first_slots, strict=False):
        if not isinstance(layer, Switch):
            choices.append(Choice([([], [Stage(layer, f"slot{first}", first)])]))
            continue
        first += layer.scratch
        for group in layer.groups:
            arms = []
            for number, branch in enumerate(group.branches):
                tiers = [tier for tier, taken in enumerate(group.branch_of_tier) if taken == number]
                arms.append((tiers, _branch_stages(branch, f"slot{first}_branch{number}", first)))
            choices.append(Choice(arms, group.gate))
            first += group.size
    return choices


def stages_of(choices: list[Choice]) -> list[Stage]:
    return [stage for choice in choices for _, stages in choice.arms for stage in stages]


def _branch_stages(branch: Graph, name: str, results: int) -> list[Stage]:
    """Its last layer writes straight into the group's slots."""
    stages = []
    for layer, first in zip(branch.layers, [*branch.first_slots[:-2], results], strict=True):
        stages.append(Stage(layer, name, first))
    return stages
