"""The explorer of lesson 01, and what the lesson says a reader will find in it."""

import numpy as np
import pytest

from nnlab.visuals import explorers
from nnlab.visuals.explorers.dense import _data_sets


@pytest.fixture(scope="module")
def explorer():
    return explorers.weights_move_a_line()


def test_every_extreme_counts_the_points_and_draws_its_own_picture(explorer):
    pictures = set()
    for values in explorer.extremes():
        X, labels = _data_sets()[values["data"]]
        right = np.sum((X @ [values["w0"], values["w1"]] + values["b"] > 0) == labels)
        view = explorer.view(**values)
        assert view.readout.startswith(f"{right} of 60")
        assert "passes 1.41 from the origin" in view.readout
        pictures.add(view.picture.png)
    assert len(pictures) == 16


def test_halving_keeps_the_line_and_negating_swaps_its_sides(explorer):
    solved, halved = explorer.view(w0=1, w1=1, b=-2.4), explorer.view(w0=0.5, w1=0.5, b=-1.2)
    assert solved.readout.startswith("60 of 60")
    assert halved.readout == solved.readout
    assert halved.picture.png != solved.picture.png
    assert explorer.view(w0=-1, w1=-1, b=2.4).readout.startswith("0 of 60")


def test_zero_weights_draw_no_line(explorer):
    assert "no line" in explorer.view(w0=0, w1=0, b=1).readout


@pytest.mark.parametrize(("data", "with_bias", "best"), [("clouds", False, 40), ("spiral", True, 41)])
def test_best_scores_are_those_that_the_lesson_quotes(explorer, data, with_bias, best):
    X, labels = _data_sets()[data]
    w0, w1, biases = (explorer.controls[name].values for name in ("w0", "w1", "b"))
    products = X @ np.reshape(np.meshgrid(w0, w1), (2, -1))
    scores = [((products + b > 0) == labels[:, None]).sum(0) for b in (biases if with_bias else [0])]
    assert np.max(scores) == best


def test_own_points_on_any_scale_can_be_parted():
    X, y = [[1500, 0.1], [1600, 0.3], [1900, 0.2], [2000, 0.4]], ["small", "small", "tall", "tall"]
    assert explorers.weights_move_a_line(X, y).view(w0=1, w1=0).readout.startswith("4 of 4")
    with pytest.raises(ValueError, match="takes 2 classes, but y has 4"):
        explorers.weights_move_a_line(X, range(4))
