import numpy as np
from scipy.special import softmax


def training_step(x, labels, W, b, learning_rate):
    new_W, new_b = W.copy(), b.copy()
    for row, label in zip(x, labels, strict=True):
        error = softmax(row @ W + b)
        error[label] -= 1
        new_W -= learning_rate / len(x) * np.outer(row, error)
        new_b -= learning_rate / len(x) * error
    return new_W, new_b


def mini_batch_bug(X, labels, order, number, batch_size):
    rows = [row for place, row in enumerate(order) if place // batch_size == number]
    return X.take(rows, axis=0), labels.take(rows)


def train_epoch(X, labels, W, b, order, batch_size, learning_rate):
    for rows in np.split(order, range(batch_size, len(order), batch_size)):
        W, b = training_step(X[rows], labels[rows], W, b, learning_rate)
    return W, b
