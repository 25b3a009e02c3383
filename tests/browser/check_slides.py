"""List what is wrong with notebooks' slides at 1280×720, and draw contact sheets of them.

python tests/browser/check_slides.py notebooks/05_batch_norm.ipynb --sheets sheets/
"""

import argparse
import io
import sys
from pathlib import Path

from lab import PROJECTOR, chromium, jupyter_lab
from PIL import Image

SMALLEST_PROSE, SMALLEST_CODE = 20, 16
ROOM = 660
COLUMNS, ROWS = 3, 4


def faults(cells, slides):
    """One line for each fault in `slides`, the steps of a walk from the title to the end."""
    found = {}

    def note(index, fault):
        found[index] = f'cell {index} {fault}: "{" ".join(cells[index]["source"].split())[:60]}"'

    for slide in slides:
        if not slide.cells:
            return [f"slide {slide.number} is blank"]
        small = (slide.prose or SMALLEST_PROSE) < SMALLEST_PROSE or (
            slide.code or SMALLEST_CODE
        ) < SMALLEST_CODE
        if slide.height > ROOM:
            note(slide.cells[-1], f"is {slide.height} px high, and {ROOM} fit")
        elif slide.cut_off or small:
            note(slide.cells[-1], "or one above it is too wide" if slide.cut_off else "has small type")
    for index, cell in enumerate(cells):
        first = next((slide for slide in slides if index in slide.cells), None)
        if first is None:
            if _belongs_on_a_slide(cell):
                note(index, "is on no slide")
        elif cell["type"] == "markdown" and "**Predict." in cell["source"]:
            open_answer = "<details" in cell["source"] and not first.closed_answers
            if open_answer or first.cells[-1] != index:
                note(index, "is asked with its answer on the screen")
    return list(found.values())


def _belongs_on_a_slide(cell):
    metadata = cell["metadata"]
    left_out = metadata.get("slideshow", {}).get("slide_type") in ("skip", "notes")
    folded = metadata.get("jupyter", {}).get("source_hidden")
    return not left_out and bool(cell.get("outputs") or (cell["source"].strip() and not folded))


def save_sheets(screenshots, stem):
    width, height = PROJECTOR["width"] // 2, PROJECTOR["height"] // 2
    stem.parent.mkdir(parents=True, exist_ok=True)
    for number, start in enumerate(range(0, len(screenshots), COLUMNS * ROWS), 1):
        sheet = Image.new("RGB", (COLUMNS * (width + 4), ROWS * (height + 4)), "grey")
        for place, screenshot in enumerate(screenshots[start : start + COLUMNS * ROWS]):
            row, column = divmod(place, COLUMNS)
            small = Image.open(io.BytesIO(screenshot)).reduce(2)
            sheet.paste(small, (2 + column * (width + 4), 2 + row * (height + 4)))
        sheet.save(f"{stem}-{number}.png")


def check(lab, path, run, sheets):
    with lab.open(path, trusted=True) as notebook:
        if run:
            notebook.run()
        problems, slides, screenshots = notebook.problems(), [], {}
        for slide in notebook.slides():
            slides.append(slide)
            if sheets:
                screenshots[slide.number] = notebook.page.screenshot()  # the slide's last step stays
    if sheets:
        save_sheets(list(screenshots.values()), sheets / path.stem)
    problems += faults(notebook.cells, slides)
    print(f"{path.name}: {slides[-1].number} slides, {len(slides)} steps", *problems, sep="\n  ", flush=True)
    return not problems


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="+", type=Path)
    parser.add_argument("--sheets", type=Path, metavar="DIR", help="save contact sheets in this folder")
    parser.add_argument("--run", action="store_true", help="run each notebook first, for live explorers")
    options = parser.parse_args()
    with chromium() as browser, jupyter_lab(browser) as lab:
        passed = [check(lab, path, options.run, options.sheets) for path in options.notebooks]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
