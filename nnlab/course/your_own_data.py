"""Lesson 19: preparing a table and judging a model on it."""

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers
from nnlab.layers import BatchNorm

Pair = tuple[np.ndarray, np.ndarray]


def _prepared(train: np.ndarray, test: np.ndarray) -> Pair:
    medians = np.nanmedian(train, axis=0)
    train, test = (np.where(np.isnan(part), medians, part) for part in (train, test))
    layer = BatchNorm()
    layer(train, training=True)
    mean, variance = layer.steps["mean"], layer.steps["variance"]
    deviation = np.sqrt(np.where(np.ptp(train, axis=0) > 0, variance, 1))
    return (train - mean) / deviation, (test - mean) / deviation


def _attempt_preparing(slip: Slips, train: np.ndarray, test: np.ndarray) -> Pair:
    raw, source = train, slip.pick(train, filled_from_both=np.vstack([train, test]))
    source = slip.pick(source, zeros_in_median=np.nan_to_num(source))
    typical = slip.pick(np.nanmedian, filled_with_mean=np.nanmean, gaps_remain=np.median)
    filler = slip.pick(
        typical(source, axis=slip.pick(0, one_median=None)), filled_with_zero=0, gaps_remain__unfilled=np.nan
    )
    test_filler = slip.pick(filler, gaps_remain__test=np.nan, filled_with_zero__test=0)
    if slip("test_filled_from_itself"):
        test_filler = typical(test, axis=0)
    if slip("test_filled_with_mean"):
        test_filler = np.where(np.isnan(train), filler, train).mean(0)
    train, test = np.where(np.isnan(train), filler, train), np.where(np.isnan(test), test_filler, test)

    def scaled(part: np.ndarray, by: np.ndarray) -> np.ndarray:
        by = slip.pick(by, scaled_by_both=np.vstack([train, test]))
        axis, ddof = slip.pick(0, whole_table=None), slip.pick(0, n_minus_one=1)
        mean, deviation = by.mean(axis), by.std(axis, ddof=ddof)
        if slip("measured_before_filling") | slip("measured_before_filling__mean"):
            mean = np.nanmean(raw, axis)
        if slip("measured_before_filling") | slip("measured_before_filling__deviation"):
            deviation = np.nanstd(raw, axis, ddof=ddof)
        mean, varies = slip.pick(mean, not_centered=0), np.ptp(by, axis) > 0
        deviation = slip.pick(
            np.where(varies, deviation, 1),
            rounded_deviation=np.where(deviation > 0, deviation, 1),
            constant_column=deviation,
            tiny_divisor=np.where(varies, deviation, 1e-8),
            tiny_divisor__larger=np.where(varies, deviation, 1e-7),
            small_deviations_raised=np.maximum(deviation, 1),
            not_divided=1,
        )
        return (part - mean) / slip.pick(deviation, variance=deviation**2)

    if slip("test_not_scaled"):
        return scaled(train, train), test
    return scaled(train, train), scaled(test, slip.pick(train, test_scaled_by_itself=test))


