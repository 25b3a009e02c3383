"""Losses, optimizers and whole training runs against Keras."""

import copy

import numpy as np
import parity
import pytest

import nnlab as nn
from nnlab import compare
from nnlab.checks.reference import keras, tf


@pytest.mark.parametrize("shape", [(1, 2), (5, 3), (3, 5, 4), (2, 3, 1, 4)], ids=str)
@pytest.mark.parametrize(("name", "options"), [loss[:2] for loss in parity.LOSSES], ids=str)
def test_losses_with_soft_labels(name, options, shape):
    per_sample, gradient, _ = parity.measure_loss(name, options, shape)
    assert max(per_sample, gradient) <= 1e-10


@pytest.mark.parametrize("shape", [(5, 3), (2, 5, 3), (3, 3, 3)], ids=str)
def test_class_numbers_over_tables_and_sequences(shape):
    rng = np.random.default_rng(0)
    logits, labels = tf.constant(rng.normal(size=shape)), rng.integers(3, size=shape[:-1])
    with tf.GradientTape() as tape:
        tape.watch(logits)
        theirs = keras.losses.SparseCategoricalCrossentropy(from_logits=True, dtype="float64")(labels, logits)
    loss = nn.CategoricalCrossEntropy(from_logits=True)
    compare(loss.average_loss(logits, labels), theirs)
    compare(loss.backward(), tape.gradient(theirs, logits))
    compare(nn.CategoricalCrossEntropy().average_loss(tf.nn.softmax(logits), labels), theirs)
    hits = keras.metrics.sparse_categorical_accuracy(labels, logits).numpy()
    compare(nn.accuracy(logits, labels), hits.mean(dtype=np.float64))


@pytest.mark.parametrize("decay", [{}, {"weight_decay": 0.25}], ids=str)
@pytest.mark.parametrize(("name", "options"), parity.OPTIMIZERS)
def test_each_optimizer_follows_keras_for_50_steps(name, options, decay):
    assert parity.measure_optimizer(name, {"learning_rate": 1 / 64} | options | decay) <= 1e-10


@pytest.mark.parametrize(("name", "options"), [parity.OPTIMIZERS[1], parity.OPTIMIZERS[-2]], ids=str)
def test_a_batch_norm_network_follows_keras_for_20_steps(name, options):
    X, y = nn.datasets.spiral(20)
    ours = nn.Sequential(
        [nn.Dense(2, 8, rng=0), nn.BatchNorm(), nn.ReLU(), nn.Dense(8, 3, rng=1), nn.Softmax()]
    )
    ours(X)
    L, f64 = keras.layers, {"dtype": "float64"}
    layers = [L.Dense(8, **f64), L.BatchNormalization(**f64), L.ReLU(**f64), L.Dense(3, **f64)]
    theirs = keras.Sequential([keras.Input((2,), **f64), *layers])
    names = ["0.W", "0.b", "1.gamma", "1.beta", "1.moving_mean", "1.moving_variance", "3.W", "3.b"]
    theirs.set_weights([{**ours.params, **ours.state}[key].copy() for key in names])

    optimizer, losses = getattr(keras.optimizers, name)(1 / 64, **options), []
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, **f64)
    for _ in range(20):
        with tf.GradientTape() as tape:
            losses.append(loss(y, theirs(X, training=True)))
        optimizer.apply(tape.gradient(losses[-1], theirs.trainable_weights), theirs.trainable_weights)
    setup = {"loss": nn.CategoricalCrossEntropy(), "optimizer": getattr(nn, name)(1 / 64, **options)}
    fitted = copy.deepcopy(ours)
    history = nn.fit(fitted, X, y, **setup, epochs=20, batch_size=len(X), shuffle=False, progress=False)
    for _ in range(20):  # by hand, the moving statistics follow Keras's too
        setup["loss"](ours(X, training=True), y)
        ours.backward(setup["loss"].backward())
        setup["optimizer"].step(ours)

    compare(history.loss, losses, tolerance=1e-8)
    compare(fitted(X, training=True), copy.deepcopy(ours)(X, training=True), tolerance=1e-8)
    arrays, weights = {**ours.params, **ours.state}, dict(zip(names, theirs.get_weights(), strict=True))
    # Batch norm cancels the first bias, so it stays at zero and has no scale to be relative to.
    assert np.abs([arrays.pop("0.b"), weights.pop("0.b")]).max() < 1e-8
    compare(arrays, weights, tolerance=1e-8)
