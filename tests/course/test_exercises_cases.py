"""Model-written wrong answers that are right on typical inputs, and which only a pointed case rejects."""

import numpy as np
import pytest
from scipy.special import softmax

from nnlab.course import find
from nnlab.exercises.checker import judge
from nnlab.exercises.source import Program


def check(name, answer):
    return judge(find(name), answer, Program())


def clipping(too_long):
    def clip_together(dW, dU, longest):
        a, b = np.linalg.norm(dW), np.linalg.norm(dU)
        factor = longest / np.hypot(a, b) if too_long(a, b, longest) else 1
        return dW * factor, dU * factor

    return clip_together


def dead_if(is_dead):
    return lambda x, W, b: np.mean([is_dead(column) for column in np.maximum(x @ W + b, 0).T])


def scaling(is_constant):
    def fill_and_scale(train, test):
        raw = train
        train, test = (np.where(np.isnan(part), np.nanmedian(raw, 0), part) for part in (train, test))
        deviation = np.where(is_constant(raw, train), 1, train.std(0))
        return (train - train.mean(0)) / deviation, (test - train.mean(0)) / deviation

    return fill_and_scale


def nucleus(count_of, place_of=None):
    def top_p(probabilities, p):
        ranked = np.sort(probabilities)[::-1]
        count = count_of(ranked.cumsum(), p)
        kept = np.zeros_like(probabilities)
        for rank, value in enumerate(ranked[:count]):
            kept[place_of(probabilities, value) if place_of else np.argsort(-probabilities)[rank]] = value
        return kept / kept.sum()

    return top_p


def enough(sums, p):
    return np.searchsorted(sums, p) + 1


def scoring(probabilities_of):
    def perplexity(logits, tokens):
        return np.exp(-np.log(probabilities_of(logits)[range(len(tokens) - 1), tokens[1:]]).mean())

    return perplexity


def softmax_with_one_maximum(logits):
    exponentials = np.exp(logits - logits.max())
    return exponentials / exponentials.sum(1, keepdims=True)


def gaussian(residuals, sigma, log=np.log):
    return np.mean(residuals**2 / (2 * sigma**2) + log(sigma) + np.log(2 * np.pi) / 2)


def entropy(shares):
    return -np.sum(shares * np.log(shares))


def lstm_with_clipped_memory(x, W, U, b):
    h = c = np.zeros(len(U))
    for row in x:
        zi, zf, zg, zo = np.split(row @ W + h @ U + b, 4)
        i, f, o = 1 / (1 + np.exp(-np.array([zi, zf, zo])))
        c = np.clip(f * c + i * np.tanh(zg), -3, 3)
        h = o * np.tanh(c)
    return h


def counted_in_bytes(predicted, labels, classes):
    counts = np.zeros((classes, classes), np.uint8)
    np.add.at(counts, (labels, predicted), 1)
    return counts


def flattened_for_f(f, x, step):
    steps = step * np.eye(x.size)
    return np.reshape([f(x.ravel() + one) - f(x.ravel() - one) for one in steps], x.shape) / (2 * step)


def transposed_twice(dy, order):
    return dy.T if dy.ndim == 2 else dy.transpose(order).transpose(order)


def one_position_at_a_time(dy, tokens, vocabulary):
    dW_token = np.zeros((vocabulary, dy.shape[-1]))
    for t in range(tokens.shape[1]):
        dW_token[tokens[:, t]] += dy[:, t]
    return dW_token, dy.sum(0)


