"""Large inputs, in any memory layout, give what TensorFlow gives."""

import numpy as np
import pytest

import nnlab as nn
from nnlab import compare
from nnlab.checks.reference import tf

SHAPE = (23, 21, 19, 47)


def large(seed=0, shape=SHAPE):
    return np.random.default_rng(seed).normal(0.5, 2, shape)


def layer_norm(x):
    mean, variance = tf.nn.moments(x, [3], keepdims=True)
    return tf.nn.batch_normalization(x, mean, variance, None, None, 1e-3)


def batch_norm(x):
    mean, variance = tf.nn.moments(x, [0, 1, 2], keepdims=True)
    return tf.nn.batch_normalization(x, mean, variance, None, None, 1e-3)


KERNEL = nn.Conv2D(47, 48, (3, 2), rng=0).W
CASES = {
    "leaky": (lambda: nn.LeakyReLU(0.25), lambda x: tf.nn.leaky_relu(x, 0.25)),
    "sigmoid": (nn.Sigmoid, tf.sigmoid),
    "tanh": (nn.Tanh, tf.tanh),
    "gelu": (nn.GELU, lambda x: x * tf.math.erfc(-x / np.sqrt(2)) / 2),  # tf.nn.gelu rounds √2 to float32
    "softmax": (nn.Softmax, tf.nn.softmax),
    "softmax down": (lambda: nn.Softmax(1), lambda x: tf.nn.softmax(x, 1)),
    "softmax across the batch": (lambda: nn.Softmax(0), lambda x: tf.nn.softmax(x, 0)),
    "layer norm": (nn.LayerNorm, layer_norm),
    "batch norm": (nn.BatchNorm, batch_norm),
    "max pool": (lambda: nn.MaxPool2D(3, 2, "same"), lambda x: tf.nn.max_pool2d(x, 3, 2, "SAME")),
    "average pool": (lambda: nn.AvgPool2D(2, 1, "same"), lambda x: tf.nn.avg_pool2d(x, 2, 1, "SAME")),
    "convolution": (
        lambda: nn.Conv2D(47, 48, (3, 2), padding="same", rng=0),
        lambda x: tf.nn.conv2d(x, KERNEL, 1, "SAME"),
    ),
}
LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "channels first": lambda x: x.transpose(0, 3, 1, 2).copy().transpose(0, 2, 3, 1),
    "backwards": lambda x: x[::-1].copy()[::-1],
}


@pytest.mark.parametrize("name", CASES)
def test_both_passes_in_every_memory_layout(name):
    make, operation = CASES[name]
    x = tf.Variable(large())
    with tf.GradientTape() as tape:
        y = operation(tf.identity(x))
    dy = large(1, y.shape)
    theirs = {"y": y, "dx": tape.gradient(y, x, tf.constant(dy))}
    for arrange in LAYOUTS.values():
        layer = make()
        assert compare({"y": layer(arrange(large()), True), "dx": layer.backward(arrange(dy))}, theirs)


@pytest.mark.parametrize("shape", [(500_000,), (1, 500_000), (2, 250_000), (1, 1, 700, 700), (50_000, 10)])
def test_lopsided_shapes(shape):
    x = large(shape=shape)
    assert compare(nn.Softmax()(x), tf.nn.softmax(x))
    assert compare(nn.Sigmoid()(x), tf.sigmoid(x))
