import numpy as np
from scipy.signal import convolve2d, correlate2d


def conv2d(x, W, b, stride):
    y = [
        [
            sum(correlate2d(image[..., c], W[..., c, f], "valid") for c in range(W.shape[2]))
            for f in range(len(b))
        ]
        for image in x
    ]
    return np.moveaxis(y, 1, -1)[:, ::stride, ::stride] + b


def max_pool_backward_bug(dy, x, size):
    rows, columns = dy.shape
    flat = x.reshape(rows, size, columns, size).swapaxes(1, 2).reshape(rows, columns, -1)
    routed = np.eye(size * size)[flat.argmax(-1)] * dy[..., None]
    return routed.reshape(rows, columns, size, size).swapaxes(1, 2).reshape(x.shape)


def conv2d_backward(dy, x, W):
    dx, dW = np.zeros(x.shape), np.zeros(W.shape)
    for n, c, f in np.ndindex(len(x), *W.shape[2:]):
        dx[n, :, :, c] += convolve2d(dy[n, :, :, f], W[:, :, c, f])
        dW[:, :, c, f] += correlate2d(x[n, :, :, c], dy[n, :, :, f], "valid")
    return dx, dW, np.einsum("nijf->f", dy)
