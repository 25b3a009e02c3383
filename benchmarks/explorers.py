"""From a key press on a control to the updated page, in JupyterLab in headless Chromium."""

import inspect
import statistics
import tempfile
from pathlib import Path
from typing import Any

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

from benchmarks.timing import print_table
from nnlab.visuals import explorers
from tests.browser.lab import chromium, jupyter_lab

PRESSES, PLAY_SECONDS = 16, 5
# The clock stops at the first frame after the new picture has loaded, or after the table has changed.
STOPWATCH = """(output, isPlot) => {
    window.elapsed = new Promise(resolve => {
        let start;
        setTimeout(() => resolve(null), 2000);  // the new view looks like the old one
        output.addEventListener("keydown", event => start = event.timeStamp, {once: true, capture: true});
        const stop = () => requestAnimationFrame(() => resolve(performance.now() - start));
        if (isPlot) return output.addEventListener("load", stop, {once: true, capture: true});
        const table = [...output.querySelectorAll(".widget-html-content")].pop();
        const observer = new MutationObserver(() => { observer.disconnect(); stop(); });
        observer.observe(table, {childList: true});
    });
}"""
COUNT_FRAMES = """async (output, seconds) => {
    let frames = 0;
    output.addEventListener("load", () => frames++, {capture: true});
    await new Promise(resolve => setTimeout(resolve, 1000 * seconds));
    return frames / seconds;
}"""


def _latencies(page: Any, output: Any, is_plot: bool) -> list[float]:
    """Walk the first slider away from its start and back, so that most views are new, or tick a box."""
    slider = output.get_by_role("slider").first
    if slider.count():
        low, now, high = (float(slider.get_attribute(f"aria-value{end}")) for end in ("min", "now", "max"))
        away, back = ("ArrowRight", "ArrowLeft") if high - now > now - low else ("ArrowLeft", "ArrowRight")
        room = min(int(max(high - now, now - low)), PRESSES)
        control, keys = slider, ([away] * room + [back] * room) * PRESSES
    else:
        control, keys = output.get_by_role("checkbox").first, ["Space"] * PRESSES
    times = []
    for key in keys[:PRESSES]:
        output.evaluate(STOPWATCH, is_plot)
        control.press(key)
        times.append(page.evaluate("window.elapsed"))
        page.wait_for_timeout(100)
    return [time for time in times if time is not None]


def _needs_a_model(name: str) -> bool:
    options = inspect.signature(getattr(explorers, name)).parameters.values()
    return any(option.default is option.empty for option in options)


def report() -> None:
    calls = {name: f"explorers.{name}()" for name in explorers.__all__ if not _needs_a_model(name)}
    cells = [new_code_cell(source) for source in ("from nnlab.visuals import explorers", *calls.values())]
    rows = []
    with tempfile.TemporaryDirectory() as folder, chromium() as browser, jupyter_lab(browser) as lab:
        path, kernel = Path(folder, "explorers.ipynb"), {"name": "python3", "display_name": "Python 3"}
        nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
        with lab.open(path) as notebook:
            notebook.run()
            for name, call in calls.items():
                output = notebook.output(call)
                output.locator(".jupyter-widgets").first.wait_for()
                notebook.page.wait_for_timeout(500)
                is_plot = getattr(explorers, name)().view().picture is not None
                times = _latencies(notebook.page, output, is_plot)
                kind = "plot" if is_plot else "table"
                rows.append([f"`{name}`", kind, f"{statistics.median(times):.0f}", f"{max(times):.0f}"])
            output = notebook.output(calls["playground"])
            output.get_by_role("button", name="Play").press("Enter")
            frames = output.evaluate(COUNT_FRAMES, PLAY_SECONDS)
    print_table(
        "Explorers: from a key press to the updated page",
        ["Explorer", "Shows", "Median, ms", "Worst, ms"],
        rows,
    )
    print(f"\nThe playground draws {frames:.0f} frames a second while it trains.")
