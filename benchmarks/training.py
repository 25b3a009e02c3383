"""Training through `nnlab.fit`, against the frameworks: one step, and a whole run from a cold start."""

import subprocess
import sys
from collections.abc import Mapping
from functools import partial
from importlib.util import find_spec
from statistics import median

from benchmarks.engines import ENGINES
from benchmarks.networks import NETWORKS
from benchmarks.timing import in_turns, print_table, seconds

PEERS = ("PyTorch", "tf.function", "XLA")
COLD = """from benchmarks.engines import ENGINES
from benchmarks.networks import WITH_BATCH_NORM
ENGINES[{!r}](WITH_BATCH_NORM._replace(steps=400))()"""


def measure(engine: str, index: str) -> float:
    network = NETWORKS[int(index)]
    return seconds(ENGINES[engine](network), rounds=5) / network.steps


def _ratios(times: Mapping[str, float]) -> list[str]:
    fastest = min(times[name] for name in PEERS if name in times)
    others = [f"{time / times['nnlab']:.2f}×" for name, time in times.items() if name != "nnlab"]
    return [f"**{fastest / times['nnlab']:.2f}×**", *others]


def report() -> None:
    engines = [name for name in ENGINES if name != "PyTorch" or find_spec("torch")]
    rows = []
    for index, network in enumerate(NETWORKS):
        times = {name: median(runs) for name, runs in in_turns(__name__, engines, str(index)).items()}
        rows.append([network.name, str(network.batch), f"{times['nnlab'] * 1e6:,.0f}", *_ratios(times)])
    header = ["Network", "Batch", "nnlab, µs", "Fastest peer", *engines[1:]]
    print_table("A training step: the engine's time ÷ nnlab's (above 1, nnlab is faster)", header, rows)

    run = partial(subprocess.run, check=True, capture_output=True)
    times = {name: seconds(partial(run, [sys.executable, "-c", COLD.format(name)]), 3) for name in engines}
    print_table(
        "From a new process to the batch-norm network trained for 400 steps",
        ["nnlab, s", "Fastest peer", *engines[1:]],
        [[f"{times['nnlab']:.2f}", *_ratios(times)]],
    )
