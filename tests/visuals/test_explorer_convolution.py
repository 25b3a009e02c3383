"""The sliding kernel of lesson 16."""

import numpy as np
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
        row, column = divmod((values["window"] - 1) % y.size, y.shape[1])

        view = explorer.view(**values)
        assert f"y[{row}, {column}] = {y[row, column]}`" in view.readout
        assert f"x {padded.shape}" in view.table.text
        assert f"y {y.shape}" in view.table.text
        assert view.table.text.count("*") == 9 + 1


def test_padding_makes_an_edge_where_the_image_has_none():
    explorer = explorers.slide_kernel()
    assert "y[0, 1] = 12`" in explorer.view().readout
    assert "y[1, 5] = -15`" in explorer.view(padding="same", window=12).readout
