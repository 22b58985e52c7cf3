"""Permutation importance, which means the same for every model."""

from collections.abc import Sequence

import numpy as np

from fieldcast.research.learners.examples import Examples, Inputs, Learned

MAX_ROWS = 400


def importance(learned: Learned, examples: Examples, groups: Sequence[str]) -> dict[str, np.ndarray]:
    """For each group of columns, how far each target's MAE on validation data rises when it is shuffled.

    `groups` names the group of each column. A channel's lags go together, or each would cover for the next.
    """
    random = np.random.default_rng(examples.seed)
    rows = random.permutation(examples.validation)[:MAX_ROWS]
    if not learned.reads_table or not len(rows):
        return {}
    table, names = examples.inputs.table[rows], list(dict.fromkeys(groups))
    shuffled = [np.where(np.array(groups) == name, np.roll(table, 1, axis=0), table) for name in names]
    forecasts = learned.predict(Inputs(np.vstack([table, *shuffled]))).reshape(len(names) + 1, len(rows), -1)
    errors = np.abs(forecasts - examples.wanted[rows]).mean(axis=1)
    return dict(zip(names, errors[1:] - errors[0], strict=True))
