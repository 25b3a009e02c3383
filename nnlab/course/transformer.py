"""Lesson 18: the parts around attention."""

from collections.abc import Callable

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers
from nnlab.layers import Embedding, LayerNorm, PositionEmbedding

Branch = Callable[[np.ndarray], np.ndarray]


def _running_total(x: np.ndarray) -> np.ndarray:
    """x.cumsum(axis=1)"""
    return x.cumsum(axis=1)


def _bend(x: np.ndarray) -> np.ndarray:
    """np.maximum(2 * x, -0.5)"""
    return np.maximum(2 * x, -0.5)


def _block(x: np.ndarray, attend: Branch, feed_forward: Branch, epsilon: float) -> np.ndarray:
    for branch in (attend, feed_forward):
        x = x + branch(LayerNorm(epsilon=epsilon)(x))
    return x


def _attempt_block(
    slip: Slips, x: np.ndarray, attend: Branch, feed_forward: Branch, epsilon: float
) -> np.ndarray:
    axes = slip.pick(
        -1,
        wrong_axes=0,
        wrong_axes__time=1,
        wrong_axes__sample=(1, 2),
        wrong_axes__batch=(0, 1),
        wrong_axes__all=None,
    )
    epsilon = slip.pick(epsilon, wrong_epsilon=0, wrong_epsilon__keras=1e-3, wrong_epsilon__torch=1e-5)

    def norm(x: np.ndarray) -> np.ndarray:
        variance = x.var(
            slip.pick(axes, wrong_axes__variance=1), keepdims=True, ddof=slip.pick(0, n_minus_one=1)
        )
        deviation = slip.pick(
            np.sqrt(variance + epsilon),
            epsilon_outside=np.sqrt(variance) + epsilon,
            no_root=variance + epsilon,
            root_twice=np.sqrt(np.sqrt(variance) + epsilon),
            not_divided=1,
        )
        return (
            x - slip.pick(x.mean(slip.pick(axes, wrong_axes__mean=1), keepdims=True), not_centered=0)
        ) / deviation

    first, second = slip.pick((attend, feed_forward), wrong_order=(feed_forward, attend))
    if slip("norm_on_output"):
        h = x + norm(first(x))
        return h + norm(second(h))
    if slip("norm_after"):
        h = norm(x + first(x))
        return norm(h + second(h))
    normal_x = norm(x)
    start = slip.pick(
        x,
        stream_normalized=normal_x,
        stream_normalized__first=normal_x,
        no_residual=0,
        no_residual__first=0,
        one_residual=0,
    )
    h = start + first(slip.pick(normal_x, no_norm=x, no_norm__first=x))
    normal_h = norm(h)
    middle = slip.pick(
        h,
        stream_normalized=normal_h,
        stream_normalized__second=normal_h,
        no_residual=0,
        no_residual__second=0,
        stale_residual=x,
        one_residual=x,
    )
    branch = second(slip.pick(normal_h, no_norm=h, no_norm__second=h, stale_input=normal_x))
    y = middle + slip.pick(branch, no_feed_forward=0)
    return norm(y) if slip("final_norm") else y


