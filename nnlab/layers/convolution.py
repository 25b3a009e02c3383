"""Convolution and flattening for NHWC images."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nnlab.inputs.arrays import Array, require_shape
from nnlab.inputs.assignments import Fixed
from nnlab.inputs.settings import Seed, as_random, flag, pair, whole
from nnlab.layers.base import Layer
from nnlab.layers.parameters import first_weights
from nnlab.layers.sums import as_rows, total
from nnlab.layers.windows import Size, SlidingWindow


class Conv2D(SlidingWindow):
    """One dense layer applied to every window of an image. `W` is (height, width, in, out), not flipped.

    `W` starts as `init` says, "glorot" or "he". With `use_bias=False` there is no `b`.
    """

    in_channels, out_channels, kernel_size, use_bias = Fixed(whole), Fixed(whole), Fixed(pair), Fixed(flag)

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: str | int = "valid",
        *,
        use_bias: bool = True,
        init: str = "glorot",
        rng: Seed = None,
    ) -> None:
        super().__init__(stride, padding)
        self.in_channels, self.out_channels = in_channels, out_channels
        self.kernel_size, self.use_bias = kernel_size, use_bias
        height, width = self.kernel_size
        shape, area = (height, width, in_channels, out_channels), height * width
        self.params["W"] = first_weights(shape, area * in_channels, area * out_channels, as_random(rng), init)
        if use_bias:
            self.params["b"] = np.zeros(out_channels)

    def _forward(self, x: Array, training: bool) -> Array:
        require_shape(x, self, "N", "H", "W", self.in_channels)
        kernel = self.params["W"].reshape(-1, self.out_channels)  # one column for each filter
        padded = self._pad(x, self.kernel_size, fill=0)
        down, across = self.stride
        windows = sliding_window_view(padded, self.kernel_size, axis=(1, 2))[:, ::down, ::across]
        windows = windows.transpose(0, 1, 2, 4, 5, 3)  # (N, rows, columns, height, width, C), to match W
        patches = windows.reshape(-1, len(kernel))  # one row for each window
        self.steps.update(padded=padded, windows=windows, patches=patches)
        y = (patches @ kernel).reshape(*windows.shape[:3], self.out_channels)
        return y + self.params["b"] if self.use_bias else y

    def _backward(self, dy: Array) -> Array:
        if self.trainable:
            self.fill_grads(dy)
        rows = dy.reshape(-1, self.out_channels)  # one row for each window
        weights = self.params["W"].reshape(-1, self.in_channels, self.out_channels)  # a matrix for each cell
        dcells = ((rows @ W.T).reshape(*dy.shape[:3], -1) for W in weights)  # dpatches, a cell at a time
        return self._add_back(dcells, self.kernel_size)

    def fill_grads(self, dy: Array) -> None:
        """The half of the backward pass that the first layer to learn needs."""
        dkernel = as_rows(self.steps["patches"]).T @ as_rows(dy)  # as in a dense layer
        self.grads["W"] = dkernel.reshape(self.params["W"].shape).astype(dy.dtype, copy=False)
        if self.use_bias:
            self.grads["b"] = total(dy, (0, 1, 2)).ravel()


class Flatten(Layer):
    """Each sample as one row."""

    def _forward(self, x: Array, training: bool) -> Array:
        return x.reshape(len(x), -1)

    def _backward(self, dy: Array) -> Array:
        return dy.reshape(self.input.shape)
