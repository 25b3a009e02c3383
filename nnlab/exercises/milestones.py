"""The values that a right answer passes through, against which a learner's variables can be held."""

import sys
from collections import Counter
from collections.abc import Callable
from types import FrameType
from typing import Any

import numpy as np

from nnlab.exercises.outcome import Case, run, same_array

MOST_EVENTS = 400

Milestones = dict[str, Any]


def milestones(function: Callable[..., Any], case: Case) -> Milestones:
    """Name each value that a variable takes, by function, variable and turn. "" names the result."""
    found: Milestones = {}
    latest: dict[str, Any] = {}
    turns: Counter[str] = Counter()
    events = iter(range(MOST_EVENTS))

    def record(frame: FrameType, event: str, argument: Any) -> Any:
        if (
            frame.f_globals.get("__name__", "").startswith(("numpy", "copy", "nnlab.exercises"))
            or next(events, None) is None
        ):
            return None
        for variable, value in frame.f_locals.items():
            name = f"{frame.f_code.co_name} {variable}"
            if isinstance(value, np.ndarray | np.number | int | float) and latest.get(name) is not value:
                latest[name] = value
                turns[name] += 1
                found[f"{name} {turns[name]}"] = value.copy() if isinstance(value, np.ndarray) else value
        return record

    before = sys.gettrace()
    sys.settrace(record)
    try:
        found[""] = run(function, case, 1).returned
    finally:
        sys.settrace(before)
    return found


def is_among(value: Any, others: list[Any], tolerance: float) -> bool:
    if isinstance(value, np.ndarray | np.number | float):
        numbers = (
            np.asarray(other) for other in others if isinstance(other, np.ndarray | np.number | int | float)
        )
        return any(same_array(np.asarray(value, float), other.astype(float), tolerance) for other in numbers)
    return any(type(other) is type(value) and (callable(value) or other == value) for other in others)
