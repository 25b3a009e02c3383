import re

import pytest
from sklearn.metrics import log_loss

from nnlab.visuals import explorers


def mean_loss(view):
    return float(re.search(r"Mean loss ([\d.]+),", view.readout)[1])


def test_every_extreme_shows_scikit_learns_loss():
    explorer = explorers.loss_and_confidence()
    pictures = set()
    for values in explorer.extremes():
        view, right = explorer.view(**values), values["right"]
        expected = log_loss([1] * right + [0] * (10 - right), [values["confidence"]] * 10, labels=[0, 1])
        assert mean_loss(view) == pytest.approx(expected, abs=5e-4)
        assert f"accuracy {10 * right}%" in view.readout
        pictures.add(view.picture.png)
    assert len(pictures) == 4


@pytest.mark.parametrize(("right", "best"), [(7, 0.7), (8, 0.8), (10, 0.999)])
def test_the_loss_is_lowest_where_confidence_meets_accuracy(right, best):
    explorer = explorers.loss_and_confidence()
    losses = {
        confidence: mean_loss(explorer.view(confidence=confidence, right=right))
        for confidence in explorer.controls["confidence"].values
    }
    assert min(losses, key=losses.get) == best


def test_with_no_wrong_answer_none_is_priced():
    assert (
        "0.001 each, and none wrong."
        in explorers.loss_and_confidence().view(confidence=0.999, right=10).readout
    )
