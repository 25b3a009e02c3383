"""Recognise a variable that a function takes from the notebook by accident."""

from typing import Any

import numpy as np

from nnlab.exercises.blame import Suspect
from nnlab.exercises.source import Program


def strays(program: Program) -> list[str]:
    """The global variables that the function reads, less the learner's constants.

    Those are named like `FLOOR`, or are fixed values in the function's own cell.
    """
    beside = {name for definition in program.definitions for name in definition.neighbours}
    others = (name for name in program.variables if not _capitals(name))
    return [name for name in others if not (name in beside and _fixed(program.outside[name]))]


def stray_arrays(program: Program) -> list[str]:
    """The arrays among them. Their numbers are the same whatever the arguments, so they are not needed."""
    return [name for name in strays(program) if isinstance(program.outside[name], np.ndarray)]


def shown_leak(program: Program, suspects: list[Suspect], explained: bool) -> Suspect | None:
    """Return a line that works once such a variable is replaced. `explained`: a known mistake fits too."""
    for suspect in suspects:
        must_vary = suspect.kind == "leaked_variable" and not explained and not _capitals(suspect.variable)
        if must_vary or (suspect.variable in strays(program) and not suspect.adds):
            return suspect
    return None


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
