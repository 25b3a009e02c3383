"""Name the cause of the errors that beginners meet in Python and NumPy, whatever the exercise."""

import re
from itertools import combinations

# A mistake's name, a pattern for the error's text, and a message that may quote the pattern's groups.
_CAUSES = [
    (
        "array_for_number",
        r"only (?:0-dimensional|length-1|size-1) arrays can be converted",
        "You give a whole array to something that takes one number, such as math.exp or float. "
        "NumPy's np.exp, np.log and np.sqrt work on every cell.",
    ),
    (
        "array_as_condition",
        r"truth value of an array with more than one element",
        "Python's own max, min and if compare single numbers, and you give one of them arrays. "
        "Use np.max along an axis, or np.maximum and np.where cell by cell.",
    ),
    (
        "caret_for_power",
        r"ufunc 'bitwise_xor'|unsupported operand type\(s\) for \^",
        "In Python ^ is not a power. Write ** instead.",
    ),
    (
        "float_for_integer",
        r"'(?:numpy\.)?float\d*' object cannot be interpreted as an integer",
        "You give a float where a count or an axis belongs. The second argument of np.max and np.min is an "
        "axis: to compare with a number, use np.maximum or np.minimum. For a count, divide with //.",
    ),
    (
        "shape_not_a_tuple",
        r"Cannot interpret '\d+' as a data type",
        "A shape is one argument, so it needs brackets of its own: np.zeros((rows, columns)).",
    ),
    (
        "loop_over_number",
        r"^'int' object is not iterable",
        "You loop over a whole number, or unpack one. To count up to n, loop over range(n).",
    ),
    (
        "not_a_function",
        r"'(?:tuple|int|float|numpy\.\w+)' object is not callable",
        "Round brackets follow something that is not a function. .shape and .T take none, indexing takes "
        "square ones, and a product needs its *. A variable named sum or max also hides that function.",
    ),
    (
        "method_not_called",
        r"operand type.*'builtin_function_or_method'",
        "You name a method without calling it. Add its brackets, as in x.sum().",
    ),
    (
        "keyword_misspelled",
        r"unexpected keyword argument '(dim|axes|keepdim|keep_dims)'",
        "NumPy's sum, mean, var and max have no argument {0}. Theirs are axis and keepdims.",
    ),
    (
        "list_for_array",
        r"'list' object has no attribute '(?:T|shape|sum|mean|max|reshape)'"
        r"|list indices must be integers or slices, not tuple|operand type.*'list'",
        "You use a Python list as if it were an array. Convert it with np.array first.",
    ),
    (
        "index_past_end",
        r"index (\d+) is out of bounds for axis (\d) with size \1$",
        "You ask for index {0} on axis {1}, one past its end. Either your range runs too far (indices "
        "count from 0), or the array does not have the shape you meant.",
    ),
    (
        "tuple_as_index",
        r"tuple indices must be integers or slices, not tuple",
        "You index a tuple with a tuple, as in x.shape[axes]. Look up one axis at a time.",
    ),
    ("no_ln", r"module '(?:numpy|math)' has no attribute 'ln'", "The natural logarithm is np.log."),
    (
        "numpy_not_imported",
        r"name 'np' is not defined",
        "NumPy is not imported. Run import numpy as np, or the lesson's first cell.",
    ),
    (
        "prefix_missing",
        r"name '(exp|log|sqrt|mean|var|dot|clip|zeros|maximum)' is not defined",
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
        "You use {0} before giving it a value. A total needs a starting value before its loop.",
    ),
]


def explain_error(error: BaseException | None) -> tuple[str, str] | None:
    """Return the name of the mistake behind `error` and a message, if its text gives the cause away."""
    for name, pattern, message in _CAUSES:
        if found := re.search(pattern, str(error)):
            return name, message.format(*found.groups())
    return _broadcast_error(error)


def _broadcast_error(error: BaseException | None) -> tuple[str, str] | None:
    """Recognise two shapes of which one is the other with some axes dropped."""
    found = re.search(r"broadcast together with shapes \(([\d,]*)\) \(([\d,]*)\)", str(error))
    if found is None:
        return None
    short, full = sorted((tuple(map(int, re.findall(r"\d+", shape))) for shape in found.groups()), key=len)
    if len(short) == len(full) or short not in combinations(full, len(short)):
        return None
    return "missing_keepdims", (
        f"Shapes {full} and {short} do not broadcast, because NumPy lines shapes up from the right. "
        "If the shorter one comes from a sum, mean or max, give that call keepdims=True."
    )
