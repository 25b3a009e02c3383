import numpy as np


def divide_backward(dy, a, b):
    h = 1e-6
    return dy * ((a + h) / b - (a - h) / b) / (2 * h), dy * (a / (b + h) - a / (b - h)) / (2 * h)


def sum_backward(dy, x, axis):
    dx = np.zeros(x.shape)
    for cell in np.ndindex(x.shape):
        dx[cell] = dy[cell[:axis] + cell[axis + 1 :]]
    return dx


def transpose_backward_bug(dy, order):
    dx = np.zeros([dy.shape[order.index(axis)] for axis in range(dy.ndim)])
    dx.transpose(order)[...] = dy
    return dx
