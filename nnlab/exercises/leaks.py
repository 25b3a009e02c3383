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
    """Whether this looks like the learner's constant: named like `FLOOR`, or a fixed value set beside the function."""
    beside = any(name in definition.neighbours for definition in program.definitions)
    return _capitals(name) or (beside and _fixed(program.outside[name]))


def shown_leak(program: Program, fixes: list[Fix], explained: bool) -> Fix | None:
    """Return a fix that consists in replacing such a variable. `explained` says that a known mistake fits too."""
    for fix in fixes:
        if fix.variable in variables(program) and not _capitals(fix.variable):
            if not is_own(program, fix.variable) or (fix.kind == "leaked_variable" and not explained):
                return fix
    return None


def stray_arrays(program: Program) -> list[str]:
    """The arrays among them. Their numbers are the same whatever the arguments, so they are not needed."""
    strays = (name for name in variables(program) if not is_own(program, name))
    return [name for name in strays if isinstance(program.outside[name], np.ndarray)]


def describe(names: list[str]) -> str:
    if len(names) > 1:
        return (
            f"Your function reads {' and '.join(names)}, which are not its arguments and are not assigned in it. "
            "Python takes them from outside, so they stay the same whatever the input."
        )
    return (
        f"Your function reads {names[0]}, which is not one of its arguments and is not assigned in it. "
        "Python takes it from outside, so it stays the same whatever the input."
    )


def _capitals(name: str) -> bool:
    return name.isupper() and sum(map(str.isalpha, name)) > 1  # X and W1 are arrays


def _fixed(value: Any) -> bool:
    if isinstance(value, tuple | dict):
        return bool(value) and all(map(_fixed, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, slice) or np.isscalar(value)
