import numpy as np
from scipy import special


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

    nudges = 1e-5 * np.eye(logits.size).reshape(-1, *logits.shape)
    return np.reshape([(loss(logits + d) - loss(logits - d)) / 2e-5 for d in nudges], logits.shape)
