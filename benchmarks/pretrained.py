"""The networks of lessons 24 and 25, timed as those lessons build them: python -m benchmarks pretrained"""

import ast
import sys
import time
from pathlib import Path

from benchmarks.timing import print_table
from nnlab import pretrained
from nnlab.commands import notebooks
from nnlab.commands.kernel import Kernel
from nnlab.commands.running import error_in

ROOT = Path(__file__).parents[1]
# The lesson, a piece of work in its own words, and how to state the seconds that the work takes.
MODELS = {
    "resnet-18": ("24_resnet", "model.predict(x[:1])", lambda seconds: f"{seconds:.3f} s a 224×224 photo"),
    "distilgpt2": (
        "25_language_model",
        "write(prompt, np.argmax, count=20)",
        lambda seconds: f"{20 / seconds:.1f} tokens a second",
    ),
}
PEAK_BYTES = f"resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * {1 if sys.platform == 'darwin' else 1024}"


def _run(kernel: Kernel, source: str) -> list:
    outputs = kernel.run(source)
    if error := error_in(outputs):
        sys.exit(f"{error.ename}: {error.evalue}")
    return outputs


def _value(kernel: Kernel, expression: str) -> float:
    return ast.literal_eval(_run(kernel, expression)[-1].data["text/plain"])


def _row(name: str) -> list[str]:
    lesson, work, stated = MODELS[name]
    pretrained.fetch(name)
    cells = notebooks.code_cells(notebooks.read(ROOT / "notebooks" / f"{lesson}.ipynb")).values()
    with Kernel(ROOT) as kernel:
        start = time.perf_counter()
        for cell in cells:
            _run(kernel, cell.source)
        total = time.perf_counter() - start
        _run(kernel, "import resource, time, benchmarks.timing")
        cpu, peak = _value(kernel, "time.process_time()"), _value(kernel, PEAK_BYTES)
        seconds = _value(kernel, f"benchmarks.timing.seconds(lambda: {work})")
        for cell in [*reversed(cells), *cells]:
            _run(kernel, cell.source)
        again = _value(kernel, PEAK_BYTES)
    return [name, stated(seconds), f"{total:.1f}", f"{cpu:.1f}", f"{peak / 1e6:,.0f}", f"{again / 1e6:,.0f}"]


def report() -> None:
    header = ["Model", "Speed", "Lesson, s", "CPU, s", "Peak memory, MB", "After two more runs, MB"]
    print_table("Pretrained models, once downloaded", header, [_row(name) for name in MODELS])
