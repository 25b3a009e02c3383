"""The explorer of lesson 02, and what the lesson says a reader will find in it."""

import re

import numpy as np
import pytest

from nnlab.visuals import explorers
from nnlab.visuals.explorers.activations import CURVES, X


@pytest.fixture(scope="module")
def explorer():
    return explorers.relus_fit_a_curve()


def misses(view):
    """The average miss and the worst."""
    return [float(number) for number in re.findall(r"\d\.\d+", view.readout)]


def test_at_every_extreme_only_many_bends_beat_a_line(explorer):
    for values in explorer.extremes():
        view = explorer.view(**values)
        assert values["curve"] in view.readout
        assert view.picture.png.startswith(b"\x89PNG")
        assert (misses(view)[0] < 0.05) == (values["neurons"] == 32 and values["activation"] != "none")


@pytest.mark.parametrize("curve", CURVES)
def test_without_an_activation_the_fit_is_the_best_straight_line(explorer, curve):
    x, target = X.ravel(), CURVES[curve].ravel()
    gaps = np.abs(np.polyval(np.polyfit(x, target, 1), x) - target)
    view = explorer.view(neurons=32, curve=curve, activation="none")
    assert misses(view) == pytest.approx([gaps.mean(), gaps.max()], abs=5e-4)


def test_doubling_the_neurons_gives_the_misses_that_the_lesson_quotes(explorer):
    views = [explorer.view(neurons=neurons) for neurons in (4, 8, 16)]
    assert [misses(view)[0] for view in views] == [0.065, 0.014, 0.003]
    assert len({view.picture.png for view in views}) == 3


def test_the_worst_miss_at_a_jump_stays_near_half_its_height(explorer):
    for neurons in (4, 16, 32):
        assert misses(explorer.view(neurons=neurons, curve="jump"))[1] == pytest.approx(1, abs=0.2)


def test_an_own_curve_with_one_bend_takes_two_neurons():
    explorer = explorers.relus_fit_a_curve(lambda x: 50 * max(x, 0.5))
    assert misses(explorer.view(neurons=1))[1] > 1
    assert misses(explorer.view(neurons=2)) == [0, 0]
