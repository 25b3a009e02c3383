"""Say why an answer is wrong, as far as that can be shown."""

import inspect
from dataclasses import replace

from nnlab.exercises import leaks
from nnlab.exercises.answer import Answer
from nnlab.exercises.blame import Suspect, culprit
from nnlab.exercises.edits import KINDS, RECOGNIZED
from nnlab.exercises.evidence import own_frames
from nnlab.exercises.feedback import Feedback, not_yet
from nnlab.exercises.general_mistakes import general_mistake
from nnlab.exercises.known_mistakes import known_mistake
from nnlab.exercises.python_errors import OWN_FAULT
from nnlab.exercises.search import suspects_in
from nnlab.exercises.source import Program, unused


def explain(answer: Answer) -> Feedback:
    """Try the best founded explanation first."""
    exercise, error = answer.exercise, answer.yours[answer.shown].error
    if helper := unwritten_helper(answer):
        return not_yet("unwritten_helper", f"Your function calls {helper}, which is not written yet.")
    suspects, known = suspects_in(answer), None
    if name := known_mistake(answer):
        message, heading = exercise.explain(name)
        known = replace(not_yet(name, message), pointer=exercise.cite(heading))
    if leak := leaks.shown_leak(answer.program, suspects, explained=known is not None):
        return not_yet("leaked_variable", leaks.describe([leak.variable]), leak.line)
    seen = not_yet(*general_mistake(answer))
    if blamed := culprit(suspects):
        return replace(_of_line(blamed, known, seen), place=blamed.line)
    if (stray := leaks.stray_array(answer.program)) and not suspects and (known is None or error):
        return not_yet("leaked_variable", leaks.describe([stray[0]]), stray[1])
    if error and seen.mistake in OWN_FAULT:
        return replace(seen, place=next(reversed(own_frames(error)), None))
    found = seen if known is None else known
    return replace(found, message=" ".join([found.message, *_remarks(answer.program, found)]))


def unwritten_helper(answer: Answer) -> str | None:
    error = answer.yours[answer.shown].error
    names = [line.function for line in own_frames(error)] if isinstance(error, NotImplementedError) else []
    itself = getattr(inspect.unwrap(answer.function), "__name__", None)
    return names[-1] if len(names) > 1 and names[-1] not in (itself, answer.exercise.name) else None


def _of_line(blamed: Suspect, known: Feedback | None, seen: Feedback) -> Feedback:
    if seen.mistake == "nothing_returned":
        return seen
    if blamed.kind in RECOGNIZED:  # a known mistake says only what the code does in effect
        return not_yet(blamed.kind, RECOGNIZED[blamed.kind].format(blamed.variable))
    if known is not None or seen.mistake in OWN_FAULT:
        return seen if known is None else known
    look = f"The line below is wrong. Look at {KINDS[blamed.kind]}."
    if seen.mistake and blamed.kind != "missing_keepdims":
        return replace(seen, message=f"{seen.message} {look}")
    # A whole formula that is replaced finds the line, and says nothing of the mistake.
    return not_yet(None if blamed.kind == "wrong_formula" else blamed.kind, look)


def _remarks(program: Program, found: Feedback) -> list[str]:
    """What is so of the source, and may or may not be the cause."""
    remarks = []
    if strays := leaks.strays(program):
        remarks.append(f"{leaks.describe(strays)} Is that what you mean?")
    if program.definitions and not found.pointer and (idle := sorted(unused(program.definitions[0].tree))):
        remarks.append(f"You work out {' and '.join(idle)}, and then never use what you found.")
    if not program.definitions and found.mistake is None:
        remarks.append("The checker cannot read this function's source, so it cannot look for the line.")
    return remarks
