import numpy as np
from scipy import special


def softmax(x):
    return np.exp(x - np.logaddexp.reduce(x, axis=-1, keepdims=True))


def softmax_bug(x):
    x = x.astype(np.float32)
    return 1 / np.exp(x[..., None, :] - x[..., None]).sum(-1)


def log_softmax(x, temperature):
    return special.log_softmax(x / temperature, axis=-1)
