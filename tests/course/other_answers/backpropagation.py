import numpy as np


def dense_backward(dy, x, W):
    return np.einsum("no,io->ni", dy, W), sum(map(np.outer, x, dy)), np.ones(len(dy)) @ dy


def relu_backward_bug(dy, x):
    dx = dy.copy()
    dx[x <= 0] = 0
    return dx


def numerical_gradient(f, x, step):
    nudges = step * np.eye(x.size).reshape(-1, *x.shape)
    return np.reshape([(f(x + nudge) - f(x - nudge)) / step / 2 for nudge in nudges], x.shape)
