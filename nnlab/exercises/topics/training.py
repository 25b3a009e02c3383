"""Lesson 12: the training loop."""

import numpy as np

from nnlab import SGD, CategoricalCrossEntropy, Dense, Softmax, fit
from nnlab.exercises import Exercise, Slips, numbers

Pair = tuple[np.ndarray, np.ndarray]


def _epoch(
    X: np.ndarray, labels: np.ndarray, W: np.ndarray, b: np.ndarray, order: np.ndarray, size: int, rate: float
) -> Pair:
    layer = Dense(*W.shape)
    layer.W, layer.b = W.copy(), b.copy()
    fit(
        layer,
        X[order],
        labels[order],
        loss=CategoricalCrossEntropy(from_logits=True),
        optimizer=SGD(rate),
        epochs=1,
        batch_size=size,
        shuffle=False,
        progress=False,
    )
    return layer.W, layer.b


def _attempt_step(
    slip: Slips, x: np.ndarray, labels: np.ndarray, W: np.ndarray, b: np.ndarray, learning_rate: float
) -> Pair:
    logits = x @ W + slip.pick(b, forward_without_bias=0)
    p = Softmax(slip.pick(-1, softmax_over_batch=0))(logits)
    p = slip.pick(p, no_softmax=logits, softmax_twice=Softmax()(p))
    one_hot = np.eye(len(b))[labels]
    target = slip.pick(one_hot, labels_not_one_hot=labels[:, None], whole_columns=one_hot.max(0), no_labels=0)
    count = slip.pick(len(x), summed=1, divided_by_classes=len(b), divided_by_classes__cells=p.size)
    dlogits = (p - target) / slip.pick(count, averaged_twice=count**2)
    dW, db = x.T @ dlogits, slip.pick(dlogits.sum(0), averaged_twice__bias=dlogits.mean(0))
    db = slip.pick(db, summed__bias=len(x) * db, bias_not_updated=0 * db, bias_not_updated__total=db.sum())
    rate = slip.pick(learning_rate, uphill=-learning_rate, no_learning_rate=1)
    if slip("gradients_returned"):
        return dW, db
    if slip("gradients_returned__steps"):
        return -rate * dW, -rate * db
    return W - rate * dW, b - slip.pick(rate, no_learning_rate__bias=1) * db


training_step = Exercise(
    name="training_step",
    lesson="12_training",
    parameters=("x", "labels", "W", "b", "learning_rate"),
    returns=("W", "b"),
    reference=lambda x, labels, W, b, rate: _epoch(x, labels, W, b, np.arange(len(x)), len(x), rate),
    cases=lambda rng: [
        (np.array([[2.0]]), np.array([1]), np.zeros((1, 2)), np.zeros(2), 0.5),
        (numbers(rng, 3, 1), np.array([1, 0, 1]), numbers(rng, 1, 2), numbers(rng, 2), 0.7),
        (numbers(rng, 5, 2), np.array([2, 0, 1, 2, 2]), numbers(rng, 2, 3) / 2, numbers(rng, 3), 0.3),
    ],
    attempt=_attempt_step,
    mistakes={
        "One step": {
            "uphill": "You step along the gradient, which raises the loss. Subtract it.",
            "gradients_returned": "You return the gradients or the changes, not the weights after the step.",
            "no_learning_rate": "A gradient is subtracted without being multiplied by the learning rate.",
            "bias_not_updated": "Your b does not move. It has a gradient too: dlogits, summed over the rows.",
            "forward_without_bias": "Your logits leave out b.",
            "no_softmax": "You subtract the labels from the logits. Subtract them from the probabilities.",
            "softmax_twice": "You apply softmax twice. Once turns logits into probabilities.",
            "softmax_over_batch": "Your softmax runs down the batch. Each row must sum to 1.",
            "no_labels": "Your gradient ignores the labels. Subtract 1 at each row's own class.",
            "labels_not_one_hot": "You subtract the class numbers themselves. Make them one-hot rows first.",
            "whole_columns": "You subtract 1 from whole columns. Each row loses 1 at its own label only.",
            "summed": "You add up the samples' gradients. The loss is their mean, so divide by their number.",
            "averaged_twice": "You divide by the number of samples twice. If dlogits is divided already, the "
            "rows only need adding up.",
            "divided_by_classes": "Your divisor counts the classes. Divide by the number of rows alone.",
        },
    },
    hints=(
        "There are four moves: logits, probabilities, gradients, new weights. Write down each one's shape.",
        "The gradient at the logits is the probabilities minus the one-hot labels, over the number of rows.",
        "dW has the shape of W, and only one product of x and dlogits has that shape. Return new arrays.",
    ),
)


def _attempt_batch(
    slip: Slips, X: np.ndarray, labels: np.ndarray, order: np.ndarray, k: int, size: int
) -> Pair:
    start = slip.pick(k * size, overlapping=k, one_batch_late=(k + 1) * size)
    part = slice(start, start + slip.pick(size, one_row_short=size - 1))
    rows = np.arange(len(X))[part] if slip("not_shuffled") else order[part]
    return X[slip.pick(rows, shuffled_apart__rows=part)], labels[slip.pick(rows, shuffled_apart=part)]


