"""Lesson 16: convolution and pooling."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nnlab import Conv2D, MaxPool2D
from nnlab.exercises import Exercise, Slips, numbers


def _layer(W: np.ndarray, stride: int) -> Conv2D:
    height, width, channels, filters = W.shape
    layer = Conv2D(channels, filters, (height, width), stride, rng=0)
    layer.W = W
    return layer


def _windows(x: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """(N, rows, columns, window height, window width, C)."""
    return np.moveaxis(sliding_window_view(x, size, axis=(1, 2)), 3, -1)  # type: ignore[call-overload]


def _attempt_forward(slip: Slips, x: np.ndarray, W: np.ndarray, b: np.ndarray, stride: int) -> np.ndarray:
    height, width, channels, _ = W.shape
    if slip("padded"):
        x = np.pad(x, [(0, 0), ((height - 1) // 2, height // 2), ((width - 1) // 2, width // 2), (0, 0)])
    everywhere = _windows(x, (height, width))
    strided = everywhere[:, ::stride, ::stride]
    rows, columns = strided.shape[1:3]
    windows = slip.pick(
        strided,
        ignores_stride=everywhere,
        stride_on_one_axis=everywhere[:, ::stride],
        stride_on_one_axis__columns=everywhere[:, :, ::stride],
        windows_do_not_stride=everywhere[:, :rows, :columns],
        windows_do_not_stride__across=everywhere[:, ::stride, :columns],
        windows_do_not_stride__down=everywhere[:, :rows, ::stride],
        last_window_missing=strided[:, :-1, :-1],
        last_window_missing__range=everywhere[:, :-1:stride, :-1:stride],
        last_window_missing__divided=strided[
            :, : everywhere.shape[1] // stride, : everywhere.shape[2] // stride
        ],
    )
    W = slip.pick(W, flipped=W[::-1, ::-1], kernel_transposed=W.swapaxes(0, 1))
    if slip("channels_before_window"):
        windows = np.moveaxis(windows, -1, 3).reshape(windows.shape)
    products = windows[..., None] * W
    products = slip.pick(products, one_channel=products[..., :1, :], one_channel__last=products[..., -1:, :])
    y = slip.pick(np.sum, averaged=np.mean)(products, axis=(3, 4, 5))
    y = slip.pick(y, batch_summed=np.broadcast_to(y.sum(0), y.shape))
    return y + b * slip.pick(
        1,
        no_bias=0,
        bias_repeated=height * width * channels,
        bias_repeated__per_channel=channels,
        bias_repeated__per_cell=height * width,
    )


conv2d = Exercise(
    name="conv2d",
    lesson="16_convolution",
    parameters=("x", "W", "b", "stride"),
    returns=("y",),
    reference=lambda x, W, b, stride: _layer(W, stride)(x) + b,
    cases=lambda rng: [
        (
            np.array([1.0, 2, 4]).reshape(1, 1, 3, 1),
            np.array([1.0, 10]).reshape(1, 2, 1, 1),
            np.ones(1) / 2,
            1,
        ),
        (numbers(rng, 1, 3, 4, 1), numbers(rng, 2, 2, 1, 1), numbers(rng, 1), 1),
        (numbers(rng, 1, 4, 6, 1), numbers(rng, 2, 2, 1, 1), numbers(rng, 1), 2),
        (numbers(rng, 2, 3, 4, 2), numbers(rng, 2, 2, 2, 3), numbers(rng, 3), 1),
        (numbers(rng, 2, 6, 8, 4), numbers(rng, 2, 3, 4, 5), numbers(rng, 5), 3),
    ],
    attempt=_attempt_forward,
    mistakes={
        "One window at a time": {
            "last_window_missing": "You stop one window early. "
            "A length H holds (H − k) // stride + 1 windows of size k.",
            "averaged": "You average the products in a window. Add them up.",
            "kernel_transposed": "You swap the kernel's height and width. "
            "W[a, b] meets the pixel a rows down and b columns across.",
        },
        "No flip": {
            "flipped": "You turn the kernel round, as signal processing does. "
            "A network lays it down as it is.",
        },
        "Channels": {
            "channels_before_window": "You flatten each window as (C, height, width) but the kernel as "
            "(height, width, C), so pixels meet the wrong weights.",
            "one_channel": "Only one input channel reaches your output. Each filter adds up all of them.",
            "batch_summed": "Your sum runs over the batch too, so every image gets the total of all images.",
            "no_bias": "You leave out the bias.",
            "bias_repeated": "You add the bias inside the sum, so it counts several times. Add it once.",
        },
        "Stride and padding": {
            "ignores_stride": "You keep every window, whatever the stride.",
            "stride_on_one_axis": "You stride along one axis only. The stride applies down and across.",
            "windows_do_not_stride": "Your output has the right size, but its windows are one pixel apart. "
            "Window i starts at i × stride, both down and across.",
            "padded": "You pad the image. Here every window lies wholly inside it.",
        },
    },
    hints=(
        "Find the output's shape first. How many windows fit down the image, and how many across?",
        "Output cell (i, j) sees the window whose top left pixel is (i × stride, j × stride).",
        "For one image and one filter, multiply a (height, width, C) window by W[..., f] and add it all up.",
    ),
)


def _pool_backward(dy: np.ndarray, x: np.ndarray, size: int) -> np.ndarray:
    layer = MaxPool2D(size)
    layer(x[None, :, :, None])
    return layer.backward(dy[None, :, :, None])[0, :, :, 0]


def _attempt_pool(slip: Slips, dy: np.ndarray, x: np.ndarray, size: int) -> np.ndarray:
    dx = np.zeros_like(x)
    for i, j in np.ndindex(dy.shape):
        place = np.s_[i * size : (i + 1) * size, j * size : (j + 1) * size]
        window = x[place]
        tied = window == window.max()
        order = np.arange(window.size).reshape(window.shape)
        share = slip.pick(
            order == window.argmax(),
            every_tie_wins=tied,
            ties_share=tied / tied.sum(),
            wrong_tie_wins=order == order[tied].max(),
            wrong_tie_wins__by_column=order == order.T[tied.T][0],
            whole_window=np.ones_like(window),
            whole_window__averaged=np.ones_like(window) / window.size,
            smallest_wins=order == window.argmin(),
        )
        dx[place] = share * slip.pick(dy[i, j], ignores_dy=1, times_maximum=dy[i, j] * window.max())
    return dx


max_pool_backward_bug = Exercise(
    name="max_pool_backward_bug",
    lesson="16_convolution",
    parameters=("dy", "x", "size"),
    returns=("dx",),
    reference=_pool_backward,
    cases=lambda rng: [
        (np.array([[5.0]]), np.array([[1.0, 3.0], [3.0, 2.0]]), 2),
        (numbers(rng, 1, 2), numbers(rng, 2, 4), 2),
        (numbers(rng, 2, 3), np.maximum(numbers(rng, 4, 6) - 2, 0), 2),
        (numbers(rng, 1, 2), numbers(rng, 3, 6).round(), 3),
    ],
    attempt=_attempt_pool,
    planted="every_tie_wins",
    mistakes={
        "Pooling backward": {
            "every_tie_wins": "Every pixel that ties for the maximum gets the whole gradient. Only one may.",
            "ties_share": "You share the gradient between tied pixels. That is a defensible choice, but "
            "TensorFlow gives all of it to the first in reading order.",
            "wrong_tie_wins": "One tied pixel gets the gradient, but not the first in reading order.",
            "whole_window": "The whole window gets gradient. Only the pixel that won affects the output.",
            "smallest_wins": "Your gradient goes to the smallest pixel of each window.",
            "ignores_dy": "You mark the winners with 1. Each should get its window's dy.",
            "times_maximum": "You multiply by the winning value. The output copies it, so the slope is 1.",
        },
    },
    hints=(
        "Add up dx, and add up dy. Should the two totals differ?",
        "Try a window of nothing but zeros, as ReLU often leaves.",
        "argmax names one position, counted in reading order; np.unravel_index turns it into row and column.",
    ),
)


def _backward(dy: np.ndarray, x: np.ndarray, W: np.ndarray) -> tuple[np.ndarray, ...]:
    layer = _layer(W, 1)
    layer(x)
    return layer.backward(dy), layer.grads["W"], layer.grads["b"]


def _attempt_backward(slip: Slips, dy: np.ndarray, x: np.ndarray, W: np.ndarray) -> tuple[np.ndarray, ...]:
    rows, columns = dy.shape[1:3]
    kernel = slip.pick(W, dx_flipped=W[::-1, ::-1])
    dx = np.zeros_like(x)
    cells = list(np.ndindex(W.shape[:2]))
    # Assigning window after window leaves what assigning the kernel's cells in reverse would.
    for a, b in cells[::-1] if slip("dx_overwritten__by_window") else cells:
        part = dy @ slip.pick(kernel[a, b].T, channels_swapped=kernel[a, b])
        if slip("dx_overwritten") or slip("dx_overwritten__by_window"):
            dx[:, a : a + rows, b : b + columns] = 0
        dx[:, a : a + rows, b : b + columns] += part

    each = _windows(x, W.shape[:2])[..., None] * dy[:, :, :, None, None, None]
    dW = each.sum((0, 1, 2))
    dW = slip.pick(
        dW,
        dW_overwritten=each[:, -1, -1].sum(0),
        dW_overwritten__last_image=each[-1].sum((0, 1)),
        dW_overwritten__last_of_all=each[-1, -1, -1],
        dW_flipped=dW[::-1, ::-1],
        dW_scrambled=np.moveaxis(dW, 2, 0).reshape(W.shape),
    )
    db = slip.pick(
        dy.sum((0, 1, 2)), db_axes=dy.sum(0), db_axes__all=dy.sum(), db_axes__positions=dy.sum((1, 2))
    )
    count = slip.pick(1, averaged=len(x), averaged__all=dy[..., 0].size)
    return dx, dW / count, db / count / slip.pick(1, averaged__bias=dy[..., 0].size)


conv2d_backward = Exercise(
    name="conv2d_backward",
    lesson="16_convolution",
    parameters=("dy", "x", "W"),
    returns=("dx", "dW", "db"),
    reference=_backward,
    cases=lambda rng: [
        (
            np.array([1.0, 2]).reshape(1, 1, 2, 1),
            np.array([1.0, 2, 4]).reshape(1, 1, 3, 1),
            np.array([1.0, 10]).reshape(1, 2, 1, 1),
        ),
        (numbers(rng, 2, 2, 3, 2), numbers(rng, 2, 3, 4, 2), numbers(rng, 2, 2, 2, 2)),
        (numbers(rng, 2, 4, 2, 5), numbers(rng, 2, 5, 4, 3), numbers(rng, 2, 3, 3, 5)),
    ],
    attempt=_attempt_backward,
    mistakes={
        "Convolution backward": {
            "dx_overwritten": "Each window overwrites the last in dx. Windows overlap, so add with +=.",
            "dx_flipped": "You turn the kernel round on the way back. "
            "Each window gets dy times the kernel as it is.",
            "channels_swapped": "Your dx multiplies by the kernel's (in, out) matrix. Going back takes its "
            "transpose, as in a dense layer.",
            "dW_overwritten": "Your dW holds only the last window or image. "
            "Every use of the kernel adds to it.",
            "dW_flipped": "Your dW is turned round. dW[a, b] pairs dy with the pixels that W[a, b] met.",
            "db_axes": "Your db sums the wrong axes. One bias serves every image, row and "
            "column of its filter.",
            "averaged": "You average where the chain rule adds. "
            "Any division by the batch size is already in dy.",
        },
        "Channels": {
            "dW_scrambled": "You work out dW as (C, height, width) and reshape it to (height, width, C). "
            "Reordering axes takes a transpose.",
        },
    },
    hints=(
        "Treat one window as the input of a dense layer. What are that layer's three gradients?",
        "The kernel serves every window and a pixel lies in several, so both gradients are sums.",
        "Loop over the kernel's cells (a, b). Each one met the slice x[:, a : a + rows, b : b + columns].",
    ),
)
