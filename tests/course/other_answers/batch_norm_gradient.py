import numpy as np


def batch_norm_backward(dy, x, gamma, axes, epsilon):
    """Node by node, in float32."""
    dy, x, gamma = (a.astype(np.float32) for a in (dy, x, gamma))
    n = x.size // gamma.size
    centered = x - x.mean(axes, keepdims=True)
    variance = x.var(axes, keepdims=True) + epsilon
    dvariance = (dy * gamma * centered * -0.5 * variance**-1.5).sum(axes, keepdims=True)
    dcentered = dy * gamma * variance**-0.5 + dvariance * 2 * centered / n
    dx = dcentered - dcentered.sum(axes, keepdims=True) / n
    return dx, (dy * centered * variance**-0.5).sum(axes, keepdims=True), dy.sum(axes, keepdims=True)


def batch_norm_backward_bug(dy, x, gamma, axes, epsilon):
    """By finite differences."""

    def loss(x, gamma, beta):
        normalized = (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)
        return np.sum(dy * (gamma * normalized + beta))

    def slopes(f, at):
        nudges = 1e-6 * np.eye(at.size).reshape(-1, *at.shape)
        return np.reshape([(f(at + nudge) - f(at - nudge)) / 2e-6 for nudge in nudges], at.shape)

    return (
        slopes(lambda a: loss(a, gamma, 0), x),
        slopes(lambda a: loss(x, a, 0), gamma),
        slopes(lambda a: loss(x, gamma, a), 0 * gamma),
    )


def backward_from_output(dy, y, gamma, beta, deviation, axes):
    scaled = y - beta
    along = scaled * np.mean(dy * scaled, axes, keepdims=True) / gamma
    return (gamma * (dy - np.mean(dy, axes, keepdims=True)) - along) / deviation
