"""Recognise a variable that a function takes from the notebook by accident."""

import ast
from typing import Any

import numpy as np

from nnlab.exercises.blame import Suspect
from nnlab.exercises.source import Line, Program


def strays(program: Program) -> list[str]:
    """The global variables that the function reads, less the learner's constants.

    Those are named like `FLOOR`, or are fixed values in the function's own cell.
    """
    lines = (line for definition in program.definitions for line in definition.cell.body)
    assigned = (
        node for line in lines if isinstance(line, ast.Assign | ast.AnnAssign) for node in ast.walk(line)
    )
    beside = {node.id for node in assigned if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    others = (name for name in program.variables if not _capitals(name))
    return [name for name in others if not (name in beside and _fixed(program.outside[name]))]


def stray_array(program: Program) -> tuple[str, Line | None] | None:
    """An array among them, and where it is read. It cannot be needed, since no argument changes it."""
    for name in (name for name in strays(program) if isinstance(program.outside[name], np.ndarray)):
        nodes = ((d, node) for d in program.definitions for node in ast.walk(d.tree))
        reads = (d.line(node) for d, node in nodes if isinstance(node, ast.Name) and node.id == name)
        return name, min(reads, key=lambda line: line.number, default=None)
    return None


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
