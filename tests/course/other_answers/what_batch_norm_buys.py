from itertools import accumulate

import numpy as np


def signal_sizes(x, weights):
    outputs = list(accumulate(weights, lambda y, W: y.dot(W).clip(min=0), initial=x))[1:]
    return [np.linalg.norm(y) / y.size**0.5 for y in outputs]


def hidden_layer_bug(x, W, epsilon):
    units = [(z - z.mean()) / (z.var() + epsilon) ** 0.5 for z in (x @ W).T]
    return np.column_stack(units).clip(min=0)


def calibrate(x, weights):
    factors = np.ones(len(weights))
    for i in range(len(weights)):
        factors[i] /= signal_sizes(x, weights * factors[:, None, None])[i]
    return factors
