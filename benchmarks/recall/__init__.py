"""Measures recall through the public interface. See `python -m benchmarks.recall --help`."""
