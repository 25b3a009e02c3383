import re
import runpy
import sys
from pathlib import Path

import parity
import pytest

import nnlab as nn

PAGE = Path(__file__).parents[2] / "docs" / "parity.md"
BASES = (nn.Layer, nn.Container, nn.Loss, nn.Optimizer)


def subjects(page):
    return re.findall(r"^\| `(\w+\(.*\))` \|", page, re.MULTILINE)


def test_every_exported_layer_loss_and_optimizer_has_a_row():
    classes = [value for value in vars(nn).values() if isinstance(value, type)]
    exported = {kind.__name__ for kind in classes if issubclass(kind, BASES) and kind not in BASES}
    assert exported == {subject.partition("(")[0] for subject in subjects(PAGE.read_text("utf-8"))}


def test_the_command_writes_the_rows_of_the_published_page(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["parity", str(tmp_path / "parity.md")])
    runpy.run_path(parity.__file__, run_name="__main__")
    assert subjects((tmp_path / "parity.md").read_text("utf-8")) == subjects(PAGE.read_text("utf-8"))


def test_a_figure_over_its_limit_stops_the_page(monkeypatch):
    change = nn.SGD._change
    monkeypatch.setattr(nn.SGD, "_change", lambda *arguments: change(*arguments) * (1 + 1e-6))
    with pytest.raises(AssertionError, match="differ"):
        parity.page()
