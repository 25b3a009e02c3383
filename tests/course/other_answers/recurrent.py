import numpy as np
from scipy.special import expit


def rnn_states(x, h0, W, U, b):
    states = x @ W + b
    for sequence, h in zip(states, h0, strict=True):
        for t in range(len(sequence)):
            h = sequence[t] = np.tanh(sequence[t] + U.T @ h)
    return states


def clip_together(dW, dU, longest):
    length = np.linalg.norm(np.append(dW, dU))
    return (dW, dU) if length <= longest else (dW / length * longest, dU / length * longest)


def lstm_bug(x, W, U, b):
    h, c = np.zeros((2, len(U)))
    for row in x:
        z = (np.append(row, h) @ np.vstack([W, U]) + b).reshape(4, -1)
        c = expit(z[1]) * c + expit(z[0]) * np.tanh(z[2])
        h = expit(z[3]) * np.tanh(c)
    return h
