import numpy as np


def fading_sum(values, share):
    return np.tensordot(share ** np.arange(len(values))[::-1], values, 1)


def sgd_momentum(w, gradients, learning_rate, momentum):
    return w - learning_rate * sum(fading_sum(gradients[: t + 1], momentum) for t in range(len(gradients)))


def rmsprop_bug(w, gradients, learning_rate, rho, epsilon):
    scales = [(1 - rho) * fading_sum(gradients[: t + 1] ** 2, rho) for t in range(len(gradients))]
    return w - learning_rate * (gradients * (np.array(scales) + epsilon) ** -0.5).sum(0)


def adamw(w, gradients, learning_rate, beta_1, beta_2, epsilon, weight_decay):
    w = w.copy()
    for t in range(1, len(gradients) + 1):
        m = np.average(gradients[:t], 0, beta_1 ** np.arange(t)[::-1])
        v = np.average(gradients[:t] ** 2, 0, beta_2 ** np.arange(t)[::-1])
        w -= learning_rate * (weight_decay * w + m / (v**0.5 + epsilon / (1 - beta_2**t) ** 0.5))
    return w
