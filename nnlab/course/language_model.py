"""Lesson 25: a real language model."""

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers
from nnlab.layers import Softmax
from nnlab.losses import CategoricalCrossEntropy

STOPS_SHORT = "Your tokens add up to less than p. Keep the one that takes the sum past p too."


def _attempt_top_p(slip: Slips, probabilities: np.ndarray, p: float) -> np.ndarray:
    order = slip.pick(
        np.argsort(-probabilities),
        unlikeliest_first=np.argsort(probabilities),
        not_sorted=np.arange(len(probabilities)),
    )
    sums = probabilities[order].cumsum()
    below, up_to = np.sum(sums < p), np.sum(sums <= p)
    chosen = order[: slip.pick(below + 1, stops_short=below, never_past_p=up_to, always_past_p=up_to + 1)]
    kept = np.zeros_like(probabilities)
    kept[chosen] = probabilities[chosen]
    kept = kept / slip.pick(kept.sum(), not_rescaled=1)
    return slip.pick(kept, left_sorted=kept[order])


top_p = Exercise(
    name="top_p",
    lesson="25_language_model",
    parameters=("probabilities", "p"),
    returns=("kept",),
    forbidden=("nnlab",),
    reference=lambda *case: _attempt_top_p(Slips(), *case),
    cases=[  # rounding decides nothing: a sum is far from p, or is exact in binary
        (np.array([0.3, 0.1, 0.4, 0.2]), 0.55),
        (np.array([0.15, 0.05, 0.1, 0.7]), 0.5),
        (np.array([0.1, 0.6, 0.3]), 0.8),
        (np.array([0.2, 0.04, 0.35, 0.11, 0.3]), 0.75),
        (np.array([0.22, 0.02, 0.3, 0.07, 0.26, 0.13]), 0.95),
        (np.array([0.25, 0.0625, 0.5, 0.1875]), 0.75),
    ],
    attempt=_attempt_top_p,
    mistakes={
        "Temperature and top-k": {
            "not_sorted": "You add the tokens up in the order given. Start with the likeliest.",
            "unlikeliest_first": "You start with the least likely token. np.argsort puts the smallest first.",
            "stops_short": STOPS_SHORT,
            "never_past_p": STOPS_SHORT,
            "always_past_p": "You keep one token too many when the sum is exactly p. Reaching p is enough.",
            "not_rescaled": "The probabilities that you keep no longer sum to 1.",
            "left_sorted": "Your result is sorted by probability. Each token must stay in its own place.",
        }
    },
    hints=(
        "np.argsort(-probabilities) lists the tokens from the likeliest down. np.cumsum gives running sums.",
        "Count the running sums that are still below p. You need one token more than that.",
    ),
)


def _perplexity(logits: np.ndarray, tokens: np.ndarray) -> float:
    return np.exp(np.mean(CategoricalCrossEntropy(from_logits=True)(logits[:-1], tokens[1:])))


def _attempt_perplexity(slip: Slips, logits: np.ndarray, tokens: np.ndarray) -> float:
    if slip("underflow"):
        probabilities = np.exp(logits) / np.exp(logits).sum(-1, keepdims=True)
    else:
        probabilities = Softmax()(logits)
    rows, targets = slip.pick(
        (probabilities[:-1], tokens[1:]),
        not_shifted=(probabilities, tokens),
        shifted_backwards=(probabilities[1:], tokens[:-1]),
    )
    losses = -np.log(rows[np.arange(len(rows)), targets])
    loss = losses.sum() / slip.pick(len(losses), divides_by_tokens=len(tokens))
    return slip.pick(np.exp(loss), returns_the_loss=loss)


perplexity = Exercise(
    name="perplexity",
    lesson="25_language_model",
    parameters=("logits", "tokens"),
    returns=("perplexity",),
    reference=_perplexity,
    cases=lambda rng: [
        (numbers(rng, len(tokens), vocabulary), np.array(tokens))
        for tokens, vocabulary in [([2, 0], 3), ([1, 3, 0], 4), ([4, 2, 5, 2, 0], 7)]
    ],
    hard_cases=lambda rng: [(numbers(rng, 3, 4) - 1000, np.array([3, 1, 2]))],
    attempt=_attempt_perplexity,
    mistakes={
        "The next token": {
            "not_shifted": "You score each row on its own token. Row t predicts token t + 1.",
            "shifted_backwards": "You score each row on the token before it. Row t predicts token t + 1.",
            "divides_by_tokens": "You divide by the number of tokens, T. There are only T − 1 predictions.",
            "returns_the_loss": "That is the mean cross-entropy. The perplexity is exp of it.",
            "underflow": "Your exp gives 0 for logits far below zero. Subtract each row's maximum first.",
        }
    },
    hints=(
        "T tokens give T − 1 predictions to score. Which row has no answer, and which token has no row?",
        "Pair logits[:-1] with tokens[1:]. Then take the mean cross-entropy, as in lesson 4, and exp of it.",
    ),
)


def _attempt_split(slip: Slips, W: np.ndarray, heads: int) -> tuple[np.ndarray, ...]:
    size = len(W)
    by_role = slip.pick(
        W.reshape(size, 3, heads, -1).swapaxes(0, 1),
        heads_before_roles=np.moveaxis(W.reshape(size, heads, 3, -1), 2, 0),
        half_mended=np.moveaxis(W.reshape(size, 3, heads, -1), 2, 0),
        roles_last=np.moveaxis(W.reshape(size, heads, -1, 3), 3, 0),
        rows_mixed=W.reshape(3, size, heads, -1),
    )
    return by_role[0], by_role[1], by_role[2]


split_roles_bug = Exercise(
    name="split_roles_bug",
    lesson="25_language_model",
    parameters=("W", "heads"),
    returns=("W_query", "W_key", "W_value"),
    reference=lambda W, heads: tuple(third.reshape(len(W), heads, -1) for third in np.hsplit(W, 3)),
    cases=lambda rng: [(numbers(rng, size, 3 * size), heads) for size, heads in [(2, 2), (4, 2), (8, 4)]],
    attempt=_attempt_split,
    planted="heads_before_roles",
    mistakes={
        "Three matrices in one": {
            "heads_before_roles": "You cut the columns into heads first. The file has all the queries, "
            "then all the keys, then all the values.",
            "half_mended": "Your reshape is right, and puts the roles on axis 1. You still index axis 2.",
            "roles_last": "You deal the columns out in turn. Each role has a whole third of them.",
            "rows_mixed": "You put the 3 before the rows, so the reshape cuts the rows in three. "
            "It is the columns that hold the roles.",
        }
    },
    hints=(
        "The shapes are right. With size 4 and two heads, which of the 12 columns should W_query get?",
        "A reshape cuts an axis into its largest pieces first. Are the largest pieces heads, or roles?",
    ),
)
