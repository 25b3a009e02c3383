import numpy as np
from scipy.stats import entropy

import nnlab


def guessing_loss(counts):
    return entropy(counts)


def dead_share(x, W, b):
    return sum(max(x @ weights) <= -bias for weights, bias in zip(W.T, b, strict=True)) / len(b)


def tanh_network_bug(x, targets, W1, W2):
    first, second, loss = nnlab.Dense(*W1.shape), nnlab.Dense(*W2.shape), nnlab.MeanSquaredError()
    first.W, second.W = np.array(W1), np.array(W2)
    model = nnlab.Sequential([first, nnlab.Tanh(), second])
    loss(model(x), targets)
    model.backward(loss.backward())
    return first.grads["W"], second.grads["W"]
