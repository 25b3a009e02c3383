"""The sliding kernel of lesson 16."""

import numpy as np
import pytest
from scipy.signal import correlate2d

from nnlab.visuals import explorers
from nnlab.visuals.explorers.convolution import KERNELS

IMAGE = np.array([[1, 1, 1, 5, 5, 5]] * 3 + [[1] * 6] * 2)
SAME_MARGINS = {1: ((1, 1), (1, 1)), 2: ((1, 1), (0, 1)), 3: ((0, 1), (0, 0))}


def test_every_extreme_reads_out_scipys_value_and_marks_one_window():
    explorer = explorers.slide_kernel()
    for values in explorer.extremes():
        stride = values["stride"]
        padded = np.pad(IMAGE, SAME_MARGINS[stride] if values["padding"] == "same" else 0)
        y = correlate2d(padded, KERNELS[values["kernel"]], mode="valid")[::stride, ::stride]
        row, column = np.minimum((values["row"], values["column"]), np.subtract(y.shape, 1))

        view = explorer.view(**values)
        assert f"y[{row}, {column}] = {y[row, column]}`" in view.readout
        assert f"x {padded.shape}" in view.table.text
        assert f"y {y.shape}" in view.table.text
        assert view.table.text.count("*") == 9 + 1


def test_padding_makes_an_edge_where_the_image_has_none():
    explorer = explorers.slide_kernel()
    assert "y[0, 1] = 12`" in explorer.view().readout
    assert "y[1, 5] = -15`" in explorer.view(padding="same", row=1, column=5).readout


def test_the_sliders_end_at_the_last_window():
    bar, _, text = explorers.slide_kernel().widget.children
    row, column, _, stride, padding = bar.children
    assert (row.max, column.max) == (2, 3)
    padding.children[1].value = "same"
    row.value, column.value = 4, 5
    assert "y[4, 5]" in text.value
    padding.children[1].value, stride.children[1].value = "valid", 3
    assert (row.value, row.max, column.value, column.max) == (0, 0, 1, 1)
    assert "y[0, 1]" in text.value


@pytest.mark.parametrize(("shape", "drawn"), [((4, 6), False), ((1, 4, 6, 1), False), ((28, 40), True)])
def test_own_image_and_kernel(shape, drawn):
    image, kernel = np.random.default_rng(0).integers(0, 256, shape, np.uint8), [[1, 0, -1.5], [2, 1, 0]]
    y = correlate2d(image.squeeze().astype(float), kernel, mode="valid")
    view = explorers.slide_kernel(image, kernel).view(row=2, column=3)
    assert f"y[2, 3] = {y[2, 3]:g}`" in view.readout
    assert (view.picture is not None) == drawn


@pytest.mark.parametrize(
    ("image", "kernel", "message"),
    [
        (np.ones((8, 8, 3)), None, "grey"),
        (np.ones((3, 1001)), None, "at most 1000"),
        (None, np.ones((6, 6)), "at most 5"),
        (np.ones((2, 2)), None, "does not fit"),
    ],
)
def test_refusals(image, kernel, message):
    with pytest.raises(ValueError, match=message):
        explorers.slide_kernel(image, kernel)
