import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def fill_and_scale(train, test):
    pipeline = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit(train)
    return pipeline.transform(train), pipeline.transform(test)


def confusion_matrix_bug(predicted, labels, classes):
    return confusion_matrix(labels, predicted, labels=range(classes))


def fold_scaling(W, b, mean, deviation):
    return np.diag(1 / deviation) @ W, b - np.einsum("i,ij->j", mean / deviation, W)
