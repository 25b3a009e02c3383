import numpy as np
from scipy import special

from nnlab.checks import finite_differences


def cross_entropy_backward(logits, labels):
    gradient = special.softmax(logits.astype(np.float32), axis=1)
    for row, label in zip(gradient, labels, strict=True):
        row[label] -= 1
    return gradient / len(labels)


def softmax_backward_bug(dp, p):
    return np.stack([d @ (np.diag(row) - np.outer(row, row)) for d, row in zip(dp, p, strict=True)])


def distillation_backward(logits, targets, temperature):
    def loss(z):
        return -(targets * special.log_softmax(z / temperature, axis=1)).sum(1).mean()

    return finite_differences(loss, logits)
