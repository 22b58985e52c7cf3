"""The integer back end: the code of each stage, with weighted sums as sparse tables."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from fieldcast.codegen import lstm
from fieldcast.codegen.network import NetworkTable, network_tables
from fieldcast.codegen.rendering import piece_name, render, runs
from fieldcast.codegen.stages import Legend, Program, Stage
from fieldcast.codegen.tree_sums import (
    MAX_TABLE_BYTES,
    MAX_TABLE_ITEMS,
    Piece,
    TreeCode,
    as_branches,
    as_tables,
    packing_of,
)
from fieldcast.forecaster.frontend.channels import INT16_MAX
from fieldcast.forecaster.ir.graph import LEAF, Graph, Linear, Trees
from fieldcast.forecaster.ir.network import Network

MAX_BRANCH_DEPTH = 60  # C99 promises 127 nested blocks, and each `if` makes two
MAX_AUTO_BRANCH_NODES = 2500  # as branches, more would crowd an Uno
_MAX_PASSED = 127


@dataclass(frozen=True)
class _Code:
    trees: TreeCode = field(default_factory=TreeCode)
    rows: list[Piece] = field(default_factory=list)
    statements: list[str] = field(default_factory=list)
    network: list[NetworkTable] = field(default_factory=list)


def model_source(
    graph: Graph,
    prefix: str,
    layout: str,
    legend: Legend | None,
    typical: np.ndarray,
    interpreted: bool = False,
) -> str:
    """`typical` holds rows of inputs. With `interpreted`, an LSTM layer calls TFLite Micro."""
    forests = graph.forests
    if layout == "auto":
        layout = "size" if graph.tree_nodes > MAX_AUTO_BRANCH_NODES else "speed"
    if any(forest.depths().max() > MAX_BRANCH_DEPTH for forest in forests):
        layout = "size"
    packing = packing_of(forests) if forests and layout != "speed" else None

    def code_of(stage: Stage, before: Stage | None) -> _Code:
        layer = stage.layer
        if isinstance(layer, Trees):
            if packing and layout == "size":
                return _Code(as_tables(layer, stage, packing))
            return _Code(as_branches(layer, stage, packing, typical))
        if isinstance(layer, Network):
            return _Code(network=network_tables(layer, stage))
        if not isinstance(layer, Linear):
            return _Code()
        statements = _shifts(layer, stage, before) if before and layout != "size" else []
        return _Code(statements=statements) if statements else _Code(rows=_rows(layer, stage))

    program = Program(graph, legend)
    code = {stage: code_of(stage, before) for before, stage in pairwise([None, *program.stages]) if stage}
    tables = lstm.tables(graph.lstm) if graph.lstm and not interpreted else None
    return render(
        "fixed.c.j2", prefix, program=program, code=code, packing=packing, lstm=graph.lstm, lstm_tables=tables
    )


def _shifts(linear: Linear, stage: Stage, before: Stage) -> list[str]:
    """The rows in 16 bits, if each only moves a sum of trees and divides it by a power of two."""
    trees, statements = before.layer, []
    if not isinstance(trees, Trees) or linear.shift is None:
        return []
    leaves = np.where(trees.slot == LEAF, np.abs(trees.value.astype(int)), 0)
    reach = dict(enumerate(np.bincount(trees.result, np.maximum.reduceat(leaves, trees.root)), before.first))
    for result, weights, bias, shift in zip(
        stage.results, linear.weights, linear.bias.tolist(), linear.shift.tolist(), strict=True
    ):
        read = np.flatnonzero(weights).tolist()
        if len(read) != 1 or read[0] not in reach:
            return []
        weight = int(weights[read[0]])
        bits = weight.bit_length() - 1
        if weight != 2**bits or not 0 <= shift - bits < 16 or reach[read[0]] + abs(bias >> bits) > INT16_MAX:
            return []
        moved = f"x[{stage.slots[read[0]]}] {'-' if bias < 0 else '+'} {abs(bias >> bits)}"
        statements.append(f"x[{result}] = (int16_t)(({moved}) >> {shift - bits});")
    return statements


def _rows(linear: Linear, stage: Stage) -> list[Piece]:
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
    name, sizes = stage.names[0] + "_onward" * (linear.size > 1), [size for size, _ in rows]
    return [
        Piece(
            piece_name(name, number),
            run.start,
            len(run),
            sum(sizes[run.start : run.stop]),
            [line for at in run for line in rows[at][1]],
        )
        for number, run in enumerate(runs(sizes, MAX_TABLE_BYTES, MAX_TABLE_ITEMS))
    ]
