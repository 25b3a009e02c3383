"""Lesson 24: batch norm in a real network."""

import numpy as np

from nnlab.exercises import Exercise, Slips, numbers
from nnlab.layers.normalization import normalize


def _norm_arrays(rng: np.random.Generator, channels: int) -> tuple[np.ndarray, ...]:
    """gamma, beta, mean and variance."""
    gamma, beta, mean, spread = numbers(rng, 4, channels)
    return gamma, beta, mean, np.abs(spread)


def _channels_first(
    x: np.ndarray, gamma: np.ndarray, beta: np.ndarray, mean: np.ndarray, variance: np.ndarray, epsilon: float
) -> np.ndarray:
    normalized = normalize(np.moveaxis(x, 1, -1), (0, 1, 2), epsilon, mean, variance)["normalized"]
    return np.moveaxis(gamma * normalized + beta, -1, 1)


def _attempt_channels_first(
    slip: Slips,
    x: np.ndarray,
    gamma: np.ndarray,
    beta: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    epsilon: float,
) -> np.ndarray:
    if slip("measures_the_batch"):
        mean, variance = x.mean((0, 2, 3)), x.var((0, 2, 3))
    shape = slip.pick((-1, 1, 1), channels_last=(-1,))
    gamma, beta, mean, variance = (array.reshape(shape) for array in (gamma, beta, mean, variance))
    y = gamma * (x - mean) / np.sqrt(variance + epsilon) + beta
    nhwc = np.moveaxis(y, 1, -1)
    return slip.pick(y, left_as_nhwc=nhwc, reshaped_back=nhwc.reshape(y.shape))


batch_norm_nchw = Exercise(
    name="batch_norm_nchw",
    lesson="24_resnet",
    parameters=("x", "gamma", "beta", "mean", "variance", "epsilon"),
    returns=("y",),
    forbidden=("nnlab",),
    reference=_channels_first,
    cases=lambda rng: [
        (numbers(rng, *shape), *_norm_arrays(rng, shape[1]), epsilon)
        for shape, epsilon in [((1, 2, 1, 2), 0.1), ((2, 3, 4, 5), 0.01), ((3, 4, 2, 4), 0.5)]
    ],
    attempt=_attempt_channels_first,
    mistakes={
        "Two layouts": {
            "channels_last": "Your four arrays line up with the last axis of x, which is W here. "
            "The channels are on axis 1.",
            "left_as_nhwc": "Your numbers are right, but in the order N, H, W, C. Move the channels back.",
            "reshaped_back": "You go back from N, H, W, C with a reshape, which mixes the channels. "
            "The axes have to move.",
        },
        "The moving statistics": {
            "measures_the_batch": "You measure the mean and variance of x, as training does. "
            "Inference uses the stored ones."
        },
    },
    hints=(
        "Broadcasting lines shapes up from the right. Which axis of x does an array of shape (C,) meet?",
        "Give each of the four arrays two more axes of length 1, for H and W.",
    ),
)


def _attempt_fold(
    slip: Slips,
    W: np.ndarray,
    b: np.ndarray,
    gamma: np.ndarray,
    beta: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    epsilon: float,
) -> tuple[np.ndarray, np.ndarray]:
    slope = gamma / np.sqrt(variance + epsilon)
    bias = slip.pick(b * slope, bias_dropped=0, bias_not_scaled=b)
    folded = W * slip.pick(slope, scales_the_inputs=slope[:, None])
    return folded, beta + bias - slip.pick(mean * slope, mean_not_scaled=mean)


fold_into_conv = Exercise(
    name="fold_into_conv",
    lesson="24_resnet",
    parameters=("W", "b", "gamma", "beta", "mean", "variance", "epsilon"),
    returns=("W", "b"),
    forbidden=("nnlab",),
    reference=lambda *case: _attempt_fold(Slips(), *case),
    cases=lambda rng: [
        (numbers(rng, *shape), numbers(rng, shape[-1]), *_norm_arrays(rng, shape[-1]), epsilon)
        for shape, epsilon in [((1, 1, 2, 2), 0.1), ((1, 2, 4, 3), 0.01), ((3, 2, 5, 4), 0.5)]
    ],
    attempt=_attempt_fold,
    mistakes={
        "Folding batch norm away": {
            "bias_dropped": "You leave out the convolution's own bias. The stored mean need not equal it.",
            "bias_not_scaled": "You add the old bias as it is. It comes before the batch norm, "
            "so the slope multiplies it too.",
            "mean_not_scaled": "You subtract the mean as it is. The slope multiplies it too.",
            "scales_the_inputs": "You scale the input channels of W. Batch norm acts on the output "
            "channels, which are the last axis.",
        }
    },
    hints=(
        "For one window, the convolution gives z = window @ W + b. Put that into slope * (z − mean) + beta.",
        "Multiply out. What multiplies the window is the new W, and all the rest is the new b.",
    ),
)


def _attempt_kernel(slip: Slips, weight: np.ndarray) -> np.ndarray:
    right = weight.transpose(2, 3, 1, 0)
    return slip.pick(
        right,
        mirrored=weight.T,
        reshaped=weight.reshape(right.shape),
        channels_swapped=weight.transpose(2, 3, 0, 1),
        flipped=right[::-1, ::-1],
    )


load_kernel_bug = Exercise(
    name="load_kernel_bug",
    lesson="24_resnet",
    parameters=("weight",),
    returns=("W",),
    reference=lambda weight: np.einsum("oihw->hwio", weight),
    cases=lambda rng: [numbers(rng, *shape) for shape in [(1, 1, 2, 2), (3, 2, 2, 2), (5, 4, 2, 3)]],
    attempt=_attempt_kernel,
    planted="mirrored",
    mistakes={
        "Two layouts": {
            "mirrored": "You reverse all four axes, which puts the width before the height.",
            "reshaped": "You reshape, which keeps the numbers in their old order. The axes have to move.",
            "channels_swapped": "Your last two axes are (out, in). They must be (in, out).",
            "flipped": "You turn each kernel upside down. Neither library flips its kernels.",
        }
    },
    hints=(
        "Write down the names of the four axes before and after. What does .T do to four axes?",
        "Try a kernel that is 2 high and 3 wide. Is it still 2 high afterwards?",
    ),
)
