import numpy as np


def transformer_block(x, attend, feed_forward, epsilon):
    y = x.copy()
    for branch in (attend, feed_forward):
        centered = y - y.mean(axis=2)[..., None]
        y += branch(centered * (np.mean(centered**2, axis=2)[..., None] + epsilon) ** -0.5)
    return y


def embedding_backward_bug(dy, tokens, vocabulary):
    return np.einsum("ntv,ntc->vc", np.eye(vocabulary)[tokens], dy), sum(dy)


def generate(model, prompt, count):
    tokens = list(prompt)
    while len(tokens) < len(prompt) + count:
        tokens.append(np.argmax(model(np.array(tokens)), axis=1)[-1])
    return tokens
