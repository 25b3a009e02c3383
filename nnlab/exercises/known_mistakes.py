"""Match a learner's behaviour against the wrong variants of an exercise."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice

import numpy as np

from nnlab.exercises.exercise import Exercise, mistake_of
from nnlab.exercises.outcome import Outcome, complaint, run, same_outcome

MOST_VARIANTS = 400  # a count and not a time limit, so that every machine gives the same feedback


@dataclass(frozen=True)
class Behaviour:
    """What a learner's function did on every case."""

    exercise: Exercise
    yours: list[Outcome]
    expected: list[Outcome]

    @cached_property
    def failed(self) -> list[int]:
        return [
            i
            for i, (yours, expected) in enumerate(zip(self.yours, self.expected, strict=True))
            if not same_outcome(yours, expected, self.exercise.tolerance)
        ]

    @cached_property
    def required(self) -> list[int]:
        """The cases that an explanation must reproduce, the most telling first.

        Whoever fails an ordinary case may or may not also guard against extremes, in any of many ways.
        The hard cases then only break ties.
        """
        ordinary = len(self.exercise.ordinary)
        count = ordinary if self.failed[0] < ordinary else len(self.yours)
        return sorted(range(count), key=lambda i: (i not in self.failed, -i))

    @cached_property
    def featureless(self) -> bool:
        """Whether there is nothing but zeros, NaN and errors, which many unrelated slips produce."""
        results = [result for outcome in self.yours for result in outcome.results or []]
        return not any(result[np.isfinite(result)].any() for result in results)

    def mistakes(self, count: int) -> list[str]:
        """Name the `count` mistakes that together reproduce this behaviour, or none if in doubt."""
        if not self.failed or (self.featureless and count > 1):
            return []
        variants = islice(_variants(self.exercise, count), MOST_VARIANTS)
        fits = {slips: self._fit(slips) for slips in variants if self._reproduced_by(slips)}
        best = [set(map(mistake_of, slips)) for slips in fits if fits[slips] == max(fits.values())]
        # Where several explanations fit equally well, only what they share is certain.
        certain = set.intersection(*best) if best else set()
        declared = dict.fromkeys(name for known in self.exercise.mistakes.values() for name in known)
        return [name for name in declared if name in certain]

    def _pair(self, slips: tuple[str, ...], case: int) -> tuple[Outcome, Outcome]:
        variant = run(
            self.exercise.variant(*slips), self.exercise.all_cases[case], len(self.exercise.returns)
        )
        return self.yours[case], variant

    def _reproduced_by(self, slips: tuple[str, ...]) -> bool:
        single = sum(mistake_of(slip) != "style" for slip in slips) == 1
        same_wrong_numbers, same_errors, doubts = 0, single, False
        for case in self.required:
            yours, variant = self._pair(slips, case)
            if variant.error is not None and case in self.failed:
                doubts |= yours.error is None
                same_errors &= yours.error is not None and complaint(yours.error) == complaint(variant.error)
            elif _alike(yours, variant, 0 if self.featureless else self.exercise.tolerance):
                # NaN and errors come of too many causes to prove two mistakes at once.
                telling = single or (yours.error is None and _finite(yours))
                same_wrong_numbers += case in self.failed and telling
            else:
                return False
        # Where shapes do not fit, a loop, einsum and @ each break in their own way, and unrelated slips
        # break alike. So wrong numbers are the evidence; without any, the very same complaint is needed.
        if doubts:  # the learner got numbers where the variant broke, so one agreement could be chance
            return single and same_wrong_numbers > 1
        return same_wrong_numbers > 0 or same_errors

    def _fit(self, slips: tuple[str, ...]) -> tuple[int, int]:
        """Count the cases with the same outcome, then those that at least stay finite or blow up alike."""
        pairs = [self._pair(slips, case) for case in range(len(self.yours))]
        return (
            sum(_alike(yours, variant, self.exercise.tolerance) for yours, variant in pairs),
            sum(_finite(yours) == _finite(variant) for yours, variant in pairs),
        )


def _variants(exercise: Exercise, count: int) -> Iterator[tuple[str, ...]]:
    styles = [slip for slip in exercise.slips if mistake_of(slip) == "style"]
    wrong = [slip for slip in exercise.slips if slip not in styles]
    # Main forms first, so that the limit cuts off only the least likely pairs.
    choices = sorted(combinations(wrong, count), key=lambda slips: "".join(slips).count("__"))
    return ((*slips, *style) for style in [(), *zip(styles)] for slips in choices)


def _alike(yours: Outcome, variant: Outcome, tolerance: float) -> bool:
    # Plain Python and the math module raise where NumPy returns infinity or NaN.
    if yours.error is not None and variant.error is None:
        domain = re.search("math domain|positive input", str(yours.error))
        return bool(isinstance(yours.error, ArithmeticError) or domain) and not _finite(variant)
    return same_outcome(yours, variant, tolerance)


def _finite(outcome: Outcome) -> bool:
    return all(np.isfinite(result).all() for result in outcome.results or [])
