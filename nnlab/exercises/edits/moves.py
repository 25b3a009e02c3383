"""Edits that move something: a line to another depth or place, or a step to another part of its line."""

import ast
import re
from collections.abc import Iterator

from nnlab.exercises.edits.function import Edit, Function

KINDS = ("wrong_indent", "misplaced_line")  # these change no value that a line makes
FURTHEST = 6  # lines


def of_lines(f: Function) -> Iterator[Edit]:
    """Put each statement before or after any other nearby, at that one's depth."""
    statements = [node for node in f.nodes[1:] if isinstance(node, ast.stmt)]
    places = {(row, s.col_offset) for s in statements for row in (s.lineno - 1, s.end_lineno or 0)}
    for node in statements:
        first, last = node.lineno - 1, node.end_lineno or 0
        block = [line[node.col_offset :] for line in f.lines[first:last]]
        rest = f.lines[:first] + f.lines[last:]
        for row, depth in sorted(places - {_past_next(node, statements)}):
            at = row if row <= first else row - len(block)
            if abs(at - first) <= FURTHEST and not first < row < last:
                moved = [*rest[:at], *(" " * depth + line for line in block), *rest[at:]]
                yield Edit("wrong_indent" if at == first else "misplaced_line", node, "\n".join(moved))


def _past_next(node: ast.stmt, statements: list[ast.stmt]) -> tuple[int, int] | None:
    """Two assignments swap whichever is moved. Unless the first reads the second, it makes what it made."""
    for other in statements:
        if isinstance(node, ast.Assign) and isinstance(other, ast.Assign) and other.lineno == node.lineno + 1:
            read = {part.id for part in ast.walk(node.value) if isinstance(part, ast.Name)}
            stored = re.sub(r"\[.*\]", "", ast.unparse(other.targets[0]))
            if other.col_offset == node.col_offset and read.isdisjoint(re.findall(r"\w+", stored)):
                return other.lineno, other.col_offset
    return None


def within_lines(f: Function) -> Iterator[Edit]:
    """Take a step such as `+ epsilon` or `np.sqrt(...)` off its operand, and put it round another part."""
    for node in filter(f.is_value, f.reached):
        for inner in filter(f.is_value, _operands(node, f)):
            (start, end), (left, right) = f.span(node), f.span(inner)
            before, after = f.text[start:left], f.text[right:end]
            without = Function(f.replaced(node, f.of(inner)))
            for place in without.nodes:
                if getattr(place, "lineno", 0) == node.lineno and without.is_value(place):
                    yield Edit(
                        "misplaced_step",
                        node,
                        without.replaced(place, f"{before}({without.of(place)}){after}"),
                    )


def _operands(node: ast.AST, f: Function) -> list[ast.expr | None]:
    if isinstance(node, ast.BinOp):
        return [node.left, node.right]
    if isinstance(node, ast.Call):
        return [f.operand(node)]
    return [node.operand] if isinstance(node, ast.UnaryOp) else []
