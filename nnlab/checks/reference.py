"""TensorFlow and Keras without their start-up log: `from nnlab.checks.reference import keras, tf`."""

import os

# TensorFlow reads these once, as it loads. oneDNN announces itself whatever the log level.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ.setdefault("KERAS_BACKEND", "tensorflow")

try:
    import keras
    import tensorflow as tf
except ImportError as error:
    raise ImportError(
        f"This step needs TensorFlow, which did not load ({error}). Run `nnlab doctor` in a terminal for the "
        "cure. The layers, explorers and exercises work without it."
    ) from None

__all__ = ["keras", "tf"]
