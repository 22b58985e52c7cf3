"""From a classifier's scores to its probabilities, bit for bit as `fc-links.h` does it."""

import numpy as np

SCORE_UNIT = 256 / np.log(2)  # counts in a logit of 1, so that 256 counts double the odds


def softmax(scores: np.ndarray) -> np.ndarray:
    """Rows x classes, from whole counts. With one score, it is that of the second of two classes."""
    scores = _for_each_class(scores).astype(np.int64)
    return shares(_halved(scores.max(axis=1, keepdims=True) - scores))


def largest(scores: np.ndarray) -> np.ndarray:
    """Each row's class: the first of those with the highest score."""
    return _for_each_class(scores).argmax(axis=1)


def shares(parts: np.ndarray) -> np.ndarray:
    """Each whole number over its row's total, rounded down to 15 binary places."""
    parts = parts.astype(np.int64)
    return (parts << 15) // parts.sum(axis=1, keepdims=True) / 2**15


def log_sigmoid(scores: np.ndarray) -> np.ndarray:
    """The softmax of these is each score's own sigmoid, over the total of those."""
    scores = scores.astype(np.int64)
    odds = np.minimum(_halved(np.abs(scores)) >> 7, 255)
    return np.minimum(scores, 0) - odds - ((odds * (255 - odds) >> 8) * 88 >> 8)


def _halved(gap: np.ndarray) -> np.ndarray:
    """2^(15 - gap / 256), within 0.4%."""
    fraction = gap & 255
    return (32768 - (fraction * (172 - (44 * fraction >> 8)) >> 1)) >> np.minimum(gap >> 8, 16)


def _for_each_class(scores: np.ndarray) -> np.ndarray:
    return np.pad(scores, [(0, 0), (int(scores.shape[1] == 1), 0)])
