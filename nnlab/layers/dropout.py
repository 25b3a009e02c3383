"""Dropout (Srivastava and others, 2014)."""

from nnlab.inputs.arrays import Array
from nnlab.inputs.assignments import Setting
from nnlab.inputs.settings import Seed, as_random, fraction
from nnlab.layers.base import Layer


class Dropout(Layer):
    """In training, zero each value with chance `rate`, and scale the rest up so that the mean stays put."""

    rate = Setting(fraction)

    def __init__(self, rate: float, *, rng: Seed = None) -> None:
        super().__init__()
        self.rate = rate
        self._random = as_random(rng)

    def _forward(self, x: Array, training: bool) -> Array:
        if not training:
            return x
        kept = self._random.random(x.shape) >= self.rate
        mask = kept * x.dtype.type(1 / (1 - self.rate))
        self.steps["mask"] = mask
        return x * mask

    def _backward(self, dy: Array) -> Array:
        return dy * self.steps.get("mask", 1)
