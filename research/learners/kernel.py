"""The robustness benchmark's SVR. Its targets share one kernel matrix, which is most of the work."""

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from fieldcast.research.learners.examples import Examples, Inputs, Learned, Portable

MAX_SHARED_ROWS = 12_000  # a kernel matrix of 1.2 GB; beyond it, libsvm computes the rows that it needs
_ROWS_AT_ONCE = 512


def svr(examples: Examples) -> Learned:
    table, wanted = examples.inputs.table[examples.training], examples.wanted[examples.training]
    scaler = StandardScaler().fit(table)
    points = scaler.transform(table)
    gamma = 1 / (points.shape[1] * (points.var() or 1))  # scikit-learn's "scale"

    def fit(kernel: str, given: np.ndarray) -> MultiOutputRegressor:
        return MultiOutputRegressor(SVR(kernel=kernel, C=3.0, epsilon=0.1, gamma=gamma)).fit(given, wanted)

    shared = len(points) <= MAX_SHARED_ROWS
    machines = fit("precomputed", rbf_kernel(points, gamma=gamma)) if shared else fit("rbf", points)
    weights = np.zeros(wanted.shape)
    for column, machine in zip(weights.T, machines.estimators_, strict=True):
        column[machine.support_] = machine.dual_coef_[0]
    intercepts = np.concatenate([machine.intercept_ for machine in machines.estimators_])

    def predict(inputs: Inputs) -> np.ndarray:
        rows = scaler.transform(inputs.table)
        batches = np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
        return np.vstack([rbf_kernel(batch, points, gamma) @ weights for batch in batches]) + intercepts

    def portable() -> Portable:
        return Portable(make_pipeline(scaler, fit("rbf", points) if shared else machines), table, "m2cgen")

    return Learned(predict, portable, reads_table=True)
