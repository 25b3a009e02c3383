"""The explorers, each loaded on first use: `explorers.batch_norm_axes(x)`."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

# The function's name, and the module in this folder that defines it.
_MODULES = {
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
    "playground": "playground",
    "batch_norm_axes": "batch_norm_axes",
}

__all__ = list(_MODULES)


class _Explorers(ModuleType):
    # Importing a submodule sets an attribute of its name here, which would hide a function of the same name
    # from a module-level __getattr__. This hook comes first.
    def __getattribute__(self, name: str) -> Any:
        if name in _MODULES:
            return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
        return super().__getattribute__(name)


def __getattr__(name: str) -> Any:
    raise AttributeError(f"There is no explorer called {name!r}. There are: {', '.join(_MODULES)}.")


def __dir__() -> list[str]:
    return __all__


sys.modules[__name__].__class__ = _Explorers
