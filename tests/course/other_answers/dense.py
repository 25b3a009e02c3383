import numpy as np


def dense(x, W, b):
    return [[sum(row * column) + bias for column, bias in zip(W.T, b, strict=True)] for row in x]


def dense_bug(x, W, b):
    return np.einsum("ni,io->no", x.astype(np.float32), W.astype(np.float32)) + b.astype(np.float32)


def absorb_bias(x, W, b):
    return [[*row, 1] for row in x], [*W, b]
