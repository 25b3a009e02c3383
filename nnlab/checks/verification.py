"""Hold a whole layer against its TensorFlow twin and against finite differences."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import nnlab as nn
from nnlab.checks import differences
from nnlab.checks.comparison import as_numbers, check_options, judge
from nnlab.checks.verdict import Row, Verdict

TENSORFLOW = "TensorFlow"


def verify(
    layer: nn.Layer, x: Any, *, training: bool | None = None, mask: Any = None, expect: str = "agree"
) -> Verdict:
    """Check a layer's output, state and every gradient on `x`. Raises `Disagreement` if any is wrong.

    Both modes are checked unless `training` picks one; `mask` is for `MultiHeadAttention`. The work is done
    in float64 on a copy, under a random upstream gradient. A layer with a forward pass of its own has no
    twin and gets the finite differences alone. With `expect="differ"`, finding no fault raises.
    """
    check_options(expect)
    if not isinstance(layer, nn.Layer):
        raise ValueError(f"verify takes an instance of nnlab.Layer, such as ReLU(), not {layer!r}.")
    if mask is not None and isinstance(layer, nn.Container):
        raise ValueError("Containers carry no mask. Verify the MultiHeadAttention layer on its own.")
    x = as_numbers(x, "x")
    if x.size == 0 or np.isnan(x).any():
        raise ValueError("x is empty or holds NaN, so nothing could agree. Try rng.normal(size=...).")
    title = f"{type(layer).__name__} on shape {x.shape}"
    title += ", float32 values checked in float64" if x.dtype == np.float32 else ""
    x = x.astype(np.float64) if x.dtype.kind == "f" else x

    start = _prepared(layer, x, mask)
    modes = {"training": True, "inference": False}
    passes = {name: _Pass(start, x, mode, mask) for name, mode in modes.items() if training in (None, mode)}
    if not passes:
        raise ValueError(f"training must be True, False or None for both, not {training!r}.")
    title += f", {' and '.join(passes)}"
    first, *others = passes.values()
    if all(first.same_as(other) for other in others):
        rows = first.rows()
    else:
        rows = [
            replace(row, name=f"{mode}: {row.name}") for mode, run in passes.items() for row in run.rows()
        ]
    return Verdict(tuple(rows), expect, title).enforced()


def _prepared(layer: nn.Layer, x: np.ndarray, mask: Any) -> nn.Layer:
    """A float64 copy with all its parameters made."""
    layer = deepcopy(layer)
    _forward(layer, x, False, mask)
    rng = np.random.default_rng(0)
    for inner in layer.leaves():
        for name, value in list(inner.params.items()):
            value = np.asarray(value, np.float64)
            # A gamma of all ones would hide a backward pass that forgets to multiply by it.
            if np.unique(value).size == 1:
                value += rng.uniform(0.05, 0.25, value.shape)
            inner.params[name] = value
    return layer


def _forward(layer: Any, x: np.ndarray, training: bool, mask: Any) -> np.ndarray:
    options = {} if mask is None else {"mask": mask}
    return as_numbers(layer.forward(x.copy(), training=training, **options), "The layer's output").copy()


def has_twin(layer: nn.Layer) -> bool:
    """Whether this is one of nnlab's layers, or a subclass that changes nothing of its forward pass."""
    kinds = type(layer).__mro__
    stock = next(kind for kind in kinds if kind.__module__.startswith("nnlab.layers"))
    if stock in (nn.Layer, nn.Container) or stock.__name__ not in nn.__all__:
        return False
    defined = {name for kind in kinds if kind not in stock.__mro__ for name in vars(kind)}
    overridden = {name for name in defined if hasattr(stock, name) and not name.startswith("__")}
    return overridden <= {"backward", "_backward", "fill_grads"}


