"""Hold NumPy results against TensorFlow and finite differences. TensorFlow loads at its first use."""

from nnlab.checks.comparison import compare
from nnlab.checks.verdict import Disagreement, Verdict

__all__ = ["Disagreement", "Verdict", "compare"]
