import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nnlab as nn


def test_the_figures_published_in_neural_networks_from_scratch():
    random = np.random.RandomState(0)
    X, y = nn.datasets.spiral(100, 3, rng=random)
    layers = [nn.Dense(2, 3, 0.01, rng=random), nn.ReLU(), nn.Dense(3, 3, 0.01, rng=random), nn.Softmax()]
    probabilities = nn.Sequential(layers)(X.astype(np.float32))
    assert nn.CategoricalCrossEntropy().average_loss(probabilities, y) == pytest.approx(1.0986104, abs=1.2e-7)
    assert nn.accuracy(probabilities, y) == 0.34


@pytest.mark.parametrize("make", [nn.datasets.spiral, nn.datasets.vertical])
@pytest.mark.parametrize("seed", [int, np.random.default_rng, np.random.RandomState])
def test_a_seed_fixes_the_points_and_numpy_is_left_alone(make, seed):
    dot, state = np.dot, repr(np.random.get_state())  # noqa: NPY002
    assert_array_equal(make(rng=seed(1))[0], make(rng=seed(1))[0])
    assert not np.array_equal(make(rng=seed(1))[0], make(rng=seed(2))[0])
    assert np.dot is dot
    assert repr(np.random.get_state()) == state  # noqa: NPY002


def test_shapes_and_ranges():
    X, y = nn.datasets.sine(4)
    assert_allclose(np.hstack([X, y]), [[0, 0], [0.25, 1], [0.5, 0], [0.75, -1]], atol=1e-15)
    X_train, y_train, X_test, y_test = nn.datasets.digits(images=True)
    assert (X_train.shape, y_train.shape, len(X_test), len(y_test)) == ((1347, 8, 8, 1), (1347,), 450, 450)
    photos = nn.datasets.photos()
    assert photos.shape == (2, 107, 160, 3)
    assert (X_train.min(), X_train.max(), photos.min(), photos.max()) == (0, 1, 0, 1)


def test_prose_is_long_running_text_whose_end_is_not_in_its_start():
    text = nn.datasets.prose()
    assert len(text) > 100_000
    assert sum(character.isalpha() or character == " " for character in text) > 0.9 * len(text)
    assert "\n" not in text
    start, end = text[:-20_000], text[-20_000:]
    assert [sentence for sentence in end.split(". ")[1:] if f". {sentence}. " in start] == []
