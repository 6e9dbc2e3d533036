"""Runs the benchmarks. scripts/bench starts it."""
