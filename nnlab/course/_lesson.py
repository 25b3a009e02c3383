"""Declare a lesson's exercises, each from a single answer."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nnlab.exercises import Exercise, Slips

Array = np.ndarray
Pair = tuple[Array, Array]


@dataclass(frozen=True)
class Lesson:
    notebook: str  # its stem, such as "03_softmax"

    def exercise(self, **options: Any) -> Callable[[Callable[..., Any]], Exercise]:
        """Turn the answer `name(slip, ...)` into the `Exercise` of that name, with these options.

        Left alone, the answer gives the expected values; told to slip, it gives those of a known mistake.
        A mistake is recognized by those values, so its message must be true of any code that gives them.
        """

        def declare(answer: Callable[..., Any]) -> Exercise:
            def reference(*case: Any) -> Any:
                with np.errstate(all="ignore"):  # pick computes the wrong values too
                    return answer(Slips(), *case)

            name, parameters = answer.__name__, tuple(inspect.signature(answer).parameters)[1:]
            return Exercise(
                reference, name=name, parameters=parameters, lesson=self.notebook, attempt=answer, **options
            )

        return declare
