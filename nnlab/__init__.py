"""Neural-network operations in plain NumPy, written to be read and checked against TensorFlow."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nnlab import datasets
from nnlab.layers import (
    GELU,
    AvgPool2D,
    BatchNorm,
    Container,
    Conv2D,
    Dense,
    Dropout,
    Embedding,
    Flatten,
    GroupNorm,
    InstanceNorm,
    Layer,
    LayerNorm,
    LeakyReLU,
    MaxPool2D,
    MultiHeadAttention,
    PositionEmbedding,
    ReLU,
    Residual,
    RMSNorm,
    Sequential,
    Sigmoid,
    Softmax,
    Tanh,
)
from nnlab.losses import BinaryCrossEntropy, CategoricalCrossEntropy, Loss, MeanSquaredError
from nnlab.metrics import accuracy
from nnlab.optimizers import SGD, Adagrad, Adam, AdamW, Optimizer, RMSprop
from nnlab.training import Diverged, History, fit

if TYPE_CHECKING:
    from nnlab import visuals
    from nnlab.checks import compare, verify
    from nnlab.conversion import from_keras, to_keras
    from nnlab.course import check, hint

__all__ = [
    "GELU", "SGD", "Adagrad", "Adam", "AdamW", "AvgPool2D", "BatchNorm", "BinaryCrossEntropy",
    "CategoricalCrossEntropy", "Container", "Conv2D", "Dense", "Diverged", "Dropout", "Embedding", "Flatten",
    "GroupNorm", "History", "InstanceNorm", "Layer", "LayerNorm", "LeakyReLU", "Loss", "MaxPool2D",
    "MeanSquaredError", "MultiHeadAttention", "Optimizer", "PositionEmbedding", "RMSNorm", "RMSprop", "ReLU",
    "Residual", "Sequential", "Sigmoid", "Softmax", "Tanh", "accuracy", "check", "compare", "datasets", "fit",
    "from_keras", "hint", "to_keras", "verify", "visuals",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """Load everything that is not maths on first use, so that `import nnlab` stays quick."""
    if name == "visuals":
        return import_module("nnlab.visuals")
    if name in ("to_keras", "from_keras"):
        return getattr(import_module("nnlab.conversion"), name)
    if name in ("compare", "verify"):
        return getattr(import_module("nnlab.checks"), name)
    if name in ("check", "hint"):
        return getattr(import_module("nnlab.course"), name)
    raise AttributeError(f"module 'nnlab' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
