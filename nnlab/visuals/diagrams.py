"""Any model drawn from its layers."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from nnlab.layers import Conv2D, Dense, Layer, MultiHeadAttention, Residual, Sequential
from nnlab.visuals.palette import BLUE, GREEN, GREY, ORANGE, PINK
from nnlab.visuals.sketch import SMALL_TYPE, Sketch, measure

WIDTH, HEIGHT = 1080, 404  # what fits on a slide, less the card's margins


@dataclass(frozen=True)
class _Node:
    """A "layer" box, a residual "skip", a "repeat", a "group", or a "container" wired by its own code."""

    kind: str
    title: str = ""
    detail: str = ""
    shape: str = ""  # of the output
    color: str = GREY
    inside: tuple["_Node", ...] = ()
    shortcut: tuple["_Node", ...] = ()


Nodes = tuple[_Node, ...]


def diagram(model: Layer, input_shape: int | tuple[int, ...] | None = None) -> None:
    """Show a model's layers in order. Given the shape of one sample, arrows say where the shape changes.

    A large model is drawn more tightly: repeats are folded, then layers that keep the shape share a box.
    """
    if not isinstance(model, Layer):
        raise ValueError(f"diagram draws an nnlab layer or model, but got {type(model).__name__}.")
    shape = ""
    if input_shape is not None:
        model = copy.deepcopy(model)  # the caller's may be waiting for its backward pass
        x = np.zeros((1, *np.atleast_1d(input_shape)))
        model.forward(x)
        shape = _shape(x)

    nodes = _read(model, shapes=input_shape is not None)
    folded = _fold(nodes, lambda node: node)
    choices = [folded] if len(model.leaves()) > 12 else [nodes, folded]
    for choice in [*choices, _stack(folded, details=True), _stack(_fold(nodes, _outline), details=False)]:
        sketch, _ = _chain((_Node("end", "input", shape=shape), *choice, _Node("end", "output")), WIDTH, "")
        if sketch.bottom - sketch.top <= HEIGHT:
            break
    # The words do not follow the choice, which depends on the widths of letters, because nbval compares them.
    sketch.picture(f"A model{f' for inputs of {shape}' if shape else ''}: {_words(folded, shape)}").show()


def _shape(array: np.ndarray) -> str:
    return "×".join(map(str, array.shape[1:]))


def _read(layer: Layer, shapes: bool) -> Nodes:
    shape = _shape(layer.output) if shapes and layer.output is not None else ""
    name, parts = type(layer).__name__, {key: _read(part, shapes) for key, part in layer.parts().items()}
    # A subclass with a forward pass of its own may wire its parts in any way.
    if type(layer)._forward is Sequential._forward:
        return sum(parts.values(), ())
    if type(layer)._forward is Residual._forward:
        return (_Node("skip", shape=shape, inside=parts["layer"], shortcut=parts.get("shortcut", ())),)
    if parts:
        inside = tuple(
            p[0] if len(p) == 1 else _Node("group", "Sequential", inside=p) for p in parts.values()
        )
        return (_Node("container", name, shape=shape, inside=inside),)

    detail, color = "", GREEN if "Norm" in name else BLUE if layer.params else ORANGE
    if isinstance(layer, Dense):
        detail = "{} → {}".format(*layer.W.shape)
    elif isinstance(layer, Conv2D):
        detail = "{}×{}, {} → {}".format(*layer.W.shape)
    elif isinstance(layer, MultiHeadAttention):
        name, detail, color = "Attention", f"{layer.heads} head{'s' * (layer.heads > 1)}", PINK
    return (_Node("layer", name, detail, shape, color),)


def _outline(node: _Node) -> _Node:
    """A node without its sizes."""
    inside, shortcut = (tuple(map(_outline, nodes)) for nodes in (node.inside, node.shortcut))
    return replace(node, detail="", shape="", inside=inside, shortcut=shortcut)


def _fold(nodes: Nodes, likeness: Callable[[_Node], _Node]) -> Nodes:
    """Replace each run of nodes that comes several times in a row by one "repeat"."""
    nodes = tuple(replace(node, inside=_fold(node.inside, likeness)) for node in nodes)
    alike, start = tuple(map(likeness, nodes)), 0
    folded: list[_Node] = []
    while start < len(nodes):
        length = count = 1
        for size in range(1, (len(nodes) - start) // 2 + 1):
            times = 1
            while alike[start + times * size : start + (times + 1) * size] == alike[start : start + size]:
                times += 1
            if times > 1 and size * times > length * count:
                length, count = size, times
        run = nodes[start : start + length * count]
        if count == 1:
            folded += run
        elif run == run[:length] * count:
            folded.append(_Node("repeat", f"{count} times", shape=run[-1].shape, inside=run[:length]))
        else:
            inside = alike[start : start + length]
            folded.append(_Node("repeat", f"{count} times, sizes vary", shape=run[-1].shape, inside=inside))
        start += len(run)
    return tuple(folded)


def _stack(nodes: Nodes, details: bool) -> Nodes:
    """List norms and activations in the box of the layer before them, under its sizes if `details`."""
    stacked: list[_Node] = []
    for node in nodes:
        last = stacked[-1] if stacked else _Node("end")
        minor = node.kind == last.kind == "layer" and node.color in (GREEN, ORANGE)
        if minor and node.shape == last.shape and last.detail.count("\n") < 1 + details:
            stacked[-1] = replace(last, detail=f"{last.detail}\n{node.title}".strip())
        else:
            inside, shortcut = _stack(node.inside, details), _stack(node.shortcut, details)
            stacked.append(replace(node, detail=node.detail * details, inside=inside, shortcut=shortcut))
    return tuple(stacked)


def _words(nodes: Nodes, shape: str) -> str:
    phrases = []
    for node in nodes:
        inside = f"({_words(node.inside, shape)})" if node.inside else ""
        phrase = f"{node.title} {node.detail or inside}".strip()
        if node.kind == "skip":
            phrase += f" plus ({_words(node.shortcut, shape)})" if node.shortcut else " plus its input"
        phrases.append(phrase + (f", giving {node.shape}" if node.shape != shape else ""))
        shape = node.shape
    return "; ".join(phrases)


def _chain(nodes: Nodes, width: float, shape: str, joined: bool = True) -> tuple[Sketch, float]:
    """Nodes from left to right, in rows of at most `width`, starting at (0, 0). Also gives the y of the exit.

    `shape` is what comes in. The arrow after a node is labelled if the node changed the shape.
    """
    rows: list[tuple[Sketch, float]] = []
    row, x, y, label = Sketch(), 0.0, 0.0, ""
    for number, node in enumerate(nodes):
        part, drop = _draw(node, width - 60, shape)
        if number:
            gap = max(24, measure(label, SMALL_TYPE)[0] + 18) if joined else 12
            if x + gap + part.right > width - 12 and node.kind != "end":
                if joined:
                    row.line([(x, y), (x + 12, y)])
                rows.append((row, y))
                row, x, y = Sketch(), 0.0, 0.0
            if joined:
                row.arrow([(x, y), (x + gap, y)])
                row.text(x + gap / 2 - 2, y - 5, label, SMALL_TYPE, anchor=(0.5, 1))
            x += gap
        row.place(part, x, y)
        x, y = x + part.right, y + drop
        label, shape = node.shape if node.shape != shape else "", node.shape
    if not nodes:
        row.line([(0, 0), (24, 0)])
    rows.append((row, y))

    sketch, top = Sketch(), 0.0
    for number, (row, y) in enumerate(rows):
        sketch.place(row, 0, top)
        if number + 1 < len(rows):
            lane = top + row.bottom + 9
            start, top = (row.right, top + y), lane + 9 - rows[number + 1][0].top
            if joined:
                sketch.line([start, (row.right, lane), (0, lane), (0, top)])
    if joined and len(rows) > 1 and nodes[-1].kind != "end":
        sketch.line([(x, top + y), (sketch.right + 8, top + y)])
    return sketch, top + y


def _draw(node: _Node, width: float, shape: str) -> tuple[Sketch, float]:
    """One node, entered at (0, 0) and left at its right edge. Also gives the y of that exit."""
    sketch = Sketch()
    if node.kind in ("layer", "end"):
        title, detail = measure(node.title), measure(node.detail, SMALL_TYPE)
        across, height = max(title[0], detail[0]) + 14, title[1] + detail[1]
        if node.kind == "layer":
            sketch.box(across / 2, 0, across, height + 12, node.color)
        sketch.text(across / 2, -height / 2, node.title, anchor=(0.5, 0))
        sketch.text(across / 2, height / 2, node.detail, SMALL_TYPE, anchor=(0.5, 1))
        sketch.right = across
        return sketch, 0

    inner, y = _chain(node.inside, width, shape, joined=node.kind != "container")
    if node.kind != "skip":
        sketch.place(inner, 7, 0)
        sketch.frame(7, inner.top, 7 + inner.right, inner.bottom, node.title)
        if node.kind == "repeat":
            sketch.line([(0, 0), (7, 0)])
            sketch.line([(7 + inner.right, y), (sketch.right, y)])
        return sketch, y

    shortcut, drop = _chain(node.shortcut, width, shape)
    plus, lane = 26 + max(inner.right, shortcut.right) + 34, min(inner.top, -24) - 10 - shortcut.bottom
    sketch.arrow([(0, 0), (26, 0)])
    sketch.place(inner, 26, 0)
    sketch.arrow([(26 + inner.right, y), (plus - 13, y)])
    (sketch.arrow if node.shortcut else sketch.line)([(6, 0), (6, lane), (26, lane)])
    sketch.place(shortcut, 26, lane)
    sketch.arrow([(26 + shortcut.right, lane + drop), (plus, lane + drop), (plus, y - 13)])
    sketch.box(plus, y, 26, 26, GREY, circle=True)
    sketch.text(plus, y - 1, "+")
    return sketch, y
