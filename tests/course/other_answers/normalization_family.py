import numpy as np


def group_norm(x, gamma, beta, groups, epsilon):
    def standardized(block):
        return (block - block.mean()) * (block.var() + epsilon) ** -0.5

    images = [np.dstack([standardized(block) for block in np.dsplit(image, groups)]) for image in x]
    return np.array(images) * gamma + beta


def rms_norm_bug(x, gamma, epsilon):
    lengths = np.linalg.norm(x, axis=-1)[..., None]
    return x / np.hypot(lengths / len(gamma) ** 0.5, epsilon**0.5) * gamma


def layer_norm_backward(dy, x, gamma, epsilon):
    n = len(gamma)
    dx, dgamma, dbeta = np.zeros(x.shape), np.zeros(n), np.zeros(n)
    for row in np.ndindex(x.shape[:-1]):
        scale = (x[row].var() + epsilon) ** -0.5
        z = (x[row] - x[row].mean()) * scale
        jacobian = gamma[:, None] * scale * (np.eye(n) - (1 + np.outer(z, z)) / n)
        dx[row] = dy[row] @ jacobian
        dgamma += dy[row] * z
        dbeta += dy[row]
    return dx, dgamma, dbeta
