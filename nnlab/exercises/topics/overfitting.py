"""Lesson 14: dropout, held-out data and stopping early."""

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers


def _attempt_dropout(
    slip: Slips, x: np.ndarray, draws: np.ndarray, rate: float, training: bool
) -> np.ndarray:
    if not slip.pick(training, always_drops=True, modes_swapped=not training):
        return x * slip.pick(
            1, scales_inference=1 - rate, scales_inference__up=1 / (1 - rate), original=1 - rate
        )
    kept = slip.pick(
        draws >= rate,
        keeps_the_dropped=draws < rate,
        rate_as_keep=draws < rate,
        other_draws=draws < 1 - rate,
        other_draws__high=draws >= 1 - rate,
        thresholds_x=x >= rate,
        drops_nothing=np.ones_like(x),
    )
    scale = slip.pick(
        1 / (1 - rate),
        no_rescaling=1,
        original=1,
        divides_by_rate=1 / rate,
        rate_as_keep=1 / rate,
        scales_down=1 - rate,
        one_plus_rate=1 + rate,
        counts_survivors=kept.size / max(kept.sum(), 1),
    )
    return slip.pick(x, returns_mask=1) * kept * scale


dropout = Exercise(
    name="dropout",
    lesson="14_overfitting",
    parameters=("x", "draws", "rate", "training"),
    returns=("y",),
    # The package's layer makes its own draws, so it cannot be handed these.
    reference=lambda x, draws, rate, training: np.where(draws < rate, 0, x / (1 - rate)) if training else x,
    cases=lambda rng: [
        (np.array([4.0, 8.0, -2.0]), np.array([0.5, 0.1, 0.9]), 0.2, True),
        (np.array([4.0, 8.0, -2.0]), np.array([0.5, 0.1, 0.9]), 0.2, False),
        (numbers(rng, 3, 4), rng.permutation(np.linspace(0.02, 0.98, 12)).reshape(3, 4).round(2), 0.7, True),
        (numbers(rng, 2, 3, 2), rng.uniform(size=(2, 3, 2)).round(3), 0.4, True),
    ],
    attempt=_attempt_dropout,
    mistakes={
        "Dropout": {
            "keeps_the_dropped": "You keep the values whose draw is below rate. Those are the ones to drop.",
            "rate_as_keep": "You treat rate as the chance of being kept. It is the chance of being dropped.",
            "other_draws": "You hold the draws against 1 − rate. Here a value is dropped when its draw is "
            "below rate.",
            "thresholds_x": "You compare x with rate. The draws decide what is dropped, whatever the values.",
            "drops_nothing": "You scale the values up, but drop none.",
            "returns_mask": "You return the mask. Multiply x by it.",
        },
        "Keeping the mean": {
            "no_rescaling": "Your survivors keep their size, so the mean falls in training. Scale them up.",
            "divides_by_rate": "You divide by rate. Divide by the share that survives, 1 − rate.",
            "scales_down": "You multiply by 1 − rate, which shrinks the mean further. Divide by it.",
            "one_plus_rate": "You multiply by 1 + rate, which is too little: 0.8 × 1.2 is not 1. "
            "Divide by 1 − rate.",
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
    held = slip.pick(order[:count], not_shuffled=rows[:count], wrong_end=order[-count:])
    rest = slip.pick(
        order[count:],
        overlap=rows[count:],
        overlap__all=order,
        not_shuffled=rows[count:],
        wrong_end=order[:-count],
        row_lost=order[count + 1 :],
        unordered=np.sort(order[count:]),
    )
    return X[rest], labels[slip.pick(rest, labels_left_behind=rows[count:])], X[held], labels[held]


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
            "labels_left_behind": "Your training samples are shuffled but their labels are not. Index both "
            "with the same rows.",
            "not_shuffled": "You ignore order. A file sorted by class would then hold out only one class.",
            "wrong_end": "You hold out the last count entries of order. The task asks for the first.",
            "row_lost": "One row is in neither set. The second slice starts exactly where the first stops.",
            "unordered": "You train on the right rows, but the task asks for them as order lists them.",
        },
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
    patience = slip.pick(
        patience,
        waits_too_long=patience + 1,
        stops_too_soon=patience - 1,
        no_patience=1,
        never_stops=len(losses),
    )
    best, waited, last = 0, 0, slip.pick(len(losses) - 1, past_the_end=len(losses))
    for epoch in range(1, len(losses)):
        loss, record = losses[epoch], losses[slip.pick(best, against_previous=epoch - 1)]
        if slip.pick(loss < record, tie_improves=loss <= record, highest=loss > record):
            best, waited = epoch, slip.pick(0, never_reset=waited)
            continue
        waited += 1
        if waited >= patience:
            last = epoch
            break
    best = slip.pick(best, sees_the_future=int(losses.argmin()), keeps_the_last=last)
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
    ],
    attempt=_attempt_stopping,
    mistakes={
        "Stopping early": {
            "highest": "You look for the highest loss. The best epoch has the lowest.",
            "never_stops": "You run through every epoch. Stop once patience has run out.",
            "no_patience": "You stop at the first epoch that is no better, whatever patience says.",
            "waits_too_long": "You wait one epoch too many. Stop when the wait equals patience.",
            "stops_too_soon": "You stop one epoch early. patience epochs must pass without a new best.",
            "against_previous": "You compare each loss with the one before. Compare it with the best so far.",
            "never_reset": "Your count of bad epochs runs on. A new best sets it back to zero.",
            "tie_improves": "You count an equal loss as a new best. Only a lower one is.",
            "sees_the_future": "Your best epoch comes after the stop, so training never reaches it.",
            "keeps_the_last": "You give the last epoch as the best. The best came before the waiting began.",
            "past_the_end": "When patience never runs out, the last epoch is len(losses) − 1.",
            "counts_from_one": "You count epochs from 1. Return positions in losses, which count from 0.",
        },
    },
    hints=(
        "Walk through the losses in order, as training would, and never look ahead.",
        "Remember only the position of the lowest loss so far.",
        "The time waited is the distance from that position to the present one.",
    ),
)
