"""How an exercise and its known mistakes are declared."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

Case = tuple[Any, ...]
Cases = Callable[[np.random.Generator], Sequence[Case]]


def numbers(rng: np.random.Generator, *shape: int) -> np.ndarray:
    """Draw numbers that read well: one decimal, either sign, never 0, and no two alike in up to 60."""
    tenths = np.concatenate([np.arange(-25, 0), np.arange(1, 36)])
    return rng.choice(tenths, shape, replace=bool(np.prod(shape) > tenths.size)) / 10


class Slips:
    """The slips that an exercise's `attempt` is to make on this run.

    A slip is named after its mistake. `wrong_axis__in_both` is another form of `wrong_axis`, and
    `style__anything` is no mistake: it is harmless alone, but changes what another slip produces.
    """

    def __init__(self, made: Iterable[str] = ()) -> None:
        self.made = frozenset(made)
        self.offered: list[str] = []

    def __call__(self, name: str) -> bool:
        """Say whether to make this slip."""
        self.offered.append(name)
        return name in self.made

    def pick(self, right: Any, /, **wrong: Any) -> Any:
        """Return `right`, or the value given for a slip that is being made."""
        for name, value in wrong.items():
            if self(name):
                return value
        return right


def mistake_of(slip: str) -> str:
    """Name the mistake that a slip is a form of."""
    return slip.partition("__")[0]


@dataclass(frozen=True, kw_only=True, eq=False)
class Exercise:
    """A function for the learner to write, and what is known about getting it wrong."""

    name: str
    lesson: str  # the notebook's stem, such as "03_softmax"
    parameters: tuple[str, ...]
    returns: tuple[str, ...]  # a name for each result
    reference: Callable[..., Any]
    cases: Cases
    hard_cases: Cases = lambda rng: ()  # extremes that test only stability: overflow, log 0, 0/0
    attempt: Callable[..., Any]  # attempt(slip, *case): a learner's answer, right unless told to slip
    mistakes: Mapping[str, Mapping[str, str]]  # lesson heading -> mistake's name -> message
    hints: Sequence[str]
    planted: str | None = None  # in a find-the-bug exercise, the mistake that feedback must not give away
    tolerance: float = 1e-4  # relative; wide enough for an answer computed in float32

    @cached_property
    def ordinary(self) -> list[Case]:
        return list(self.cases(np.random.default_rng(0)))

    @cached_property
    def all_cases(self) -> list[Case]:
        """The ordinary cases, then the hard ones."""
        return [*self.ordinary, *self.hard_cases(np.random.default_rng(1))]

    @cached_property
    def slips(self) -> list[str]:
        """Every slip that `attempt` offers, in the order of its lines."""
        slip = Slips()
        with np.errstate(all="ignore"):  # pick computes the wrong values too
            for case in self.all_cases:
                self.attempt(slip, *copy.deepcopy(case))
        return list(dict.fromkeys(slip.offered))

    def variant(self, *slips: str) -> Callable[..., Any]:
        """Return the answer of a learner who makes these slips."""
        return lambda *case: self.attempt(Slips(slips), *case)

    def explain(self, mistake: str) -> tuple[str, str]:
        """Return a known mistake's message, and the lesson heading that explains it."""
        return next((known[mistake], heading) for heading, known in self.mistakes.items() if mistake in known)
