"""The attention weights of lesson 17."""

import re

import numpy as np
import pytest
from scipy.special import softmax

from nnlab.visuals import explorers

WORDS = ["we", "sat", "by", "the", "river"]


def weights(view):
    return [float(number) for number in re.findall(r"\d\.\d\d", view.readout)]


def test_every_extreme_reads_out_the_softmax_of_the_cosines():
    explorer = explorers.attention_weights()
    for values in explorer.extremes():
        row, view = WORDS.index(values["word"]), explorer.view(**values)
        seen = {"none": 5, "causal": row + 1, "earlier only": row}[values["mask"]]
        if seen == 0:
            assert "may see no key" in view.readout
            continue
        angles = np.radians(72 * (row - np.arange(seen)) + values["turn"])
        expected = softmax(values["length"] * np.cos(angles) / np.sqrt(2))
        assert weights(view) == pytest.approx([*expected, *[0] * (5 - seen)], abs=0.0051)


def test_a_fifth_of_a_turn_back_finds_the_previous_word():
    explorer = explorers.attention_weights()
    before, turned = explorer.view(), explorer.view(turn=-72, length=32)
    assert weights(turned) == [0, 1, 0, 0, 0]
    assert turned.picture.png != before.picture.png


@pytest.mark.parametrize("words", ["a b c a d e f", list("abcadef")])
def test_own_words_with_one_that_comes_twice(words):
    explorer = explorers.attention_weights(words)
    back = explorer.controls["turn"].values[21 - 6]
    assert weights(explorer.view(word="a (word 4)", turn=back, length=32)) == [0, 0, 1, 0, 0, 0, 0]
    assert weights(explorer.view(word="a (word 1)", turn=back, length=32)) == [0, 0, 0, 0, 0, 0, 1]


@pytest.mark.parametrize("words", ["", "川のそばに座った", "word " * 13])
def test_too_few_or_too_many_words(words):
    with pytest.raises(ValueError, match="2 to 12 words"):
        explorers.attention_weights(words)
