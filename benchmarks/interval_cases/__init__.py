"""The simulated experiments behind benchmarks/intervals.py."""
