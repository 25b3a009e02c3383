"""Hold NumPy results against TensorFlow and finite differences. TensorFlow loads at its first use."""

from nnlab.checks.comparison import compare
from nnlab.checks.differences import finite_differences, verify_gradient
from nnlab.checks.verdict import Disagreement, Verdict
from nnlab.checks.verification import spot_check, verify

__all__ = [
    "Disagreement",
    "Verdict",
    "compare",
    "finite_differences",
    "spot_check",
    "verify",
    "verify_gradient",
]
