"""To and from Keras. Importing this loads TensorFlow."""

from nnlab.conversion.exporting import to_keras
from nnlab.conversion.importing import from_keras

__all__ = ["from_keras", "to_keras"]
