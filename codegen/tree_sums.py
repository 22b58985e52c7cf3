"""A forecaster's sums of trees in C: as branches, as the tables of fc-trees.h, or as some of each."""

import heapq
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from fieldcast.codegen.rendering import piece_name, runs
from fieldcast.codegen.stages import Stage
from fieldcast.forecaster.errors import TooLargeError
from fieldcast.forecaster.frontend.channels import INT16_MAX
from fieldcast.forecaster.ir.graph import LEAF, Trees

MAX_TABLE_BYTES = 32000  # avr-gcc allows no object of 32 KB
MAX_TABLE_ITEMS = 255
_MAX_FUNCTION_LINES = 1200  # compile time grows faster than a function's length
_BUSY_SHARE = 0.18  # of the splits; `balanced` writes these as branches
_FAR = 63
_LEAVES = ("FC_NO_LEAF", "FC_LOW_LEAF", "FC_HIGH_LEAF", "FC_TWO_LEAVES")


@dataclass(frozen=True)
class Piece:
    """A table of `size` bytes or a function, for `count` of a stage's results from `start` on."""

    name: str
    start: int
    count: int
    size: int
    lines: list[str]


@dataclass(frozen=True)
class TreeCode:
    tables: list[Piece] = field(default_factory=list)  # of whole sums
    rare: list[Piece] = field(default_factory=list)  # of the subtrees that functions look up
    functions: list[list[Piece]] = field(default_factory=list)  # for each sum


@dataclass(frozen=True)
class Packing:
    far_bytes: int
    length_bytes: int
    leaf_bytes: int

    def sizes(self, trees: Trees) -> list[int]:
        """For each node, the bytes that it takes with all below it."""
        slot, right = trees.slot.tolist(), trees.right.tolist()
        sizes = [self.leaf_bytes] * len(slot)
        for node in np.flatnonzero(trees.slot != LEAF)[::-1].tolist():
            forks = LEAF not in (slot[node + 1], slot[right[node]])
            own = 3 + self.far_bytes * (slot[node] >= _FAR) + self.length_bytes * forks
            sizes[node] = own + sizes[node + 1] + sizes[right[node]]
        return sizes


def packing_of(forests: list[Trees]) -> Packing:
    slot = max(int(forest.slot.max()) for forest in forests)
    leaf = max(int(np.abs(forest.value[forest.slot == LEAF]).max()) for forest in forests)
    for length_bytes, limit in ((1, 255), (2, MAX_TABLE_BYTES)):
        packing = Packing((slot >= _FAR) + (slot > 255), length_bytes, 1 + (leaf > 127))
        largest = max(max(packing.sizes(forest)) for forest in forests)
        if largest <= limit:
            return packing
    raise TooLargeError(
        f"A tree of {largest:,} bytes is too large to pack: one takes at most {MAX_TABLE_BYTES:,} bytes."
    )


def as_tables(trees: Trees, stage: Stage, packing: Packing) -> TreeCode:
    sizes, end_bytes, wide = packing.sizes(trees), packing.length_bytes + 2, packing.leaf_bytes == 2
    roots, results, tables = trees.root.tolist(), trees.result.tolist(), []
    most = [sizes[root] + packing.length_bytes + end_bytes for root in roots]
    for number, run in enumerate(runs(most, MAX_TABLE_BYTES, MAX_TABLE_ITEMS)):
        lines, size, start = [], 0, results[run.start]
        for result, members in groupby(run, results.__getitem__):
            lines.append(f"/* {stage.slots[stage.first + result]} */")
            constant = 0
            for root in (roots[at] for at in members):
                if trees.slot[root] == LEAF:
                    constant += int(trees.value[root])
                    continue
                nodes, last = _packed(trees, root, stage, sizes, without_last=wide)
                length = sizes[root] - 2 * wide
                lines += [f"FC_LENGTH({length}),", *nodes]
                constant, size = constant + last, size + packing.length_bytes + length
            lines.append(f"FC_END_SUM({constant}),")
            size += end_bytes
        count = results[run[-1]] + 1 - start
        tables.append(Piece(piece_name(f"{stage.names[0]}_onward", number), start, count, size, lines))
    return TreeCode(tables)