fill_and_scale = Exercise(
    name="fill_and_scale",
    lesson="19_your_own_data",
    parameters=("train", "test"),
    returns=("train", "test"),
    reference=_prepared,
    cases=lambda rng: [
        (np.array([[0.0], [4.0]]), np.array([[6.0], [12.0]])),
        (np.array([[1.0], [np.nan], [2.0], [9.0]]), np.array([[np.nan], [5.0], [8.0]])),
        (numbers(rng, 5, 3) * [1, 10, 100], numbers(rng, 2, 3)),
        (
            np.array([[0.1, np.nan], [0.0, -3.0], [np.nan, -8.0], [0.7, np.nan], [0.2, -4.0]]),
            np.array([[0.4, -1.0], [np.nan, np.nan], [0.9, 2.0]]),
        ),
        (
            np.array([[1.0, 70.0], [np.nan, 10.0], [2.0, np.nan], [9.0, 20.0]]),
            np.array([[np.nan, 50.0], [4.0, np.nan]]),
        ),
    ],
    hard_cases=lambda rng: [
        (np.array([[5.0, 0.0], [5.0, 4.0]]), np.array([[7.0, 6.0], [4.0, 1.0]])),
        (np.full((3, 1), 0.1), np.array([[0.2]])),
    ],
    attempt=_attempt_preparing,
    mistakes={
        "Split before anything else": {
            "scaled_by_both": "Your mean and deviation include the test rows. Use training rows only.",
            "filled_from_both": "Your medians include the test rows. Measure the training rows only.",
        },
        "Scaling new rows by their own statistics": {
            "test_scaled_by_itself": "You scale the test rows by their own statistics, so equal measurements "
            "get different numbers in the two parts.",
            "test_filled_from_itself": "You fill the test rows with their own medians, not those of train.",
        },
        "Fill the gaps and encode the words": {
            "gaps_remain": "A gap is left, or has spread. np.median gives NaN if it meets one; np.nanmedian "
            "skips it. Fill both parts.",
            "filled_with_zero": "You fill gaps with 0, which may lie far outside the column. Use its median.",
            "zeros_in_median": "Your medians count the gaps as zeros. np.nanmedian skips them.",
            "test_filled_with_mean": "You fill the test rows with the mean. Both parts get the training "
            "median.",
            "one_median": "You fill with one median for the whole table. Each column needs its own.",
            "filled_with_mean": "You fill gaps with the mean. This recipe uses the median.",
        },
        "Scale the columns": {
            "whole_table": "You take one mean for the whole table. Each column needs its own.",
            "not_centered": "You divide without subtracting the mean first.",
            "test_not_scaled": "Your test rows come back unscaled. They need the mean and deviation that "
            "train had before it was scaled.",
            "not_divided": "You center the columns but never divide by the deviation.",
            "tiny_divisor": "You divide a constant column by a tiny number, so new values explode. Divide by "
            "1.",
            "small_deviations_raised": "You raise every deviation below 1 to 1. Replace only those that are "
            "0.",
            "variance": "You divide by the variance. Divide by its root, the standard deviation.",
            "n_minus_one": "Your deviation divides by n − 1, as pandas does by default. Divide by n.",
            "measured_before_filling": "You measure the mean or deviation before the gaps are filled.",
            "rounded_deviation": "A column of 0.1s never varies, yet rounding makes its deviation 1e-17 and "
            "not 0. Count a tiny deviation as 0, or ask whether the column's maximum equals its minimum.",
            "constant_column": "A column that never varies has deviation 0. Divide that one by 1.",
        },
    },
    hints=(
        "You need three numbers for each column, and none of them may depend on test.",
        "np.nanmedian skips gaps, and np.where with np.isnan fills them without changing the input.",
        "Fill both parts, measure the filled training part along axis 0, and divide a constant column by 1.",
    ),
)