mini_batch_bug = Exercise(
    name="mini_batch_bug",
    lesson="12_training",
    parameters=("X", "labels", "order", "number", "batch_size"),
    returns=("x", "batch_labels"),
    reference=lambda X, labels, order, k, size: (
        X[order][k * size :][:size],
        labels[order][k * size :][:size],
    ),
    cases=lambda rng: [
        (np.array([[10.0], [11.0], [12.0]]), np.arange(3), np.array([2, 0, 1]), 0, 2),
        (numbers(rng, 7, 2), np.array([0, 0, 1, 1, 2, 2, 3]), np.array([4, 2, 6, 0, 5, 1, 3]), 1, 3),
        (numbers(rng, 5, 3), np.array([0, 0, 1, 1, 2]), np.array([4, 2, 0, 3, 1]), 2, 2),
    ],
    attempt=_attempt_batch,
    mistakes={
        "Mini-batches": {
            "shuffled_apart": "Rows and labels no longer belong together. Index both with the same rows.",
            "overlapping": "Your batches start one row apart and overlap. They start a batch size apart.",
            "one_batch_late": "You return the batch after the one asked for. The first is number 0.",
            "one_row_short": "Your batch is a row short. A slice already stops before its end.",
        },
        "Forgetting to shuffle": {"not_shuffled": "You take the rows as they are stored, and ignore order."},
    },
    planted="shuffled_apart",
    hints=(
        "One of the two results is right. Which?",
        "Follow the first row of the batch back into X. Which label stood beside it there?",
        "Whatever reorders the rows must reorder their labels.",
    ),
)


def _attempt_epoch(
    slip: Slips,
    X: np.ndarray,
    labels: np.ndarray,
    W: np.ndarray,
    b: np.ndarray,
    order: np.ndarray,
    batch_size: int,
    learning_rate: float,
) -> Pair:
    stored = np.arange(len(X))
    order = slip.pick(order, not_shuffled=stored)
    size = slip.pick(batch_size, one_batch=len(X))
    stop = slip.pick(len(X), last_rows_dropped=len(X) - size + 1, first_batch_only=1)
    first, dW, db = (W, b), 0 * W, 0 * b
    for start in range(0, stop, slip.pick(size, overlapping=1)):
        rows = order[start : start + size]
        y = labels[slip.pick(rows, shuffled_apart=stored[start : start + size])]
        W, b = slip.pick((W, b), steps_forgotten=first)
        seen_W, seen_b = slip.pick((W, b), stale_weights=first)
        dlogits = Softmax()(X[rows] @ seen_W + seen_b) - np.eye(len(b))[y]
        dlogits /= slip.pick(len(rows), nominal_size=size, divided_by_all=len(X), summed=1)
        kept = slip.pick(0, gradients_pile_up=1)
        dW, db = kept * dW + X[rows].T @ dlogits, kept * db + dlogits.sum(0)
        rate = slip.pick(learning_rate, uphill=-learning_rate)
        W, b = W - rate * dW, b - slip.pick(rate, bias_not_updated=0) * db
    return W, b


def _epoch_cases(rng: np.random.Generator) -> list[tuple]:
    three = numbers(rng, 3, 1), np.array([0, 1, 1]), np.zeros((1, 2)), np.zeros(2), np.array([2, 0, 1])
    seven = numbers(rng, 7, 2), np.array([0, 0, 1, 1, 2, 2, 2]), numbers(rng, 2, 3) / 2, numbers(rng, 3)
    order = np.array([4, 2, 6, 0, 5, 1, 3])
    return [(*three, 1, 0.5), (*three, 2, 0.5), (*seven, order, 3, 0.7)]


train_epoch = Exercise(
    name="train_epoch",
    lesson="12_training",
    parameters=("X", "labels", "W", "b", "order", "batch_size", "learning_rate"),
    returns=("W", "b"),
    reference=_epoch,
    cases=_epoch_cases,
    attempt=_attempt_epoch,
    mistakes={
        "The loop by hand": {
            "steps_forgotten": "Each step starts again from the first W and b, so only the last one counts.",
            "stale_weights": "Every gradient is taken at the first W and b. Each batch needs a forward pass "
            "with the latest weights.",
            "gradients_pile_up": "You add each batch's gradient to the earlier ones. A step uses its own.",
            "first_batch_only": "You stop after the first batch. Is the return inside the loop?",
        },
        "Mini-batches": {
            "shuffled_apart": "You reorder the rows but not their labels.",
            "one_batch": "You take a single step on all of the rows. Take one for each batch.",
            "overlapping": "Your batches start one row apart. They start batch_size rows apart.",
            "last_rows_dropped": "You leave out the last, shorter batch. It gets a step too.",
            "nominal_size": "You divide the last batch by batch_size, though it has fewer rows.",
            "divided_by_all": "You divide by the size of the data set. Divide by the rows in the batch.",
        },
        "Forgetting to shuffle": {"not_shuffled": "You visit the rows as they are stored, and ignore order."},
        "One step": {
            "uphill": "You step along the gradient, which raises the loss. Subtract it.",
            "summed": "You add up a batch's gradients. The loss is their mean, so divide by their number.",
            "bias_not_updated": "Your b does not move. Step it along with W.",
        },
    },
    hints=(
        "An epoch is a loop around training_step, which you may call.",
        "range takes a stride, and a slice that runs past the end is simply shorter.",
        "Cut a piece from order, index X and labels with it, and hand each step's W and b to the next.",
    ),
)
