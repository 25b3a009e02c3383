"""Match a learner's behaviour against the wrong variants of an exercise."""

from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np

from nnlab.exercises.exercise import Exercise, mistake_of
from nnlab.exercises.outcome import Outcome, complaint, run, same_outcome

MOST_VARIANTS = 1200  # a count and not a time limit, so that every machine gives the same feedback


def match(exercise: Exercise, yours: list[Outcome], failed: list[int], count: int) -> list[str]:
    """Name the `count` mistakes that together reproduce the learner's outcomes, or none if in doubt."""
    ordinary = len(exercise.ordinary)
    # Whoever fails an ordinary case may or may not also guard against extremes, in any of many ways.
    # The hard cases then only break ties.
    required = range(ordinary if failed[0] < ordinary else len(yours))
    order = sorted(required, key=lambda i: (i not in failed, -i))  # the most telling case first
    fits = {
        slips: _fit_on_hard_cases(exercise, slips, yours)
        for slips in islice(_variants(exercise, count), MOST_VARIANTS)
        if _reproduces(exercise, slips, yours, failed, order)
    }
    best = [[mistake_of(slip) for slip in slips] for slips in fits if fits[slips] == max(fits.values())]
    if not best:
        return []
    # Where several explanations fit, only what they share is certain.
    return [name for known in exercise.mistakes.values() for name in known if all(name in b for b in best)]


def _variants(exercise: Exercise, count: int) -> Iterator[tuple[str, ...]]:
    styles = [slip for slip in exercise.slips if mistake_of(slip) == "style"]
    wrong = [slip for slip in exercise.slips if slip not in styles]
    for style in [(), *zip(styles)]:
        # Main forms first, so that the limit cuts off only the least likely pairs.
        for slips in sorted(combinations(wrong, count), key=lambda slips: "".join(slips).count("__")):
            yield (*slips, *style)


def _outcome(exercise: Exercise, slips: tuple[str, ...], index: int) -> Outcome:
    return run(exercise.variant(*slips), exercise.all_cases[index], len(exercise.returns))


def _reproduces(
    exercise: Exercise, slips: tuple[str, ...], yours: list[Outcome], failed: list[int], order: list[int]
) -> bool:
    # Unrelated slips raise the same kind of error. With no wrong numbers to go by, the cause must agree too.
    only_errors = all(yours[i].error is not None for i in order if i in failed)
    for i in order:
        variant = _outcome(exercise, slips, i)
        if not same_outcome(yours[i], variant, exercise.tolerance):
            return False
        if only_errors and complaint(yours[i].error) != complaint(variant.error):
            return False
    return True


def _fit_on_hard_cases(exercise: Exercise, slips: tuple[str, ...], yours: list[Outcome]) -> tuple[int, int]:
    """Count the hard cases with the same outcome, then those that at least stay finite or blow up alike."""
    pairs = [(yours[i], _outcome(exercise, slips, i)) for i in range(len(exercise.ordinary), len(yours))]
    return (
        sum(same_outcome(a, b, exercise.tolerance) for a, b in pairs),
        sum(_finite(a) == _finite(b) for a, b in pairs),
    )


def _finite(outcome: Outcome) -> bool:
    return all(np.isfinite(result).all() for result in outcome.results or [])