def as_branches(trees: Trees, stage: Stage, packing: Packing | None, typical: np.ndarray) -> TreeCode:
    """With a `packing`, only the splits that `typical` inputs pass most often become branches."""
    lookups, rare = {}, []
    if packing:
        sizes, roots = packing.sizes(trees), _rare_subtrees(trees, typical)
        for number, run in enumerate(runs([sizes[root] for root in roots], MAX_TABLE_BYTES, len(roots))):
            name, size, lines = piece_name(f"{stage.names[0]}_rare", number), 0, []
            for root in roots[run.start : run.stop]:
                lookups[root] = f"sum = add_{name}(sum, x, {size >> 8}, {size & 255});"
                lines += [
                    f"/* page {size >> 8}, byte {size & 255} */",
                    *_packed(trees, root, stage, sizes)[0],
                ]
                size += sizes[root]
            rare += [Piece(name, 0, 0, size, lines)] if size else []

    def branches(node: int, indent: str = "") -> list[str]:
        value = int(trees.value[node])
        if trees.slot[node] == LEAF or node in lookups:
            return [indent + lookups.get(node, f"sum += {value};")]
        if value == INT16_MAX:  # always true, which compilers warn of
            return branches(node + 1, indent)
        slot = stage.slots[trees.slot[node]]
        return [
            f"{indent}if (x[{slot}] < {value + 1}) {{ /* {slot.real(value + 1)} */",
            *branches(node + 1, indent + "    "),
            f"{indent}}} else {{",
            *branches(trees.right[node], indent + "    "),
            f"{indent}}}",
        ]

    def functions(result: int, name: str) -> list[Piece]:
        members = [branches(root) for root in trees.root[trees.result == result]]
        return [
            Piece(piece_name(name, number), result, 1, 0, [line for at in run for line in members[at]])
            for number, run in enumerate(runs(list(map(len, members)), _MAX_FUNCTION_LINES, MAX_TABLE_ITEMS))
        ]

    return TreeCode(rare=rare, functions=[functions(*each) for each in enumerate(stage.names)])


def _rare_subtrees(trees: Trees, typical: np.ndarray) -> list[int]:
    """Where tables take over from the busiest splits. A split on what `typical` lacks halves each row."""
    pending: list[tuple[float, int, int, np.ndarray]] = []
    depths = trees.depths()

    def reach(node: int, shares: np.ndarray) -> None:
        if trees.slot[node] != LEAF:
            heapq.heappush(pending, (-shares.sum(), depths[node], int(node), shares))

    for root in trees.root:
        reach(root, np.ones(len(typical), np.float32))
    for _ in range(int(_BUSY_SHARE * len(trees.reads()))):
        *_, node, shares = heapq.heappop(pending)
        slot = trees.slot[node]
        low = shares * (typical[:, slot] <= trees.value[node] if slot < typical.shape[1] else 0.5)
        reach(node + 1, low)
        reach(trees.right[node], shares - low)
    return sorted(node for _, _, node, _ in pending)


def _packed(
    trees: Trees, root: int, stage: Stage, sizes: list[int], without_last: bool = False
) -> tuple[list[str], int]:
    """A line for each split, and the value that the leaves count from."""
    splits, pending = [], [root]
    while pending:
        splits.append(node := pending.pop())
        pending += [child for child in (int(trees.right[node]), node + 1) if trees.slot[child] != LEAF]
    last = int(trees.value[trees.right[splits[-1]]]) if without_last else 0
    lines = []
    for node in splits:
        children = [node + 1, trees.right[node]]
        low, high = is_leaf = trees.slot[children] == LEAF
        fields = [f"FC_LEAF({int(value) - last})" for value in trees.value[children][is_leaf]]
        if without_last and node == splits[-1]:
            fields.pop()
        slot, value = stage.slots[trees.slot[node]], trees.value[node]
        lines.append(
            f"FC_{'FAR_' * (slot.at >= _FAR)}SPLIT({slot}, {value}, {_LEAVES[low + 2 * high]}), "
            f"{', '.join(fields) or f'FC_LENGTH({sizes[node + 1]})'}, /* up to {slot.real(value)} */"
        )
    return lines, last
