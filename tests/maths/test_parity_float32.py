"""In float32, on the inputs that strain it, we are no further from the float64 answer than TensorFlow is."""

import numpy as np
import pytest
from scipy.special import expit, log_softmax, softmax

import nnlab as nn
from nnlab.checks.reference import keras, tf

L = keras.layers
NOISE = np.random.default_rng(0).normal(size=(256, 64))


def no_worse(ours, theirs, truth):
    """Within four roundings of the truth, the order of a sum decides who is closer, so that is a tie."""
    assert ours.dtype == np.float32
    their_error = np.nan_to_num(np.abs(np.asarray(theirs) - truth), nan=np.inf).max()
    assert np.abs(ours - truth).max() <= max(their_error, 4 * np.finfo(np.float32).eps * np.abs(truth).max())


def both_passes(layer, x, dy, **options):
    x = tf.Variable(x)
    with tf.GradientTape() as tape:
        y = layer(tf.identity(x), **options)
    return y.numpy(), tape.gradient(y, x, tf.constant(dy, y.dtype)).numpy()


NORMS = {
    "batch": (nn.BatchNorm, L.BatchNormalization),
    "layer": (nn.LayerNorm, L.LayerNormalization),
    "group": (lambda: nn.GroupNorm(4), lambda **options: L.GroupNormalization(4, **options)),
    "rms": (nn.RMSNorm, L.RMSNormalization),
}


def check_norm(name, x):
    ours, theirs = NORMS[name]
    x, layer = x.astype(np.float32), ours()
    dy = np.random.default_rng(1).standard_normal(x.shape, np.float32)
    truths = both_passes(theirs(dtype="float64"), x.astype(np.float64), dy.astype(np.float64), training=True)
    results = layer(x, training=True), layer.backward(dy)
    for triple in zip(results, both_passes(theirs(), x, dy, training=True), truths, strict=True):
        no_worse(*triple)


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize(("scale", "offset"), [(1, 1e2), (1, 1e4), (1, 1e6), (1e20, 0)])
def test_norms_on_large_values(name, scale, offset):
    check_norm(name, NOISE * scale + offset)


def test_batch_norm_on_many_pixels():
    check_norm("batch", np.random.default_rng(0).integers(256, size=(64, 128, 128, 3)))


@pytest.mark.parametrize("value", [1e4, 1e6])
def test_batch_norm_of_a_constant_is_beta(value):
    x = np.full((256, 4), value, np.float32)
    theirs = L.BatchNormalization(beta_initializer=keras.initializers.Constant(0.3))
    no_worse(nn.BatchNorm(offset=0.3)(x, training=True), theirs(x, training=True), 0.3)


@pytest.mark.parametrize("offset", [0, 1e3, 1e6, 1e8])
def test_softmax(offset):
    x = (NOISE * 5 + offset).astype(np.float32)
    no_worse(nn.Softmax()(x), tf.nn.softmax(x), softmax(x.astype(np.float64), -1))


@pytest.mark.parametrize("margin", [10, 15, 17, -100])
def test_cross_entropy_from_logits(margin):
    logits, loss = np.float32([[margin, 0]]), nn.CategoricalCrossEntropy(from_logits=True)
    y, dx = both_passes(
        lambda z: keras.losses.sparse_categorical_crossentropy(np.array([0]), z, True), logits, [1.0]
    )
    no_worse(loss(logits, [0]), y, -log_softmax([margin, 0.0])[0])
    no_worse(loss.backward(), dx, np.array([-1, 1]) * expit(-margin))


def test_cross_entropy_with_a_masked_logit():
    logits, labels = np.float32([[0, 0, -np.inf]]), np.float32([[1, 0, 0]])
    theirs = keras.losses.categorical_crossentropy(labels, logits, from_logits=True)
    no_worse(nn.CategoricalCrossEntropy(from_logits=True)(logits, labels), theirs, np.log(2))


@pytest.mark.parametrize("p", [1e-10, 1e-30])
def test_cross_entropy_of_a_tiny_probability(p):
    probabilities = np.float32([[p, 1]])
    theirs = keras.losses.sparse_categorical_crossentropy(np.array([0]), probabilities)
    no_worse(nn.CategoricalCrossEntropy()(probabilities, [0]), theirs, -np.log(p))


@pytest.mark.parametrize("classes", [1_000, 50_000])
def test_cross_entropy_of_a_perfect_prediction(classes):
    probabilities = np.eye(1, classes, dtype=np.float32)
    theirs = keras.losses.sparse_categorical_crossentropy(np.array([0]), probabilities)
    no_worse(nn.CategoricalCrossEntropy()(probabilities, [0]), theirs, 0.0)


@pytest.mark.parametrize("label", [0.0, 1.0])
def test_binary_cross_entropy_when_certain_and_wrong(label):
    p, y = np.float32([[1 - label]]), np.float32([[label]])
    no_worse(nn.BinaryCrossEntropy()(p, y), keras.losses.binary_crossentropy(y, p), -np.log(1e-7))


@pytest.mark.parametrize("logit", [-100, -17, 0, 17, 80])
def test_binary_cross_entropy_from_logits(logit):
    z, y, loss = np.float32([[logit]]), np.float32([[1]]), nn.BinaryCrossEntropy(from_logits=True)
    theirs, dz = both_passes(lambda z: keras.losses.binary_crossentropy(y, z, True), z, [1.0])
    no_worse(loss(z, y), theirs, np.logaddexp(0, -logit))
    no_worse(loss.backward(), dz, -expit(-logit))


@pytest.mark.parametrize("x", [-20, -8, 8, 20])
def test_activation_gradients_in_the_tails(x):
    slopes = [
        (nn.Sigmoid(), tf.nn.sigmoid, expit(x) * expit(-x)),
        (nn.Tanh(), tf.nn.tanh, 4 * expit(2 * x) * expit(-2 * x)),
    ]
    for layer, theirs, truth in slopes:
        layer(np.float32([x]))
        no_worse(layer.backward([1.0]), both_passes(theirs, np.float32([x]), [1.0])[1], truth)


@pytest.mark.parametrize("shape", [(2, 1_000_000), (2, 2, 500_000)])
def test_sums_along_very_long_rows(shape):
    x, zeros = np.full(shape, 0.1, np.float32), np.zeros(shape, np.float32)
    x[..., 0] = 0.3
    theirs = keras.losses.mean_squared_error(zeros, x)
    no_worse(nn.MeanSquaredError()(x, zeros), theirs, (x.astype(np.float64) ** 2).mean(-1))
    no_worse(nn.Softmax()(x), tf.nn.softmax(x), softmax(x.astype(np.float64), -1))


@pytest.mark.parametrize(
    ("layer", "sample", "name"),
    [
        (nn.Dense(1, 2), (1,), "b"),
        (nn.Dense(1, 2), (1,), "W"),
        (nn.Conv2D(1, 2, 1), (1, 1, 1), "b"),
        (nn.BatchNorm(), (2,), "beta"),
        (nn.LayerNorm(), (2,), "beta"),
        (nn.Embedding(2, 2), (), "W"),
        (nn.PositionEmbedding(1, 2), (1, 2), "W"),
    ],
)
def test_a_gradient_summed_over_a_million_rows(layer, sample, name):
    layer.set_weights({key: array.astype(np.float32) for key, array in layer.get_weights().items()})
    y = layer(np.ones((1_000_000, *sample), np.float32), training=True)
    layer.backward(np.full_like(y, 0.1))
    assert layer.grads[name].dtype == np.float32
    np.testing.assert_allclose(layer.grads[name][-1], 1e5, rtol=1e-5)
