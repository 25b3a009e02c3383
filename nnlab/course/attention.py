"""Lesson 17: attention."""

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers
from nnlab.layers import MultiHeadAttention, Softmax


def _weights(queries: np.ndarray, keys: np.ndarray, mask: np.ndarray | bool) -> tuple[Softmax, np.ndarray]:
    softmax = Softmax()
    return softmax, softmax(np.where(mask, queries @ keys.T / np.sqrt(keys.shape[1]), -np.inf))


def _attempt_forward(
    slip: Slips, queries: np.ndarray, keys: np.ndarray, values: np.ndarray, mask: np.ndarray
) -> np.ndarray:
    depth = keys.shape[1]
    scores = slip.pick(queries @ keys.T, roles_swapped=keys @ queries.T) / slip.pick(
        np.sqrt(depth), not_scaled=1, no_square_root=depth, scaled_late=1
    )
    mask = slip.pick(mask, mask_inverted=~mask, own_mask=np.tri(*mask.shape, dtype=bool))
    late = slip("masked_after_softmax")
    scores = slip.pick(scores, mask_added=scores + mask)
    if not (late or slip("ignores_mask") or slip("mask_added")):
        blocked = slip.pick(-np.inf, style__large_number=-1e9, masked_with_zero=0, blocked_too_high=-1000)
        scores = np.where(mask, scores, blocked)
    axis = slip.pick(-1, softmax_axis=0, softmax_axis__all=None)
    largest = slip.pick(scores, maximum_before_mask=queries @ keys.T / np.sqrt(depth)).max(
        axis, keepdims=True
    )
    exponentials = np.exp(scores - slip.pick(largest, overflow=0, one_maximum=scores.max()))
    total = exponentials.sum(axis, keepdims=True)
    weights = exponentials / slip.pick(
        total,
        not_normalized=1,
        keepdims_missing=total.T,
        softmax_axis__sum=exponentials.sum(0),
        scaled_late=total * np.sqrt(depth),
    )
    if late:
        weights = weights * mask
    if slip("no_softmax"):
        weights = np.where(mask, scores, 0)
    return slip.pick(weights @ values, returns_weights=weights)


attention = Exercise(
    name="attention",
    lesson="17_attention",
    parameters=("queries", "keys", "values", "mask"),
    returns=("mixed",),
    forbidden=(MultiHeadAttention,),
    reference=lambda queries, keys, values, mask: _weights(queries, keys, mask)[1] @ values,
    cases=lambda rng: [
        (
            np.eye(1, 4),
            np.array([[2.0, 0, 0, 0], [0, 1, 0, 0]]),
            np.array([[10.0], [0]]),
            np.ones((1, 2), bool),
        ),
        (numbers(rng, 3, 2) / 2, numbers(rng, 3, 2), numbers(rng, 3, 2), np.tri(3, dtype=bool)),
        (numbers(rng, 2, 5) / 2, numbers(rng, 4, 5), numbers(rng, 4, 3), np.tri(2, 4, 1, dtype=bool)),
        (
            numbers(rng, 2, 3) / 2,
            numbers(rng, 3, 3),
            numbers(rng, 3, 2),
            np.array([[False, True, True], [True, False, True]]),
        ),
    ],
    hard_cases=lambda rng: [
        (np.array([[40.0], [-40]]), np.array([[50.0], [49]]), np.array([[1.0], [2]]), np.ones((2, 2), bool)),
        # A blocked score far above the allowed ones, which are themselves far below zero.
        (
            np.array([[-40.0], [40]]),
            np.array([[50.0], [49], [-60]]),
            np.array([[1.0], [2], [7]]),
            np.array([[True, True, False], [False, False, True]]),
        ),
    ],
    attempt=_attempt_forward,
    mistakes={
        "Queries, keys and values": {
            "roles_swapped": "Your scores have a row for each key. Each row belongs to a query.",
            "softmax_axis": "Your softmax runs over the wrong axis. "
            "Each query's weights sum to 1 over the keys.",
            "not_normalized": "Your exponentials are never divided by their row's sum.",
            "keepdims_missing": "You divide each column by a row's sum. Keep the summed axis with "
            "keepdims=True.",
            "no_softmax": "You mix the values with the raw scores. Softmax turns them into weights first.",
            "returns_weights": "You return the weights. One step is left: use them to average the values.",
            "overflow": "Your exp overflows on large scores. Subtract each row's maximum first.",
            "one_maximum": "You subtract the maximum of the whole table, so a row far below it becomes 0/0. "
            "Each row needs its own.",
        },
        "Why divide by the root of the depth": {
            "not_scaled": "You do not divide the scores by √d.",
            "no_square_root": "You divide the scores by d. Their spread grows only as √d.",
            "scaled_late": "You divide by √d after softmax. Divide the scores, before it.",
        },
        "Masks": {
            "ignores_mask": "You do not use the mask.",
            "mask_inverted": "You block the keys where the mask is True. True means that the query may look.",
            "own_mask": "You build a causal mask of your own. Use the one that you are given.",
            "mask_added": "You add the mask to the scores, which blocks nothing. Set blocked scores to −inf.",
            "blocked_too_high": "Your blocked scores are not low enough: real ones can be lower still. Use "
            "−inf.",
            "maximum_before_mask": "You subtract a maximum that includes blocked scores, so the allowed ones "
            "can vanish. Mask first.",
            "masked_with_zero": "You set blocked scores to 0, but exp(0) = 1 still earns weight. Use −inf.",
            "masked_after_softmax": "You mask after softmax, so the rows no longer sum to 1. "
            "Mask the scores.",
        },
    },
    hints=(
        "Follow the shapes: scores and weights are (T, M), and the result is (T, value depth).",
        "Four steps: dot products, scale, mask, softmax. Then one more matrix product.",
        "Which score does softmax turn into exactly 0? np.where can put it wherever the mask is False.",
    ),
)


