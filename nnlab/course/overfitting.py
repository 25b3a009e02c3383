"""Lesson 14: dropout, held-out data and stopping early."""

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers


def _attempt_dropout(
    slip: Slips, x: np.ndarray, draws: np.ndarray, rate: float, training: bool
) -> np.ndarray:
    if not training and slip("always_drops__unscaled"):
        return x * (draws >= rate)
    if not slip.pick(training, always_drops=True, modes_swapped=not training):
        return x * slip.pick(
            1,
            scales_inference=1 - rate,
            scales_inference__up=1 / (1 - rate),
            original=1 - rate,
            zero_at_inference=0,
        )
    kept = slip.pick(
        draws >= rate,
        boundary=draws > rate,
        draws_as_mask=draws,
        keeps_the_dropped=draws < rate,
        keeps_the_dropped__or_equal=draws <= rate,
        rate_as_keep__or_equal=draws <= rate,
        rate_as_keep=draws < rate,
        drops_nothing=np.ones_like(x),
    )
    scale = slip.pick(
        1 / (1 - rate),
        no_rescaling=1,
        original=1,
        divides_by_rate=1 / rate,
        rate_as_keep=1 / rate,
        rate_as_keep__or_equal=1 / rate,
        counts_survivors=kept.size / max(kept.sum(), 1),
    )
    return slip.pick(x, returns_mask=1) * kept * scale


dropout = Exercise(
    name="dropout",
    lesson="14_overfitting",
    parameters=("x", "draws", "rate", "training"),
    returns=("y",),
    forbidden=("nnlab.layers.dropout",),
    # The package's layer makes its own draws, so it cannot be handed these.
    reference=lambda x, draws, rate, training: np.where(draws < rate, 0, x / (1 - rate)) if training else x,
    cases=lambda rng: [
        (np.array([4.0, 8.0, -2.0]), np.array([0.5, 0.1, 0.9]), 0.2, True),
        (np.array([4.0, 8.0, -2.0]), np.array([0.5, 0.1, 0.9]), 0.2, False),
        (numbers(rng, 3, 4), rng.permutation(np.linspace(0.02, 0.98, 12)).reshape(3, 4).round(2), 0.7, True),
        (numbers(rng, 2, 3, 2), rng.uniform(size=(2, 3, 2)).round(3), 0.4, True),
        (np.array([4.0, 8.0, -2.0, 6.0]), np.array([0.25, 0.1, 0.9, 0.6]), 0.25, True),
        (numbers(rng, 2, 2), np.array([[0.3, 0.8], [0.65, 0.1]]), 0.6, False),
    ],
    attempt=_attempt_dropout,
    mistakes={
        "Dropout": {
            "keeps_the_dropped": "You keep the values whose draw is below rate. Those are the ones to drop.",
            "rate_as_keep": "You treat rate as the chance of being kept. It is the chance of being dropped.",
            "boundary": "You drop a value whose draw equals rate. Only a draw below rate drops it.",
            "draws_as_mask": "You multiply by the draws themselves. Compare them with rate to get a mask.",
            "drops_nothing": "You scale the values up, but drop none.",
            "returns_mask": "You return the mask. Multiply x by it.",
        },
        "Keeping the mean": {
            "no_rescaling": "Your survivors keep their size, so the mean falls in training. Scale them up.",
            "divides_by_rate": "You divide by rate. Divide by the share that survives, 1 − rate.",
            "zero_at_inference": "Your output at inference is all zeros. When training is False, x passes "
            "unchanged.",
            "counts_survivors": "You scale by the share that happened to survive. Dropout uses the expected "
            "share, 1 − rate.",
            "original": "You scale down at inference, as the original paper did. Keras scales up in training "
            "and leaves inference alone.",
            "always_drops": "You drop values at inference too. When training is False, x passes unchanged.",
            "modes_swapped": "You drop values at inference and not in training. It is the other way round.",
            "scales_inference": "You rescale at inference. Nothing is dropped then, so x passes unchanged.",
        },
    },
    hints=(
        "Deal with training=False first: it needs no arithmetic.",
        "Comparing draws with rate gives an array of True and False, and you can multiply by it.",
        "At rate 0.2 a surviving 4 becomes 5, so that it is still 4 on average.",
    ),
)

Split = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def _split(X: np.ndarray, labels: np.ndarray, order: np.ndarray, count: int) -> Split:
    return X[order[count:]], labels[order[count:]], X[order[:count]], labels[order[:count]]


def _attempt_split(slip: Slips, X: np.ndarray, labels: np.ndarray, order: np.ndarray, count: int) -> Split:
    rows = np.arange(len(X))
    held = slip.pick(
        order[:count],
        not_shuffled=rows[:count],
        held_not_shuffled=rows[:count],
        wrong_end=order[-count:],
        unordered__both=np.sort(order[:count]),
    )
    rest = slip.pick(
        order[count:],
        overlap=rows[count:],
        wrong_end=order[:-count],
        overlap__all=order,
        overlap__same=order[:count],
        overlap__front=order[:-count],
        overlap__one=order[count - 1 :],
        unordered__both=np.sort(order[count:]),
        not_shuffled=rows[count:],
        unordered=np.sort(order[count:]),
    )
    X_train, labels_train = (
        X[slip.pick(rest, samples_left_behind=rows[count:])],
        labels[slip.pick(rest, labels_left_behind=rows[count:])],
    )
    return X_train, labels_train, X[held], labels[slip.pick(held, labels_left_behind__held=rows[:count])]


