"""A random forest for one target, with each feature sorted once for all trees.

scikit-learn sorts at every node, which would be most of the work of `agro`. These are its trees, on its
bootstrap samples, but for the draw between two features that split a node equally well.
"""

import numba
import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor
from sklearn.tree._tree import NODE_DTYPE, TREE_LEAF, TREE_UNDEFINED, Tree
from sklearn.utils.validation import validate_data

LEAST_GAP = 1e-7  # scikit-learn does not split between closer values
_FIELDS = ("left_child", "right_child", "feature", "threshold", "n_node_samples")


class PresortedForest(RandomForestRegressor):
    """Of the settings, it follows only `n_estimators` and `random_state`."""

    def fit(self, table: np.ndarray, wanted: np.ndarray) -> "PresortedForest":
        table, wanted = validate_data(self, table, wanted, dtype=np.float32)
        columns, wanted = np.array(table.T, order="C"), np.array(wanted, float)
        order, rows = np.argsort(columns, axis=1, kind="stable").astype(np.uint32), len(wanted)
        random = np.random.RandomState(self.random_state)
        self.n_outputs_, self.estimators_ = 1, []
        for seed in random.randint(np.iinfo(np.int32).max, size=int(self.n_estimators)):
            random.seed(seed)
            draws = np.bincount(random.randint(0, rows, rows), minlength=rows).astype(float)
            fields, means, depth = _grow(columns, order, wanted, draws, seed)
            self.estimators_.append(_as_estimator(fields, means, depth, len(columns)))
        return self


def _as_estimator(fields: np.ndarray, means: np.ndarray, depth: int, features: int) -> DecisionTreeRegressor:
    nodes, estimator = np.zeros(len(means), NODE_DTYPE), DecisionTreeRegressor()
    for name, values in zip(_FIELDS, fields.T, strict=True):
        nodes[name] = values
    estimator.n_features_in_, estimator.n_outputs_ = features, 1
    estimator.tree_ = Tree(features, np.ones(1, np.intp), 1)
    estimator.tree_.__setstate__(
        {"max_depth": depth, "node_count": len(nodes), "nodes": nodes, "values": means.reshape(-1, 1, 1)}
    )
    return estimator


# With its signature it is compiled on import, and not within the time of a fit.
@numba.njit("(f4[:,::1], u4[:,::1], f8[::1], f8[::1], i8)", cache=True, nogil=True, error_model="numpy")
def _grow(
    columns: np.ndarray, order: np.ndarray, wanted: np.ndarray, draws: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """The nodes in preorder, their means, and the depth. A node's rows are one stretch of each order."""
    np.random.seed(seed)
    size, sums, tried = int(np.count_nonzero(draws)), draws * wanted, np.arange(len(columns))
    ranked = np.empty((len(columns), size), np.uint32)
    for feature in tried:
        ranked[feature] = order[feature][draws[order[feature]] > 0]
    fields, means = np.empty((2 * size, len(_FIELDS))), np.empty(2 * size)
    goes_left, spare = np.zeros(len(wanted), np.int64), np.empty(size, np.uint32)
    count = deepest = 0
    waiting = [(0, size, 0, -1)]  # start, stop, depth, and the node whose right child it is
    while waiting:
        start, stop, depth, parent = waiting.pop()
        total = weight = 0.0
        varies = False
        for place in range(start, stop):
            row = ranked[0, place]
            total, weight = total + sums[row], weight + draws[row]
            varies |= wanted[row] != wanted[ranked[0, start]]
        best, chosen, middle, threshold = -1.0, TREE_UNDEFINED, 0, float(TREE_UNDEFINED)
        for turn in range(len(tried) * varies):
            other = turn + int(np.random.random() * (len(tried) - turn))
            tried[turn], tried[other] = tried[other], tried[turn]
            feature, left, left_weight = tried[turn], 0.0, 0.0
            for place in range(start + 1, stop):
                row = ranked[feature, place - 1]
                left, left_weight = left + sums[row], left_weight + draws[row]
                score = left**2 / left_weight + (total - left) ** 2 / (weight - left_weight)
                if score > best:
                    low, high = columns[feature, row], columns[feature, ranked[feature, place]]
                    if high > low + np.float32(LEAST_GAP):
                        best, chosen, middle, threshold = score, feature, place, low / 2.0 + high / 2.0
        if parent >= 0:
            fields[parent, 1] = count
        fields[count, :2], means[count], deepest = TREE_LEAF, total / weight, max(deepest, depth)
        fields[count, 2], fields[count, 3], fields[count, 4] = chosen, threshold, stop - start
        if chosen >= 0:
            fields[count, 0] = count + 1
            waiting.append((middle, stop, depth + 1, count))
            waiting.append((start, middle, depth + 1, -1))
            for place in range(start, stop):
                goes_left[ranked[chosen, place]] = place < middle
            for feature in tried:
                lefts, rights = start, 0
                for place in range(start, stop):
                    row = ranked[feature, lefts] = spare[rights] = ranked[feature, place]
                    lefts, rights = lefts + goes_left[row], rights + 1 - goes_left[row]
                for place in range(rights):
                    ranked[feature, middle + place] = spare[place]
        count += 1
    return fields[:count], means[:count], deepest
