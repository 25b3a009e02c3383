"""Lesson 12: the training loop."""

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers
from nnlab.layers import Dense
from nnlab.losses import CategoricalCrossEntropy
from nnlab.optimizers import SGD
from nnlab.training import fit

Pair = tuple[np.ndarray, np.ndarray]


def _epoch(
    X: np.ndarray, labels: np.ndarray, W: np.ndarray, b: np.ndarray, order: np.ndarray, size: int, rate: float
) -> Pair:
    layer = Dense(*W.shape)
    layer.W, layer.b = W.copy(), b.copy()
    loss = CategoricalCrossEntropy(from_logits=True)
    for start in range(0, len(X), size):  # fit alone would fill its batches evenly
        rows = order[start : start + size]
        fit(
            layer,
            X[rows],
            labels[rows],
            loss=loss,
            optimizer=SGD(rate),
            epochs=1,
            batch_size=size,
            progress=False,
        )
    return layer.W, layer.b


def _softmax(logits: np.ndarray, axis: int | None, shift: bool = True) -> np.ndarray:
    exponentials = np.exp(logits - logits.max(axis, keepdims=True) if shift else logits)
    return exponentials / exponentials.sum(axis, keepdims=True)


def _attempt_step(
    slip: Slips, x: np.ndarray, labels: np.ndarray, W: np.ndarray, b: np.ndarray, rate: float
) -> Pair:
    logits = x @ W + slip.pick(b, forward_without_bias=0)
    p = _softmax(
        slip.pick(logits, relu_on_logits=np.maximum(logits, 0)),
        slip.pick(1, softmax_over_batch=0, softmax_over_batch__all=None),
        shift=not slip("no_shift"),
    )
    p = slip.pick(
        p,
        no_softmax=logits,
        softmax_twice=_softmax(p, 1),
        not_normalized=np.exp(logits),
        not_normalized__shifted=np.exp(logits - logits.max(1, keepdims=True)),
        hard_predictions=np.eye(len(b))[p.argmax(1)],
    )
    one_hot = np.eye(slip.pick(len(b), classes_from_labels=labels.max() + 1))[labels]
    target = slip.pick(
        one_hot,
        labels_not_one_hot=labels[:, None],
        labels_not_one_hot__flat=labels,
        whole_columns=one_hot.max(0),
        no_labels=0,
    )
    count = slip.pick(len(x), summed=1)
    dlogits = (p - target) / slip.pick(count, averaged_twice=count**2)
    dlogits = slip.pick(dlogits, right_class_only=dlogits * np.eye(len(b))[labels])
    dW, db = x.T @ dlogits, slip.pick(dlogits.sum(0), averaged_twice__bias=dlogits.mean(0))
    db = slip.pick(db, summed__bias=len(x) * db, bias_not_updated=0 * db, bias_not_updated__total=db.sum())
    dW = dW * slip.pick(1, summed__weights=len(x), averaged_twice__weights=1 / len(x))
    rate = slip.pick(rate, uphill=-rate, no_learning_rate=1)
    if slip("bias_after_weights"):
        db = (_softmax(x @ (W - rate * dW) + b, 1) - one_hot).mean(0)
    if slip("gradients_returned"):
        return dW, db
    if slip("gradients_returned__steps"):
        return -rate * dW, -rate * db
    return W - rate * dW, b - rate * db


