"""Awkward inputs get their right value, or a refusal that names the cause."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import nnlab as nn

P = np.array([[0.7, 0.2, 0.1], [0.1, 0.5, 0.4], [0.02, 0.9, 0.08]])
cross_entropy = nn.CategoricalCrossEntropy().average_loss
from_logits = nn.CategoricalCrossEntropy(from_logits=True).average_loss
binary = nn.BinaryCrossEntropy().average_loss
squared = nn.MeanSquaredError().average_loss
YES_NO = [[0.9], [0.1], [0.8], [0.2]]


@pytest.mark.parametrize(
    ("function", "y_pred", "y_true", "expected"),
    [
        (cross_entropy, P, [1, 2, 1], 0.877),
        (cross_entropy, P, [[1], [2], [1]], 0.877),
        (cross_entropy, P, [1.0, 2.0, 1.0], 0.877),
        (cross_entropy, P, np.uint8([1, 2, 1]), 0.877),
        (cross_entropy, P, np.eye(3, dtype=int)[[1, 2, 1]], 0.877),
        (cross_entropy, P[None], [[1, 2, 1]], 0.877),
        (cross_entropy, P[:1], [[0.5, 0.5, 0]], 0.983),
        (cross_entropy, P[:1], [[0.33, 0.33, 0.33]], 1.423),
        (cross_entropy, P[0], 1, 1.609),
        (cross_entropy, [[0.9, 0.1], [0.2, 0.8]], [False, True], 0.164),
        (cross_entropy, [[0, 1]], [0], 16.118),
        (from_logits, [[0, 100]], [0], 100),
        (from_logits, [[0, 0, -np.inf]], [[1, 0, 0]], 0.693),
        (binary, [[0.9], [0.2]], [True, False], 0.164),
        (binary, [0.9, 0.2], [[1], [0]], 0.164),
        (squared, [1, 2, 3], [[1], [2], [3]], 0),
        (squared, [[1], [2], [3]], [1, 2, 3], 0),
        (squared, np.uint8([0]), np.uint8([20]), 400),
        (nn.accuracy, YES_NO, [1, 0, 1, 0], 1),
        (nn.accuracy, YES_NO, [[1], [0], [1], [1]], 0.75),
        (nn.accuracy, np.ravel(YES_NO), [[1], [0], [1], [0]], 1),
        (nn.accuracy, P, [[0], [2], [1]], 2 / 3),
        (nn.accuracy, P[None], np.eye(3)[None], 2 / 3),
    ],
)
def test_labels_in_every_usual_form(function, y_pred, y_true, expected):
    assert function(y_pred, y_true) == pytest.approx(expected, abs=5e-4)


def test_a_single_column_of_logits_has_its_threshold_at_zero():
    assert nn.accuracy([[0.2], [-3]], [1, 0], from_logits=True) == 1


@pytest.mark.parametrize(
    ("function", "y_pred", "y_true", "cause"),
    [
        *(
            (f, P, [1, bad, 1], f"0 to 2, but found {bad}")
            for bad in (-1, 3, 1.9)
            for f in (cross_entropy, nn.accuracy)
        ),
        (cross_entropy, P, [1], "one label a sample"),
        (cross_entropy, P, [1, np.nan, 1], "y_true must hold no NaN"),
        (cross_entropy, P, ["cat", "dog", "cat"], "factorize"),
        (cross_entropy, P, np.ones((3, 3)), "y_true must sum to 1"),
        (cross_entropy, P[:0], [], "y_pred is empty"),
        (cross_entropy, [[2, 5, -1]], [0], "from_logits"),
        (cross_entropy, [[0.2, 0.5, 0.1]], [0], "from_logits"),
        (cross_entropy, [1, 2, 1], P, "Predictions come first"),
        (cross_entropy, [[1, 0, 0]], P[:1], "Predictions come first"),
        (binary, [1, 0], [0.9, 0.2], "Predictions come first"),
        (nn.accuracy, P, [[True]] * 3, "only two classes"),
        (squared, np.ma.masked_less(P, 0.1), P, "masked array"),
        (nn.CategoricalCrossEntropy(ignore_class=0), P, np.eye(3), "class numbers"),
        (nn.CategoricalCrossEntropy(ignore_class=-1), P, [-1, 0, -2], "found -2"),
        (cross_entropy, YES_NO, [0, 0, 0, 0], "BinaryCrossEntropy"),
        (from_logits, [[0, np.inf]], [0], "infinity"),
        (from_logits, [[-np.inf, -np.inf]], [0], "infinity"),
        (binary, [[3.0]], [1], "from_logits"),
        (binary, YES_NO, [1, -1, 1, -1], "no as 0 and yes as 1"),
        (squared, P, [1, 2, 3], "one true value for each"),
        (squared, [1, 2], [1, None], "None"),
        (nn.accuracy, P * np.nan, [0, 0, 0], "NaN"),
        (nn.accuracy, [[3.0], [-1.0]], [1, 0], "from_logits"),
    ],
)
def test_labels_and_predictions_that_cannot_be_right(function, y_pred, y_true, cause):
    with pytest.raises(ValueError, match=cause):
        function(y_pred, y_true)


def test_softmax_of_large_small_and_unsigned_scores():
    assert_allclose(nn.Softmax()([[0, 1], [1000, 1001]]), [[0.26894, 0.73106]] * 2, atol=1e-5)
    assert_allclose(nn.Softmax()(np.uint8([0, 255])), [0, 1], atol=1e-100)
    assert_allclose(nn.Softmax()([0, 0, -np.inf]), [0.5, 0.5, 0])
    assert_allclose(nn.Softmax()(np.arange(24).reshape(2, 3, 4)).sum(-1), np.ones((2, 3)))


def test_variance_in_float32_survives_a_large_offset_and_huge_values():
    layer = nn.BatchNorm()
    layer(np.float32([[10000], [10001], [10002]]), training=True)
    assert_allclose(layer.steps["variance"], 2 / 3, rtol=1e-6)
    assert_allclose(nn.LayerNorm()(np.float32([[1e20, 3e20]])), [[-1, 1]], rtol=1e-6)


def test_a_float16_batch_whose_sum_would_overflow():
    y = nn.BatchNorm()(np.float16([[800], [1000]] * 200), training=True)
    assert y.dtype == np.float16
    assert_allclose(y[:2], [[-1], [1]], atol=1e-3)


def called_twice(layer, first, second):
    layer(np.ones(first))
    layer(np.ones(second))


relu = nn.ReLU()
attention = nn.MultiHeadAttention(4, 2)


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: nn.BatchNorm(axes=(0, 0)), "different axis numbers"),
        (lambda: nn.BatchNorm(axes=()), "one or more"),
        (lambda: nn.BatchNorm(axes=(0.5,)), "axis numbers"),
        (lambda: nn.BatchNorm(axes=(1, -1))(P), "twice"),
        (lambda: nn.BatchNorm(axes=2)(P), "out of range"),
        (lambda: nn.BatchNorm()([1, 2]), "missing axis"),
        (lambda: nn.BatchNorm(epsilon=-1), "epsilon"),
        (lambda: nn.BatchNorm(momentum=1.5), "momentum"),
        (lambda: nn.BatchNorm(scale=[1, 2])(P), "gamma was given shape"),
        (lambda: called_twice(nn.BatchNorm(), (2, 1), (2, 3)), "first call"),
        (lambda: called_twice(nn.LayerNorm(), (2, 3), (2, 1)), "first call"),
        (lambda: nn.BatchNorm(axes=1).predict(P), "LayerNorm or InstanceNorm"),
        (lambda: nn.Sequential([nn.BatchNorm(axes=-1)]).predict(P), "LayerNorm or InstanceNorm"),
        (lambda: nn.Softmax(axis=0).predict(P), "across the batch"),
        (lambda: nn.GroupNorm(2)(P), "does not divide"),
        (lambda: nn.Softmax()([np.inf, 0]), "softmax"),
        (lambda: nn.Softmax()([-np.inf, -np.inf]), "softmax"),
        (lambda: nn.Dense(2, 3)(P), r"Dense\(2, 3\) takes"),
        (lambda: nn.Dense(2.5, 3), "input_size"),
        (lambda: setattr(nn.Dense(2, 3), "b", [[1], [2], [3]]), r"b has shape \(3,\)"),
        (lambda: nn.Dense(3, 2).predict([1, 2, 3]), "reshape"),
        (lambda: relu([[1, 2], [3]]), "different lengths"),
        (lambda: relu([1j]), "real numbers"),
        (lambda: relu([]), "empty"),
        (lambda: relu(np.ma.masked_less(P, 0.1)), "masked array"),
        (lambda: attention(np.ones((2, 3, 4)), mask=np.ones((2, 3, 1))), "padding would leak"),
        (lambda: nn.Dense(2, 3, 0.01, init="he"), "Give one"),
        (lambda: nn.LSTM(3, 2)(P), r"\(N, T, 3\)"),
        (lambda: nn.Adam(clipnorm=0), "clipnorm"),
        (lambda: nn.Dropout(1), "rate"),
        (lambda: nn.Sequential([relu, nn.Residual(relu)]), "appears twice"),
        (lambda: nn.Sequential([nn.ReLU]), "brackets"),
        (lambda: nn.Residual(nn.Dense(3, 1))(P), "keeps the shape"),
        (lambda: nn.Conv2D(1, 2, 3)(np.ones((2, 8, 8))), r"\(N, H, W, 1\)"),
        (lambda: nn.Conv2D(1, 2, 3)(np.ones((1, 2, 8, 1))), "too small"),
        (lambda: nn.Conv2D(1, 2, 3, padding="full"), "padding"),
        (lambda: nn.MaxPool2D(2, padding=2), "no pixel"),
        (lambda: nn.Embedding(3, 2)([[0, -1]]), "0 to 2"),
        (lambda: nn.PositionEmbedding(2, 3)(P[None]), "3 positions"),
        (lambda: nn.MultiHeadAttention(5, 2), "must divide"),
        (lambda: attention(np.ones((3, 3, 4)), mask=np.tri(3)), "could be"),
        (lambda: attention(np.ones((2, 3, 4)), mask=np.ones((2, 4))), "mask has shape"),
        (lambda: attention(np.ones((1, 2, 4)), mask=[[0, -1e9]]), "True attends"),
        (lambda: nn.MeanSquaredError().backward(), "Call forward first"),
        (lambda: nn.SGD().step(nn.Dense(2, 3)), "backward before step"),
        (lambda: nn.Adam(learning_rate=-1), "learning_rate"),
    ],
)
def test_refusals_name_their_cause(attempt, cause):
    with pytest.raises(ValueError, match=cause):
        attempt()
