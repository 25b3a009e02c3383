"""Exercises, and a checker that names the learner's mistake."""

from nnlab.exercises.checker import check
from nnlab.exercises.exercise import Exercise, Slips, numbers
from nnlab.exercises.feedback import Feedback
from nnlab.exercises.hints import hint

__all__ = ["Exercise", "Feedback", "Slips", "check", "hint", "numbers"]
