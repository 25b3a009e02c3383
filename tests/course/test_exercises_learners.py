"""Answers in the style of beginners. They are model-written, not collected from a class."""

import math

import numpy as np
import pytest

from nnlab import check


def shares(shifted):
    return np.exp(shifted) / np.exp(shifted).sum(-1, keepdims=True)


def divides_in_place(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    for j in range(e.shape[-1]):
        e[..., j] = e[..., j] / e.sum(-1)
    return e


def shares_one_row(x, W, b):
    y = [[0] * len(b)] * len(x)
    for n, j in np.ndindex(len(x), len(b)):
        y[n][j] = x[n] @ W[:, j] + b[j]
    return y


def one_hot_loss(one_hot, p):
    return -(one_hot * np.log(p.clip(1e-7))).sum() / len(p)


def power_without_brackets(x, gamma, beta, axes, epsilon):
    centered = x - x.mean(axes, keepdims=True)
    return gamma * centered / (x.var(axes, keepdims=True) + epsilon) ** 1 / 2 + beta


def swapped_and_undivided(dy, x, gamma, axes, epsilon):
    over = {"axis": axes, "keepdims": True}
    h = (x - x.mean(**over)) / np.sqrt(x.var(**over) + epsilon)
    return gamma * (dy - dy.mean(**over) - h * (dy * h).mean(**over)), dy.sum(**over), (dy * h).sum(**over)


WRONG = [
    ("dense", "rows_shared", shares_one_row),
    ("dense", "summed_without_axis", lambda x, W, b: np.sum(x[:, :, None] * W) + b),
    ("dense", "shape_not_a_tuple", lambda x, W, b: np.zeros(len(x), len(b))),
    ("dense", "loop_over_number", lambda x, W, b: [x[n] @ W + b for n in len(x)]),
    ("dense", "index_past_end", lambda x, W, b: [x[n] @ W + b for n in range(len(x) + 1)]),
    ("dense", "not_a_function", lambda x, W, b: (W.T() @ x.T).T + b),
    ("dense", "list_for_array", lambda x, W, b: [x @ column for column in W.T].T + b),
    ("softmax", "total_changes", divides_in_place),
    ("softmax", "array_for_number", lambda x: math.exp(x) / np.exp(x).sum()),
    ("softmax", "array_as_condition", lambda x: shares(x - max(x))),
    ("softmax", "caret_for_power", lambda x: np.e ^ x),
    ("softmax", "keyword_misspelled", lambda x: shares(x - x.max(-1, keepdim=True))),
    ("softmax", "method_not_called", lambda x: shares(x - x.max)),
    ("softmax", "prefix_missing", lambda x: exp(x)),  # noqa: F821
    ("softmax", "unknown_name", lambda x: shares(scores)),  # noqa: F821
    ("softmax", "tables_only", lambda x: shares(x - x.max(-1)[:, None])),
    ("softmax", "max_never_negative", lambda x: shares(x - abs(x).max(-1, keepdims=True))),
    ("cross_entropy", "float_for_integer", lambda p, y: -np.log(np.max(p[range(len(y)), y], 1e-7)).mean()),
    ("cross_entropy", "no_ln", lambda p, y: -np.ln(p[range(len(y)), y]).mean()),
    ("cross_entropy", "classes_from_labels", lambda p, y: one_hot_loss(np.eye(y.max() + 1)[y], p)),
    ("cross_entropy", "roles_swapped", lambda p, y: one_hot_loss(p, np.eye(p.shape[1])[y])),
    ("batch_norm", "halved", power_without_brackets),
    ("batch_norm", "tuple_as_index", lambda x, g, b, axes, e: x.sum(axes) / x.shape[axes]),
    ("dense_backward", "dx_activation", lambda dy, x, W: (dy @ W.T * (x > 0), x.T @ dy, dy.sum(0))),
    ("dense_backward", "dW_is_update", lambda dy, x, W: (dy @ W.T, W - 0.01 * x.T @ dy, dy.sum(0))),
    ("dense_backward", "dx_inverse", lambda dy, x, W: (dy @ np.linalg.pinv(W), x.T @ dy, dy.sum(0))),
]


@pytest.mark.parametrize(("name", "mistake", "answer"), WRONG, ids=[mistake for _, mistake, _ in WRONG])
def test_mistake_is_named(name, mistake, answer):
    feedback = check(name, answer)
    assert not feedback.passed
    assert feedback.mistake == mistake, str(feedback)


def test_wrong_order_is_told_apart_from_a_second_mistake():
    text = str(check("batch_norm_backward", swapped_and_undivided))
    assert "you return dx, dbeta, dgamma" in text
    assert "never divided by the deviation" in text
    assert "Your dgamma" not in text

    text = str(check("dense_backward", lambda dy, x, W: (x.T @ dy, dy.mean(0), dy @ W.T)))
    assert "you return dW, db, dx" in text
    assert "You average db" in text