def _split(x: np.ndarray, heads: int) -> np.ndarray:
    size = x.shape[-1]
    layer = MultiHeadAttention(size, heads, rng=0)
    layer.W_query = np.eye(size).reshape(size, heads, -1)
    layer(x)
    return layer.steps["queries"]


def _attempt_split(slip: Slips, x: np.ndarray, heads: int) -> np.ndarray:
    batch, length, _ = x.shape
    cut = x.reshape(batch, length, heads, -1)
    return slip.pick(
        cut.swapaxes(1, 2),
        reshape_only=x.reshape(batch, heads, length, -1),
        heads_not_moved=cut,
        moved_without_cut=x.reshape(batch, heads, length, -1).swapaxes(1, 2),
        transposed_first=x.mT.reshape(batch, heads, length, -1),
        depth_before_heads=x.reshape(batch, length, -1, heads).swapaxes(1, 2),
        wrong_order__time_first=cut.swapaxes(0, 1),
        wrong_order__batch_moved=cut.swapaxes(0, 2),
        wrong_order__reversed=cut.T,
        interleaved=x.reshape(batch, length, -1, heads).transpose(0, 3, 1, 2),
        wrong_order=cut.transpose(2, 0, 1, 3),
        wrong_order__depth_first=cut.transpose(0, 2, 3, 1),
        wrong_order__swapped_last=cut.swapaxes(2, 3),
    )


split_heads_bug = Exercise(
    name="split_heads_bug",
    lesson="17_attention",
    parameters=("x", "heads"),
    returns=("split",),
    reference=_split,
    cases=lambda rng: [
        (np.array([[[1.0, 2], [10, 20], [100, 200]]]), 2),
        (numbers(rng, 1, 3, 4), 2),
        (numbers(rng, 2, 5, 12), 3),
    ],
    attempt=_attempt_split,
    planted="reshape_only",
    mistakes={
        "Heads": {
            "reshape_only": "You reshape straight to the final shape, which mixes up the positions.",
            "moved_without_cut": "You swap axes after the same reshape, which has already mixed up the "
            "positions.",
            "transposed_first": "You transpose and then reshape to the final shape, which mixes positions "
            "with features.",
            "depth_before_heads": "You cut the features into (depth, heads). Cut them into (heads, depth).",
            "heads_not_moved": "You cut the features correctly, but the heads still come after "
            "the positions.",
            "interleaved": "You deal the features out in turn. "
            "Each head takes a run of neighbouring features.",
            "wrong_order": "You cut the features correctly, but the axes must end up as (N, "
            "heads, T, depth).",
        }
    },
    hints=(
        "The shape is right. Follow the numbers of one position: where do they end up?",
        "reshape never changes the order in which the numbers are read. It can only cut or join axes.",
        "Cut the last axis in two, then move one of the new axes.",
    ),
)


