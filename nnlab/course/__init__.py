"""The course's exercises, one module a lesson. Every `Exercise` at the top of a module is found by name."""

from nnlab.course.catalogue import check, find, hint

__all__ = ["check", "find", "hint"]
