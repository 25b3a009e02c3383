"""The bends between the linear layers, and softmax."""

import math

import numpy as np

from nnlab.inputs.arrays import Array
from nnlab.inputs.settings import axis_set, number, resolve_axes
from nnlab.layers.base import Layer
from nnlab.reductions import max_over, sum_over


class ReLU(Layer):
    """max(x, 0). The slope at exactly 0 counts as 0."""

    def _forward(self, x: Array, training: bool) -> Array:
        return x.clip(0, np.inf)  # the same as np.maximum(x, 0), in half the time

    def _backward(self, dy: Array) -> Array:
        return (self.output > 0).astype(dy.dtype) * dy


class LeakyReLU(Layer):
    """x where it is positive, and slope * x elsewhere."""

    def __init__(self, slope: float = 0.3) -> None:
        super().__init__()
        self.slope = number(slope, "slope")

    def _forward(self, x: Array, training: bool) -> Array:
        leak = np.asarray(self.slope * x)
        return (np.maximum if self.slope <= 1 else np.minimum)(x, leak, out=leak)

    def _backward(self, dy: Array) -> Array:
        slopes = (self.input > 0).astype(dy.dtype)  # np.where(x > 0, 1, slope), in a third of the time
        slopes *= 1 - self.slope
        slopes += self.slope
        return slopes * dy


def sigmoid(x: Array) -> Array:
    with np.errstate(over="ignore"):  # 1 / inf is the right answer, 0
        y = np.asarray(-x)  # the one new array; the rest happens in place
        np.exp(y, out=y)
        y += 1
        return np.divide(1, y, out=y)


class Sigmoid(Layer):
    """1 / (1 + exp(-x)): a score as a probability."""

    def _forward(self, x: Array, training: bool) -> Array:
        return sigmoid(x)

    def _backward(self, dy: Array) -> Array:
        with np.errstate(over="ignore"):
            return dy / (np.cosh(self.input) + 1) * 0.5  # y * (1 - y), without its rounding to 0


class Tanh(Layer):
    """The hyperbolic tangent: a sigmoid stretched to run from -1 to 1."""

    def _forward(self, x: Array, training: bool) -> Array:
        return np.tanh(x)

    def _backward(self, dy: Array) -> Array:
        with np.errstate(over="ignore"):
            return dy / np.cosh(self.input) ** 2  # 1 - y², without its rounding to 0


class GELU(Layer):
    """x times the chance that a standard normal is below x (Hendrycks and Gimpel, 2016).

    `approximate` replaces that chance with the paper's tanh formula.
    """

    SCALE, CUBIC = math.sqrt(2 / math.pi), 0.044715

    def __init__(self, approximate: bool = False) -> None:
        super().__init__()
        self.approximate = approximate

    def _forward(self, x: Array, training: bool) -> Array:
        if self.approximate:
            gate = sigmoid(2 * self.SCALE * x * (1 + self.CUBIC * x * x))  # (1 + tanh(u)) / 2 = sigmoid(2u)
        else:
            from scipy.special import ndtr

            gate = ndtr(x).astype(x.dtype, copy=False)
        self.steps = {"gate": gate}
        return x * gate

    def _backward(self, dy: Array) -> Array:
        x, gate = self.input, self.steps["gate"]
        if self.approximate:
            dgate = gate * (1 - gate) * (2 * self.SCALE) * (1 + 3 * self.CUBIC * x * x)
        else:
            dgate = np.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)
        return dy * (gate + x * dgate)


class InfiniteScores(ValueError):
    """Softmax's refusal, which `fit` takes for a sign of divergence."""


class Softmax(Layer):
    """Turn scores into probabilities that sum to 1 along `axis`. A score of -inf gets probability 0."""

    def __init__(self, axis: int = -1) -> None:
        super().__init__()
        if len(axes := axis_set(axis, "axis")) > 1:
            raise ValueError(f"axis must be a single axis, but is {axis!r}. Reshape x to merge those axes.")
        self.axis = axes[0]

    def _forward(self, x: Array, training: bool) -> Array:
        axes = resolve_axes((self.axis,), x.ndim, "axis")
        largest = max_over(x, axes[0])
        self._check(largest, axes[0])
        shifted = x - largest  # same result, and exp cannot overflow
        exponentials = np.exp(shifted)
        total = sum_over(exponentials, axes)
        self.steps = {"shifted": shifted, "exponentials": exponentials, "total": total}
        return exponentials / total

    def _backward(self, dy: Array) -> Array:
        y = self.output
        return y * (dy - sum_over(dy * y, (self.axis % y.ndim,)))

    def _check(self, largest: Array, axis: int) -> None:
        if np.count_nonzero(np.isinf(largest)):
            raise InfiniteScores(
                "x holds +inf, or only -inf along the axis, and neither has a softmax. Look for an overflow "
                "in the layer before, or a mask that hides every score."
            )
        if self._in_batches and axis == 0:
            raise ValueError(
                f"{self!r} runs across the batch, so fit and predict cannot split it. Use axis=-1."
            )
