"""Put common errors in plain words. Each message says only what the error itself proves."""

import re

# A mistake's name, a pattern for the error's text, and a message that may quote the pattern's groups.
_MEANINGS = [
    (
        "array_for_number",
        r"only (?:0-dimensional|length-1|size-1) arrays can be converted",
        "A whole array is given to something that takes one number.",
    ),
    (
        "array_as_condition",
        r"truth value of an array with more than one element",
        "A whole array is asked for one True or False, as Python's own if, and, max and min ask.",
    ),
    (
        "caret_for_power",
        r"ufunc 'bitwise_xor'|unsupported operand type\(s\) for \^",
        "In Python ^ is not a power. A power is written **.",
    ),
    (
        "float_for_integer",
        r"'(?:numpy\.)?float\d*' object cannot be interpreted as an integer",
        "A float stands where a whole number belongs.",
    ),
    ("loop_over_number", r"^'int' object is not iterable", "A whole number stands where a sequence belongs."),
    (
        "not_a_function",
        r"'(tuple|int|float|numpy\.\w+)' object is not callable",
        "Round brackets follow a {0}, which is not a function.",
    ),
    (
        "method_not_called",
        r"operand type.*'builtin_function_or_method'",
        "A function is used in arithmetic without being called.",
    ),
    ("keyword_misspelled", r"unexpected keyword argument '(\w+)'", "That call has no argument named {0}."),
    (
        "argument_missing",
        r"(\w+)\(\) missing (?:\d+ )?required (?:positional )?arguments?:? ('\w+'(?:,? (?:and )?'\w+')*)",
        "The call of {0} needs more arguments: it lacks {1}.",
    ),
    (
        "too_many_arguments",
        r"(\w+)\(\) takes .* arguments? but (\d+) were given",
        "The call of {0} is given more arguments than that function takes.",
    ),
    (
        "list_for_array",
        r"'list' object has no attribute '(?:T|shape|sum|mean|max|reshape)'"
        r"|list indices must be integers or slices, not tuple",
        "A Python list is used as if it were an array.",
    ),
    ("no_ln", r"module '(?:numpy|math)' has no attribute 'ln'", "The natural logarithm is np.log."),
    (
        "numpy_not_imported",
        r"name 'np' is not defined",
        "NumPy is not imported. Run import numpy as np, or the lesson's first cell.",
    ),
    (
        "prefix_missing",
        r"name '(exp|log|sqrt|dot|clip|zeros|maximum)' is not defined",
        "Python does not know {0}. If you mean NumPy's function, write np.{0}.",
    ),
    (
        "unknown_name",
        r"name '(\w+)' is not defined",
        "Nothing is called {0} here. Check its spelling, and that it is an argument, assigned or imported.",
    ),
    (
        "used_before_assigned",
        r"cannot access local variable '(\w+)'",
        "You use {0} before giving it a value.",
    ),
]
# These errors are the fault of the line that raises them, whatever values it was given.
OWN_FAULT = {
    "caret_for_power",
    "keyword_misspelled",
    "argument_missing",
    "too_many_arguments",
    "no_ln",
    "prefix_missing",
}


def explain_error(error: BaseException | None) -> tuple[str, str] | None:
    """Return a name and plain words for `error`, if it is a common one."""
    for name, pattern, message in _MEANINGS:
        if found := re.search(pattern, str(error)):
            return name, message.format(*found.groups())
    return None
