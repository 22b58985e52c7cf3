"""The IoT paper's LSTM, alone and with a forest's forecast among its inputs."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf
from sklearn.model_selection import cross_val_predict

from fieldcast.research.learners.examples import Examples, Inputs, Learned, target_by_target
from fieldcast.research.learners.windowed import forest_estimator

EPOCHS, BATCH = 50, 32


def _fit(sequences: np.ndarray, wanted: np.ndarray, seed: int) -> Callable[[np.ndarray], np.ndarray]:
    """`sequences` is rows x steps x inputs, all in the target's unit."""
    centre, spread = wanted.mean(), wanted.std() or 1

    def scaled(values: np.ndarray) -> np.ndarray:
        return ((values - centre) / spread).astype(np.float32)

    keras.utils.set_random_seed(seed)
    network = keras.Sequential(
        [
            keras.Input(sequences.shape[1:]),
            keras.layers.LSTM(128, return_sequences=True, unroll=True),
            keras.layers.LSTM(64, unroll=True),
            keras.layers.Dense(25),
            keras.layers.Dense(1),
        ]
    )
    network.compile("adam", "mse")
    network.fit(scaled(sequences), scaled(wanted), BATCH, EPOCHS, verbose=0)
    run = tf.function(network, input_signature=[tf.TensorSpec((None, *sequences.shape[1:]))])
    return lambda rows: run(scaled(rows)).numpy()[:, 0].astype(float) * spread + centre


def _beside(windows: np.ndarray, forecasts: np.ndarray) -> np.ndarray:
    return np.stack(np.broadcast_arrays(windows, forecasts[:, None]), axis=-1)


@target_by_target
def lstm(examples: Examples, target: int) -> Learned:
    rows = examples.known
    run = _fit(examples.inputs.window(target)[rows, :, None], examples.wanted[rows, target], examples.seed)
    return Learned(lambda inputs: run(inputs.window(target)[..., None]))


@target_by_target
def forest_lstm(examples: Examples, target: int) -> Learned:
    windows, wanted = examples.inputs.window(target)[examples.known], examples.wanted[examples.known, target]
    forest = forest_estimator(examples.seed)
    # On its own training rows the forest is too good, and the LSTM would learn to copy it.
    run = _fit(_beside(windows, cross_val_predict(forest, windows, wanted, cv=5)), wanted, examples.seed)
    forest.fit(windows, wanted)

    def predict(inputs: Inputs) -> np.ndarray:
        latest = inputs.window(target)
        return run(_beside(latest, forest.predict(latest)))

    return Learned(predict)
