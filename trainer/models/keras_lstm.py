"""The compact LSTM in Keras: trained on windows, or statefully along the log."""

from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from fieldcast.forecaster.frontend.cleaning import latest_where
from fieldcast.forecaster.ir.lstm import HIDDEN_BITS, INPUT_BITS, INT8_MAX, WEIGHT_BITS, Lstm
from fieldcast.trainer.models.recurrent import Sequences

MAX_EPOCHS, PATIENCE = 60, 12
UPDATES_PER_EPOCH = 150  # fixed, so that training takes the same time on any log
LEARNING_RATE = 0.006
BATCH = 256
LANES, CHUNK = 32, 12  # stateful training: places in the log, and readings between updates
RUN_CHUNKS = 20  # after so many, on average, a lane starts afresh somewhere else
MAX_VALIDATION_ROWS = 8192
_MAX_WEIGHT = INT8_MAX / 2**WEIGHT_BITS
_SMOOTHING = 0.02  # rounds the absolute error's corner, in the network's units


class Network:
    def __init__(self, inputs: int, units: int, outputs: int, window: int, seed: int) -> None:
        self._window, self._units = window, units
        self._random = np.random.default_rng(seed)
        seeds = self._random.integers(2**31, size=2).tolist()
        self._cell = keras.layers.LSTMCell(
            units,
            kernel_initializer=keras.initializers.GlorotUniform(seeds[0]),
            recurrent_initializer=keras.initializers.Orthogonal(0.5, seeds[1]),
            unit_forget_bias=False,
        )
        # A blank head starts as persistence.
        self._head = keras.layers.Dense(outputs, kernel_initializer="zeros")
        self._cell.build((None, inputs))
        self._head.build((None, units))
        self._variables = [*self._cell.trainable_variables, *self._head.trainable_variables]
        self._run = tf.function(self._forward, jit_compile=True)

    def fit(self, examples: Sequences, progress: Callable[[float], None], epochs: int | None = None) -> int:
        """Stops early on the validation loss, or after `epochs`. Returns how many epochs it kept."""
        optimizer = keras.optimizers.AdamW(
            keras.optimizers.schedules.CosineDecay(LEARNING_RATE, MAX_EPOCHS * UPDATES_PER_EPOCH),
            weight_decay=0.02,
        )
        optimizer.build(self._variables)
        train_epoch = tf.function(lambda *batches: self._train_epoch(optimizer, *batches), jit_compile=True)
        draws = self._windows(examples) if self._window else self._runs(examples)
        state = self._blank(BATCH if self._window else LANES)
        best_loss, best_epoch, best = np.inf, 0, []
        for epoch in range(1, (epochs or MAX_EPOCHS) + 1):
            state = train_epoch(state, *(np.float32(part) for part in next(draws)))
            loss = -epoch if epochs or not examples.validation.any() else self._validation_loss(examples)
            if loss < best_loss:
                best_loss, best_epoch, best = loss, epoch, [variable.numpy() for variable in self._variables]
            progress(1 / MAX_EPOCHS)
            if epoch - best_epoch >= PATIENCE:
                break
        progress(1 - epoch / MAX_EPOCHS)
        for variable, value in zip(self._variables, best, strict=True):
            variable.assign(value)
        return best_epoch

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """The forecast after each row of one unbroken run."""
        if self._window:
            windows = self._gather(inputs, np.zeros(len(inputs), int), np.arange(len(inputs)))
            return self._run(np.float32(windows), self._blank(len(inputs)))[0].numpy()[:, 0]
        return self._stream(np.float32(inputs[None])).numpy()[:, 0]

    def lowered(self, first: int) -> Lstm:
        kernel, recurrent, bias, head, head_bias = (
            np.float64(variable.numpy()) for variable in self._variables
        )
        return Lstm(
            first,
            self._window,
            kernel.T * 2**WEIGHT_BITS,
            recurrent.T * 2**WEIGHT_BITS,
            bias * 2 ** (INPUT_BITS + WEIGHT_BITS),
            head.T * 2**WEIGHT_BITS,
            head_bias * 2 ** (HIDDEN_BITS + WEIGHT_BITS),
        )

    def _blank(self, rows: int) -> list[Any]:
        return [tf.zeros((rows, self._units))] * 2

    def _forward(self, inputs: Any, state: list[Any]) -> tuple[Any, list[Any]]:
        hidden = []
        for step in tf.unstack(inputs, axis=1):
            output, state = self._cell(step, state)
            hidden.append(output)
        return self._head(tf.stack(hidden[-1:] if self._window else hidden, axis=1)), state

    @tf.function(jit_compile=True)
    def _stream(self, inputs: Any) -> Any:
        steps = tf.transpose(inputs, (1, 0, 2))
        return self._head(tf.scan(lambda state, step: self._cell(step, state)[1], steps, self._blank(1))[0])

    def _train_epoch(
        self, optimizer: Any, state: list[Any], inputs: Any, wanted: Any, weights: Any, keep: Any
    ) -> list[Any]:
        for at in tf.range(UPDATES_PER_EPOCH):
            with tf.GradientTape() as tape:
                forecasts, state = self._forward(inputs[at], [part * keep[at] for part in state])
                loss = tf.reduce_mean(weights[at] * tf.sqrt((forecasts - wanted[at]) ** 2 + _SMOOTHING**2))
            optimizer.apply(tape.gradient(loss, self._variables), self._variables)
            for variable in self._variables:
                variable.assign(tf.clip_by_value(variable, -_MAX_WEIGHT, _MAX_WEIGHT))
        return state

    def _validation_loss(self, examples: Sequences) -> float:
        rows = np.flatnonzero(examples.validation.any(axis=1))
        span = slice(max(rows[0], rows[-1] + 1 - MAX_VALIDATION_ROWS), rows[-1] + 1)
        errors = np.abs(self.predict(examples.inputs[span]) - examples.wanted[span])
        return float((examples.validation[span] * errors).mean())

    def _gather(self, inputs: np.ndarray, block_start: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The window that ends at each row; before its block it is blank."""
        ticks = rows[..., None] + np.arange(1 - self._window, 1)
        return inputs[np.maximum(ticks, 0)] * (ticks >= block_start[rows][..., None])[..., None]

    def _windows(self, examples: Sequences) -> Iterator[tuple[np.ndarray, ...]]:
        usable, block_start = np.flatnonzero(examples.training.any(axis=1)), latest_where(examples.restarts)
        inputs = examples.inputs.astype(np.float32)
        while True:
            rows = self._random.choice(usable, (UPDATES_PER_EPOCH, BATCH))
            last, keep = rows[..., None], np.zeros((*rows.shape, 1))
            yield (
                self._gather(inputs, block_start, rows),
                examples.wanted[last],
                examples.training[last],
                keep,
            )

    def _runs(self, examples: Sequences) -> Iterator[tuple[np.ndarray, ...]]:
        """Lanes that read on through the log and carry their state, up to a gap or a random restart."""
        usable, block = np.flatnonzero(examples.training.any(axis=1)), np.cumsum(examples.restarts)
        starts, fresh = np.zeros(LANES, int), np.ones(LANES, bool)
        while True:
            rows, inside, keep = [], [], []
            for _ in range(UPDATES_PER_EPOCH):
                starts = np.where(fresh, self._random.choice(usable, LANES), starts + CHUNK)
                ticks = starts[:, None] + np.arange(CHUNK + 1)
                reached = np.minimum(ticks, usable[-1])
                unbroken = (ticks == reached) & (block[reached] == block[starts, None])
                rows.append(reached[:, :-1])
                inside.append(unbroken[:, :-1, None])
                keep.append(~fresh[:, None])
                fresh = ~unbroken[:, -1] | (self._random.random(LANES) < 1 / RUN_CHUNKS)
            at = np.array(rows)
            yield examples.inputs[at], examples.wanted[at], examples.training[at] * inside, np.array(keep)
