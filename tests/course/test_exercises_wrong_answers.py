"""Model-written wrong answers in a learner's style, not built from the checker's own variants.

None marks one that only the search for a line can explain, and which must not be taken for a known mistake.
"""

import math

import numpy as np
import pytest
from numpy import exp, log, sqrt

from nnlab.course import find
from nnlab.exercises.checker import judge
from nnlab.exercises.source import Program


def check(name, answer):
    """Judge by behaviour alone, without the search for a line."""
    return judge(find(name), answer, Program())


ROWS = {"axis": -1, "keepdims": True}


def dense_loops(term):
    def dense(x, W, b):
        y = np.zeros((len(x), len(b)))
        for n, j, i in np.ndindex(len(x), len(b), x.shape[1]):
            y[n, j] = term(y[n, j], x, W, b, n, i, j)
        return y + b

    return dense


def shares(e, axis=-1):
    return e / e.sum(axis, keepdims=True)


def picked(p, labels):
    return p[np.arange(len(p)), labels]


def clipped(p):
    return np.clip(p, 1e-7, 1 - 1e-7)


def centered(x, axes):
    return x - x.mean(axes, keepdims=True)


def var(x, axes, **options):
    return x.var(axes, keepdims=True, **options)


def staged(n=None, two=2, use_mean=1, keepdims=True, ddof=0, fixed=None, use_gamma=True):
    """Batch norm's gradient node by node, as the original paper has it."""

    def backward(dy, x, gamma, axes, epsilon):
        count = n(x, axes) if n else x.size // gamma.size
        c, v = centered(x, axes), var(x, axes, ddof=ddof) + (epsilon if fixed is None else fixed)
        dn = dy * gamma if use_gamma else dy
        dv = (dn * c * -0.5 * v**-1.5).sum(axes, keepdims=True)
        dm = (-dn / sqrt(v)).sum(axes, keepdims=True) + dv * (-2 * c).mean(axes, keepdims=True)
        dx = dn / sqrt(v) + dv * two * c / count + use_mean * dm / count
        return dx, (dy * c / sqrt(v)).sum(axes, keepdims=keepdims), dy.sum(axes, keepdims=keepdims)

    return backward


def table_only(dy, x, gamma, axes, epsilon):
    n, deviation = len(x), sqrt(x.var(0) + epsilon)
    normalized, dn = (x - x.mean(0)) / deviation, dy * gamma
    dx = (n * dn - dn.sum(0) - normalized * (dn * normalized).sum(0)) / (n * deviation)
    return dx, (dy * normalized).sum(0, keepdims=True), dy.sum(0, keepdims=True)


def sums_lose_axes(dy, x, gamma, axes, epsilon):
    deviation = sqrt(var(x, axes) + epsilon)
    normalized, dn = centered(x, axes) / deviation, dy * gamma
    dx = (dn - dn.mean(axes) - normalized * (dn * normalized).mean(axes)) / deviation
    return dx, (dy * normalized).sum(axes, keepdims=True), dy.sum(axes, keepdims=True)


def softmax_in_python(x):
    return np.apply_along_axis(lambda row: [math.exp(v) / sum(map(math.exp, row)) for v in row], -1, x)


