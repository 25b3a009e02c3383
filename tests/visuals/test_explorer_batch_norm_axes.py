import itertools
import re

import numpy as np
import pytest
from matplotlib.figure import Figure

from nnlab.checks.reference import keras, tf
from nnlab.visuals import explorers, groups, show


def axis_sets(rank):
    return [axes for count in range(1, rank + 1) for axes in itertools.combinations(range(rank), count)]


@pytest.mark.parametrize(
    ("shape", "names", "with_a_layer"),
    [
        ((4, 3), "NC", 2),
        ((2, 3, 4), "NTC", 5),
        ((2, 3, 4, 2), "NHWC", 10),
        ((2, 3, 2, 4), "NCHW", 10),
        ((2, 1, 3, 2, 4), "NDHWC", 19),
    ],
)
def test_the_printed_calls_give_the_printed_numbers(shape, names, with_a_layer):
    x = np.random.default_rng(0).normal(3, 2, shape)
    explorer = explorers.batch_norm_axes(x, names)
    layers = 0
    for axes in axis_sets(len(shape)):
        view = explorer.view(axes=axes, step="normalized")
        moments, *layer = re.findall("`(.+?)`", view.readout)
        mean, variance = eval(moments, {"tf": tf, "x": tf.constant(x)})
        arrays = {"x": x, "mean": mean, "variance": variance}
        if layer:
            layers += 1
            arrays["normalized"] = eval(layer[0], {"keras": keras, "x": x})
        assert view.table.text.startswith(show(arrays, names=names, over=axes, limit=(6, 8)).text), axes
    assert layers == with_a_layer


@pytest.mark.parametrize(
    ("names", "axes", "name"),
    [
        ("NHWC", (0, 1, 2), "is batch normalization:"),
        ("NHWC", (1, 2, 3), "is layer normalization:"),
        ("NHWC", (1, 2), "is instance normalization"),
        ("NHWC", (3,), "as transformers use it"),
        ("NHWC", (0,), "per activation"),
        ("NHWC", (0, 2), "no usual name"),
        ("NCHW", (0, 2, 3), "is batch normalization:"),
        ("NCHW", (0, 1, 2), "no usual name"),
        ("time, batch, width, features", (0, 2, 3), "is layer normalization:"),
    ],
)
def test_usual_names_follow_the_axis_names(names, axes, name):
    assert name in explorers.batch_norm_axes(names=names).view(axes=axes).readout


def test_every_extreme():
    explorer = explorers.batch_norm_axes()
    for values in explorer.extremes():
        view = explorer.view(**values)
        if values["axes"]:
            assert view.readout.startswith("1 group of 24.")
            assert "11.5a" in view.table.text
            assert view.table.text.split("\n\n")[-1].startswith(values["step"])
        else:
            assert view.readout.startswith("Tick at least one axis.")


def test_it_starts_as_batch_norm_with_scale_2_and_offset_1():
    text = explorers.batch_norm_axes().view().table.text
    assert f"{2 * -11 / np.sqrt(143 / 3 + 1e-3) + 1:.3f}a" in text


def test_a_large_array_is_abbreviated_and_copied():
    x = np.ones((8, 32, 32, 3))
    explorer = explorers.batch_norm_axes(x)
    x[:] = 7
    view = explorer.view(step="mean")
    assert "3 groups of 8,192" in view.readout
    assert "…" in view.table.text and "1a" in view.table.text and "7a" not in view.table.text


@pytest.mark.parametrize(
    ("x", "names", "message"),
    [
        ([1, 2, 3], None, "2 to 5 axes"),
        (np.zeros((1,) * 6), None, "2 to 5 axes"),
        (np.zeros((0, 3)), None, "1 to 5,000,000"),
        (np.broadcast_to(0.0, (10**5, 10**5)), None, "1 to 5,000,000"),
        ([[1, np.nan]], None, "Remove or fill"),
        (np.zeros((2, 3)), "NHWC", "one name to each axis"),
    ],
)
def test_refusals(x, names, message):
    with pytest.raises(ValueError, match=message):
        explorers.batch_norm_axes(x, names)


def test_a_large_array_of_rank_five_shows_both_ends_of_every_axis():
    x = np.random.default_rng(0).normal(size=(8, 10, 6, 7, 3))
    view = explorers.batch_norm_axes(x).view(axes=(1, 2, 3), step="mean")
    table_of_x = view.table.text.split("mean")[0]
    for end in ["N=0", "N=7", "D=0", "D=9", "H=0", "H=5", "W=0", "W=6", "C=0", "C=2"]:
        assert end in table_of_x
    assert "Scroll" in view.readout


@pytest.mark.parametrize(
    "x",
    [
        np.arange(60).reshape(10, 6) ** 2,
        [[1, 2], [4, 9]],
        np.float16([[1, 900], [2, 1]]),
        1e5 + np.eye(3) / 7,
    ],
    ids=["integers", "list", "float16", "far from zero"],
)
def test_the_printed_calls_hold_for_data_of_any_type(x):
    readout = explorers.batch_norm_axes(x).view().readout
    moments, normalized = (
        eval(call, {"tf": tf, "keras": keras, "np": np, "x": x}) for call in re.findall("`(.+?)`", readout)
    )
    mean, variance = np.float64(x).mean(0, keepdims=True), np.float64(x).var(0, keepdims=True)
    np.testing.assert_allclose(moments, [mean, variance])
    np.testing.assert_allclose(normalized, (x - mean) / np.sqrt(variance + 1e-3), atol=1e-6)
    assert "Scroll" not in readout


@pytest.mark.parametrize(
    ("shape", "names", "down", "across"),
    [
        ((2, 2, 3, 2), "NHWC", ["N=0", "N=1"], ["C=0", "C=1"]),
        ((2, 3, 2, 4), "NCHW", ["N=0", "N=1"], ["C=0", "C=1", "C=2"]),
        ((2, 2, 3, 2), (), [], []),
        ((2, 3), "row column", [], []),
    ],
)
def test_a_map_of_groups_labels_its_blocks(shape, names, down, across):
    ax = Figure().subplots()
    groups(ax, shape, over=(0,), names=names)
    assert [label.get_text() for label in ax.get_yticklabels()] == down
    assert [label.get_text() for label in ax.get_xticklabels()] == across
