"""Lesson 16: one kernel, one window at a time."""

import functools
from typing import Any

import numpy as np
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from nnlab.inputs.arrays import Array, as_finite
from nnlab.layers.convolution import Conv2D
from nnlab.visuals.arrays import show
from nnlab.visuals.canvas import Canvas
from nnlab.visuals.controls import Choice, Index
from nnlab.visuals.explorer import Explorer, View
from nnlab.visuals.numbers import format_numbers
from nnlab.visuals.palette import GREEN

KERNELS = {
    "vertical edge": [[-1, 0, 1], [-1, 0, 1], [-1, 0, 1]],
    "horizontal edge": [[-1, -1, -1], [0, 0, 0], [1, 1, 1]],
    "spot": [[0, -1, 0], [-1, 4, -1], [0, -1, 0]],
    "shift": [[0, 0, 0], [0, 0, 1], [0, 0, 0]],
}
CORNER = [[1, 1, 1, 5, 5, 5]] * 3 + [[1] * 6] * 2  # ones, not zeros, so that the padding stands out
INPUT_NAMES = {"valid": "x", "same": "padded x"}
LONGEST_IMAGE, LONGEST_KERNEL = 1000, 5
MOST_TEXT = 240  # characters of numbers in an image that is still shown as a table


def slide_kernel(image: ArrayLike | None = None, kernel: ArrayLike | None = None) -> Explorer:
    """Move a kernel over a grey image, and see the products that add up to each output.

    `image` and `kernel` are (height, width), up to 1000 and 5 a side. A small image is shown as numbers, and
    a large one as a picture. The default is a dim image with one bright corner.
    """
    x = _plane(CORNER if image is None else image, "image", LONGEST_IMAGE)
    offered = KERNELS if kernel is None else {"your kernel": kernel, **KERNELS}
    kernels = {name: _plane(weights, "kernel", LONGEST_KERNEL) for name, weights in offered.items()}
    first = next(iter(kernels.values()))
    if np.greater(first.shape, x.shape).any():
        raise ValueError(f"A kernel of shape {first.shape} does not fit in an image of shape {x.shape}.")
    kernels = {name: k for name, k in kernels.items() if np.less_equal(k.shape, x.shape).all()}
    as_numbers = max(x.shape) <= 8 and x.size * max(map(len, format_numbers(x))) <= MOST_TEXT

    @functools.lru_cache(maxsize=1)
    def convolved(kernel: str, stride: int, padding: str) -> tuple[Array, Array]:
        """The padded image and the output."""
        layer = Conv2D(1, 1, kernels[kernel].shape, stride, padding, rng=0)
        layer.W = kernels[kernel][:, :, None, None]
        y = layer(x[None, :, :, None])
        return layer.steps["padded"][0, :, :, 0], y[0, :, :, 0]

    @functools.lru_cache(maxsize=1)
    def pictures(kernel: str, stride: int, padding: str) -> Canvas:
        return _side_by_side(INPUT_NAMES[padding], *convolved(kernel, stride, padding))

    def count(axis: int, kernel: str, stride: int, padding: str, **_: Any) -> int:
        return convolved(kernel, stride, padding)[1].shape[axis]

    def view(row: int, column: int, kernel: str, stride: int, padding: str) -> View:
        weights, (padded, y) = kernels[kernel], convolved(kernel, stride, padding)
        row, column = min(row, y.shape[0] - 1), min(column, y.shape[1] - 1)
        top, left, (height, width) = row * stride, column * stride, weights.shape
        window = np.s_[top : top + height, left : left + width]
        work = show({"kernel": weights, "window × kernel": padded[window] * weights})
        readout = (
            f"The window starts at row {top}, column {left}. "
            f"Its products add up to `y[{row}, {column}] = {format_numbers(y[row, column])[0]}`."
        )
        if as_numbers:
            covered, filled = np.zeros(padded.shape, bool), np.zeros(y.shape, bool)
            covered[window] = filled[row, column] = True
            before = show({INPUT_NAMES[padding]: padded}, mark=covered)
            return View(readout, before + work + show(y=y, mark=filled))

        canvas = pictures(kernel, stride, padding)
        with canvas.frame() as (before, after):
            for ax, down, across, size in [
                (before, top, left, (width, height)),
                (after, row, column, (1, 1)),
            ]:
                box = Rectangle((across - 0.5, down - 0.5), *size, fill=False, color=GREEN, linewidth=3)
                ax.add_artist(box)
                # In a photo the box is a speck, so lines lead to it.
                ax.axvline(box.get_center()[0], color=GREEN, linewidth=1)
                ax.axhline(box.get_center()[1], color=GREEN, linewidth=1)
        return View(readout, show(window=padded[window]) + work, canvas.picture)

    start = min(1, x.shape[1] - first.shape[1])  # the first window to touch the default image's edge
    return Explorer(
        "a kernel sliding over an image",
        view,
        row=Index("row of y", functools.partial(count, 0), most=x.shape[0]),
        column=Index("column of y", functools.partial(count, 1), most=x.shape[1], start=start),
        kernel=Choice("kernel", kernels, menu=True),
        stride=Choice("stride", [1, 2, 3]),
        padding=Choice("padding", INPUT_NAMES),
    )


def _plane(value: ArrayLike, name: str, longest: int) -> Array:
    """An image or a kernel without the axes of length 1 that a layer wants for the batch and the channels."""
    array = as_finite(value, name)
    plane = np.atleast_2d(array if array.ndim == 2 else array.squeeze())
    if plane.ndim != 2 or max(plane.shape) > longest:
        raise ValueError(
            f"{name} has shape {array.shape}, but the explorer takes (height, width), at most {longest} a "
            "side. Take a slice, or make a colour image grey with image.mean(axis=-1)."
        )
    return plane.astype(np.float64)


def _side_by_side(name: str, padded: Array, y: Array) -> Canvas:
    canvas = Canvas("The image with the window marked, beside the output", columns=2, size=(760, 250))
    with canvas.background() as (before, after):
        reach = np.percentile(np.abs(y), 99) or 1  # a few strong edges would leave the rest pale
        before.imshow(padded, cmap="gray", interpolation="antialiased")
        after.imshow(y, cmap="PuOr_r", vmin=-reach, vmax=reach, interpolation="antialiased")
        before.set(title=f"{name} {padded.shape}")
        after.set(title=f"y {y.shape}: orange is above 0")
    return canvas
