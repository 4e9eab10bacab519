"""Benchmarks, run by `./dev bench NAME`."""
