"""The networks of lessons 16 and 18 reach their promised accuracy on data that they never trained on."""

import numpy as np
import pytest

import nnlab

LOSS = nnlab.CategoricalCrossEntropy(from_logits=True)


def convolutional_accuracy(seed):
    rng = np.random.default_rng(seed)
    X_train, labels_train, X_test, labels_test = nnlab.datasets.digits(images=True)
    model = nnlab.Sequential(
        [
            nnlab.Conv2D(1, 16, 3, padding="same", rng=rng),
            nnlab.BatchNorm(momentum=0.9),
            nnlab.ReLU(),
            nnlab.MaxPool2D(2),
            nnlab.Conv2D(16, 32, 3, padding="same", rng=rng),
            nnlab.BatchNorm(momentum=0.9),
            nnlab.ReLU(),
            nnlab.Flatten(),
            nnlab.Dense(4 * 4 * 32, 10, rng=rng),
        ]
    )
    for rate, epochs in [(0.003, 10), (0.0005, 4)]:
        settings = dict(loss=LOSS, optimizer=nnlab.Adam(rate), epochs=epochs, rng=rng, progress=False)
        nnlab.fit(model, X_train, labels_train, **settings)
    return nnlab.accuracy(model.predict(X_test), labels_test)


def transformer_scores(seed):
    """Each digit is an address. Return the accuracy, and how often attention peaks at that address."""
    codes = np.random.default_rng(0).choice(8**8, 3000, replace=False)
    X = np.stack(np.unravel_index(codes, (8,) * 8), axis=1)
    labels = np.take_along_axis(X, X, axis=1)
    X_train, X_test = X[:2000], X[2000:]
    assert not set(map(tuple, X_train)) & set(map(tuple, X_test))

    rng = np.random.default_rng(seed)
    attention = nnlab.MultiHeadAttention(16, heads=1, rng=rng)
    dense = [nnlab.Dense(16, 32, rng=rng), nnlab.ReLU(), nnlab.Dense(32, 16, rng=rng)]
    model = nnlab.Sequential(
        [
            nnlab.Embedding(8, 16, rng=rng),
            nnlab.PositionEmbedding(8, 16, rng=rng),
            nnlab.Residual(nnlab.Sequential([nnlab.LayerNorm(), attention])),
            nnlab.Residual(nnlab.Sequential([nnlab.LayerNorm(), *dense])),
            nnlab.LayerNorm(),
            nnlab.Dense(16, 8, rng=rng),
        ]
    )
    settings = dict(loss=LOSS, optimizer=nnlab.Adam(0.005), epochs=6, rng=rng, progress=False)
    nnlab.fit(model, X_train, labels[:2000], **settings)
    accuracy = nnlab.accuracy(model(X_test), labels[2000:])
    return accuracy, np.mean(attention.steps["weights"][:, 0].argmax(-1) == X_test)


@pytest.mark.parametrize("seed", [0, 1])
def test_convolutional_network_reads_98_percent_of_held_out_digits(seed):
    assert convolutional_accuracy(seed) >= 0.98


@pytest.mark.parametrize("seed", [0, 1])
def test_transformer_solves_99_percent_of_its_task_by_looking_in_the_right_place(seed):
    accuracy, on_target = transformer_scores(seed)
    assert accuracy >= 0.99
    assert on_target >= 0.99