transformer_block = Exercise(
    name="transformer_block",
    lesson="18_transformer",
    parameters=("x", "attend", "feed_forward", "epsilon"),
    returns=("y",),
    forbidden=(LayerNorm,),
    reference=_block,
    cases=lambda rng: [
        (np.array([[[0.0, 4.0], [3.0, 1.0]]]), _running_total, _bend, 0.5),
        (numbers(rng, 2, 3, 4), _running_total, _bend, 0.25),
        (numbers(rng, 3, 2, 5) / 20, _running_total, _bend, 0.01),
    ],
    attempt=_attempt_block,
    mistakes={
        "Residual connections": {
            "one_residual": "You add x once, round both branches. Each branch has a sum of its own.",
            "no_residual": "A branch replaces its input. Each of the two must be added to it.",
        },
        "Layer norm": {
            "wrong_axes": "Your statistics mix positions or samples. "
            "Here layer norm reduces the last axis only.",
            "n_minus_one": "Your variance divides by n − 1; layer norm divides by n.",
            "no_root": "You divide by the variance. Divide by its square root.",
            "root_twice": "You take the root of the standard deviation. The root belongs on the variance.",
            "not_divided": "Your layer norm only centers. Divide by the deviation too.",
            "not_centered": "Your layer norm does not subtract the mean.",
            "epsilon_outside": "You add ε to the standard deviation. It goes inside the root.",
            "wrong_epsilon": "You do not use the epsilon argument.",
        },
        "The block": {
            "norm_after": "You normalize after each sum, as the first transformer did. This block normalizes "
            "the input of each branch.",
            "stream_normalized": "You add a branch to the normalized array. "
            "Only the branch sees that; the sum takes the array as it was.",
            "norm_on_output": "You normalize what each branch returns. Normalize what goes into it.",
            "final_norm": "You normalize the result. The block ends with the second sum.",
            "no_feed_forward": "Your block stops after attention. The feed-forward branch is missing.",
            "no_norm": "A branch gets its input without layer norm. Both need it.",
            "stale_residual": "Your second sum adds to x. It must add to the result of the first sum.",
            "stale_input": "Your second branch reads x. It must read the result of the first sum.",
            "wrong_order": "You run the feed-forward branch first. Attention comes first.",
        },
    },
    hints=(
        "Write layer norm as a small function of its own. It is used twice.",
        "The block is the same step twice, with a different branch each time.",
        "In each step the input takes two routes: one untouched, one through the norm and the branch.",
    ),
)


def _embed_backward(dy: np.ndarray, tokens: np.ndarray, vocabulary: int) -> tuple[np.ndarray, np.ndarray]:
    _, length, size = dy.shape
    words, positions = Embedding(vocabulary, size, rng=0), PositionEmbedding(length, size, rng=0)
    positions(words(tokens))
    words.backward(positions.backward(dy))
    return words.grads["W"], positions.grads["W"]


def _attempt_embedding(
    slip: Slips, dy: np.ndarray, tokens: np.ndarray, vocabulary: int
) -> tuple[np.ndarray, np.ndarray]:
    dW_token = np.zeros((vocabulary, dy.shape[-1]))
    if slip("repeats_lost"):
        dW_token[tokens] += dy
    elif slip("repeats_lost__within_a_sequence"):
        for sequence, gradient in zip(tokens, dy, strict=True):
            dW_token[sequence] += gradient
    elif slip("repeats_lost__across_sequences"):
        for t in range(tokens.shape[1]):
            dW_token[tokens[:, t]] += dy[:, t]
    else:
        rows = slip.pick(dy, counts_only=1, features_summed=dy.sum(-1, keepdims=True), batch_summed=dy.sum(0))
        part = slip.pick(slice(None), one_sequence=slice(1))
        np.add.at(dW_token, tokens[part], np.broadcast_to(rows, dy.shape)[part])
    if slip("unused_rows_missing"):
        dW_token = dW_token[: tokens.max() + 1]
    if slip("averaged"):
        dW_token /= np.bincount(tokens.ravel(), minlength=vocabulary).clip(1)[:, None]
    return dW_token, slip.pick(
        dy.sum(0), averaged__positions=dy.mean(0), position_axis=dy.sum(1), position_axis__both=dy.sum((0, 1))
    )


