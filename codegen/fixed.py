"""The integer back end: weighted sums as sparse tables, trees as branches or as packed tables."""

from dataclasses import dataclass, field

import numpy as np

from fieldcast.codegen import lstm
from fieldcast.codegen.network import NetworkTable, network_tables
from fieldcast.codegen.rendering import piece_name, render, runs
from fieldcast.codegen.stages import Legend, Program, Slot, Stage
from fieldcast.forecaster.errors import TooLargeError
from fieldcast.forecaster.frontend.channels import INT16_MAX
from fieldcast.forecaster.ir.graph import LEAF, Graph, Linear, Trees
from fieldcast.forecaster.ir.network import Network

MAX_TABLE_BYTES = 32000  # avr-gcc allows no object of 32 KB
MAX_TABLE_ITEMS = 255
MAX_FUNCTION_NODES = 600  # compile time grows faster than a function's length
MAX_BRANCH_DEPTH = 60  # C99 promises 127 nested blocks, and each `if` makes two
MAX_AUTO_BRANCH_NODES = 2500  # as branches, more would crowd an Uno
_MAX_PASSED = 127


@dataclass(frozen=True)
class _Piece:
    """A table or a function that holds `count` trees or rows."""

    name: str
    start: int
    count: int
    size: int
    lines: list[str]


@dataclass(frozen=True)
class _Code:
    sums: list[list[_Piece]] = field(default_factory=list)
    rows: list[_Piece] = field(default_factory=list)
    network: list[NetworkTable] = field(default_factory=list)


@dataclass(frozen=True)
class _Packing:
    slot_bytes: int
    count_bytes: int
    leaf_bytes: int

    def tree_bytes(self, nodes: int) -> int:
        splits = nodes // 2
        return (
            self.count_bytes
            + splits * (self.slot_bytes + 2 + self.count_bytes)
            + (splits + 1) * self.leaf_bytes
        )


def model_source(
    graph: Graph, prefix: str, layout: str, legend: Legend | None = None, interpreted: bool = False
) -> str:
    """With `interpreted`, an LSTM layer calls TFLite Micro."""
    forests = graph.forests
    packed = (
        layout == "size"
        or (layout == "auto" and graph.tree_nodes > MAX_AUTO_BRANCH_NODES)
        or any(forest.depths().max() > MAX_BRANCH_DEPTH for forest in forests)
    )
    packing = _packing(forests) if forests and packed else None
    program = Program(graph, legend)
    code = {stage: _code(stage, packing) for stage in program.stages}
    tables = lstm.tables(graph.lstm) if graph.lstm and not interpreted else None
    return render(
        "fixed.c.j2", prefix, program=program, code=code, packing=packing, lstm=graph.lstm, lstm_tables=tables
    )


def _code(stage: Stage, packing: _Packing | None) -> _Code:
    layer = stage.layer
    if isinstance(layer, Trees):
        return _Code(
            sums=[_sum(layer, at, name, stage.slots, packing) for at, name in enumerate(stage.names)]
        )
    if isinstance(layer, Network):
        return _Code(network=network_tables(layer, stage))
    return _Code(rows=_rows(layer, stage) if isinstance(layer, Linear) else [])


def _pieces(name: str, items: list[tuple[int, list[str]]], max_size: int) -> list[_Piece]:
    sizes = [size for size, _ in items]
    return [
        _Piece(
            piece_name(name, number),
            run.start,
            len(run),
            sum(sizes[run.start : run.stop]),
            [line for at in run for line in items[at][1]],
        )
        for number, run in enumerate(runs(sizes, max_size, MAX_TABLE_ITEMS))
    ]


def _rows(linear: Linear, stage: Stage) -> list[_Piece]:
    assert linear.shift is not None
    rows = []
    for result, weights, bias, shift in zip(
        stage.results, linear.weights, linear.bias, linear.shift, strict=True
    ):
        terms, reached = [], 0
        for slot in np.flatnonzero(weights).tolist():
            while slot - reached > _MAX_PASSED:
                terms.append(f"FC_TERM({_MAX_PASSED}, 0),")
                reached += _MAX_PASSED + 1
            terms.append(f"FC_TERM({slot - reached}, {weights[slot]}), /* {stage.slots[slot]} */")
            reached = slot + 1
        lines = [f"/* {result} = */ FC_32({bias}L),", *(f"    {term}" for term in terms)]
        rows.append((5 + 3 * len(terms), [*lines, f"    FC_SHIFT_RIGHT({shift}),"]))
    return _pieces(stage.names[0] + "_onward" * (linear.size > 1), rows, MAX_TABLE_BYTES)


def _packing(forests: list[Trees]) -> _Packing:
    slot = max(int(forest.slot.max()) for forest in forests)
    nodes = max(int(np.diff([*forest.root, len(forest.slot)]).max()) for forest in forests)
    leaf = max(int(np.abs(forest.value[forest.slot == LEAF]).max()) for forest in forests)
    packing = _Packing(1 + (slot > 255), 1 + (nodes // 2 > 255), 1 + (leaf > 127))
    if packing.tree_bytes(nodes) > MAX_TABLE_BYTES:
        raise TooLargeError(
            f"A tree of {nodes:,} nodes is too large to pack: one takes at most {MAX_TABLE_BYTES:,} bytes."
        )
    return packing


def _sum(
    trees: Trees, result: int, name: str, slots: dict[int, Slot], packing: _Packing | None
) -> list[_Piece]:
    members = [trees.nodes_of(int(tree)) for tree in np.flatnonzero(trees.result == result)]
    if packing:
        return _pieces(
            name, [(packing.tree_bytes(len(n)), _packed(trees, n, slots)) for n in members], MAX_TABLE_BYTES
        )
    return _pieces(name, [(len(n), _branches(trees, n.start, slots)) for n in members], MAX_FUNCTION_NODES)


def _packed(trees: Trees, nodes: range, slots: dict[int, Slot]) -> list[str]:
    lines = [f"FC_TREE({len(nodes) // 2}),"]
    for node in nodes:
        value, splits = trees.value[node], (trees.right[node] - node - 1) // 2
        if trees.slot[node] == LEAF:
            lines[-1] += f" FC_LEAF({value}),"
        else:
            slot = slots[trees.slot[node]]
            lines.append(f"FC_SPLIT({slot}, {value}, {splits}), /* up to {slot.real(value)} */")
    return lines


def _branches(trees: Trees, node: int, slots: dict[int, Slot], indent: str = "") -> list[str]:
    value = int(trees.value[node])
    if trees.slot[node] == LEAF:
        return [f"{indent}sum += {value};"]
    if value == INT16_MAX:  # always true, which compilers warn of
        return _branches(trees, node + 1, slots, indent)
    slot = slots[trees.slot[node]]
    return [
        f"{indent}if (x[{slot}] < {value + 1}) {{ /* {slot.real(value + 1)} */",
        *_branches(trees, node + 1, slots, indent + "    "),
        f"{indent}}} else {{",
        *_branches(trees, trees.right[node], slots, indent + "    "),
        f"{indent}}}",
    ]
