"""The explorer of lesson 07: moving statistics catch up."""

import re

import pytest

from nnlab.visuals import explorers


@pytest.fixture(scope="module")
def explorer():
    return explorers.moving_statistics()


def figures(view):
    """The moving mean and variance, then the mean and deviation that inference gives."""
    text = view.readout.replace("−", "-")
    return [float(number) for number in re.findall(r"(?:mean|variance|deviation) (-?\d+\.\d+)", text)]


def test_every_extreme(explorer):
    trained = []
    for values in explorer.extremes():
        view = explorer.view(**values)
        if values["steps"] == 0:
            assert figures(view) == [0, 1, 5, 2]  # a fresh layer passes the data through
            assert "count for 100%" in view.readout
        else:
            assert f"count for {values['momentum'] ** 500:.0%}" in view.readout
            trained.append(view.picture.png)
    assert len(set(trained)) == len(trained) == 16


@pytest.mark.parametrize("size", [1, 2, 8, 64])
@pytest.mark.parametrize("momentum", [0.99, 0.999])
def test_statistics_follow_their_expected_values(explorer, momentum, size):
    mean, variance, _, _ = figures(explorer.view(steps=500, momentum=momentum, size=size))
    start = momentum**500
    assert mean == pytest.approx((1 - start) * 5, abs=0.3)
    assert variance == pytest.approx(start + (1 - start) * 4 * (size - 1) / size, abs=0.4)


def test_inference_is_right_once_they_have_caught_up(explorer):
    assert figures(explorer.view(steps=100))[2] > 1
    assert figures(explorer.view(steps=500))[2:] == pytest.approx([0, 1], abs=0.05)


def test_batches_of_one_blow_inference_up(explorer):
    _, variance, _, deviation = figures(explorer.view(steps=500, momentum=0.9, size=1))
    assert (variance, deviation) == (0, pytest.approx(2 / 1e-3**0.5, abs=0.01))


def test_own_mean_and_variance():
    view = explorers.moving_statistics(mean=-30, variance=0.25).view(steps=500, momentum=0.9)
    assert figures(view) == pytest.approx([-30, 0.25, 0, 1], abs=0.06)
    with pytest.raises(ValueError, match="above 0"):
        explorers.moving_statistics(variance=-1)
