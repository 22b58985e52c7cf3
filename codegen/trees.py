"""A converted tree model in C: tables (`size`) or branches (`speed`), for each type of input."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from fieldcast.codegen.fixed import MAX_AUTO_BRANCH_NODES, MAX_BRANCH_DEPTH
from fieldcast.codegen.rendering import render, runs
from fieldcast.codegen.tree_sums import MAX_TABLE_BYTES, MAX_TABLE_ITEMS
from fieldcast.forecaster.errors import TooLargeError
from fieldcast.forecaster.trees import (
    SHARE_BITS,
    Branch,
    Grove,
    Split,
    TreeModel,
    leaves_of,
    rebuilt,
    splits_of,
)

_MAX_FUNCTION_SPLITS = 700  # compile time grows faster than a function's length
_MAX_SHORT_SHARES = 80
_RANK_SAVING = 0.5  # the share of a float comparison's time that one of ranks saves


@dataclass(frozen=True)
class _Piece:
    """A table or a function, whose trees add to the sums from `first` on."""

    first: int
    trees: int
    lines: list[str]


@dataclass(frozen=True)
class _Walk:
    """One set of trees, for one type of input. With branches, its tables serve only rows with a NaN."""

    name: str
    type: str
    width: int
    packing: tuple[int, ...]  # as `fc_packing`
    tables: list[_Piece]
    branches: list[_Piece] = field(default_factory=list)
    ranks: dict[int, list[str]] = field(default_factory=dict)
    read: list[int] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)  # of a lone tree: branches that write the outputs


def tree_sources(model: TreeModel, prefix: str, layout: str) -> dict[str, str]:
    trees = [tree for grove in model.groves for tree in grove]
    splits = list(splits_of(*trees))
    fast = (
        (layout == "speed" or (layout == "auto" and 2 * len(splits) <= MAX_AUTO_BRANCH_NODES))
        and max(map(_depth, trees)) <= MAX_BRANCH_DEPTH
        and not any(split.zero_is_missing for split in splits)
    )
    lone = model.kind == "vote" and len(trees) == 1
    # A share of 128 is exact in a float's two high bytes. A few such leaves are smaller than code to convert.
    short = lone and not fast and model.ballot == 2**7 and len(splits) * model.outputs < _MAX_SHORT_SHARES
    calls = []
    for suffix, kind in (("", "float"), ("_int16", "int16_t"))[: 1 + model.integer_inputs]:
        groves = model.groves if kind == "float" else _changed(model.groves, split=_on_integers)
        predict = classify = _walk(f"trees{suffix}", kind, groves, model, fast)
        if lone:
            winners = _changed(groves, lambda leaf: [int(np.argmax([model.ballot - sum(leaf), *leaf]))])
            classify = _walk(f"winner{suffix}", kind, winners, model, fast)
        if short:
            tops = _changed(groves, lambda leaf: [_bits(p) >> 16 for p in model.results(np.array([leaf]))[0]])
            predict = _walk(predict.name, kind, tops, model, fast)
        calls.append((suffix, predict, classify))
    highest = np.hstack([sum(leaves_of(tree).max(axis=0) for tree in grove) for grove in model.groves])
    reach = int(np.abs([model.offsets, model.offsets + highest]).max())
    source = render(
        "trees.c.j2",
        prefix,
        model=model,
        calls=calls,
        lone=lone,
        short=short,
        sum_bits=16 if highest.max() < 2**16 else 32,
        reach=reach << max(0, -int(model.exponents[0])) if model.kind == "logit" else reach,
        zeros=any(split.zero_is_missing for split in splits),
        share_bits=SHARE_BITS,
    )
    return {f"src/{prefix}.c": source}


def _changed(groves: tuple[Grove, ...], *leaf: Callable, **split: Callable) -> tuple[Grove, ...]:
    return tuple(tuple(rebuilt(tree, *leaf, **split) for tree in grove) for grove in groves)


def _on_integers(split: Split) -> Branch:
    if -(2**15) <= split.threshold < 2**15 - 1:
        return replace(split, threshold=math.floor(split.threshold))
    if split.zero_is_missing:  # zero has a way of its own
        zero = split.left if split.missing_left else split.right
        return replace(
            split,
            threshold=2**15 - 1,
            left=split.left if split.threshold > 0 else split.right,
            right=zero,
            missing_left=False,
        )
    return split.left if split.threshold > 0 else split.right


def _depth(tree: Branch) -> int:
    return 1 + max(_depth(tree.left), _depth(tree.right)) if isinstance(tree, Split) else 0


def _count(tree: Branch) -> int:
    return sum(1 for _ in splits_of(tree))


def _bits(threshold: float) -> int:
    return int(np.float32(threshold + 0.0).view(np.uint32))


def _walk(name: str, kind: str, groves: tuple[Grove, ...], model: TreeModel, fast: bool) -> _Walk:
    trees = [tree for grove in groves for tree in grove]
    splits, leaves = list(splits_of(*trees)), leaves_of(*trees)
    floats, width = kind == "float", leaves.shape[1]
    spare = min((4 - len(_bits(split.threshold).to_bytes(4).rstrip(b"\0")) for split in splits), default=2)
    packing = (
        1 + any(split.feature >= 64 for split in splits),
        max(4 - spare, 2) if floats else 2,
        1 + (max(map(_count, trees)) > 255),
        1 + int(leaves.max() > 255),
        width,
    )
    read = sorted({split.feature for split in splits})
    walk = _Walk(
        name, kind, width, packing, [], read=list(range(model.features)) if model.refuses_nan else read
    )
    if not fast or (floats and walk.read and not model.refuses_nan):
        walk = replace(walk, tables=list(_tables(groves, walk)))
    if not fast:
        return walk
    ranked = _worth_ranking(trees) if floats else {}

    def test(split: Split) -> str:
        if split.feature in ranked:
            rank = bisect_left(ranked[split.feature], split.threshold)
            return f"rank[{list(ranked).index(split.feature)}] <= {rank}"
        return _float_test(split) if floats else f"FC_READING({split.feature}) <= {split.threshold}"

    def add(leaf: tuple[float, ...]) -> str:
        return " ".join(f"sum{at} += {count}u;" for at, count in enumerate(leaf) if count)

    def answer(leaf: tuple[float, ...]) -> str:
        results = enumerate(model.results(np.array([leaf]) + model.offsets)[0])
        return " ".join(
            f"fc_write_bits(0x{_bits(value):08X}, &outputs[{at}]); /* {value:.6g} */" for at, value in results
        )

    if len(trees) == 1 and width == len(model.offsets) and not ranked:
        walk = replace(walk, answers=list(_branches(trees[0], test, answer)))
    branches = []
    for number, grove in enumerate(groves):
        for run in runs(list(map(_count, grove)), _MAX_FUNCTION_SPLITS, len(grove)):
            lines: list[str] = []
            for at in run:
                lines += _branches(grove[at], test, add)
                if model.kind == "vote" and len(grove) < 2 * (at + 1) < 2 * len(grove):
                    lines.append(f"if (until_decided && ({_majority(model, at + 1)})) goto decided;")
            branches.append(_Piece(number * width, len(run), lines))
    ranks = {
        feature: list(_branches(_search(feature, limits), _float_test, lambda leaf: f"return {leaf[0]};"))
        for feature, limits in ranked.items()
    }
    return replace(walk, branches=branches, ranks=ranks)


def _majority(model: TreeModel, trees: int) -> str:
    """Whether, after so many trees, a class has more than half of all the votes."""
    sums, half = [f"sum{at}" for at in range(model.outputs - 1)], model.votes // 2
    return " || ".join(
        [f"{' + '.join(sums)} < {trees * model.ballot - half}u", *(f"{each} > {half}u" for each in sums)]
    )


def _float_test(split: Split) -> str:
    side = "NEGATIVE" if split.threshold < 0 else "POSITIVE"
    value = np.float32(split.threshold)
    return f"FC_UP_TO_{side}({split.feature}, 0x{_bits(split.threshold):08X}) /* {value!s} */"


def _branches(tree: Branch, test: Callable, leaf: Callable, indent: str = "") -> Iterator[str]:
    if isinstance(tree, Split):
        yield f"{indent}if ({test(tree)}) {{"
        yield from _branches(tree.left, test, leaf, indent + "  ")
        yield f"{indent}}} else {{"
        yield from _branches(tree.right, test, leaf, indent + "  ")
        yield f"{indent}}}"
    elif statement := leaf(tree):
        yield indent + statement


def _worth_ranking(trees: list[Branch]) -> dict[int, list[float]]:
    """The thresholds of each feature that a row meets so often that one search among them saves time."""
    visits: dict[int, float] = defaultdict(float)
    limits = defaultdict(set)
    pending = [(tree, 1.0) for tree in trees]
    while pending:
        node, chance = pending.pop()
        if isinstance(node, Split):
            visits[node.feature] += chance
            limits[node.feature].add(node.threshold)
            pending += [(node.left, chance / 2), (node.right, chance / 2)]
    return {
        feature: sorted(own)
        for feature, own in sorted(limits.items())
        if len(own) <= 255 and _RANK_SAVING * visits[feature] > math.log2(len(own) + 1) + 2
    }


def _search(feature: int, limits: list[float], below: int = 0) -> Branch:
    """A tree whose leaf is the number of the limits that lie below the feature."""
    if not limits:
        return (below,)
    middle = len(limits) // 2
    left, right = limits[:middle], limits[middle + 1 :]
    return Split(
        feature, limits[middle], _search(feature, left, below), _search(feature, right, below + middle + 1)
    )


def _tables(groves: tuple[Grove, ...], walk: _Walk) -> Iterator[_Piece]:
    head, threshold, count, leaf, width = walk.packing

    def rows(tree: Branch) -> list[bytes]:
        if not isinstance(tree, Split):
            return [b"".join(int(value).to_bytes(leaf, "little") for value in tree)]
        left = rows(tree.left)
        limit = (
            _bits(tree.threshold) >> 8 * (4 - threshold)
            if walk.type == "float"
            else int(tree.threshold) % 2**16
        )
        flags = 4 * tree.feature + 2 * tree.zero_is_missing + (not tree.missing_left)
        parts = (flags, head), (limit, threshold), (len(left) // 2, count)
        return [b"".join(value.to_bytes(size, "little") for value, size in parts), *left, *rows(tree.right)]

    for number, grove in enumerate(groves):
        packed = [[_count(tree).to_bytes(count, "little"), *rows(tree)] for tree in grove]
        sizes = [sum(map(len, tree)) for tree in packed]
        if max(sizes) > MAX_TABLE_BYTES:
            raise TooLargeError(
                f"One tree takes {max(sizes):,} bytes; the limit is {MAX_TABLE_BYTES:,}. Fit smaller trees.",
                sum(sizes),
            )
        for run in runs(sizes, MAX_TABLE_BYTES, MAX_TABLE_ITEMS):
            table = [row for at in run for row in packed[at]]
            table += [b"\0"] * (
                sum(map(len, table)) % 2
            )  # AVR code, which may follow, starts at an even address
            yield _Piece(number * width, len(run), [" ".join(f"{byte}," for byte in row) for row in table])
