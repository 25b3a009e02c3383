import os
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import nnlab
from nnlab import visuals
from nnlab.checks import Disagreement


@pytest.mark.parametrize(
    ("value", "options", "words"),
    [
        (0.989, {"at_least": 0.98, "format": ".1%"}, "Score 98.9% (at least 98%)."),
        (0.99, {"at_least": 0.985, "format": ".0%"}, "Score 99% (at least 98.5%)."),
        (np.float32(-0.25), {"at_least": -1, "at_most": 0}, "Score −0.25 (between −1 and 0)."),
        ([3, 1200], {"at_most": 1200, "format": ",d"}, "Score 3 to 1,200 (at most 1,200)."),
        ({"a": 1, 0.1: [2, 2]}, {"at_least": 0}, "Score, a 1 (at least 0). Score, 0.1 2 (at least 0)."),
    ],
)
def test_a_claim_shows_its_figure(displayed, value, options, words):
    visuals.claim("Score", value, **options)
    assert displayed[0]._repr_mimebundle_()[1]["image/png"]["alt"] == words


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (0.97999, "Score is 97.9990%, but should be between 98% and 100%"),
        (1.5, "150"),
        ([0.99, 0.5, 0.99], "50.0000% to 99"),
        ([0.99, np.nan], "nan"),
        ({"good": 0.99, "bad": 0.1}, "^Score, bad is 10"),
    ],
)
def test_a_false_claim_raises_with_its_figure(displayed, value, message):
    with pytest.raises(Disagreement, match=message):
        visuals.claim("Score", value, at_least=0.98, at_most=1, format=".1%")
    assert not displayed


@pytest.mark.parametrize(
    ("value", "at_least"), [(1, None), (True, 0), ([], 0), ({}, 0), ("98%", 0), (None, 0)]
)
def test_a_claim_that_could_not_fail_is_refused(value, at_least):
    with pytest.raises(ValueError, match=r"needs|no figures"):
        visuals.claim("Score", value, at_least=at_least)


def test_a_measured_table_records_its_labels_and_not_its_numbers(displayed):
    visuals.measured([[0.1, 0.5, [1, 2]], ["$_$", "diverged", 3]], ["rate", "a", "b"], format=[".0%", "d"])
    assert displayed[0].alt == "Table of results. rate, a, b; 0.1; $_$, diverged"
    assert displayed[0].alt_with_figures == "Table of results. rate, a, b; 0.1, 50%, 1 to 2; $_$, diverged, 3"
    with pytest.raises(ValueError, match="one format, or 2"):
        visuals.measured([], ["rate", "a", "b"], format=["d"])


def test_plain_nbval_skips_the_figures_and_compares_everything_else(tmp_path):
    cells = [
        "import os, nnlab; from nnlab import visuals; again = 'AGAIN' in os.environ",
        "visuals.claim('Score', [0.91, 0.99] if again else 0.95, at_least=0.9)",
        "visuals.measured([['plain', 123.4 if again else 0.5]], ['network', 'seed 0'])",
        "visuals.source(nnlab.ReLU)",
        "visuals.claim('Score', 0.5 if again else 0.95, at_least=0.9)",
        "visuals.claim('Score', 0.95, at_least=0.8 if again else 0.9)",
        "visuals.measured([['deep' if again else 'plain', 0.5]], ['network', 'seed 0'])",
        "visuals.source(nnlab.Tanh if again else nnlab.ReLU)",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    nbformat.write(NotebookClient(notebook, startup_timeout=300).execute(), tmp_path / "claims.ipynb")
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "--tb=no", "claims.ipynb"]
    run = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"AGAIN": ""}, capture_output=True, text=True
    )
    assert "claims.ipynb ....FFFF" in run.stdout


def test_source_is_the_files_own_lines_dedented_under_a_relative_name():
    heading, code = visuals.source(nnlab.Softmax._forward, nnlab.Softmax()._backward).markdown.split(
        "\n\n", 1
    )
    assert heading == "`Softmax._forward`, `Softmax._backward` in `nnlab/layers/activations.py`"
    opening, *lines, closing = code.splitlines()
    assert (opening, closing) == ("```python", "```") and lines[0].startswith("def _forward(")
    file = (Path(nnlab.__file__).parent / "layers/activations.py").read_text(encoding="utf-8").splitlines()
    assert all(f"    {line}" in file for line in lines if line)


def test_source_of_several_files_and_of_code_that_holds_a_fence():
    def fenced():
        return "```"

    markdown = visuals.source(nnlab.Dense, fenced).markdown
    assert "`nnlab/layers/dense.py`" in markdown and "````python\ndef fenced" in markdown
    with pytest.raises(ValueError, match="a class, a function or a method"):
        visuals.source(nnlab.ReLU())
