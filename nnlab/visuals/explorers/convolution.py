"""Lesson 16: one kernel, one window at a time."""

import numpy as np

from nnlab.layers.convolution import Conv2D
from nnlab.visuals.arrays import show
from nnlab.visuals.controls import Choice, Slider
from nnlab.visuals.explorer import Explorer, View

KERNELS = {
    "vertical edge": [[-1, 0, 1], [-1, 0, 1], [-1, 0, 1]],
    "horizontal edge": [[-1, -1, -1], [0, 0, 0], [1, 1, 1]],
    "spot": [[0, -1, 0], [-1, 4, -1], [0, -1, 0]],
    "shift": [[0, 0, 0], [0, 0, 1], [0, 0, 0]],
}


def slide_kernel() -> Explorer:
    """Move a 3×3 kernel over a dim image with one bright corner."""
    image = np.ones((5, 6))  # not zeros, so that the padding stands out
    image[:3, 3:] = 5

    def view(window: int, kernel: str, stride: int, padding: str) -> View:
        layer = Conv2D(1, 1, 3, stride, padding, rng=0)
        layer.W = np.reshape(KERNELS[kernel], (3, 3, 1, 1))
        y = layer(image[None, :, :, None])[0, :, :, 0]
        padded, weights = layer.steps["padded"][0, :, :, 0], layer.W[:, :, 0, 0]

        number = (window - 1) % y.size  # after the last window, start again
        row, column = divmod(number, y.shape[1])
        products = layer.steps["windows"][0, row, column, :, :, 0] * weights
        covered, filled = np.zeros(padded.shape, bool), np.zeros(y.shape, bool)
        covered[row * stride : row * stride + 3, column * stride : column * stride + 3] = True
        filled[row, column] = True

        table = (
            show({"padded x" if padding == "same" else "x": padded}, mark=covered)
            + show({"kernel": weights, "window × kernel": products})
            + show(y=y, mark=filled)
        )
        readout = (
            f"Window {number + 1} of {y.size} starts at row {row * stride}, column {column * stride}. "
            f"Its nine products add up to `y[{row}, {column}] = {y[row, column]:z.0f}`."
        )
        return View(readout, table=table)

    return Explorer(
        "a kernel sliding over an image",
        view,
        window=Slider("window", range(1, image.size + 1), start=2),
        kernel=Choice("kernel", KERNELS, menu=True),
        stride=Choice("stride", [1, 2, 3]),
        padding=Choice("padding", ["valid", "same"]),
    )
