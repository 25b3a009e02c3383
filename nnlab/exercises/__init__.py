"""The checker: it judges a learner's function against an `Exercise`, and knows no lesson."""

from nnlab.exercises.auditing import audit
from nnlab.exercises.exercise import Exercise, Slips, numbers
from nnlab.exercises.feedback import Feedback
from nnlab.exercises.survivors import surviving_edits

__all__ = ["Exercise", "Feedback", "Slips", "audit", "numbers", "surviving_edits"]
