"""Convolution, pooling and flattening for NHWC images."""

from collections.abc import Iterator

import numpy as np

from nnlab.inputs.arrays import Array, require_shape
from nnlab.inputs.settings import Seed, as_random, pair, whole
from nnlab.layers.base import Layer
from nnlab.layers.dense import weight_gradients
from nnlab.layers.parameters import glorot
from nnlab.layers.windows import Size, SlidingWindow


def _matrix(array: Array, row_axes: int) -> Array:
    """`array` with its first `row_axes` axes as rows and the rest as columns.

    Convolution works in Fortran order, which changes no value and no shape, only the order in memory: the
    batch axis comes first. NumPy then copies and adds long runs of samples, not short runs of channels.
    """
    return array.reshape(np.prod(array.shape[:row_axes]), -1, order="F")


class Conv2D(SlidingWindow):
    """One dense layer applied to every window of an image. `W` is (height, width, in, out), not flipped."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: str | int = "valid",
        *,
        rng: Seed = None,
    ) -> None:
        super().__init__(stride, padding)
        self.in_channels, self.out_channels = (
            whole(in_channels, "in_channels"),
            whole(out_channels, "out_channels"),
        )
        self.kernel_size = height, width = pair(kernel_size, "kernel_size")
        shape, area = (height, width, in_channels, out_channels), height * width
        self.params["W"] = glorot(shape, area * in_channels, area * out_channels, as_random(rng))
        self.params["b"] = np.zeros(out_channels)

    def _forward(self, x: Array, training: bool) -> Array:
        require_shape(x, self, "N", "H", "W", self.in_channels)
        padded = self._pad(np.asfortranarray(x), self.kernel_size, fill=0)
        windows = self._windows(padded, self.kernel_size)
        patches = np.asfortranarray(windows)
        self.steps = {"padded": padded, "windows": windows, "patches": patches}
        y = np.matmul(_matrix(patches, 3), _matrix(self.params["W"], 3), order="F")
        y += self.params["b"]
        return y.reshape(*windows.shape[:3], -1, order="F")

    def _backward(self, dy: Array) -> Array:
        dy = np.asfortranarray(dy)
        self.fill_grads(dy)
        dpatches = np.matmul(_matrix(dy, 3), _matrix(self.params["W"], 3).T, order="F")
        dpatches = dpatches.reshape(self.steps["patches"].shape, order="F")
        return self._add_back(
            (dpatches[:, :, :, i, j] for i, j in np.ndindex(self.kernel_size)), self.kernel_size
        )

    def fill_grads(self, dy: Array) -> None:
        """The half of the backward pass that a model's first layer needs."""
        dW, db = weight_gradients(_matrix(self.steps["patches"], 3), _matrix(dy, 3))
        self.grads["W"], self.grads["b"] = dW.reshape(self.params["W"].shape, order="F"), db


class Pool2D(SlidingWindow):
    """One value for each window of each channel. By default the windows do not overlap."""

    def __init__(self, size: Size = 2, stride: Size | None = None, padding: str | int = "valid") -> None:
        size = pair(size, "size")
        super().__init__(size if stride is None else stride, padding)
        self.size = size
        if isinstance(self.padding, int) and self.padding >= min(size):
            raise ValueError(
                f"padding={padding} leaves windows of size {size} with no pixel in them. Use less."
            )

    def _slide(self, x: Array, fill: float) -> Array:
        require_shape(x, self, "N", "H", "W", "C")
        padded = self._pad(x, self.size, fill)
        self.steps = {"padded": padded, "windows": self._windows(padded, self.size)}
        return self.steps["windows"]

    def _in_output_order(self, dy: Array) -> Array:
        """`dy` laid out in memory like the output. Arithmetic across two layouts is slow."""
        arranged = np.empty_like(self.output)
        arranged[...] = dy
        return arranged


class MaxPool2D(Pool2D):
    """The largest value in each window. In a tie the first in reading order gets all of the gradient."""

    def _forward(self, x: Array, training: bool) -> Array:
        return self._slide(x, fill=-np.inf).max(axis=(3, 4))

    def _backward(self, dy: Array) -> Array:
        dy = self._in_output_order(dy)
        return self._add_back((dy * won for won in self._winners()), self.size)

    def _winners(self) -> Iterator[Array]:
        undecided = np.ones_like(self.output, dtype=bool)
        for i, j in np.ndindex(self.size):
            won = undecided & (self.steps["windows"][:, :, :, i, j] == self.output)
            undecided ^= won
            yield won


class AvgPool2D(Pool2D):
    """The mean of each window. Padding does not count towards it."""

    def _forward(self, x: Array, training: bool) -> Array:
        windows = self._slide(x, fill=0)
        is_pixel = self._pad(np.ones_like(x[:1, :, :, :1]), self.size, fill=0)
        self.steps["counts"] = counts = self._windows(is_pixel, self.size).sum(axis=(3, 4))
        return windows.sum(axis=(3, 4)) / counts

    def _backward(self, dy: Array) -> Array:
        share = self._in_output_order(dy) / self.steps["counts"]
        return self._add_back([share] * (self.size[0] * self.size[1]), self.size)


class Flatten(Layer):
    """Each sample as one row."""

    def _forward(self, x: Array, training: bool) -> Array:
        return x.reshape(len(x), -1)

    def _backward(self, dy: Array) -> Array:
        return dy.reshape(self.input.shape)