def _confusion(predicted: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    return np.eye(classes)[labels].T @ np.eye(classes)[predicted]


def _attempt_confusion(slip: Slips, predicted: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    counts = _confusion(predicted, labels, classes)
    seen = max(predicted.max(), labels.max()) + 1
    return slip.pick(
        counts,
        repeats_lost=np.minimum(counts, 1),
        rows_are_predictions=counts.T,
        shares=counts / len(labels),
        shares__of_row=counts / np.maximum(counts.sum(1, keepdims=True), 1),
        diagonal_only=np.diag(np.diag(counts)),
        absent_class=counts[:seen, :seen],
        absent_class__labels=counts[: labels.max() + 1, : labels.max() + 1],
        absent_class__unique=counts[np.ix_(np.unique(labels), np.unique(labels))],
        repeats_lost__transposed=np.minimum(counts, 1).T,
        whole_rows=np.broadcast_to((counts.sum(0) + counts.sum(1))[:, None], counts.shape),
        every_pair=np.outer(counts.sum(1), counts.sum(0)),
    )


confusion_matrix_bug = Exercise(
    name="confusion_matrix_bug",
    lesson="19_your_own_data",
    parameters=("predicted", "labels", "classes"),
    returns=("counts",),
    reference=_confusion,
    cases=lambda rng: [
        (np.array([1, 1, 1]), np.array([1, 0, 1]), 2),
        (np.array([0, 2, 2, 1, 0, 2, 2]), np.array([0, 1, 2, 1, 0, 1, 0]), 3),
        (np.array([0, 1, 1, 0]), np.array([0, 0, 1, 0]), 4),
        (np.array([3, 0, 3, 1, 3]), np.array([2, 0, 2, 2, 2]), 4),
    ],
    attempt=_attempt_confusion,
    mistakes={
        "The confusion matrix": {
            "repeats_lost": "No count passes 1. With index arrays, += adds to a repeated cell only once.",
            "rows_are_predictions": "Your rows are the predictions. Rows are the true classes.",
            "whole_rows": "You add to whole rows. Give np.add.at a tuple, (labels, predicted), and not a "
            "list.",
            "every_pair": "You pair every label with every prediction. Each sample has one of each.",
            "shares": "You return shares. Each cell is a count of samples.",
            "diagonal_only": "You count only the right predictions. The wrong ones go off the diagonal.",
            "absent_class": "A class is missing. Each gets a row and a column, even if no label names it.",
        }
    },
    planted="repeats_lost",
    hints=(
        "What should all of the cells add up to? What do they add up to?",
        "Try a = np.zeros(2), then a[[0, 0, 0]] += 1, and look at a.",
        "Each sample must add its own 1. A loop does that, and so does np.add.at.",
    ),
)


def _attempt_folding(
    slip: Slips, W: np.ndarray, b: np.ndarray, mean: np.ndarray, deviation: np.ndarray
) -> Pair:
    factor = slip.pick(1 / deviation, variance=deviation**-2, not_divided=deviation**0)
    raw_W = W * (factor if slip("columns_divided") else factor[:, None])
    shift = mean @ slip.pick(raw_W, old_weights=W, weights_transposed=raw_W.T)
    if slip("no_product"):
        shift = mean / deviation
    if slip("bias_divided"):
        b = b / deviation
    if slip("bias_divided__whole"):
        return raw_W, (b - mean @ W) / deviation
    if slip("mean_in_weights"):
        return (W - mean[:, None]) / deviation[:, None], b
    if slip("columns_divided__weights_only"):
        raw_W = W / deviation
    if slip("not_divided__weights_only"):
        raw_W = W
    shift = slip.pick(shift, bias_unchanged=0)
    return raw_W, b - shift


def _folded(W: np.ndarray, b: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> Pair:
    # A dense layer is fixed by what it makes of zero and of each unit vector.
    outputs = (np.vstack([0 * mean, np.eye(len(mean))]) - mean) / deviation @ W + b
    return outputs[1:] - outputs[0], outputs[0]


fold_scaling = Exercise(
    name="fold_scaling",
    lesson="19_your_own_data",
    parameters=("W", "b", "mean", "deviation"),
    returns=("raw_W", "raw_b"),
    reference=_folded,
    cases=lambda rng: [
        (np.array([[6.0]]), np.array([1.0]), np.array([5.0]), np.array([2.0])),
        (numbers(rng, 2, 2), numbers(rng, 2), numbers(rng, 2), np.array([0.5, 4.0])),
        (numbers(rng, 3, 2), numbers(rng, 2), numbers(rng, 3), abs(numbers(rng, 3))),
    ],
    attempt=_attempt_folding,
    mistakes={
        "Scale the columns": {
            "variance": "You divide by the square of the deviation. Once is enough.",
            "not_divided": "Your weights are unchanged, so nothing divides by the deviation any more.",
            "columns_divided": "You divide the columns of W. Each feature owns a row of it.",
            "old_weights": "You send the mean through the old W. It is divided by the deviation first.",
            "mean_in_weights": "You subtract the mean from the weights. It belongs in the bias.",
            "weights_transposed": "You compute raw_W @ mean. The mean is a row like x, so it comes first.",
            "no_product": "You subtract mean / deviation from the bias directly. It passes through W first.",
            "bias_divided": "You divide b by the deviation. b is added after the scaling, so it is not "
            "divided.",
            "bias_unchanged": "Your bias is unchanged, so nothing subtracts the mean any more.",
        }
    },
    hints=(
        "Start with one feature and one output: multiply out (x − mean) / deviation · w + b.",
        "What multiplies x is the new weight. Everything else is the new bias.",
        "Feature i meets row i of W. The new bias is the old layer's output for a raw row of zeros.",
    ),
)
