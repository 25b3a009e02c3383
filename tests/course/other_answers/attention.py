import numpy as np
from scipy.special import softmax


def attention(queries, keys, values, mask):
    return [
        np.average(values[seen], axis=0, weights=softmax(keys[seen] @ query * len(query) ** -0.5))
        for query, seen in zip(queries, mask, strict=True)
    ]


def split_heads_bug(x, heads):
    return np.stack(np.split(x, heads, axis=-1), axis=1)


def attention_backward(dy, queries, keys, values):
    dqueries, dkeys, dvalues = np.zeros(queries.shape), np.zeros(keys.shape), np.zeros(values.shape)
    scale = keys.shape[1] ** -0.5
    for t, query in enumerate(queries):
        p = softmax(keys @ query * scale)
        dproducts = (np.diag(p) - np.outer(p, p)) @ values @ dy[t] * scale
        dqueries[t] = dproducts @ keys
        dkeys += np.outer(dproducts, query)
        dvalues += np.outer(p, dy[t])
    return dqueries, dkeys, dvalues