def _backward(
    dy: np.ndarray, queries: np.ndarray, keys: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, ...]:
    softmax, weights = _weights(queries, keys, True)
    dproducts = softmax.backward(dy @ values.T) / np.sqrt(keys.shape[1])
    return dproducts @ keys, dproducts.T @ queries, weights.T @ dy


def _attempt_backward(
    slip: Slips, dy: np.ndarray, queries: np.ndarray, keys: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, ...]:
    root = np.sqrt(slip.pick(keys.shape[1], no_square_root=keys.shape[1] ** 2, never_scaled=1))
    scores = queries @ keys.T / slip.pick(root, forward_not_scaled=1)
    exponentials = np.exp(scores - scores.max())
    weights = exponentials / exponentials.sum(slip.pick(-1, forward_axis=0), keepdims=True)
    dvalues = slip.pick(weights.T, scores_for_weights=scores.T) @ dy
    dweights = dy @ values.T
    axis = slip.pick(-1, softmax_axis=0, softmax_axis__all=None)
    dscores = slip.pick(
        weights * (dweights - (dweights * weights).sum(axis, keepdims=True)),
        skips_softmax=dweights,
        diagonal_only=dweights * weights * (1 - weights),
        averaged_twice=weights * (dweights - (dweights * weights).mean(axis, keepdims=True)),
        unweighted=weights * (dweights - dweights.sum(axis, keepdims=True)),
        unweighted__mean=weights * (dweights - dweights.mean(axis, keepdims=True)),
    )
    if slip("keepdims_missing"):
        dscores = weights * (dweights - (dweights * weights).sum(-1))
    dscores = dscores / slip.pick(root, scale_forgotten=1, wrong_scale=1 / root, wrong_scale__depth=root**2)
    dqueries = dscores @ keys * slip.pick(1, scale_forgotten__queries=root)
    dkeys = dscores.T @ queries
    return dqueries, dkeys * slip.pick(1, scale_forgotten__keys=root), dvalues


attention_backward = Exercise(
    name="attention_backward",
    lesson="17_attention",
    parameters=("dy", "queries", "keys", "values"),
    returns=("dqueries", "dkeys", "dvalues"),
    forbidden=(MultiHeadAttention, "nnlab.checks.differences"),
    reference=_backward,
    cases=lambda rng: [
        (numbers(rng, t, v), numbers(rng, t, d) / 2, numbers(rng, s, d) / 2, numbers(rng, s, v))
        for t, s, d, v in [(2, 2, 2, 1), (3, 3, 4, 2), (2, 4, 5, 3)]
    ],
    attempt=_attempt_backward,
    mistakes={
        "Attention backward": {
            "skips_softmax": "You pass dweights on as if it were dscores. Softmax lies between them.",
            "diagonal_only": "You treat softmax like a sigmoid, p(1 − p). "
            "Each score moves every weight in its row.",
            "keepdims_missing": "Your row sums line up with the columns. Keep the summed axis with "
            "keepdims=True.",
            "scores_for_weights": "Your dvalues uses the scores. The values were mixed by the weights.",
            "forward_axis": "You recompute the weights with softmax down the columns. Each row sums to 1.",
            "unweighted": "The term that you subtract from dweights must be their mean weighted "
            "by the weights.",
            "averaged_twice": "You take the mean of dweights * weights. The weights already sum to 1, so "
            "the weighted mean is the sum.",
            "softmax_axis": "Your softmax gradient sums over the wrong axis. Each row is one softmax.",
            "scale_forgotten": "The scores were divided by √d, so both dqueries and dkeys must be too.",
            "wrong_scale": "Going back through a division by √d is another division by √d.",
        },
        "Why divide by the root of the depth": {
            "no_square_root": "You divide by d, forward and back. Divide by √d.",
            "never_scaled": "In effect you never divide by √d, forward or back.",
            "forward_not_scaled": "You recompute the weights without dividing the scores by √d.",
        },
    },
    hints=(
        "Recompute the weights, then undo three steps in reverse: a product, a softmax, a scaled product.",
        "For C = A @ B, dA = dC @ B.T and dB = A.T @ dC. T and M differ here, so the shapes will guide you.",
        "Each row of dscores must sum to 0. Check that before going on to the queries and keys.",
    ),
)
