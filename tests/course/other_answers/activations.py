import numpy as np


def leaky_relu(x, slope):
    return np.maximum(x, slope * x)


def two_layers_bug(x, W1, b1, W2, b2):
    hidden = np.dot(x, W1) + b1
    hidden[hidden < 0] = 0
    return np.dot(hidden, W2) + b2


def bend_weights(knots, heights):
    weights = []
    for k in range(len(knots) - 1):
        weights.append((heights[k + 1] - heights[k]) / (knots[k + 1] - knots[k]) - sum(weights))
    return weights
