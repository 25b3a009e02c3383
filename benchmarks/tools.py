"""The calls that a lesson makes besides the maths."""

import statistics
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from timeit import timeit

import numpy as np

import nnlab
from benchmarks.engines import nnlab_model
from benchmarks.networks import NETWORKS
from benchmarks.timing import print_table, seconds
from nnlab.course.catalogue import TOPICS, exercises_in
from nnlab.visuals import show


def _import_seconds(module: str) -> float:
    code = f"import time; start = time.perf_counter(); import {module}; print(time.perf_counter() - start)"
    return statistics.median(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(7))


def _slowest_check() -> float:
    """An answer that matches no known mistake makes the checker try every one of them."""

    def strange(reference: Callable) -> Callable:
        def answer(*arguments: object) -> object:
            result = reference(*arguments)
            return tuple(map(np.cos, result)) if isinstance(result, tuple) else np.cos(result)

        return answer

    exercises = [exercise for topic in TOPICS for exercise in exercises_in(topic)]
    return max(timeit(partial(nnlab.check, each, strange(each.reference)), number=1) for each in exercises)


def _slowest_diagnosis() -> float:
    """A rate that is far too low takes the most trial runs."""
    settings = dict(loss=nnlab.CategoricalCrossEntropy(), optimizer=nnlab.Adam(1e-6))
    calls = [partial(nnlab.diagnose, nnlab_model(each), *each.data(), **settings) for each in NETWORKS[:4]]
    return max(seconds(call, 1) for call in calls)


def report() -> None:
    random = np.random.default_rng(0)
    small, large = random.normal(size=(2, 3, 4, 2)), random.normal(size=(48, 30, 36, 24))
    small_copy, large_copy = small * (1 + 1e-14), large * (1 + 1e-14)
    times = {
        "`import numpy`": _import_seconds("numpy"),
        "`import nnlab`": _import_seconds("nnlab"),
        "`compare`, 48 values": seconds(lambda: nnlab.compare(small, small_copy)),
        "`compare`, 1.2 million values": seconds(lambda: nnlab.compare(large, large_copy)),
        "`show`, 48 values": seconds(lambda: show(x=small, over=0).html),
        "`show`, 1.2 million values": seconds(lambda: show(x=large, over=0).html),
        "`verify` of batch norm, 48 values": seconds(lambda: nnlab.verify(nnlab.BatchNorm(), small)),
        "`verify` of batch norm, 1.2 million values": seconds(
            lambda: nnlab.verify(nnlab.BatchNorm(), large), 3
        ),
        "`check` of an unknown mistake, slowest exercise": _slowest_check(),
        "`diagnose`, slowest of the lessons' four networks": _slowest_diagnosis(),
    }
    print_table("Tools", ["Call", "ms"], ([name, f"{time * 1e3:,.2f}"] for name, time in times.items()))