training_step = Exercise(
    name="training_step",
    lesson="12_training",
    parameters=("x", "labels", "W", "b", "learning_rate"),
    returns=("W", "b"),
    forbidden=("nnlab.training",),
    reference=lambda x, labels, W, b, rate: _epoch(x, labels, W, b, np.arange(len(x)), len(x), rate),
    cases=lambda rng: [
        (np.array([[2.0]]), np.array([1]), np.zeros((1, 2)), np.zeros(2), 0.5),
        (numbers(rng, 3, 1), np.array([1, 0, 1]), numbers(rng, 1, 2), numbers(rng, 2), 0.7),
        (numbers(rng, 5, 2), np.array([2, 0, 1, 2, 2]), numbers(rng, 2, 3) / 2, numbers(rng, 3), 0.3),
        (numbers(rng, 2, 4), np.array([0, 0]), numbers(rng, 4, 3) / 4, numbers(rng, 3), 0.6),
    ],
    hard_cases=lambda rng: [
        (np.array([[500.0], [-500]]), np.array([1, 1]), np.array([[2.0, 1.0]]), np.zeros(2), 0.01)
    ],
    attempt=_attempt_step,
    mistakes={
        "One step": {
            "uphill": "You step along the gradient, which raises the loss. Subtract it, and check that "
            "dlogits is the probabilities minus the labels.",
            "no_learning_rate": "You subtract the gradients without multiplying them by the learning rate.",
            "gradients_returned": "You return the gradients or the changes, not the weights after the step.",
            "bias_not_updated": "Your b does not move. Its gradient is dlogits, summed over the rows.",
            "bias_after_weights": "You take b's gradient after W has moved. Both come from one forward pass.",
            "relu_on_logits": "You pass the logits through a ReLU. They go straight into softmax.",
            "not_normalized": "Your exponentials are never divided by their row's sum.",
            "hard_predictions": "You subtract the labels from the predicted classes. Use the probabilities.",
            "classes_from_labels": "You count the classes from the labels, but a batch may lack some. Use "
            "len(b).",
            "right_class_only": "Only each row's own class gets a gradient. The others get their "
            "probability.",
            "forward_without_bias": "Your logits leave out b.",
            "no_shift": "Your softmax overflows on large logits. Subtract each row's maximum before exp.",
            "no_softmax": "You subtract the labels from the logits. Subtract them from the probabilities.",
            "softmax_twice": "You apply softmax twice. Once turns logits into probabilities.",
            "softmax_over_batch": "Your softmax mixes the samples. Each row must sum to 1.",
            "no_labels": "Your gradient ignores the labels. Subtract 1 at each row's own class.",
            "labels_not_one_hot": "You subtract the class numbers themselves. Make them one-hot rows first.",
            "whole_columns": "You subtract 1 from whole columns. Each row loses 1 at its own label only.",
            "summed": "You add up the samples' gradients. The loss is their mean, so divide by their number.",
            "averaged_twice": "You divide by the number of samples twice. If dlogits is divided already, the "
            "rows only need adding up.",
        }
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
    start = slip.pick(k * size, overlapping=k)
    part = slice(start, start + size)
    rows = np.arange(len(X))[part] if slip("not_shuffled") else order[part]
    rows = slip.pick(rows, inverse_order=order.argsort()[part], whole_set=order)
    if slip("cut_before_shuffling"):
        return X[part][order], labels[part][order]
    x = X[slip.pick(rows, shuffled_apart__rows=part)]
    return x, labels[slip.pick(rows, shuffled_apart=part, labels_not_cut=order)]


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
        (numbers(rng, 4, 2), np.array([3, 1, 0, 2]), np.array([1, 3, 0, 2]), 0, 4),
        (numbers(rng, 8, 1), np.arange(8)[::-1], np.array([5, 2, 7, 0, 3, 6, 1, 4]), 1, 2),
    ],
    attempt=_attempt_batch,
    mistakes={
        "Mini-batches": {
            "shuffled_apart": "Rows and labels no longer belong together. Index both with the same rows.",
            "inverse_order": "You undo order instead of applying it. Its entries are the rows to take.",
            "cut_before_shuffling": "You cut the batch before you apply order, which numbers the rows of all "
            "X.",
            "whole_set": "You return every row. Cut one batch from order.",
            "labels_not_cut": "You return all of the labels. Cut them like the rows.",
            "overlapping": "Your batches start one row apart and overlap. They start a batch size apart.",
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
    stop = slip.pick(
        len(X), last_rows_dropped=len(X) - size + 1, first_batch_only=1, last_batch_dropped=len(X) - size
    )
    first, dW, db = (W, b), 0 * W, 0 * b
    starts = range(0, stop, slip.pick(size, overlapping=1))
    starts = slip.pick(
        starts, overlapping__numbers=range(len(starts)), overlapping__full=range(len(X) // size)
    )
    for number, start in enumerate(starts):
        part = slip.pick(slice(start, start + size), all_rows_each_step=slice(None))
        if slip("evenly_filled"):
            part = np.array_split(stored, len(starts))[number]
        rows = order[part]
        y = labels[slip.pick(rows, shuffled_apart=stored[part])]
        rows = slip.pick(rows, shuffled_apart__rows=stored[part])
        W, b = slip.pick((W, b), steps_forgotten=first, steps_forgotten__bias=(W, first[1]))
        seen_W, seen_b = slip.pick((W, b), stale_weights=first)
        dlogits = _softmax(X[rows] @ seen_W + seen_b, 1) - np.eye(len(b))[y]
        dlogits /= slip.pick(len(rows), nominal_size=size, summed=1)
        kept = slip.pick(0, gradients_pile_up=1)
        dW, db = kept * dW + X[rows].T @ dlogits, kept * db + dlogits.sum(0)
        W, b = W - learning_rate * dW, b - slip.pick(learning_rate, bias_not_updated=0) * db
    return slip.pick((W, b), nothing_kept=first)


def _epoch_cases(rng: np.random.Generator) -> list[tuple]:
    three = numbers(rng, 3, 1), np.array([0, 1, 1]), np.zeros((1, 2)), np.zeros(2), np.array([2, 0, 1])
    seven = numbers(rng, 7, 2), np.array([0, 0, 1, 1, 2, 2, 2]), numbers(rng, 2, 3) / 2, numbers(rng, 3)
    order = np.array([4, 2, 6, 0, 5, 1, 3])
    return [(*three, 1, 0.5), (*three, 2, 0.5), (*seven, order, 3, 0.7), (*seven, order, 4, 0.3)]


train_epoch = Exercise(
    name="train_epoch",
    lesson="12_training",
    parameters=("X", "labels", "W", "b", "order", "batch_size", "learning_rate"),
    returns=("W", "b"),
    forbidden=("nnlab.training",),
    reference=_epoch,
    cases=_epoch_cases,
    attempt=_attempt_epoch,
    mistakes={
        "The loop by hand": {
            "steps_forgotten": "Each step starts again from the first W or b, so only the last one counts. "
            "Step inside the loop, and hand the results on.",
            "stale_weights": "Every gradient is taken at the first W and b. Each batch needs a forward pass "
            "with the latest weights.",
            "gradients_pile_up": "You add each batch's gradient to the earlier ones. A step uses its own.",
            "nothing_kept": "You return the W and b that you were given. Keep what each step returns.",
            "first_batch_only": "Only the first batch counts. Is the return inside the loop, or does "
            "every slice end at batch_size?",
        },
        "Mini-batches": {
            "shuffled_apart": "You reorder only one of X and labels. Index both with the same rows.",
            "all_rows_each_step": "Each of your steps uses all of the rows. Give it only its batch.",
            "last_batch_dropped": "Your loop stops a batch early. Let the starts run up to len(X).",
            "one_batch": "You take a single step on all of the rows. Take one for each batch.",
            "overlapping": "Your batches start one row apart. They start batch_size rows apart.",
            "last_rows_dropped": "You leave out the last, shorter batch. It gets a step too.",
            "evenly_filled": "You fill the batches evenly, as fit does. Here each has batch_size rows, and "
            "only the last may be shorter.",
            "nominal_size": "You divide the last batch by batch_size, though it has fewer rows.",
        },
        "Forgetting to shuffle": {"not_shuffled": "You visit the rows as they are stored, and ignore order."},
        "One step": {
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
