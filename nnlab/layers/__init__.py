"""The layers. Each has its forward pass above its backward pass; `base` holds what they share."""

from nnlab.layers.activations import GELU, LeakyReLU, ReLU, Sigmoid, Softmax, Tanh
from nnlab.layers.attention import MultiHeadAttention
from nnlab.layers.base import Layer
from nnlab.layers.containers import Container, Residual, Sequential
from nnlab.layers.convolution import Conv2D, Flatten
from nnlab.layers.dense import Dense
from nnlab.layers.dropout import Dropout
from nnlab.layers.embedding import Embedding, PositionEmbedding
from nnlab.layers.normalization import BatchNorm, GroupNorm, InstanceNorm, LayerNorm, RMSNorm
from nnlab.layers.pooling import AvgPool2D, GlobalAvgPool2D, MaxPool2D
from nnlab.layers.recurrent import LSTM, SimpleRNN

__all__ = [
    "GELU",
    "LSTM",
    "AvgPool2D",
    "BatchNorm",
    "Container",
    "Conv2D",
    "Dense",
    "Dropout",
    "Embedding",
    "Flatten",
    "GlobalAvgPool2D",
    "GroupNorm",
    "InstanceNorm",
    "Layer",
    "LayerNorm",
    "LeakyReLU",
    "MaxPool2D",
    "MultiHeadAttention",
    "PositionEmbedding",
    "RMSNorm",
    "ReLU",
    "Residual",
    "Sequential",
    "Sigmoid",
    "SimpleRNN",
    "Softmax",
    "Tanh",
]  # fmt: skip

# The classes that have a TensorFlow twin, and that `load` can rebuild from their name.
STOCK = {name: globals()[name] for name in __all__ if name not in ("Layer", "Container")}
