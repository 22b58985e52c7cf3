"""The scikit-learn models of the robustness benchmark and of the agro-meteorology paper, as published."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor, StackingRegressor
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, MultiTaskElasticNet
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR, LinearSVR

from fieldcast.research.learners.examples import Examples, Learned, Learner, Portable
from fieldcast.research.learners.forest import PresortedForest
from fieldcast.trainer.models import published


def from_estimator(make: Callable[[int], Any], backend: str = "fixed") -> Learner:
    """`make` takes a seed, and gives a regressor that fits all the targets."""

    def learn(examples: Examples) -> Learned:
        table = examples.inputs.table[examples.training]
        # Trees and coordinate descent read a column at a time.
        estimator = make(examples.seed).fit(np.asfortranarray(table), examples.wanted[examples.training])
        return Learned(
            lambda inputs: estimator.predict(inputs.table).reshape(len(inputs.table), -1),
            lambda: Portable(estimator, table, backend),
            reads_table=True,
        )

    return learn


def _scaled(regressor: Any) -> Any:
    return make_pipeline(StandardScaler(), regressor)


def _forest(seed: int) -> Any:
    return PresortedForest(100, random_state=seed)


def _network(seed: int) -> Any:
    network = MLPRegressor(hidden_layer_sizes=(64, 32), batch_size=32, max_iter=10, random_state=seed)
    return TransformedTargetRegressor(_scaled(network), transformer=StandardScaler())


def _hybrid(seed: int) -> Any:
    """The five folds are not shuffled, so each is a block of time."""
    return StackingRegressor([("forest", _forest(seed)), ("mlp", _network(seed))], LinearRegression(), cv=5)


def pls(examples: Examples) -> Learned:
    components = min(8, examples.inputs.table.shape[1])
    return from_estimator(lambda seed: _scaled(PLSRegression(components)))(examples)


ridge = from_estimator(lambda seed: published.ridge_estimator())
lasso = from_estimator(lambda seed: _scaled(Lasso(alpha=1.0)))
elastic_net = from_estimator(lambda seed: _scaled(ElasticNet(alpha=1.0, l1_ratio=0.3)))
multitask = from_estimator(lambda seed: _scaled(MultiTaskElasticNet(alpha=1.0, l1_ratio=0.3)))
svr = from_estimator(lambda seed: _scaled(MultiOutputRegressor(SVR(C=3.0, epsilon=0.1))), "m2cgen")
linear_svr = from_estimator(lambda seed: _scaled(MultiOutputRegressor(LinearSVR(C=2.0, random_state=seed))))
knn = from_estimator(lambda seed: _scaled(KNeighborsRegressor(5)))
forest = from_estimator(lambda seed: RandomForestRegressor(100, random_state=seed))
extra_trees = from_estimator(lambda seed: ExtraTreesRegressor(100, random_state=seed))
hgb = from_estimator(lambda seed: MultiOutputRegressor(published.hgb_estimator(seed)))

forest_each = from_estimator(lambda seed: MultiOutputRegressor(_forest(seed)))
mlp = from_estimator(lambda seed: MultiOutputRegressor(_network(seed)))
hybrid = from_estimator(lambda seed: MultiOutputRegressor(_hybrid(seed)))
