"""The dense layer: every output is a weighted sum of every input."""

import numpy as np

from nnlab.inputs.arrays import Array, require_width
from nnlab.inputs.assignments import Fixed
from nnlab.inputs.settings import Seed, as_random, flag, number, whole
from nnlab.layers.base import Layer
from nnlab.layers.parameters import first_weights
from nnlab.layers.sums import as_rows


class Dense(Layer):
    """x @ W + b on the last axis, with `W` (input_size, output_size) and `b` (output_size,).

    `W` starts as `init` says, "glorot" or "he", or, given a `factor`, as that times a standard normal.
    `b` starts at zero. With `use_bias=False` there is no `b`.
    """

    input_size, output_size, use_bias = Fixed(whole), Fixed(whole), Fixed(flag)

    def __init__(
        self,
        input_size: int,
        output_size: int,
        factor: float | None = None,
        *,
        use_bias: bool = True,
        init: str = "glorot",
        rng: Seed = None,
    ) -> None:
        super().__init__()
        self.input_size, self.output_size, self.use_bias = input_size, output_size, use_bias
        shape, random = (input_size, output_size), as_random(rng)
        if factor is None:
            self.params["W"] = first_weights(shape, input_size, output_size, random, init)
        elif init == "glorot":
            self.params["W"] = number(factor, "factor") * random.standard_normal(shape)
        else:
            raise ValueError(f"factor={factor} and init={init!r} both say how W starts. Give one of them.")
        if use_bias:
            self.params["b"] = np.zeros(output_size)

    def _forward(self, x: Array, training: bool) -> Array:
        require_width(x, self, self.input_size)
        product = x @ self.params["W"]
        self.steps["product"] = product
        return product + self.params["b"] if self.use_bias else product

    def _backward(self, dy: Array) -> Array:
        if self.trainable:
            self.fill_grads(dy)
        return dy @ self.params["W"].T

    def fill_grads(self, dy: Array) -> None:
        """The half of the backward pass that the first layer to learn needs."""
        self.grads["W"], db = weight_gradients(self.input, dy)
        if self.use_bias:
            self.grads["b"] = db


def weight_gradients(x: Array, dy: Array) -> tuple[Array, Array]:
    """dW and db for y = x @ W + b. Every row used the same weights, so the rows' gradients add up."""
    x, dy, dtype = as_rows(x), as_rows(dy), dy.dtype
    dW = x.T @ dy
    db = dy.sum(axis=0)
    return dW.astype(dtype, copy=False), db.astype(dtype, copy=False)
