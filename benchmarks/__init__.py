"""Whole processes, measured side by side on synthetic data: `python -m benchmarks`."""
