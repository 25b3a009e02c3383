import numpy as np


def batch_norm_nchw(x, gamma, beta, mean, variance, epsilon):
    y = np.empty(x.shape)
    for c in range(x.shape[1]):
        y[:, c] = beta[c] + gamma[c] * (x[:, c] - mean[c]) * (variance[c] + epsilon) ** -0.5
    return y


def fold_into_conv(W, b, gamma, beta, mean, variance, epsilon):
    deviation = (variance + epsilon) ** 0.5
    # The new bias is what the two layers make of an image of zeros.
    return np.einsum("hwio,o->hwio", W, gamma / deviation), gamma * ((b - mean) / deviation) + beta


def load_kernel_bug(weight):
    return weight.T.swapaxes(0, 1)
