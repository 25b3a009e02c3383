from scipy.stats import norm
from sklearn.metrics import root_mean_squared_error


def gaussian_loss(y_pred, y_true, sigma):
    return -norm.logpdf(y_true, y_pred, sigma).mean()


def penalty_gradient(W, l1, l2):
    def penalty(w):
        return l1 * abs(w) + l2 * w**2

    return (penalty(W + 1e-3) - penalty(W - 1e-3)) / 2e-3


def rmse_bug(outputs, y, mean, deviation):
    return deviation * root_mean_squared_error((y - mean) / deviation, outputs)
