"""How long `nnlab grade` takes for a class of thirty: python -m benchmarks.grading"""

import csv
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import nbformat

ROOT = Path(__file__).parents[1]
LESSON, ANSWERS = ROOT / "notebooks/05_batch_norm.ipynb", ROOT / "answers/batch_norm.py"
LEARNERS = 30


def report() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, marks = Path(scratch, "class"), Path(scratch, "marks.csv")
        for learner in range(LEARNERS):
            notebook, answers = nbformat.read(LESSON, 4), ANSWERS.read_text("utf-8")
            if learner % 3 == 0:  # wrong answers take longer to judge
                answers = answers.replace(" - ", " + ")
            notebook.cells.append(nbformat.v4.new_code_cell(answers))
            (folder / f"learner {learner}").mkdir(parents=True)
            nbformat.write(notebook, folder / f"learner {learner}" / LESSON.name)

        command = [Path(sys.executable).with_name("nnlab"), "grade", folder, "--csv", marks]
        start = time.perf_counter()
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        seconds = time.perf_counter() - start
        statuses = Counter(row["status"] for row in csv.DictReader(marks.read_text("utf-8-sig").splitlines()))
    if "Problems" in printed:
        sys.exit(f"Some cells did not run, so the time would flatter:\n{printed}")
    found = ", ".join(f"{count} {status}" for status, count in statuses.most_common())
    print(f"`nnlab grade` takes {seconds:.0f} s for {LEARNERS} copies of {LESSON.stem} ({found}).")
