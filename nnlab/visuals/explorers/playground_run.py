"""One training run of the playground. It knows nothing of widgets or clocks."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from nnlab.fitting.history import Diverged, History
from nnlab.inputs.arrays import Array
from nnlab.layers import BatchNorm, Dense, Layer, LeakyReLU, ReLU, Sequential, Sigmoid, Tanh
from nnlab.losses import CategoricalCrossEntropy
from nnlab.optimizers import SGD, Adagrad, Adam, Optimizer, RMSprop
from nnlab.training import fit
from nnlab.visuals.explorers.own_points import Points

ACTIVATIONS: dict[str, Callable[[], Layer] | None] = {
    "ReLU": ReLU,
    "leaky ReLU": LeakyReLU,
    "tanh": Tanh,
    "sigmoid": Sigmoid,
    "none": None,
}
OPTIMIZERS: dict[str, Callable[[float], Optimizer]] = {
    "SGD": SGD,
    "SGD with momentum": partial(SGD, momentum=0.9),
    "Adagrad": Adagrad,
    "RMSprop": RMSprop,
    "Adam": Adam,
}
BATCHES = 6  # in an epoch, however many rows there are, so that an epoch always fits into a frame
LAST_EPOCH = 3000  # a playground that was left playing stops by itself
RUNAWAY_LOSS = 100  # guessing among ten classes costs 2.3


class Run:
    """A network in training. Equal settings give equal runs, so any difference comes from a setting."""

    def __init__(
        self,
        points: Points,
        depth: int,
        width: int,
        activation: str,
        batch_norm: bool,
        optimizer: str,
        learning_rate: float,
    ) -> None:
        self.points, self._random = points, np.random.default_rng(0)
        layers: list[Layer] = []
        for inputs in [2] + [width] * (depth - 1):
            layers.append(Dense(inputs, width, rng=self._random))
            if batch_norm:
                layers.append(BatchNorm())
            if make_activation := ACTIVATIONS[activation]:
                layers.append(make_activation())
        self.model = Sequential([*layers, Dense(width, len(points.classes), rng=self._random)])
        self.optimizer = OPTIMIZERS[optimizer](learning_rate)
        self.history = History()
        self.diverged = False

        X, labels, held_out = points.scaled(points.X), points.labels, points.held_out
        self._training, self._validation = (X[~held_out], labels[~held_out]), (X[held_out], labels[held_out])

    @property
    def epoch(self) -> int:
        return len(self.history.loss)

    @property
    def over(self) -> bool:
        return self.diverged or self.epoch >= LAST_EPOCH

    @property
    def stuck(self) -> bool:
        """Whether 50 epochs in a row have failed to beat guessing."""
        return self.epoch >= 50 and min(self.history.loss[-50:]) > 0.99 * self.points.guessing_loss

    def train(self, epochs: int = 1) -> None:
        """Carry on for `epochs`, or until the run is over."""
        for _ in range(epochs):
            if self.over:
                return
            try:
                latest = fit(
                    self.model,
                    *self._training,
                    loss=CategoricalCrossEntropy(from_logits=True),
                    optimizer=self.optimizer,
                    epochs=1,
                    batch_size=max(32, math.ceil(len(self._training[0]) / BATCHES)),
                    validation=self._validation,
                    rng=self._random,
                    progress=False,
                )
            except Diverged:
                self.diverged = True
                return
            self.history.loss += latest.loss
            self.history.validation_loss += latest.validation_loss
            self.diverged = latest.loss[0] > RUNAWAY_LOSS  # `fit` saw one epoch, and misses a slow climb

    def predict(self, X: ArrayLike) -> Array:
        """The logits at points given in the data's own units."""
        with np.errstate(over="ignore", invalid="ignore"):  # a run can overflow here first
            return self.model.predict(self.points.scaled(X), batch_size=1024)

    def accuracies(self) -> tuple[float, float]:
        """On the training rows, and on the held-out rows."""
        right = self.predict(self.points.X).argmax(axis=1) == self.points.labels
        return right[~self.points.held_out].mean(), right[self.points.held_out].mean()