WRONG = {
    "dense": [
        ("weights_transposed", lambda x, W, b: np.dot(x, W.T) + b),
        ("weights_transposed", lambda x, W, b: np.einsum("ni,oi->no", x, W) + b),
        ("weights_transposed", dense_loops(lambda y, x, W, b, n, i, j: y + x[n, i] * W[j, i])),
        (None, dense_loops(lambda y, x, W, b, n, i, j: x[n, i] * W[i, j])),
        (None, lambda x, W, b: W.T @ x.T + b),
        ("transposed", lambda x, W, b: (x @ W + b).T),
        (None, lambda x, W, b: x @ W + b.reshape(-1, 1)),
        (None, lambda x, W, b: x @ W.T),
        ("wrong_shape", lambda x, W, b: (x @ W + b).ravel()),
        ("integer_array", lambda x, W, b: (x @ W + b).astype(int)),
        (None, lambda x, W, b: (x @ W + b) / len(x)),
    ],
    "softmax": [
        ("no_shift", lambda x: shares(exp(x))),
        ("no_shift", softmax_in_python),
        ("no_shift", lambda x: exp(x) / (exp(x).sum(**ROWS) + 1e-9)),
        ("global_max", lambda x: shares(exp(x - np.max(x)))),
        ("wrong_axis", lambda x: shares(exp(x), 0)),
        ("wrong_axis", lambda x: exp(x) / sum(exp(x))),
        ("wrong_axis", lambda x: shares(exp(x - x.max(**ROWS)), 0)),
        ("whole_array", lambda x: exp(x - x.max()) / exp(x - x.max()).sum()),
        ("axis_one", lambda x: shares(exp(x - x.max(1, keepdims=True)), 1)),
        ("axis_one", lambda x: exp(x) / exp(x).sum(1)[:, None]),
        (None, lambda x: exp(x) / exp(x).sum(-1)),
        (None, lambda x: exp(x) / exp(x).sum(1)),
        (None, lambda x: exp(x - x.max(1)) / exp(x - x.max(1)).sum(1)),
        ("missing_keepdims", lambda x: shares(exp(x - x.max(-1)))),
        ("no_exp", lambda x: x / x.sum(**ROWS)),
        (None, lambda x: x / x.sum()),
        (None, lambda x: shares(np.maximum(x, 0))),
        (None, lambda x: exp(x - x.max())),
        ("not_normalized", lambda x: exp(x) / exp(x).max(**ROWS)),
        ("logits_clipped", lambda x: shares(exp(np.clip(x, -700, 700)))),
        ("logits_clipped", lambda x: shares(exp(np.clip(x, -20, 20)))),
        (None, lambda x: shares(exp(x) - x.max(**ROWS))),
        (None, lambda x: shares(exp(x - x.max(**ROWS))).round(2)),
        ("constant_factor", lambda x: 100 * shares(exp(x - x.max(**ROWS)))),
    ],
    "cross_entropy": [
        ("no_clip", lambda p, y: -log(picked(p, y)).mean()),
        ("no_clip", lambda p, y: -(np.eye(p.shape[1])[y] * log(p)).sum(1).mean()),
        ("no_clip", lambda p, y: -sum(map(math.log, picked(p, y))) / len(y)),
        ("no_clip", lambda p, y: -(log(picked(p, y)) + 1e-7).mean()),
        ("wrong_floor", lambda p, y: -log(picked(p, y) + 1e-9).mean()),
        (None, lambda p, y: -log(picked(p, y) + 1e-3).mean()),
        (None, lambda p, y: -log(picked(p, y).clip(1e-3, 1 - 1e-3)).mean()),
        ("wrong_floor", lambda p, y: -log(picked(p, y).clip(1e-15, 1 - 1e-15)).mean()),
        ("summed", lambda p, y: -log(picked(p, y)).sum()),
        (None, lambda p, y: log(picked(clipped(p), y)).sum()),
        ("divided_by_cells", lambda p, y: -(np.eye(p.shape[1])[y] * log(clipped(p))).mean()),
        ("all_rows", lambda p, y: -log(clipped(p)[:, y]).mean()),
        (None, lambda p, y: -(y * log(clipped(p))).mean()),
        (None, lambda p, y: -(y[:, None] * log(clipped(p))).sum() / len(y)),
        (None, lambda p, y: -log(picked(p, y).mean())),
        (None, lambda p, y: clipped(-log(picked(p, y))).mean()),
        (None, lambda p, y: -clipped(log(picked(p, y))).mean()),
        ("softmax_again", lambda p, y: -log(picked(shares(exp(p)), y)).mean()),
        (None, lambda p, y: -log(np.take(clipped(p), y)).mean()),
    ],
    "batch_norm": [
        ("n_minus_one", lambda x, g, b, a, e: g * centered(x, a) / sqrt(var(x, a, ddof=1) + e) + b),
        (None, lambda x, g, b, a, e: g * centered(x, a) / (sqrt(var(x, a, ddof=1)) + e) + b),
        ("epsilon_ignored", lambda x, g, b, a, e: g * centered(x, a) / x.std(a, keepdims=True) + b),
        ("epsilon_ignored", lambda x, g, b, a, e: g * centered(x, a) / sqrt(var(x, a) + 1e-8) + b),
        ("epsilon_ignored", lambda x, g, b, a, e: g * centered(x, a) / sqrt(var(x, a) + 1e-4) + b),
        ("epsilon_ignored", lambda x, g, b, a, e: g * centered(x, a) / sqrt(var(x, a) + 1e-3) + b),
        ("ignores_axes", lambda x, g, b, a, e: g * (x - x.mean(0)) / sqrt(x.var(0) + e) + b),
        ("missing_keepdims", lambda x, g, b, a, e: g * (x - x.mean(a)) / sqrt(x.var(a) + e) + b),
        ("root_twice", lambda x, g, b, a, e: g * centered(x, a) / sqrt(x.std(a, keepdims=True) + e) + b),
        (None, lambda x, g, b, a, e: g * (centered(x, a) / sqrt(var(x, a) + e) + b)),
        (None, lambda x, g, b, a, e: g * centered(x, a) / var(x, a) + b),
        (
            None,
            lambda x, g, b, a, e: g * centered(x, a) / sqrt(var(x, a) * x.size / g.size / len(x) + e) + b,
        ),
    ],
    "dense_backward": [
        (None, lambda dy, x, W: (np.dot(dy, W), np.dot(x.T, dy), dy.sum(0))),
        ("transposed", lambda dy, x, W: (dy @ W.T, dy.T @ x, dy.sum(0))),
        (None, lambda dy, x, W: (dy @ W.T, x.T @ dy / len(x), dy.mean(0))),
        (None, lambda dy, x, W: (dy @ W.T, x.T @ dy, dy.sum(-1))),
        (None, lambda dy, x, W: (dy @ W.T, x.T @ dy, dy.mean())),
        ("wrong_order", lambda dy, x, W: (x.T @ dy, dy.sum(0), dy @ W.T)),
        ("wrong_count", lambda dy, x, W: (dy @ W.T, x.T @ dy)),
        ("wrong_count", lambda dy, x, W: dy @ W.T),
        ("wrong_sign", lambda dy, x, W: (-dy @ W.T, -x.T @ dy, -dy.sum(0))),
        ("constant_factor", lambda dy, x, W: (dy @ W.T, 2 * x.T @ dy, dy.sum(0))),
        (None, lambda dy, x, W: (np.sin(dy @ W.T), dy.T @ x, dy.sum(0))),
        (None, lambda dy, x, W: (dy @ W.T, W - x.T @ dy, dy.sum(0))),
    ],
    "batch_norm_backward": [
        ("wrong_n", staged(n=lambda x, axes: x.shape[0])),
        (None, staged(n=lambda x, axes: x.shape[axes[0]])),
        (None, staged(n=lambda x, axes: sum(x.shape[axis] for axis in axes))),
        ("wrong_n", staged(n=lambda x, axes: x.size)),
        ("paths_summed", staged(n=lambda x, axes: 1)),
        ("no_variance_path", staged(two=0)),
        ("no_mean_path", staged(use_mean=0)),
        ("wrong_shape", staged(keepdims=False)),
        (None, staged(keepdims=False, use_mean=0)),
        ("n_minus_one", staged(ddof=1)),
        ("epsilon_ignored", staged(fixed=0)),
        ("epsilon_ignored", staged(fixed=1e-8)),
        (None, staged(use_gamma=False)),
        ("ignores_axes", table_only),
        (None, sums_lose_axes),
    ],
}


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


