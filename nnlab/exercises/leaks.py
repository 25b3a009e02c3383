"""Recognise a variable that a function takes from the notebook by accident."""

from types import ModuleType
from typing import Any

import numpy as np

from nnlab.exercises.search import Fix
from nnlab.exercises.source import Program


def variables(program: Program) -> list[str]:
    """The global names that the function reads and that hold data, not code."""
    values = {name: program.outside[name] for name in program.reads if name in program.outside}
    return [name for name, value in values.items() if not (callable(value) or isinstance(value, ModuleType))]


def is_own(program: Program, name: str) -> bool:
    """Whether this is the learner's constant: named like `FLOOR`, or a fixed value in the function's cell."""
    beside = any(name in definition.neighbours for definition in program.definitions)
    return _capitals(name) or (beside and _fixed(program.outside[name]))


def shown_leak(program: Program, fixes: list[Fix], explained: bool) -> Fix | None:
    """Return a fix that replaces such a variable. `explained` says that a known mistake fits too."""
    for fix in fixes:
        name = fix.variable or ""
        must_vary = fix.kind == "leaked_variable" and not explained and not _capitals(name)
        if name in variables(program) and (must_vary or not is_own(program, name)):
            return fix
    return None


def stray_arrays(program: Program) -> list[str]:
    """The arrays among them. Their numbers are the same whatever the arguments, so they are not needed."""
    strays = (name for name in variables(program) if not is_own(program, name))
    return [name for name in strays if isinstance(program.outside[name], np.ndarray)]


def describe(names: list[str]) -> str:
    verb, pronoun = ("are", "they stay") if len(names) > 1 else ("is", "it stays")
    return (
        f"Your function reads {' and '.join(names)}, which {verb} neither among its arguments nor assigned "
        f"in it. Python looks outside the function, so {pronoun} the same whatever the input."
    )


def _capitals(name: str) -> bool:
    return name.isupper() and sum(map(str.isalpha, name)) > 1  # X and W1 are arrays


def _fixed(value: Any) -> bool:
    if isinstance(value, tuple | dict):
        return bool(value) and all(map(_fixed, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, slice) or np.isscalar(value)
