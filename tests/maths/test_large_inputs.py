"""Large inputs, which many layers cut into strips, give what TensorFlow gives."""

import multiprocessing
import threading

import numpy as np
import pytest

import nnlab as nn
from nnlab import compare, strips
from nnlab.checks.reference import tf

SHAPE = (23, 21, 19, 47)  # odd sizes, so that the strips are uneven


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


def test_the_inputs_here_are_large():
    assert large().nbytes > strips.LARGE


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


def test_softmax_keeps_every_step_of_every_strip():
    x, layer = large(), nn.Softmax()
    y = layer(x)
    shifted, exponentials, total = layer.steps.values()
    np.testing.assert_array_equal(shifted, x - x.max(-1, keepdims=True))
    np.testing.assert_array_equal(y, exponentials / total)
    assert compare(exponentials, np.exp(shifted))


@pytest.mark.parametrize("cores", [1, 3, 4])
def test_the_number_of_cores_changes_no_bit(cores, monkeypatch):
    monkeypatch.setattr(strips, "CORES", 2)
    on_two = nn.Softmax()(large())
    monkeypatch.setattr(strips, "CORES", cores)
    np.testing.assert_array_equal(nn.Softmax()(large()), on_two)


@pytest.mark.parametrize("sample", [1, -1])
def test_a_refusal_in_any_strip_reaches_the_caller(sample):
    x = large()
    x[sample, 3, 3, 3] = np.inf
    with pytest.raises(ValueError, match="neither has a softmax"):
        nn.Softmax()(x)


def test_a_helper_has_the_callers_error_state_and_numpy_is_left_as_it_was(monkeypatch):
    monkeypatch.setattr(strips, "CORES", 2)
    both_started, seen = threading.Barrier(2, timeout=30), {}

    def fill(x):
        both_started.wait()
        seen[threading.get_ident()] = np.geterr()["over"]

    with np.errstate(over="raise"):
        np.setbufsize(4096)
        strips.for_strips(fill, large())
        assert np.getbufsize() == 4096
    assert list(seen.values()) == ["raise", "raise"]


def test_strips_inside_strips_do_not_wait_for_each_other():
    x = large(shape=(2, 500_000))
    result = strips.in_strips(lambda half: strips.in_strips(np.negative, half), x)
    np.testing.assert_array_equal(result, -x)


def total_of_sigmoid():
    return nn.Sigmoid()(large()).sum()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_carries_on():
    here = total_of_sigmoid()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(total_of_sigmoid).get(timeout=60) == here
