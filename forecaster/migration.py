"""Brings a forecaster from a bundle of format 1 up to date."""

from dataclasses import replace

from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.ir.graph import Graph, Linear, Switch
from fieldcast.forecaster.outputs import RAIN, UNTAUGHT


def from_format_1(model: Forecaster) -> Forecaster:
    """There, a chance of rain that could not be learned was a constant."""
    results = [output.results[0] for output in model.outputs if output.kind == RAIN]
    floats, integers = (
        _without_constants(each, results) for each in (model.float_graph, model.integer_graph)
    )
    return replace(model, float_graph=floats, integer_graph=integers)


def _without_constants(graph: Graph, results: list[int]) -> Graph:
    *lead, switch = graph.layers
    if not isinstance(switch, Switch):
        return graph
    first, groups = graph.first_slots[-2] + switch.scratch, []
    for group in switch.groups:
        rows = [graph.outputs[at] - first for at in results if 0 <= graph.outputs[at] - first < group.size]
        groups.append(replace(group, branches=tuple(_marked(branch, rows) for branch in group.branches)))
        first += group.size
    return replace(graph, layers=(*lead, Switch(tuple(groups))))


def _marked(branch: Graph, rows: list[int]) -> Graph:
    *lead, sums = branch.layers
    assert isinstance(sums, Linear)
    constant = [row for row in rows if not sums.weights[row].any()]
    bias = sums.bias.copy()
    bias[constant] = UNTAUGHT if sums.shift is None else UNTAUGHT * 2 ** sums.shift[constant].astype(int)
    return replace(branch, layers=(*lead, replace(sums, bias=bias)))
