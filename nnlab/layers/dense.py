"""The dense layer: every output is a weighted sum of every input."""

import numpy as np

from nnlab.inputs.arrays import Array, wrong_shape
from nnlab.inputs.settings import Seed, as_random, number, whole
from nnlab.layers.base import Layer
from nnlab.layers.parameters import glorot
from nnlab.reductions import sum_over


class Dense(Layer):
    """x @ W + b on the last axis, with `W` (input_size, output_size) and `b` (output_size,).

    `W` starts Glorot-uniform or, given a `factor`, as that times a standard normal. `b` starts at zero.
    """

    def __init__(
        self, input_size: int, output_size: int, factor: float | None = None, *, rng: Seed = None
    ) -> None:
        super().__init__()
        self.input_size, self.output_size = whole(input_size, "input_size"), whole(output_size, "output_size")
        shape, random = (input_size, output_size), as_random(rng)
        if factor is None:
            self.params["W"] = glorot(shape, input_size, output_size, random)
        else:
            self.params["W"] = number(factor, "factor") * random.standard_normal(shape)
        self.params["b"] = np.zeros(output_size)

    def _forward(self, x: Array, training: bool) -> Array:
        if x.shape[-1:] != (self.input_size,):
            raise wrong_shape(x, self, "...", self.input_size)
        product = times(x, self.params["W"])
        self.steps = {"product": product}
        return product + self.params["b"]

    def _backward(self, dy: Array) -> Array:
        self.fill_grads(dy)
        return times(dy, self.params["W"].T)

    def fill_grads(self, dy: Array) -> None:
        """The half of the backward pass that a model's first layer needs."""
        self.grads["W"], self.grads["b"] = weight_gradients(self.input, dy)


def times(x: Array, W: Array) -> Array:
    """x @ W. `dot` starts sooner than `@`, and one large product is quicker than one for each sample."""
    return x.dot(W) if x.ndim <= 2 else x.reshape(-1, len(W)).dot(W).reshape(*x.shape[:-1], -1)


def weight_gradients(x: Array, dy: Array) -> tuple[Array, Array]:
    """dW and db for y = x @ W + b. Every row used the same weights, so the rows' gradients add up."""
    if x.ndim != 2:
        x, dy = x.reshape(-1, x.shape[-1]), dy.reshape(-1, dy.shape[-1])
    return x.T.dot(dy), sum_over(dy, (0,))[0]
