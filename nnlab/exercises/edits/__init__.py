"""The small edits that undo a one-line slip."""

from nnlab.exercises.edits import additions, moves, replacements
from nnlab.exercises.edits.function import Edit, Function

# From the likeliest to the most numerous. A search ends with the first round in which an edit works.
ROUNDS = [
    replacements.single,
    additions.steps,
    replacements.repeated,
    moves.within_lines,
    additions.terms,
    additions.rewrites,
]

# What the learner is told to look at. Where edits of several kinds work, the first kind here is believed.
KINDS = {
    "leaked_variable": "its variables",
    "missing_keepdims": "the shape that its reduction leaves",
    "wrong_axis": "the axes that it works along",
    "wrong_indent": "how far it is indented",
    "wrong_transpose": "which way round its arrays lie",
    "extra_step": "whether all that it does belongs there",
    "wrong_function": "the functions that it calls",
    "wrong_comparison": "its condition",
    "wrong_operator": "its operators and signs",
    "wrong_name": "which variables it uses",
    "swapped_parts": "the order of its parts",
    "wrong_size": "what it counts",
    "wrong_constant": "its numbers and fixed values",
    "wrong_index": "its indices",
    "wrong_argument": "the arguments of its calls",
    "wrong_assignment": "what it assigns, and to what",
    "off_by_one": "where its counting starts and stops",
    "misplaced_line": "where it stands among the other lines",
    "misplaced_step": "its brackets, and what each step applies to",
    "missing_sign": "its signs",
    "missing_axis": "the shapes of its arrays",
    "missing_step": "whether a step is missing",
    "missing_term": "its factors and terms",
    "wrong_value": "the values that it puts together",
    "wrong_formula": "its formula as a whole",
}

__all__ = ["KINDS", "ROUNDS", "Edit", "Function"]
