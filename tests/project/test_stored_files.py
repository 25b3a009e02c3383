"""What version 0.2.0 saved still opens. Never write these files again: add a migration instead."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nnlab as nn

SAVED = Path(__file__).parents[1] / "data" / "saved"
RELEASED = SAVED.with_name("released")
EXPECTED = json.loads((RELEASED / "expected-format-2.json").read_bytes())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_the_model_that_lesson_19_saved_answers_a_raw_row():
    saved = pd.read_pickle(SAVED / "wine.pkl")
    row = dict(alcohol=13.2, ash=None, magnesium="high", flavanoids=0.7, hue=0.6, proline=650)
    probabilities = saved["model"].predict(saved["prepare"].transform(pd.DataFrame([row])))
    assert saved["classes"][probabilities.argmax()] == "third"


def upgraded(file, folder):
    nn.saving.upgrade(file, folder / "new.safetensors")
    return nn.load(folder / "new.safetensors")


def answers(saved, rows):
    y = saved["model"].predict(saved["prepare"].transform(pd.DataFrame(rows)))
    return saved["y_scaler"].inverse_transform(y) if "y_scaler" in saved else y


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", ["wine.pkl", "diabetes.pkl"])
def test_the_pickles_of_lessons_19_and_20_open_as_they_are_and_upgraded(name, tmp_path):
    expected = EXPECTED[name]
    for saved in (pd.read_pickle(RELEASED / name), upgraded(RELEASED / name, tmp_path)):
        assert nn.compare(answers(saved, expected["rows"]), np.array(expected["y"]))
        assert list(saved.get("classes", [])) == expected.get("classes", [])
        assert saved.get("target") == expected.get("target")


def test_a_pickled_model_trains_on():
    saved = pd.read_pickle(RELEASED / "wine.pkl")
    X = saved["prepare"].transform(pd.DataFrame(EXPECTED["wine.pkl"]["rows"]))
    settings = dict(loss=nn.CategoricalCrossEntropy(), optimizer=nn.Adam(0.1), epochs=30, progress=False)
    nn.fit(saved["model"], X, [0, 0], **settings)
    assert nn.accuracy(saved["model"].predict(X), [0, 0]) == 1


def test_a_pickle_from_another_scikit_learn_is_upgraded(tmp_path):
    """Its preparation has a column of over 50 words, so the rarest were counted as one."""
    saved = upgraded(SAVED / "houses-sklearn-1.6.1.pkl", tmp_path)
    assert nn.compare(answers(saved, saved["rows"]), saved["y"])


def test_the_released_sample_of_get_weights():
    expected = EXPECTED["weights.npz"]
    model = eval(expected["model"], dict(nn.layers.STOCK))
    model.set_weights(np.load(RELEASED / "weights.npz"))
    assert nn.compare(model.predict(expected["x"]), np.array(expected["y"]))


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
