"""Hold NumPy results against TensorFlow and finite differences. TensorFlow loads at its first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nnlab.checks.comparison import compare
from nnlab.checks.differences import finite_differences
from nnlab.checks.verdict import Disagreement, Verdict
from nnlab.checks.verification import verify

if TYPE_CHECKING:
    from nnlab.checks.exporting import to_keras
    from nnlab.checks.importing import from_keras

__all__ = ["Disagreement", "Verdict", "compare", "finite_differences", "from_keras", "to_keras", "verify"]


def __getattr__(name: str) -> Any:
    modules = {"to_keras": "exporting", "from_keras": "importing"}
    if name not in modules:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{modules[name]}"), name)
