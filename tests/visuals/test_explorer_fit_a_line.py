import numpy as np
import pytest
from sklearn.metrics import mean_squared_error

from nnlab.visuals import explorers
from nnlab.visuals.explorers.start_here import HOURS, SOLD


def error(view):
    return float(view.readout.split()[-1])


def test_every_extreme_shows_scikit_learns_error():
    explorer = explorers.fit_a_line()
    pictures = set()
    for values in explorer.extremes():
        view = explorer.view(**values)
        expected = mean_squared_error(SOLD, np.polyval([values["slope"], values["intercept"]], HOURS))
        assert error(view) == pytest.approx(expected, abs=5e-3)
        pictures.add(view.picture.png)
    assert len(pictures) == 4


def test_the_sliders_reach_the_best_line_that_the_lesson_names():
    explorer = explorers.fit_a_line()
    assert np.polyfit(HOURS, SOLD, 1) == pytest.approx([3, 4])
    assert 3 in explorer.controls["slope"].values and 4 in explorer.controls["intercept"].values
    assert error(explorer.view(slope=3, intercept=4)) == 2
