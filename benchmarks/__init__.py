"""Run each of these from the checkout, as `python -m benchmarks.NAME`."""
