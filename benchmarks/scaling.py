"""What ten times the data costs in time, and how much memory it takes beyond the data."""

import tracemalloc
from collections.abc import Callable

import pandas as pd

import nnlab
from benchmarks.timing import print_table, seconds


def _jobs(samples: int) -> dict[str, Callable[[], object]]:
    X, y = nnlab.datasets.spiral(samples // 4, 4)
    model = nnlab.Sequential([nnlab.Dense(2, 256), nnlab.ReLU(), nnlab.Dense(256, 4), nnlab.Softmax()])
    loss, optimizer, predictions = nnlab.CategoricalCrossEntropy(), nnlab.Adam(), model.predict(X)
    table = pd.DataFrame({"across": X[:, 0], "up": X[:, 1]})
    return {
        "fit": lambda: nnlab.fit(model, X, y, loss=loss, optimizer=optimizer, epochs=1, progress=False),
        "fit, from a DataFrame": lambda: nnlab.fit(
            model, table, y, loss=loss, optimizer=optimizer, epochs=1, progress=False
        ),
        "predict": lambda: model.predict(X),
        "accuracy": lambda: nnlab.accuracy(predictions, y),
        "compare": lambda: nnlab.compare(predictions, predictions),
    }


def _peak_megabytes(job: Callable[[], object]) -> float:
    tracemalloc.start()
    job()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def report() -> None:
    fewer, more = _jobs(20_000), _jobs(200_000)
    rows = [
        [name, f"{seconds(more[name]) / seconds(fewer[name]):.1f}×", f"{_peak_megabytes(more[name]):.0f}"]
        for name in more
    ]
    title = "From 20,000 to 200,000 samples through 2-256-4 (one hidden layer's activations would be 410 MB)"
    print_table(title, ["Call", "Time", "Peak memory, MB"], rows)
