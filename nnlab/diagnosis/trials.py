"""Short training runs on copies: the experiments that tell a cause from a harmless oddity."""

import copy
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nnlab.fitting.history import Diverged
from nnlab.inputs.arrays import Array, InfiniteScores
from nnlab.inputs.targets import one_hot
from nnlab.layers import GELU, Dropout, Embedding, Layer, LeakyReLU, PositionEmbedding, ReLU
from nnlab.layers.recurrent import Recurrent
from nnlab.losses import BinaryCrossEntropy, CategoricalCrossEntropy, Loss
from nnlab.optimizers import Optimizer
from nnlab.training import fit

WORK = 160_000  # for one run, in rough microseconds. Counted and not timed, so the report never varies.


@dataclass(frozen=True)
class Trial:
    """A run's losses, as shares of the loss of guessing. A run that diverged ends at infinity."""

    start: float
    curve: list[float]  # the average of each epoch
    end: float  # on the whole sample, after the last step

    @property
    def late(self) -> float:
        """Steadier than `end`, which one bad step can spoil."""
        last = self.curve[-max(len(self.curve) // 4, 1) :]
        return sum(last) / len(last) if math.isfinite(self.end) else math.inf


@dataclass(frozen=True)
class Setup:
    """A model without its final softmax, a sample of its data, and how it is trained."""

    model: Layer
    X: Array
    y: Array
    loss: Loss
    optimizer: Optimizer
    batch_size: int
    steps: int

    @property
    def classifies(self) -> bool:
        return isinstance(self.loss, CategoricalCrossEntropy | BinaryCrossEntropy)

    def probe(self, model: Layer | None = None) -> tuple[Layer, float]:
        """A copy after a training pass on the sample, with dropout off, and its loss."""
        model = copy.deepcopy(model or self.model)
        for layer in model.walk():
            if isinstance(layer, Dropout):
                layer.rate = 0.0
        try:
            y_pred = model.forward(self.X, training=True)
        except InfiniteScores:
            return model, math.inf
        return model, self.loss.average_loss(y_pred, self.y) + model.added_loss if np.isfinite(
            y_pred
        ).all() else math.inf

    def guessing_loss(self, outputs: int) -> float:
        """The loss of the best answer that ignores the input."""
        y = one_hot(self.y, outputs) if isinstance(self.loss, CategoricalCrossEntropy) else self.y
        guess = y.reshape(-1, outputs).mean(axis=0) if y.ndim > 1 else y.mean()
        if isinstance(self.loss, CategoricalCrossEntropy):
            guess = (guess + 1e-6) / (guess + 1e-6).sum()
            guess = np.log(guess) if self.loss.from_logits else guess
        elif isinstance(self.loss, BinaryCrossEntropy) and self.loss.from_logits:
            guess = np.log((guess + 1e-6) / (1 - guess + 1e-6))
        return max(abs(self.loss.average_loss(np.broadcast_to(guess, y.shape), self.y)), 1e-12)

    def run(self, rate: float | None = None) -> Trial:
        """Train a copy, with a fresh copy of the optimizer: at `rate`, or at its own."""
        model = copy.deepcopy(self.model)
        optimizer = self.optimizer.copy() if rate is None else self.optimizer.copy(learning_rate=rate)
        epochs = math.ceil(self.steps / math.ceil(len(self.X) / self.batch_size))
        before, start = self.probe()
        guessing = self.guessing_loss(before.output.shape[-1])
        settings: Any = dict(epochs=epochs, batch_size=self.batch_size, rng=0, progress=False)
        try:
            curve = fit(model, self.X, self.y, loss=self.loss, optimizer=optimizer, **settings).loss
            end = self.probe(model)[1]
        except Diverged as stop:
            curve, end = stop.history.loss, math.inf
        return Trial(start / guessing, [loss / guessing for loss in curve], end / guessing)

    def mended(self, inputs: bool, targets: bool) -> "Setup":
        """With fresh weights of the usual size and, if asked, standardized data."""
        X, y = standardized(self.X) if inputs else self.X, standardized(self.y) if targets else self.y
        return replace(self, model=_with_fresh_weights(self.model), X=X, y=y)


def steps_within_budget(model: Layer, batch_size: int) -> int:
    """From the latest forward pass: a layer costs its calls, its outputs, its weights and its products."""
    cost = 50.0
    for layer in model.leaves():
        if layer.output is not None:
            values = layer.output[0].size * batch_size
            weights = sum(array.size for array in layer.params.values())
            products = 0 if isinstance(layer, Embedding) else values / layer.output.shape[-1] * weights
            calls = 4 * layer.output.shape[1] if isinstance(layer, Recurrent) else 1 + len(layer.steps) / 2
            cost += 12 * calls + values * (1 + len(layer.steps) / 2) / 400 + weights / 100 + products / 8000
    return int(np.clip(WORK / cost, 10, 500))


def standardized(x: Array) -> Array:
    """Each column of a table by itself; each channel of anything else."""
    axes = tuple(range(max(x.ndim - 1, 1)))
    deviation = x.std(axes)
    return (x - x.mean(axes)) / np.where(deviation > 0, deviation, 1)


def _with_fresh_weights(model: Layer) -> Layer:
    model, random = copy.deepcopy(model), np.random.default_rng(0)
    layers = model.leaves()
    for layer, following in zip(layers, [*layers[1:], None], strict=True):
        gain = 2 if isinstance(following, ReLU | LeakyReLU | GELU) else 1
        for arrays in (layer.params, layer.state):
            for name, array in arrays.items():
                if isinstance(layer, Embedding | PositionEmbedding):
                    arrays[name] = random.uniform(-0.05, 0.05, array.shape)
                elif name.startswith(("W", "U")) and array.ndim > 1:
                    arrays[name] = random.normal(0, np.sqrt(gain * array.shape[-1] / array.size), array.shape)
                elif name in ("b", "beta", "moving_mean") or name.startswith("b_"):
                    arrays[name] = np.zeros_like(array)
                elif name in ("gamma", "moving_variance") or not np.isfinite(array).all():
                    arrays[name] = np.ones_like(array)
    return model
