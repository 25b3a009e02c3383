import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, QuantileRegressor

from nnlab.visuals import explorers
from nnlab.visuals.explorers.regression import DISTANCE, MINUTES


def slopes(explorer, **values):
    words = explorer.view(**values).readout.split()
    return [float(word.rstrip(",.")) for word in words if word[0].isdigit()]


def test_the_slopes_are_scikit_learns():
    explorer = explorers.outliers_pull_a_line()
    for values in explorer.extremes():
        late = np.sort(DISTANCE)[-values["outliers"]] <= DISTANCE
        data = DISTANCE[:, None], MINUTES + values["delay"] * late
        expected = [line.fit(*data).coef_[0] for line in (LinearRegression(), QuantileRegressor(alpha=0))]
        assert slopes(explorer, **values) == pytest.approx(expected, abs=0.006)


def test_it_shows_what_the_lesson_says():
    explorer = explorers.outliers_pull_a_line()
    near, far = (slopes(explorer, delay=delay, outliers=1) for delay in (5, 60))
    assert far[0] > near[0] + 2 and far[1] == near[1]
    assert slopes(explorer, delay=60, outliers=2)[1] < 2.5
    assert slopes(explorer, delay=60, outliers=3)[1] > 5
