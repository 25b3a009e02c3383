import numpy as np
import pytest
from scipy import special

from nnlab.visuals import explorers


def test_every_extreme_shows_scipys_softmax():
    explorer = explorers.logits_and_temperature()
    for values in explorer.extremes():
        logits = np.array([values[f"logit{place}"] for place in range(3)]) / values["temperature"]
        cat, dog, owl = special.softmax(logits)
        readout = explorer.view(**values).readout
        assert f"cat {cat:.3f}, dog {dog:.3f}, owl {owl:.3f}" in readout
        assert f"{np.exp(logits[0] - logits[1]):.3g} times" in readout


def test_the_picture_follows_the_gaps_and_the_temperature_but_not_a_common_shift():
    explorer = explorers.logits_and_temperature()
    start = explorer.view()
    assert explorer.view(logit0=4, logit1=3, logit2=1).picture.png == start.picture.png
    assert explorer.view(logit2=4).picture.png != start.picture.png
    assert explorer.view(temperature=5).picture.png != start.picture.png


def test_the_owl_leaves_the_odds_of_cat_against_dog_alone():
    explorer = explorers.logits_and_temperature()
    for owl in (-5, 5):
        assert "cat is 2.72 times as likely as dog" in explorer.view(logit2=owl).readout


@pytest.mark.parametrize("logits", [[2, 1, -20], [0.1, 1000, -3.33, 7]])
def test_own_logits_are_where_it_starts(logits):
    names = ["ant", "bee", "fly", "temperature"][: len(logits)]
    shares = ", ".join(f"{name} {p:.3f}" for name, p in zip(names, special.softmax(logits), strict=True))
    explorer = explorers.logits_and_temperature(logits, names)
    assert list(explorer.values.values()) == [*logits, 1]
    assert shares in explorer.view().readout


@pytest.mark.parametrize(
    ("logits", "names", "message"), [(np.eye(3), None, "one row"), ([1, 2], ["a"], "one name")]
)
def test_refusals(logits, names, message):
    with pytest.raises(ValueError, match=message):
        explorers.logits_and_temperature(logits, names)
