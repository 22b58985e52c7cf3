"""A converted tree model: exact splits on the raw features, and leaves in whole counts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from fieldcast.forecaster.ir import links

NEAR_ZERO = float(np.float32(1e-35))  # LightGBM's zero
SHARE_BITS = 15


@dataclass(frozen=True, eq=False)
class Split:
    """A value at or below the threshold goes left."""

    feature: int
    threshold: float
    left: "Branch"
    right: "Branch"
    missing_left: bool = False
    zero_is_missing: bool = False


Branch = Split | tuple[float, ...]  # a leaf has a value for each sum that its tree adds to
Grove = tuple[Branch, ...]  # trees that add to the same sums


def splits_of(*trees: Branch) -> Iterator[Split]:
    return (node for node in _nodes(trees) if isinstance(node, Split))


def leaves_of(*trees: Branch) -> np.ndarray:
    return np.array([node for node in _nodes(trees) if not isinstance(node, Split)])


def _nodes(trees: Grove) -> Iterator[Branch]:
    pending = list(trees)
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Split):
            pending += [node.right, node.left]


def rebuilt(
    tree: Branch,
    leaf: Callable[[Any], Any] = lambda values: values,
    split: Callable[[Split], Branch] = lambda node: node,
) -> Branch:
    """Changes each leaf and split, from the bottom up. A split between equal leaves is dropped."""
    if not isinstance(tree, Split):
        return tuple(leaf(tree))
    left, right = rebuilt(tree.left, leaf, split), rebuilt(tree.right, leaf, split)
    return left if left == right else split(replace(tree, left=left, right=right))


def summed(groves: tuple[Grove, ...], rows: np.ndarray) -> np.ndarray:
    """Rows x sums: each grove's total of the leaves that the rows reach."""
    with np.errstate(all="ignore"):
        columns = rows.astype(np.float32).astype(np.float64).T
    totals = [np.zeros((len(rows), leaves_of(grove[0]).shape[1])) for grove in groves]
    for total, grove in zip(totals, groves, strict=True):
        pending = [(tree, np.arange(len(rows))) for tree in grove]
        while pending:
            node, here = pending.pop()
            if not isinstance(node, Split):
                total[here] += node
            elif here.size:
                values = columns[node.feature, here]
                missing = ~(np.abs(values) > NEAR_ZERO) if node.zero_is_missing else np.isnan(values)
                left = np.where(missing, node.missing_left, values <= node.threshold)
                pending += [(node.left, here[left]), (node.right, here[~left])]
    return np.hstack(totals)


@dataclass(frozen=True, eq=False)
class TreeModel:
    """Each sum with its offset, over 2**exponent, is an output (`value`) or a score for the links (`logit`).
    In a `vote`, each tree shares `ballot` counts among the classes. The first class has those not listed."""

    features: int
    classes: tuple[Any, ...]
    integer_inputs: bool
    refuses_nan: bool
    kind: Literal["value", "logit", "vote"]
    groves: tuple[Grove, ...]
    offsets: np.ndarray
    exponents: np.ndarray
    ballot: int = 0

    @property
    def outputs(self) -> int:
        return len(self.classes or self.offsets)

    @property
    def votes(self) -> int:
        return self.ballot * len(self.groves[0])

    @property
    def vote_gain(self) -> int:
        """A count of votes times this, less its low 16 bits, is its share."""
        return -(-(1 << SHARE_BITS + 16) // self.votes)

    def counts(self, rows: np.ndarray) -> np.ndarray:
        return summed(self.groves, rows).astype(np.int64) + self.offsets

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """What the C gives; a row that it refuses is NaN."""
        return np.where(self._refused(rows)[:, None], np.nan, self.results(self.counts(rows)))

    def results(self, counts: np.ndarray) -> np.ndarray:
        if self.kind == "vote":
            return (self._with_first_class(counts) * self.vote_gain >> 16) / 2**SHARE_BITS
        scaled = counts * 2.0**-self.exponents
        return links.softmax(np.floor(scaled)) if self.kind == "logit" else scaled

    def classify(self, rows: np.ndarray) -> np.ndarray:
        return np.where(self._refused(rows), -1, links.largest(self._with_first_class(self.counts(rows))))

    def _with_first_class(self, counts: np.ndarray) -> np.ndarray:
        return np.column_stack([self.votes - counts.sum(axis=1), counts]) if self.kind == "vote" else counts

    def _refused(self, rows: np.ndarray) -> np.ndarray:
        return np.isnan(rows).any(axis=1) & self.refuses_nan
