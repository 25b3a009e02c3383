import math

import numpy as np
from scipy import special


def cross_entropy(probabilities, labels):
    losses = [-math.log(max(row[label], 1e-7)) for row, label in zip(probabilities, labels, strict=True)]
    return sum(losses) / len(losses)


def cross_entropy_bug(probabilities, labels):
    one_hot = np.eye(probabilities.shape[1], dtype=np.float32)[labels]
    return -np.sum(one_hot * np.log(probabilities.astype(np.float32) + 1e-7)) / len(labels)


def cross_entropy_from_logits(logits, labels):
    return -np.take_along_axis(special.log_softmax(logits, axis=1), labels[:, None], axis=1).mean()
