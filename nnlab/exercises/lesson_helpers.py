"""Tell the functions that a lesson defines from the learner's own, and notice when one does the task."""

import ast
import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from nnlab.exercises.exercise import Exercise
from nnlab.exercises.intermediates import is_part
from nnlab.exercises.outcome import Case, as_numbers
from nnlab.exercises.source import bare, definition_of
from nnlab.exercises.watch import Call

PACKAGE = Path(__file__).parents[1]
FOLDERS = [PACKAGE / "lessons", PACKAGE.parent / "notebooks"]  # in a wheel, and in a checkout


def is_from_lesson(exercise: Exercise, function: Any) -> bool:
    """Whether the lesson, as it was handed out, defines this very function. Its name alone does not count."""
    definition = definition_of(function) if function.__name__ != exercise.name else None
    return definition is not None and ast.dump(definition.tree) in _defined_in(exercise.lesson)


@cache
def _defined_in(lesson: str) -> set[str]:
    notebooks = [file for folder in FOLDERS if (file := folder / f"{lesson}.ipynb").is_file()]
    found = set()
    for cell in json.loads(notebooks[0].read_bytes())["cells"] if notebooks else []:
        source = "".join(cell["source"])
        if cell["cell_type"] == "code" and "nnlab.check(" not in source:  # those are the learner's to write
            with suppress(SyntaxError):  # a cell with magics
                nodes = ast.parse(source).body
                found |= {ast.dump(bare(node)) for node in nodes if isinstance(node, ast.FunctionDef)}
    return found


def does_the_task(call: Call, case: Case, results: list[np.ndarray]) -> bool:
    """Whether a call gave back all of the results, and was not merely handed them."""
    handed = _hold(call.arguments, results) and not _hold(case, results)
    return _hold(call.returned, results) and not handed


def _hold(value: Any, results: list[np.ndarray]) -> bool:
    return all(any(is_part(result, array) for array in _arrays(value)) for result in results)


def _arrays(value: Any) -> Iterator[np.ndarray]:
    if (array := as_numbers(value)) is not None:
        yield array
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _arrays(part)
