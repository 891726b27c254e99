"""What the notebooks and benchmarks use around the algorithms. Needs the `notebooks` extra."""