WRONG = {
    "clip_together": [
        clipping(lambda a, b, longest: a > longest),
        clipping(lambda a, b, longest: a + b > longest),
        clipping(lambda a, b, longest: a**2 + b**2 > longest),
        clipping(lambda a, b, longest: np.hypot(a, b) > 1),
        clipping(lambda a, b, longest: np.hypot(a, b) > max(longest, 1)),
    ],
    "dead_share": [
        dead_if(lambda y: y.max() < 1e-6),
        dead_if(lambda y: np.mean(y == 0) > 0.99),
        dead_if(lambda y: y.std() == 0),
        dead_if(lambda y: y[0] == y[-1] == 0),
    ],
    "fill_and_scale": [
        scaling(lambda raw, full: full.std(0) < 1e-4),
        scaling(lambda raw, full: full.var(0) < 1e-8),
        scaling(lambda raw, full: full[0] == full[-1]),
        scaling(lambda raw, full: np.ptp(raw, axis=0) == 0),
    ],
    "top_p": [
        nucleus(enough, place_of=lambda probabilities, value: list(probabilities).index(value)),
        nucleus(lambda sums, p: enough(sums.round(2), p)),
        nucleus(lambda sums, p: min(enough(sums, p), 10)),
        nucleus(lambda sums, p: min(enough(sums, p), len(sums) - 1)),
    ],
    "perplexity": [
        scoring(softmax_with_one_maximum),
        scoring(lambda logits: softmax(logits, axis=1).clip(1e-7)),
        scoring(lambda logits: softmax(logits, axis=1) + 1e-12),
    ],
    "gaussian_loss": [
        lambda guess, y, sigma: gaussian(y - guess, sigma, log=lambda s: abs(np.log(s))),
        lambda guess, y, sigma: gaussian(y - guess, np.maximum(sigma, 0.1)),
    ],
    "penalty_gradient": [lambda W, l1, l2: l1 * np.sign(W) * (abs(W) > 0.01) + 2 * l2 * W],
    "guessing_loss": [
        lambda counts: entropy(np.unique(counts) / counts.sum()),
        lambda counts: entropy(np.maximum(counts / counts.sum(), 0.01)),
    ],
    "confusion_matrix_bug": [counted_in_bytes],
    "divide_backward": [lambda dy, a, b: (dy * (a / b) / a, -dy * a / b**2)],
    "sum_backward": [
        lambda dy, x, axis: np.expand_dims(dy, axis) * x / x,
        lambda dy, x, axis: np.ones(x.shape) * (dy, dy[..., None, :], dy[..., None])[min(axis, 2)],
    ],
    "transpose_backward_bug": [transposed_twice],
    "lstm_bug": [lstm_with_clipped_memory],
    "embedding_backward_bug": [one_position_at_a_time],
    "numerical_gradient": [flattened_for_f],
    "leaky_relu": [lambda x, slope: np.where(x > 0.01, x, slope * x)],
}
# Their twins, so that a rejection above is known to come from the one difference.
RIGHT = {
    "clip_together": clipping(lambda a, b, longest: np.hypot(a, b) >= longest),
    "dead_share": dead_if(lambda y: np.allclose(y, 0)),
    "fill_and_scale": scaling(lambda raw, full: full.std(0) < 1e-8),
    "top_p": nucleus(enough),
    "perplexity": scoring(lambda logits: softmax(logits, axis=1)),
    "gaussian_loss": lambda guess, y, sigma: gaussian(y - guess, sigma + 1e-8),
}


def test_clip_together_must_test_the_joint_length():
    feedback = check("clip_together", clipping(lambda a, b, longest: a > longest or b > longest))
    assert (feedback.status, feedback.mistake) == ("wrong", "tested_apart")


def test_dead_share_must_not_use_a_threshold():
    feedback = check("dead_share", dead_if(lambda y: y.max() < 0.01))
    assert (feedback.status, feedback.mistake) == ("wrong", "small_is_off")


@pytest.mark.parametrize(("name", "answer"), [(name, answer) for name in WRONG for answer in WRONG[name]])
def test_nearly_right_answer_is_rejected(name, answer):
    assert check(name, answer).status == "wrong"


@pytest.mark.parametrize("name", RIGHT)
def test_harmless_guard_or_threshold_passes(name):
    assert check(name, RIGHT[name])