@dataclass
class _Pass:
    """One forward and backward pass of a copy of `start`, and the checks on it."""

    start: nn.Layer
    x: np.ndarray
    training: bool
    mask: Any

    def __post_init__(self) -> None:
        self.layer = deepcopy(self.start)
        self.y = _forward(self.layer, self.x, self.training, self.mask)
        # Under a gradient of all ones, softmax and every normalization would pass back plain zeros.
        # The seed is one that nobody draws x from: dy equal to x would hide a backward that confuses them.
        self.dy = np.random.default_rng(918_273_645).standard_normal(self.y.shape)
        self.values = {"x": self.x} | {f"params {name}": value for name, value in self.start.params.items()}
        self.gradients: dict[str, Any] | None
        try:
            dx = self.layer.backward(self.dy.copy())
        except NotImplementedError:
            self.gradients = None
        else:
            self.gradients = {"x": dx} | {f"params {name}": value for name, value in self.layer.grads.items()}
        first = next(iter(self.start.leaves()), None)
        no_dx = self.gradients is not None and self.gradients["x"] is None
        self.takes_indices = isinstance(first, nn.Embedding) or (no_dx and self.x.dtype.kind != "f")

    def same_as(self, other: "_Pass") -> bool:
        ours, theirs = (
            [run.y, *(run.gradients or {}).values(), *run.layer.state.values()] for run in (self, other)
        )
        return len(ours) == len(theirs) and all(map(np.array_equal, ours, theirs))

    def rows(self) -> list[Row]:
        twin, absence = self._twin()
        rows = [self._against_twin("output", self.y, twin.output) if twin else absence]
        for key in self.values:
            rows += self._gradient_rows(key, twin)
        for name, value in self.layer.state.items():
            rows.append(
                self._against_twin(name, value, twin.state[name]) if twin else replace(absence, name=name)
            )
        if twin and self.training and any(isinstance(inner, nn.Dropout) for inner in self.layer.walk()):
            rows.append(
                Row("dropout mask", "not checked", "it is random, so the twin uses ours", None, TENSORFLOW)
            )
        return rows

    def _twin(self) -> tuple[Any, Row]:
        """The twin's results or None, and the row to show in that case."""
        absence = Row("output", "not checked", "", None, TENSORFLOW)
        for inner in self.start.walk():
            if not has_twin(inner):
                return None, replace(absence, detail=f"{type(inner).__name__} has no twin")
        try:
            from nnlab.checks import twins
        except ImportError:
            return None, replace(absence, detail="TensorFlow did not load; `nnlab doctor` says why")
        self.tolerance, self.reason = twins.twin_tolerance(self.start)
        return twins.run_twin(self.start, self.layer, self.x, self.dy, self.training, self.mask), absence

    def _against_twin(self, name: str, ours: Any, theirs: Any) -> Row:
        # A true zero is here a sum over the outputs, and its rounding noise grows with their number.
        unit = 10.0 ** np.ceil(np.log10(self.y.size) / 2 + 1)
        ours = np.asarray(ours, np.float64)
        tolerance, reason, largest = self.tolerance, self.reason, np.abs(ours).max()
        # Behind a saturated softmax, say, terms near 1 cancel to a small gradient that keeps their rounding.
        if name.startswith("gradient") and 1e-13 * unit < largest < 1e-12 / tolerance:
            tolerance = min(10.0 ** np.ceil(np.log10(1e-12 / largest)), 1e-2)
            unit *= self.tolerance / tolerance  # the floor for true zeros stays where it was
            reason = "a small gradient keeps the rounding of larger terms"
        if name.startswith("gradient") and max(largest, np.abs(as_numbers(theirs, name)).max()) < 1e-20:
            ours = theirs = np.zeros_like(ours)  # saturated so far that nothing but that rounding is left
        row = judge(name, ours, theirs, tolerance, unit)
        detail = f"{row.detail}; {reason}" if reason else row.detail
        return replace(row, detail=detail, against=TENSORFLOW)

    def _gradient_rows(self, key: str, twin: Any) -> list[Row]:
        param = key.removeprefix("params ")
        name, value = f"gradient of {param}", self.values[key]

        def only(status: Any, detail: str) -> list[Row]:
            return [Row(name, status, detail, None, differences.AGAINST)]

        if self.gradients is None:
            return only("not checked", "the layer has no backward pass")
        if key == "x" and self.takes_indices:
            return only("not checked", "indices have no slope")
        if self.gradients.get(key) is None:
            return only(
                "differ", "backward returned None" if key == "x" else f"backward set no grads[{param!r}]"
            )
        gradient = as_numbers(self.gradients[key], f"The {name}")
        if gradient.shape != value.shape:
            return only("differ", f"it has shape {gradient.shape}, but {param} has shape {value.shape}")

        def forward(nudged: np.ndarray) -> np.ndarray:
            layer = deepcopy(self.start)  # afresh, so that dropout draws the same mask every time
            if key != "x":
                layer.params[param][...] = nudged
            return _forward(layer, nudged if key == "x" else self.x, self.training, self.mask).astype(
                self.y.dtype
            )

        rows = []
        if twin and (key == "x" or twin.grads[param] is not None):
            rows.append(self._against_twin(name, gradient, twin.dx if key == "x" else twin.grads[param]))
        if np.isnan(self.y).any():
            return rows + only("differ", "the output holds NaN")
        if self.y.dtype != np.float64:
            return rows + only("not checked", f"the output is {self.y.dtype}, and nudging needs float64")
        if not np.array_equal(forward(value), self.y):
            return rows + only("not checked", "forward is random; draw from a Generator that the layer keeps")
        with np.errstate(all="ignore"):  # a nudge may leave the function's domain
            point = value.astype(np.float64)
            return rows + differences.judge_gradient(
                name, gradient, forward, point, self.dy, self._max_cells()
            )

    def _max_cells(self) -> int:
        """How many cells of each array to nudge one by one. Not timed, so the verdict never varies."""
        cost_of_a_pass = self.y.size + sum(value.size + 1_000 for value in self.values.values())
        return int(np.clip(2_000_000 // (cost_of_a_pass * len(self.values)), 1, 200))
