"""What a forecaster from a file must meet. Training makes no other, so only loading pays for the checks."""

import math

import numpy as np

from fieldcast.forecaster.forecaster import Forecaster
from fieldcast.forecaster.frontend.channels import INT16_MAX, Channel
from fieldcast.forecaster.frontend.front_end import DAY_S, DERIVED_FROM, FrontEnd
from fieldcast.forecaster.frontend.memory import HOUR_S
from fieldcast.forecaster.frontend.monitor import FULL
from fieldcast.forecaster.ir.graph import LEAF, Graph, Linear, Switch, Trees
from fieldcast.forecaster.ir.lstm import Lstm
from fieldcast.forecaster.ir.network import Network
from fieldcast.forecaster.ir.quantise import MAX_SHIFT
from fieldcast.forecaster.outputs import CHANCES, FROST, KNOWN, SPREAD, VALUE

_MAX_CADENCE_S = INT16_MAX * 3600  # its hours must fit 15 bits
_MAX_FLOAT = float(np.finfo(np.float32).max)


def require(holds: object, flaw: str) -> None:
    if not holds:
        raise ValueError(flaw)


def holds_numbers(array: np.ndarray, integers: type[np.integer] | None) -> bool:
    """Within the range of `integers`; without it, of a 32-bit float."""
    if integers is None:
        return array.dtype.kind in "fi" and bool(np.all(np.abs(array.astype(float)) <= _MAX_FLOAT))
    whole = array.dtype.kind in "iu" and np.can_cast(array.dtype, np.int64)
    return whole and np.array_equal(array, array.astype(integers))


def vet(model: Forecaster) -> None:
    """Raises a ValueError that names the flaw."""
    _vet_front_end(model.front_end)
    _vet_outputs(model)
    _vet_graph(model.float_graph, exact=False)
    _vet_graph(model.integer_graph, exact=True)


def _vet_front_end(front_end: FrontEnd) -> None:
    channels = front_end.inputs + front_end.derived
    linear = {channel.name for channel in front_end.inputs if not channel.circular}
    require(
        0 < front_end.cadence_s <= _MAX_CADENCE_S
        and abs(front_end.utc_offset_s or 0) <= DAY_S
        and 0 <= front_end.rain_day_start_s < DAY_S,
        "the cadence, the time zone or the start of the rain day is out of range",
    )
    require(
        len(front_end.channels) == len(channels) and all(map(_is_usable, channels)),
        "a channel is repeated, or has impossible limits",
    )
    require(
        all(
            each.name in DERIVED_FROM and linear.issuperset(DERIVED_FROM[each.name]) and not each.circular
            for each in front_end.derived
        ),
        "a derived channel lacks its sources",
    )
    counts = [*front_end.fills.values(), *(end for span in front_end.familiar.values() for end in span)]
    require(
        front_end.monitors.keys() <= front_end.components.keys() <= front_end.fills.keys()
        and all(abs(count) <= INT16_MAX for count in counts)
        and 0 <= front_end.gappy <= FULL,
        "the fills, the monitors or the familiar ranges do not suit the channels",
    )


def _vet_outputs(model: Forecaster) -> None:
    outputs = model.outputs
    require(
        all(each.horizon == 0 if each.kind == KNOWN else 0 < each.horizon < 2**31 for each in outputs),
        "a horizon is out of range",
    )
    values, spreads = (
        [each.request[1:3] for each in outputs if each.kind == kind] for kind in (VALUE, SPREAD)
    )
    require(values and spreads in ([], values), "an output lacks its spread")
    for each in outputs:
        counts = {VALUE: (1 + each.channel.circular,), FROST: (1, 2)}.get(each.kind, (1,))
        suits = each.channel.name in ("temperature", CHANCES.get(each.kind)) and not each.channel.circular
        require(
            len(each.results) in counts and (each.kind in (VALUE, SPREAD) or suits),
            "an output does not suit its channel",
        )
        if each.kind == FROST:
            require(abs(each.channel.count(model.frost_below)) <= INT16_MAX, "frost_below is out of range")
    require(not model.day_ahead or model.front_end.cadence_s <= HOUR_S, "the day ahead needs hourly readings")


def _is_usable(channel: Channel) -> bool:
    return (
        channel.low <= channel.high
        and channel.overshoot >= 0
        and 0 <= (channel.spike or 0) * channel.scale < math.inf
    )


def _vet_graph(graph: Graph, exact: bool, in_branch: bool = False) -> None:
    require(graph.layers and graph.first_slots[-1] <= INT16_MAX, "a graph has no layers, or too many slots")
    for kind in (Lstm, Network):
        require(
            sum(isinstance(layer, kind) for layer in graph.layers) <= 1, f"a graph has two of {kind.__name__}"
        )
    for layer in graph.layers:
        require(layer.size > 0, "a layer has no results")
        require(isinstance(layer, Linear | Trees) or not in_branch, "a branch has a layer that it cannot run")
        numbers: list[tuple[np.ndarray, type[np.integer]]] = []
        if isinstance(layer, Linear):
            numbers = [(layer.weights, np.int16), (layer.bias, np.int32)]
            require(
                not exact
                if layer.shift is None
                else exact and holds_numbers(layer.shift, np.uint8) and layer.shift.max() <= MAX_SHIFT,
                "a linear layer has the wrong shifts",
            )
        elif isinstance(layer, Trees):
            numbers = [(layer.value, np.int16)]
            require(_is_in_preorder(layer), "the nodes of a tree are out of order")
            require(len(np.unique(layer.result)) == layer.size, "a sum of trees has none")
        elif isinstance(layer, Lstm):
            weights = (layer.input_weights, layer.recurrent_weights, layer.head_weights)
            numbers = [(array, np.int8) for array in weights]
            numbers += [(layer.gate_bias, np.int16), (layer.head_bias, np.int16)]
            require(layer.inputs and layer.units, "an LSTM has no inputs or no units")
        elif isinstance(layer, Network):
            numbers = [(each, np.int8) for each in layer.weights] + [
                (each, np.int16) for each in layer.biases
            ]
            require(
                bool(layer.shifts) == exact
                and all(holds_numbers(each, np.int16) for each in (layer.slots, layer.floors))
                and all(
                    holds_numbers(each, np.uint8) and each.max() < 16
                    for each in (layer.narrowings, *layer.shifts)
                ),
                "a network has the wrong shifts",
            )
        elif isinstance(layer, Switch):
            for branch in layer.branches:
                _vet_graph(branch, exact, in_branch=True)
                require(isinstance(branch.layers[-1], Linear), "a branch does not end in a linear layer")
        require(
            all(holds_numbers(array, kind if exact else None) for array, kind in numbers),
            "a layer has numbers of the wrong type or size",
        )


def _is_in_preorder(trees: Trees) -> bool:
    """Packed tables follow this order alone, so the reference's jumps must agree with it."""
    parts = (trees.result, trees.root, trees.slot, trees.right)
    if not all(part.ndim == 1 and len(part) and holds_numbers(part, np.int32) for part in parts):
        return False
    roots: list[int] = []
    pending: list[int] = []  # where each open split says that its right child is
    for node, (slot, right) in enumerate(zip(trees.slot.tolist(), trees.right.tolist(), strict=True)):
        if not pending:
            roots.append(node)
        elif pending.pop() != node:
            return False
        if slot != LEAF:
            pending += [right, node + 1]
    return not pending and roots == trees.root.tolist()
