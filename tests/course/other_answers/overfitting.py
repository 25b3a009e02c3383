import numpy as np


def dropout(x, draws, rate, training):
    y = x.copy()
    if training:
        y[draws < rate] = 0
        y *= (1 - rate) ** -1
    return y


def hold_out_bug(X, labels, order, count):
    (X_held, X_train), (labels_held, labels_train) = (np.split(a[order], [count]) for a in (X, labels))
    return X_train, labels_train, X_held, labels_held


def early_stopping(losses, patience):
    seen, lowest, waited = [], np.inf, 0
    for loss in losses:
        seen.append(loss)
        lowest, waited = (loss, 0) if loss < lowest else (lowest, waited + 1)
        if waited == patience:
            break
    return seen.index(lowest), len(seen) - 1
