"""Sliding a window over a batch of NHWC images, and adding gradients back to where each window came from."""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import as_strided

from nnlab.inputs.arrays import Array
from nnlab.inputs.settings import pair, whole
from nnlab.layers.base import Layer

Size = int | tuple[int, int]


class SlidingWindow(Layer):
    """The geometry that convolution and pooling share."""

    def __init__(self, stride: Size, padding: str | int) -> None:
        super().__init__()
        self.stride = pair(stride, "stride")
        if isinstance(padding, str) and padding.lower() not in ("valid", "same"):
            raise ValueError(f'padding must be "valid", "same" or a whole number, but is {padding!r}.')
        self.padding = padding.lower() if isinstance(padding, str) else whole(padding, "padding", least=0)

    def _margins(self, length: int, size: int, stride: int) -> tuple[int, int]:
        """How many cells to add before and after one axis."""
        if isinstance(self.padding, int):
            return self.padding, self.padding
        if self.padding == "valid":
            return 0, 0
        outputs = -(-length // stride)  # rounded up
        total = max((outputs - 1) * stride + size - length, 0)
        return total // 2, total - total // 2  # TensorFlow puts the odd cell at the bottom or right

    def _pad(self, x: Array, size: tuple[int, int], fill: float) -> Array:
        batch, height, width, channels = x.shape
        (top, bottom), (left, right) = map(self._margins, (height, width), size, self.stride)
        shape = (batch, top + height + bottom, left + width + right, channels)
        if shape[1] < size[0] or shape[2] < size[1]:
            raise ValueError(
                f"x has shape {x.shape}, too small for the {size[0]}×{size[1]} window of {self!r}. "
                'Use a smaller window or padding="same", and check that x is (N, H, W, C).'
            )
        self._interior = np.s_[:, top : top + height, left : left + width]
        if shape == x.shape:
            return x
        padded = np.full_like(x, fill, shape=shape)
        padded[self._interior] = x
        return padded

    def _windows(self, padded: Array, size: tuple[int, int], writeable: bool = False) -> Array:
        """A view of shape (N, rows, columns, window height, window width, C). Nothing is copied."""
        batch, height, width, channels = padded.shape
        rows, columns = (height - size[0]) // self.stride[0] + 1, (width - size[1]) // self.stride[1] + 1
        # In bytes: how far it is to the next sample, one pixel down, one pixel right, and the next channel.
        sample, down, right, channel = padded.strides
        strides = (sample, down * self.stride[0], right * self.stride[1], down, right, channel)
        return as_strided(padded, (batch, rows, columns, *size, channels), strides, writeable=writeable)

    def _add_back(self, dcells: Iterable[Array], size: tuple[int, int]) -> Array:
        """dx, from one (N, rows, columns, C) gradient for each cell of the window, in reading order."""
        dpadded = np.zeros_like(self.steps["padded"])
        dwindows = self._windows(dpadded, size, writeable=True)
        for (i, j), dcell in zip(np.ndindex(size), dcells, strict=True):
            dwindows[:, :, :, i, j] += (
                dcell  # windows overlap, so a pixel collects from each one that it is in
            )
        return dpadded[self._interior]
