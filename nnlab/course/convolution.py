"""Lesson 16: convolution and pooling."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nnlab.exercises import Exercise, Slips, numbers
from nnlab.layers import Conv2D, MaxPool2D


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
    everywhere = _windows(x, (height, width))
    strided = everywhere[:, ::stride, ::stride]
    rows, columns = strided.shape[1:3]
    windows = slip.pick(
        strided,
        ignores_stride=everywhere,
        steps_by_kernel=everywhere[:, ::height, ::width],
        square_output=strided[:, :, :rows],
        first_image_only=strided[[0] * len(x)],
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
    if slip("input_strided"):
        windows = _windows(x[:, ::stride, ::stride], (height, width))
    W = slip.pick(
        W,
        flipped=W[::-1, ::-1],
        filters_scrambled=W.reshape(len(b), -1).T.reshape(W.shape),
        kernel_transposed=W.swapaxes(0, 1),
    )
    if slip("channels_before_window"):
        windows = np.moveaxis(windows, -1, 3).reshape(windows.shape)
    if slip("window_scrambled"):
        windows = np.moveaxis(windows, -1, 4).reshape(windows.shape)
    products = windows[..., None] * W
    products = slip.pick(products, one_channel=products[..., :1, :], one_channel__last=products[..., -1:, :])
    y = slip.pick(np.sum, averaged=np.mean)(products, axis=(3, 4, 5))
    y = slip.pick(
        y,
        batch_summed=np.broadcast_to(y.sum(0), y.shape),
        filters_summed=np.broadcast_to(y.sum(-1, keepdims=True), y.shape),
    )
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
    forbidden=(Conv2D,),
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
        (numbers(rng, 1, 9, 6, 2), numbers(rng, 3, 1, 2, 2), numbers(rng, 2), 2),
    ],
    attempt=_attempt_forward,
    mistakes={
        "One window at a time": {
            "last_window_missing": "You stop one window early. "
            "A length H holds (H − k) // stride + 1 windows of size k.",
            "square_output": "Your output has as many columns as rows. Count each from its own length.",
            "averaged": "You average the products in a window. Add them up.",
            "kernel_transposed": "You swap the kernel's height and width. "
            "W[a, b] meets the pixel a rows down and b columns across.",
        },
        "No flip": {
            "flipped": "You turn the kernel round, as signal processing does. "
            "A network lays it down as it is."
        },
        "Channels": {
            "channels_before_window": "You flatten each window as (C, height, width) but the kernel as "
            "(height, width, C), so pixels meet the wrong weights.",
            "window_scrambled": "Your flattened windows have the channels between height and width. In W they"
            " come after both.",
            "one_channel": "Only one input channel reaches your output. Each filter adds up all of them.",
            "batch_summed": "Your sum runs over the batch too, so every image gets the total of all images.",
            "first_image_only": "Every image gets the output of the first.",
            "filters_summed": "Your sum runs over the filters too. Each makes a channel of its own.",
            "filters_scrambled": "You reshape W as if the filters came first. They are last: use (-1, "
            "filters).",
            "no_bias": "You leave out the bias.",
            "bias_repeated": "You add the bias inside the sum, so it counts several times. Add it once.",
        },
        "Stride and padding": {
            "ignores_stride": "You keep every window, whatever the stride.",
            "stride_on_one_axis": "You stride along one axis only. The stride applies down and across.",
            "windows_do_not_stride": "Your output has the right size, but its windows are one pixel apart. "
            "Window i starts at i × stride, both down and across.",
            "steps_by_kernel": "Your windows move by the kernel's size, as in pooling. They move by stride.",
            "input_strided": "You thin out the pixels before taking windows. The stride skips windows, not "
            "pixels.",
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
            wrong_place=window.argmax() == order.T,
            winner_per_line=order // size == window.argmax(0),
            winner_per_line__row=order % size == window.argmax(1)[:, None],
            winner_per_line__first_row=tied & (order // size == window.argmax() // size),
            global_maximum=window == x.max(),
            ties_get_nothing=tied * (tied.sum() == 1),
            zeros_get_nothing=(order == window.argmax()) & (window > 0),
            zeros_get_nothing__ties=tied & (window > 0),
        )
        if slip("offset_missing"):
            dx[divmod(window.argmax(), size)] = dy[i, j]
            continue
        dx[place] = share * slip.pick(dy[i, j], ignores_dy=1)
    return dx


max_pool_backward_bug = Exercise(
    name="max_pool_backward_bug",
    lesson="16_convolution",
    parameters=("dy", "x", "size"),
    returns=("dx",),
    forbidden=(MaxPool2D,),
    reference=_pool_backward,
    cases=lambda rng: [
        (np.array([[5.0]]), np.array([[1.0, 3.0], [3.0, 2.0]]), 2),
        (numbers(rng, 1, 2), numbers(rng, 2, 4), 2),
        (numbers(rng, 2, 3), np.maximum(numbers(rng, 4, 6) - 2, 0), 2),
        (numbers(rng, 1, 2), numbers(rng, 3, 6).round(), 3),
        (
            numbers(rng, 2, 1),
            np.array([[-3.0, -1, -1], [-2, -4, -1], [-5, -2, -6], [1, 0, 2], [0, 2, 4], [4, 1, 4]]),
            3,
        ),
        (numbers(rng, 1, 2), np.array([[0.0, 0, 2, 2], [0, 0, 2, 1]]), 2),
    ],
    attempt=_attempt_pool,
    planted="every_tie_wins",
    mistakes={
        "Pooling backward": {
            "every_tie_wins": "Every pixel that ties for the maximum gets the whole gradient. Only one may.",
            "ties_share": "You share the gradient between tied pixels. That is a defensible choice, but "
            "TensorFlow gives all of it to the first in reading order.",
            "wrong_tie_wins": "One tied pixel gets the gradient, but not the first in reading order.",
            "winner_per_line": "You choose winners along one axis only. A window has just one.",
            "wrong_place": "You swap the winner's row and column.",
            "global_maximum": "You look for the maximum of all x. Each window has its own.",
            "ties_get_nothing": "A window with a tie passes nothing back. Its first winner gets the "
            "gradient.",
            "zeros_get_nothing": "A window with no positive pixel passes nothing back. It has a winner too.",
            "offset_missing": "argmax counts within the window. Add the window's corner, (i × size, j × "
            "size).",
            "whole_window": "The whole window gets gradient. Only the pixel that won affects the output.",
            "ignores_dy": "You mark the winners with 1. Each should get its window's dy.",
        }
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
    kernel = slip.pick(W, dx_flipped=W[::-1, ::-1], dx_without_kernel=np.ones_like(W))
    dx = np.zeros_like(x)
    cells = list(np.ndindex(W.shape[:2]))
    # Assigning window after window leaves what assigning the kernel's cells in reverse would.
    for a, b in cells[::-1] if slip("dx_overwritten__by_window") else cells:
        part = slip.pick(dy, dx_without_dy=np.ones_like(dy)) @ kernel[a, b].T
        if slip("dx_overwritten") or slip("dx_overwritten__by_window"):
            dx[:, a : a + rows, b : b + columns] = 0
        down, across = slip.pick((a, b), dx_not_shifted=(0, 0))
        dx[:, down : down + rows, across : across + columns] += part

    windows = _windows(x, W.shape[:2])
    windows = slip.pick(windows, dW_not_shifted=np.broadcast_to(windows[:, :, :, :1, :1], windows.shape))
    each = windows[..., None] * slip.pick(dy, dW_without_dy=np.ones_like(dy))[:, :, :, None, None, None]
    dW = each.sum((0, 1, 2))
    dW = slip.pick(
        dW,
        dW_overwritten=each[:, -1, -1].sum(0),
        dW_overwritten__last_image=each[-1].sum((0, 1)),
        dW_overwritten__last_of_all=each[-1, -1, -1],
        dW_flipped=dW[::-1, ::-1],
        dW_first_image=each[0].sum((0, 1)),
        averaged__kernel=dW / len(x),
        averaged__kernel_all=dW / dy[..., 0].size,
        dW_scrambled=np.moveaxis(dW, 2, 0).reshape(W.shape),
    )
    db = slip.pick(
        dy.sum((0, 1, 2)),
        db_axes=dy.sum(0),
        db_axes__all=dy.sum(),
        db_axes__positions=dy.sum((1, 2)),
        db_axes__table=dy.sum((0, 1)),
        db_axes__channels_first=dy.sum((0, 2, 3)),
        db_overwritten=dy[:, -1, -1].sum(0),
        db_overwritten__last_of_all=dy[-1, -1, -1],
        db_repeated=dy.sum((0, 1, 2)) * len(cells),
        averaged__bias_batch=dy.sum((0, 1, 2)) / len(x),
    )
    count = slip.pick(1, averaged=len(x), averaged__all=dy[..., 0].size)
    return dx, dW / count, db / count / slip.pick(1, averaged__bias=dy[..., 0].size)


conv2d_backward = Exercise(
    name="conv2d_backward",
    lesson="16_convolution",
    parameters=("dy", "x", "W"),
    returns=("dx", "dW", "db"),
    forbidden=(Conv2D, "nnlab.checks.differences"),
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
            "dW_overwritten": "Your dW holds only the last window or image. "
            "Every use of the kernel adds to it.",
            "dx_not_shifted": "Every cell of the kernel adds to the same corner of dx. Cell (a, b) starts at "
            "(a, b).",
            "dx_without_dy": "Your dx adds up the kernel without multiplying by dy.",
            "dx_without_kernel": "Your dx spreads dy without multiplying by the kernel.",
            "dW_not_shifted": "Every cell of your dW uses the same pixels. Cell (a, b) met those from (a, b) "
            "on.",
            "dW_without_dy": "Your dW adds up the windows without multiplying by dy.",
            "dW_first_image": "Your dW holds only the first image. Every image adds to it.",
            "db_overwritten": "Your db holds only the last window. Every window adds to it.",
            "db_repeated": "You add to db once for each cell of the kernel. Sum dy once, outside that loop.",
            "dW_flipped": "Your dW is turned round. dW[a, b] pairs dy with the pixels that W[a, b] met.",
            "db_axes": "Your db sums the wrong axes. One bias serves every image, row and "
            "column of its filter.",
            "averaged": "You average where the chain rule adds. "
            "Any division by the batch size is already in dy.",
        },
        "Channels": {
            "dW_scrambled": "You work out dW as (C, height, width) and reshape it to (height, width, C). "
            "Reordering axes takes a transpose."
        },
    },
    hints=(
        "Treat one window as the input of a dense layer. What are that layer's three gradients?",
        "The kernel serves every window and a pixel lies in several, so both gradients are sums.",
        "Loop over the kernel's cells (a, b). Each one met the slice x[:, a : a + rows, b : b + columns].",
    ),
)
