"""What version 0.2.0 saved still opens. Never write these files again: add a migration instead."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nnlab as nn

SAVED = Path(__file__).parents[1] / "data" / "saved"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_the_model_that_lesson_19_saved_answers_a_raw_row():
    saved = pd.read_pickle(SAVED / "wine.pkl")
    row = dict(alcohol=13.2, ash=None, magnesium="high", flavanoids=0.7, hue=0.6, proline=650)
    probabilities = saved["model"].predict(saved["prepare"].transform(pd.DataFrame([row])))
    assert saved["classes"][probabilities.argmax()] == "third"


def network():
    image = [nn.Conv2D(1, 2, 2), nn.BatchNorm(), nn.GroupNorm(2), nn.Flatten(), nn.Dense(8, 4)]
    block = nn.Residual(nn.Sequential([nn.LayerNorm(), nn.MultiHeadAttention(4, 2)]), nn.LSTM(4, 4))
    text = [nn.Embedding(5, 4), nn.PositionEmbedding(3, 4), block, nn.RMSNorm(), nn.SimpleRNN(4, 2)]
    return {"image": nn.Sequential(image), "text": nn.Sequential(text)}


@pytest.mark.parametrize("name", ["image", "text"])
def test_weights_from_get_weights_give_the_outputs_that_they_gave(name):
    model, arrays = network()[name], dict(np.load(SAVED / f"{name}.npz"))
    x, expected = arrays.pop("x"), arrays.pop("y")
    model.set_weights(arrays)
    assert nn.compare(model.predict(x), expected)
