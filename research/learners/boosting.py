"""The robustness benchmark's Gradient Boosting, with each feature sorted once for all trees and targets.

scikit-learn grows the same trees, but sorts at every node, which would be over half of a study's work.
"""

import numba
import numpy as np
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.multioutput import MultiOutputRegressor

from fieldcast.research.learners.examples import Examples, Inputs, Learned, Portable
from fieldcast.research.learners.forest import LEAST_GAP

TREES, DEPTH, LEARNING_RATE = 100, 3, 0.1
_LEAVES = 2**DEPTH
_SPLITS = _LEAVES - 1  # in a heap: the children of node n are 2n + 1 and 2n + 2


def boosting(examples: Examples) -> Learned:
    table, wanted = examples.inputs.table[examples.training], examples.wanted[examples.training]
    columns = np.ascontiguousarray(table.T, np.float32)
    order = np.argsort(columns, axis=1, kind="stable").astype(np.int32)
    ascending, random = np.take_along_axis(columns, order, axis=1), np.random.default_rng(examples.seed)
    shape, means = (wanted.shape[1], TREES), wanted.mean(axis=0)
    features, thresholds = np.zeros((*shape, _SPLITS), np.int64), np.full((*shape, _SPLITS), np.inf)
    leaves = np.zeros((*shape, _LEAVES))
    residuals = np.ascontiguousarray((wanted - means).T)
    for at in np.ndindex(shape):
        tried = random.permutation(len(columns))  # the seed settles ties between features
        _grow(columns, order, ascending, tried, residuals[at[0]], features[at], thresholds[at], leaves[at])

    def predict(inputs: Inputs) -> np.ndarray:
        return means + _add_up(np.ascontiguousarray(inputs.table, np.float32), features, thresholds, leaves)

    def portable() -> Portable:
        trees = GradientBoostingRegressor(
            n_estimators=TREES, max_depth=DEPTH, learning_rate=LEARNING_RATE, random_state=examples.seed
        )
        return Portable(MultiOutputRegressor(trees).fit(table, wanted), table)

    return Learned(predict, portable, reads_table=True)


# With their signatures they are compiled on import, and not within the time of a fit.
@numba.njit(
    "void(f4[:,::1], i4[:,::1], f4[:,::1], i8[::1], f8[::1], i8[::1], f8[::1], f8[::1])",
    cache=True,
    nogil=True,
)
def _grow(
    columns: np.ndarray,
    order: np.ndarray,
    ascending: np.ndarray,
    tried: np.ndarray,
    residuals: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """Fills in one tree, a level at a time, and takes it off the residuals."""
    rows = len(residuals)
    node_of, inverse = np.zeros(rows, np.uint8), 1 / np.maximum(np.arange(rows + 1), 1)
    totals, sizes = np.zeros(_SPLITS + _LEAVES), np.zeros(_SPLITS + _LEAVES, np.int64)
    totals[0], sizes[0] = residuals.sum(), rows
    left, counts, previous = np.zeros(_SPLITS), np.zeros(_SPLITS, np.int64), np.zeros(_SPLITS)
    for _ in range(DEPTH):
        best = totals**2 * inverse[sizes]
        for feature in tried:
            left[:], counts[:], previous[:] = 0, 0, np.inf
            for place in range(rows):
                row = order[feature, place]
                node, value = node_of[row], ascending[feature, place]
                count, right = counts[node], totals[node] - left[node]
                score = left[node] ** 2 * inverse[count] + right**2 * inverse[sizes[node] - count]
                if score > best[node] and value > previous[node] + LEAST_GAP:
                    best[node], features[node], thresholds[node] = (
                        score,
                        feature,
                        (previous[node] + value) / 2,
                    )
                left[node] += residuals[row]
                counts[node], previous[node] = count + 1, value
        for row in range(rows):
            node = node_of[row]
            child = 2 * node + 1 + (columns[features[node], row] > thresholds[node])
            node_of[row] = child
            totals[child] += residuals[row]
            sizes[child] += 1
    leaves[:] = LEARNING_RATE * totals[_SPLITS:] * inverse[sizes[_SPLITS:]]
    for row in range(rows):
        residuals[row] -= leaves[node_of[row] - _SPLITS]


@numba.njit("f8[:,::1](f4[:,::1], i8[:,:,::1], f8[:,:,::1], f8[:,:,::1])", cache=True, nogil=True)
def _add_up(
    table: np.ndarray, features: np.ndarray, thresholds: np.ndarray, leaves: np.ndarray
) -> np.ndarray:
    sums = np.zeros((len(table), len(leaves)))
    for row in range(len(table)):
        for target, tree in np.ndindex(leaves.shape[:2]):
            node = 0
            for _ in range(DEPTH):
                node = (
                    2 * node + 1 + (table[row, features[target, tree, node]] > thresholds[target, tree, node])
                )
            sums[row, target] += leaves[target, tree, node - _SPLITS]
    return sums