embedding_backward_bug = Exercise(
    name="embedding_backward_bug",
    lesson="18_transformer",
    parameters=("dy", "tokens", "vocabulary"),
    returns=("dW_token", "dW_position"),
    forbidden=(Embedding,),
    reference=_embed_backward,
    cases=lambda rng: [
        (np.array([[[1.0], [2.0], [4.0]]]), np.array([[1, 0, 1]]), 2),
        (numbers(rng, 2, 3, 4), np.array([[4, 0, 4], [2, 4, 0]]), 6),
        (numbers(rng, 3, 2, 2), np.array([[1, 3], [1, 0], [3, 3]]), 5),
    ],
    attempt=_attempt_embedding,
    planted="repeats_lost",
    mistakes={
        "Positions": {
            "repeats_lost": "A token that occurs several times keeps only one of its gradients.",
            "features_summed": "You add up the features too. Each use of a token adds a whole row of dy.",
            "batch_summed": "Each token gets the gradient of its position in all sequences. It gets only its "
            "own.",
            "one_sequence": "Only the first sequence reaches dW_token.",
            "unused_rows_missing": "Your dW_token stops at the highest token seen. It has vocabulary rows.",
            "counts_only": "You count how often each token occurs. Add up its rows of dy.",
            "averaged": "You average over the uses of a row. The chain rule adds them.",
            "position_axis": "A position's row is shared by the sequences, so its gradient sums "
            "over N alone.",
        }
    },
    hints=(
        "Try a sequence in which all tokens differ, then one with a repeat.",
        "a[[0, 0]] += 1 reads a[0] twice, adds 1 to each copy, and writes both back to the same place.",
        "Use a loop, a product with one-hot rows, or the `at` method of np.add.",
    ),
)


def _toy_model(tokens: np.ndarray) -> np.ndarray:
    """a model of 7 tokens that favours (1 + the sum of the tokens so far) % 7"""
    return -abs(np.arange(7.0) - (1 + np.cumsum(tokens)[:, None]) % 7)


def _generate(model: Branch, prompt: np.ndarray, count: int) -> np.ndarray:
    for _ in range(count):
        prompt = np.append(prompt, model(prompt)[-1].argmax())
    return prompt


def _attempt_generating(slip: Slips, model: Branch, prompt: np.ndarray, count: int) -> np.ndarray:
    tokens = prompt
    for _ in range(slip.pick(count, one_token=1)):
        logits = model(
            slip.pick(
                tokens,
                not_fed_back=prompt,
                last_token_only=tokens[-1:],
                start_dropped=tokens[-len(prompt) :],
                start_dropped__window=tokens[-8:],
                newest_unseen=tokens[: max(len(tokens) - 1, 1)],
            )
        )
        row = slip.pick(
            logits[-1],
            wrong_row=logits[0],
            wrong_row__all=logits,
            wrong_row__column=logits[:, -1],
            wrong_row__summed=logits.sum(0),
            wrong_row__largest=logits.max(0),
        )
        new = slip.pick(row.argmax(), logit_appended=row.max(), every_row=logits.argmax(-1))
        tokens = np.append(slip.pick(tokens, only_newest_kept=prompt), new)
    return slip.pick(tokens, prompt_dropped=tokens[len(prompt) :])


generate = Exercise(
    name="generate",
    lesson="18_transformer",
    parameters=("model", "prompt", "count"),
    returns=("tokens",),
    reference=_generate,
    cases=lambda rng: [
        (_toy_model, np.array([1]), 2),
        (_toy_model, np.array([2, 1]), 3),
        (_toy_model, np.array([3, 5, 0]), 5),
        (_toy_model, np.array([4, 2, 6, 1, 5, 3]), 5),
    ],
    attempt=_attempt_generating,
    mistakes={
        "Predicting the next token": {
            "not_fed_back": "Every new token is predicted from the prompt alone. Feed each one back in, "
            "and read the last row.",
            "last_token_only": "You give the model only the newest token. It keeps nothing between calls, so "
            "it needs the whole sequence.",
            "start_dropped": "You drop old tokens as new ones come. The model needs the whole sequence.",
            "wrong_row": "You choose from the wrong logits. Take the argmax of the last row, which "
            "predicts what comes next.",
            "newest_unseen": "You predict from the token before the newest. Give the model every "
            "token, and read the last row.",
            "every_row": "You append a token for every position. Only the last row predicts a new one.",
            "only_newest_kept": "You append to the prompt each time, so earlier new tokens are lost.",
            "one_token": "You add a single token. Is the return inside the loop?",
            "logit_appended": "You append the largest logit. The token is its index.",
            "prompt_dropped": "You return only the new tokens. Keep the prompt in front of them.",
        }
    },
    hints=(
        "The model returns a row for every position. Which row speaks of a token that you do not have yet?",
        "One call of the model gives one new token.",
        "In a loop: call the model on everything so far, take an argmax, and lengthen the array.",
    ),
)
