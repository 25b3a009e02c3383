"""Convolution, pooling and flattening for NHWC images."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from nnlab.inputs.arrays import Array, require_shape
from nnlab.inputs.settings import Seed, as_random, pair, whole
from nnlab.layers.base import Layer
from nnlab.layers.parameters import glorot
from nnlab.layers.windows import Size, SlidingWindow
from nnlab.reductions import sum_over


def _matrices(array: Array) -> Array:
    """(N, rows, columns, ...) as one matrix for each column, with a row for each of its N × rows windows.

    Convolution works in Fortran order. That changes no value and no shape, only the order in memory, where
    the batch comes first. NumPy then copies and adds long runs of samples, not short runs of channels.
    """
    batch, rows, columns = array.shape[:3]
    return array.reshape(batch * rows, columns, -1, order="F").swapaxes(0, 1)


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
        y = np.empty((*windows.shape[:3], self.out_channels), x.dtype, order="F")
        np.matmul(_matrices(patches), self._kernel_matrix(), out=_matrices(y))
        y += self.params["b"]
        return y

    def _backward(self, dy: Array) -> Array:
        dy = np.asfortranarray(dy)
        self.fill_grads(dy)
        dpatches = np.empty_like(self.steps["patches"], order="F")
        np.matmul(_matrices(dy), self._kernel_matrix().T, out=_matrices(dpatches))
        cells = np.ndindex(self.kernel_size)
        return self._add_back((dpatches[:, :, :, i, j] for i, j in cells), self.kernel_size)

    def fill_grads(self, dy: Array) -> None:
        """The half of the backward pass that a model's first layer needs."""
        dW = (_matrices(self.steps["patches"]).mT @ _matrices(dy)).sum(0)
        self.grads["W"] = dW.reshape(self.params["W"].shape, order="F")
        self.grads["b"] = sum_over(dy.reshape(-1, self.out_channels, order="F"), (0,))[0]

    def _kernel_matrix(self) -> Array:
        return self.params["W"].reshape(-1, self.out_channels, order="F")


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

    def _pool(self, x: Array, combine: np.ufunc, fill: float) -> Array:
        require_shape(x, self, "N", "H", "W", "C")
        y = self._pad(x, self.size, fill)
        self.steps = {"padded": y}
        # Down each window, then across it. The first step works on whole rows of the image, which is quick.
        for axis, size, stride in zip((1, 2), self.size, self.stride, strict=True):
            lines = y.swapaxes(0, axis)
            starts = len(lines) - size + 1
            y = reduce(combine, [lines[i : i + starts : stride] for i in range(size)]).swapaxes(0, axis)
        return y.copy() if self.size == (1, 1) else y  # with nothing to combine, y is still a view of x

    def _in_output_order(self, dy: Array) -> Array:
        """`dy` laid out in memory like the output. Arithmetic across two layouts is slow."""
        arranged = np.empty_like(self.output)
        arranged[...] = dy
        return arranged


class MaxPool2D(Pool2D):
    """The largest value in each window. In a tie the first in reading order gets all of the gradient."""

    def _forward(self, x: Array, training: bool) -> Array:
        return self._pool(x, np.maximum, fill=-np.inf)

    def _backward(self, dy: Array) -> Array:
        dy = self._in_output_order(dy)
        return self._add_back((dy * won for won in self._winners()), self.size)

    def _winners(self) -> Iterator[Array]:
        windows = self._windows(self.steps["padded"], self.size)
        undecided = np.ones_like(self.output, dtype=bool)
        for i, j in np.ndindex(self.size):
            won = undecided & (windows[:, :, :, i, j] == self.output)
            undecided ^= won
            yield won


class AvgPool2D(Pool2D):
    """The mean of each window. Padding does not count towards it."""

    def _forward(self, x: Array, training: bool) -> Array:
        total = self._pool(x, np.add, fill=0)
        self._counts: Array | int = self.size[0] * self.size[1]
        if self.steps["padded"] is not x:
            is_pixel = self._pad(np.ones_like(x[:1, :, :, :1]), self.size, fill=0)
            self._counts = self._windows(is_pixel, self.size).sum(axis=(3, 4))
        total /= self._counts
        return total

    def _backward(self, dy: Array) -> Array:
        share = self._in_output_order(dy) / self._counts
        return self._add_back([share] * (self.size[0] * self.size[1]), self.size)


class Flatten(Layer):
    """Each sample as one row."""

    def _forward(self, x: Array, training: bool) -> Array:
        return x.reshape(len(x), -1)

    def _backward(self, dy: Array) -> Array:
        return dy.reshape(self.input.shape)
