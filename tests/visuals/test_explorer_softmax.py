import numpy as np
from scipy import special

from nnlab.visuals import explorers


def test_every_extreme_shows_scipys_softmax():
    explorer = explorers.logits_and_temperature()
    for values in explorer.extremes():
        logits = np.array([values["cat"], values["dog"], values["owl"]]) / values["temperature"]
        cat, dog, owl = special.softmax(logits)
        readout = explorer.view(**values).readout
        assert f"cat {cat:.3f}, dog {dog:.3f}, owl {owl:.3f}" in readout
        assert f"{np.exp(logits[0] - logits[1]):.3g} times" in readout


def test_the_picture_follows_the_gaps_and_the_temperature_but_not_a_common_shift():
    explorer = explorers.logits_and_temperature()
    start = explorer.view()
    assert explorer.view(cat=4, dog=3, owl=1).picture.png == start.picture.png
    assert explorer.view(owl=4).picture.png != start.picture.png
    assert explorer.view(temperature=5).picture.png != start.picture.png


def test_the_owl_leaves_the_odds_of_cat_against_dog_alone():
    explorer = explorers.logits_and_temperature()
    for owl in (-5, 5):
        assert "cat is 2.72 times as likely as dog" in explorer.view(owl=owl).readout
