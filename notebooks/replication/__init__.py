"""What only the notebooks and benchmarks of a checkout use. It is not in the wheel."""