hold_out_bug = Exercise(
    name="hold_out_bug",
    lesson="14_overfitting",
    parameters=("X", "labels", "order", "count"),
    returns=("X_train", "labels_train", "X_held", "labels_held"),
    reference=_split,
    cases=lambda rng: [
        (np.array([[10.0], [20.0], [30.0]]), np.array([0, 1, 2]), np.array([2, 1, 0]), 1),
        (numbers(rng, 7, 2), np.array([3, 0, 1, 4, 2, 6, 5]), np.array([4, 1, 6, 0, 5, 3, 2]), 2),
    ],
    attempt=_attempt_split,
    planted="overlap",
    mistakes={
        "Held-out data": {
            "overlap": "Some held-out rows are in your training set too.",
            "labels_left_behind": "Your samples are shuffled but their labels are not. Index both "
            "with the same rows.",
            "samples_left_behind": "Your training labels follow order but their samples do not. Index both "
            "with the same rows.",
            "held_not_shuffled": "Your held-out rows ignore order, so some are trained on too.",
            "not_shuffled": "You ignore order. A file sorted by class would then hold out only one class.",
            "wrong_end": "You hold out the last rows of order. Hold out its first count rows.",
            "unordered": "You take the right rows, but the task asks for them as order lists them.",
        }
    },
    hints=(
        "The shapes are right. Write down which rows land in each set.",
        "Every row should be in exactly one set. Is any in both, or in neither?",
        "Both sets must be cut from the same shuffled list.",
    ),
)


def _stop(losses: np.ndarray, patience: int) -> tuple[int, int]:
    bests = [int(losses[: epoch + 1].argmin()) for epoch in range(len(losses))]
    last = next((epoch for epoch, best in enumerate(bests) if epoch - best >= patience), len(losses) - 1)
    return bests[last], last


def _attempt_stopping(slip: Slips, losses: np.ndarray, patience: int) -> tuple[int, int]:
    patience = slip.pick(patience, no_patience=1, never_stops=len(losses))
    best, waited, last = (
        0,
        slip.pick(0, first_counts_as_bad=1, record_starts_at_zero=1),
        slip.pick(len(losses) - 1, last_not_set=0, last_not_set__minus_one=-1),
    )
    for epoch in range(1, len(losses)):
        loss = losses[epoch]
        record = slip.pick(
            losses[best],
            against_previous=losses[epoch - 1],
            against_previous__wait=losses[epoch - 1],
            record_not_updated=losses[0],
            record_starts_at_zero=0,
        )
        if slip.pick(loss < record, tie_improves=loss <= record):
            best, waited = epoch, slip.pick(0, never_reset=waited)
            continue
        waited += 1
        if slip.pick(waited, counts_all_epochs=epoch) >= patience:
            last = slip.pick(epoch, last_is_the_end=len(losses) - 1)
            break
    best = slip.pick(
        best,
        sees_the_future=int(losses.argmin()),
        keeps_the_last=min(last, len(losses) - 1),
        against_previous__wait=int(losses[: last + 1].argmin()),
        best_not_updated=0,
    )
    last = slip.pick(last, last_from_best=best + patience)
    return slip.pick((best, last), counts_from_one=(best + 1, last + 1))


early_stopping = Exercise(
    name="early_stopping",
    lesson="14_overfitting",
    parameters=("losses", "patience"),
    returns=("best", "last"),
    reference=_stop,
    cases=lambda rng: [
        (np.array([5.0, 3.0, 4.0, 6.0, 7.0]), 2),
        (np.array([5.0, 4.0, 2.0]), 1),
        (np.array([5.0, 3.0, 3.0, 4.0, 6.0, 1.0]), 2),
        (np.array([9.0, 6.0, 7.0, 4.0, 8.0, 7.0, 5.0, 6.0, 2.0, 3.0]), 3),
        (np.array([2.0, 3.0, 4.0, 5.0, 6.0, 7.0]), 4),
        (np.array([0.9, 0.5, 0.7, 0.6]), 4),
        (np.array([3.0, 3.0, 4.0, 5.0, 6.0]), 2),
        (np.array([150.0, 120.0, 130.0, 110.0, 140.0]), 1),
        (np.array([0.5, 0.4, 0.3999, 0.6, 0.7, 0.8]), 2),
    ],
    attempt=_attempt_stopping,
    mistakes={
        "Stopping early": {
            "never_stops": "You run through every epoch. Stop once patience has run out.",
            "no_patience": "You stop at the first epoch that is no better, whatever patience says.",
            "against_previous": "You compare each loss with the one before. Compare it with the best so far.",
            "record_not_updated": "You compare every loss with the first. A new best must replace the "
            "record.",
            "record_starts_at_zero": "No loss ever beats your starting record. Start from infinity, or the "
            "first loss.",
            "first_counts_as_bad": "You count epoch 0 as a failure to beat itself. It sets the first record.",
            "best_not_updated": "Your best stays 0. Note the position whenever the record falls.",
            "last_is_the_end": "Your last is always the final loss, even when training stopped before it.",
            "last_not_set": "When patience never runs out, your last keeps its starting value. It is "
            "len(losses) − 1.",
            "last_from_best": "Your last is always best + patience, but the losses may run out before that.",
            "counts_all_epochs": "You hold the epoch's number against patience. Count the epochs since the "
            "best.",
            "never_reset": "Your count of bad epochs runs on. A new best sets it back to zero.",
            "tie_improves": "You count an equal loss as a new best. Only a lower one is.",
            "sees_the_future": "Your best epoch comes after the stop, so training never reaches it.",
            "keeps_the_last": "You give the last epoch as the best. The best came before the waiting began.",
            "counts_from_one": "You count epochs from 1. Return positions in losses, which count from 0.",
        }
    },
    hints=(
        "Walk through the losses in order, as training would, and never look ahead.",
        "Remember only the position of the lowest loss so far.",
        "The time waited is the distance from that position to the present one.",
    ),
)