def swapped_and_undivided(dy, x, gamma, axes, epsilon):
    over = {"axis": axes, "keepdims": True}
    h = (x - x.mean(**over)) / np.sqrt(x.var(**over) + epsilon)
    return gamma * (dy - dy.mean(**over) - h * (dy * h).mean(**over)), dy.sum(**over), (dy * h).sum(**over)


BEGINNERS = [
    ("dense", "rows_shared", shares_one_row),
    ("dense", None, lambda x, W, b: np.sum(x[:, :, None] * W) + b),
    ("dense", "loop_over_number", lambda x, W, b: [x[n] @ W + b for n in len(x)]),
    ("dense", None, lambda x, W, b: (W.T() @ x.T).T + b),
    ("dense", None, lambda x, W, b: [x @ column for column in W.T].T + b),
    ("softmax", None, divides_in_place),
    ("softmax", None, lambda x: math.exp(x) / np.exp(x).sum()),
    ("softmax", "array_as_condition", lambda x: shares(np.exp(x - max(x)))),
    ("softmax", "caret_for_power", lambda x: np.e ^ x),
    ("softmax", "keyword_misspelled", lambda x: shares(np.exp(x - x.max(-1, keepdim=True)))),
    ("softmax", "method_not_called", lambda x: shares(np.exp(x - x.max))),
    ("softmax", "unknown_name", lambda x: maximum(x, 0)),  # noqa: F821
    ("softmax", "unknown_name", lambda x: shares(np.exp(scores))),  # noqa: F821
    ("softmax", None, lambda x: shares(np.exp(x - x.max(-1)[:, None]))),
    ("cross_entropy", None, lambda p, y: -np.log(np.max(p[range(len(y)), y], 1e-7)).mean()),
    ("cross_entropy", None, lambda p, y: -np.ln(p[range(len(y)), y]).mean()),
    ("cross_entropy", None, lambda p, y: one_hot_loss(np.eye(y.max() + 1)[y], p)),
    ("cross_entropy", None, lambda p, y: one_hot_loss(p, np.eye(p.shape[1])[y])),
    ("dense_backward", None, lambda dy, x, W: (dy @ W.T * (x > 0), x.T @ dy, dy.sum(0))),
    ("dense_backward", None, lambda dy, x, W: (dy @ W.T, W - 0.01 * x.T @ dy, dy.sum(0))),
    ("dense_backward", None, lambda dy, x, W: (dy @ np.linalg.pinv(W), x.T @ dy, dy.sum(0))),
]


@pytest.mark.parametrize(
    ("name", "mistake", "answer"),
    [(name, *pair) for name, pairs in WRONG.items() for pair in pairs] + BEGINNERS,
)
def test_wrong_answer_gets_its_own_name_or_none(name, mistake, answer):
    feedback = check(name, answer)
    assert not feedback
    assert feedback.mistake == mistake, str(feedback)


def test_wrong_order_beside_a_second_mistake_gets_no_false_cause():
    for feedback in (
        check("batch_norm_backward", swapped_and_undivided),
        check("dense_backward", lambda dy, x, W: (x.T @ dy, dy.mean(0), dy @ W.T)),
    ):
        assert (feedback.status, feedback.mistake) == ("wrong", None)
