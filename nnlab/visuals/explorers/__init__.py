"""The explorers, each loaded on first use: `explorers.batch_norm_axes(x)`."""

from importlib import import_module
from typing import Any

# The function's name, and the module in this folder that defines it. The two must differ, because a
# module that has been imported would hide a function of its own name.
_MODULES = {
    "fit_a_line": "start_here",
    "error_against_step": "backpropagation",
    "move_one_sample": "batch_norm",
    "moving_statistics": "batch_norm_keras",
    "logits_and_temperature": "softmax",
    "loss_and_confidence": "cross_entropy",
    "weights_move_a_line": "dense",
    "relus_fit_a_curve": "activations",
    "optimizer_paths": "optimizers",
    "depth_and_scale": "what_batch_norm_buys",
    "attention_weights": "attention",
    "slide_kernel": "convolution",
    "playground": "playground_explorer",
    "batch_norm_axes": "normalization_axes",
    "walk_through_layers": "resnet",
    "next_token_odds": "language_model",
    "break_a_network": "diagnosis",
    "step_through_tape": "autograd",
    "outliers_pull_a_line": "regression",
    "gates_along_a_sequence": "recurrent",
}

__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"There is no explorer called {name!r}. There are: {', '.join(_MODULES)}.")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
