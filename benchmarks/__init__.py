"""Timings, printed as Markdown tables. Run `python -m benchmarks` on a quiet machine."""
