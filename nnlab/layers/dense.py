"""The dense layer: every output is a weighted sum of every input."""

import numpy as np

from nnlab.inputs.arrays import Array, require_width
from nnlab.inputs.settings import Seed, as_random, number, whole
from nnlab.layers.base import Layer
from nnlab.layers.parameters import first_weights


class Dense(Layer):
    """x @ W + b on the last axis, with `W` (input_size, output_size) and `b` (output_size,).

    `W` starts as `init` says, "glorot" or "he", or, given a `factor`, as that times a standard normal.
    `b` starts at zero.
    """

    def __init__(
        self,
        input_size: int,
        output_size: int,
        factor: float | None = None,
        *,
        init: str = "glorot",
        rng: Seed = None,
    ) -> None:
        super().__init__()
        self.input_size, self.output_size = whole(input_size, "input_size"), whole(output_size, "output_size")
        shape, random = (input_size, output_size), as_random(rng)
        if factor is None:
            self.params["W"] = first_weights(shape, input_size, output_size, random, init)
        elif init == "glorot":
            self.params["W"] = number(factor, "factor") * random.standard_normal(shape)
        else:
            raise ValueError(f"factor={factor} and init={init!r} both say how W starts. Give one of them.")
        self.params["b"] = np.zeros(output_size)

    def _forward(self, x: Array, training: bool) -> Array:
        require_width(x, self, self.input_size)
        product = x @ self.params["W"]
        self.steps = {"product": product}
        return product + self.params["b"]

    def _backward(self, dy: Array) -> Array:
        self.fill_grads(dy)
        return dy @ self.params["W"].T

    def fill_grads(self, dy: Array) -> None:
        """The half of the backward pass that a model's first layer needs."""
        self.grads["W"], self.grads["b"] = weight_gradients(self.input, dy)


def weight_gradients(x: Array, dy: Array) -> tuple[Array, Array]:
    """dW and db for y = x @ W + b. Every row used the same weights, so the rows' gradients add up."""
    x, dy = x.reshape(-1, x.shape[-1]), dy.reshape(-1, dy.shape[-1])
    if len(x) > 2048:  # a long sum drifts in float32, so add it up in halves
        half = len(x) // 2
        first, second = weight_gradients(x[:half], dy[:half]), weight_gradients(x[half:], dy[half:])
        return first[0] + second[0], first[1] + second[1]
    dW = x.T @ dy
    db = np.ones(len(dy), dy.dtype) @ dy  # dy.sum(axis=0): b is the weight of an input that is always 1
    return dW, db
