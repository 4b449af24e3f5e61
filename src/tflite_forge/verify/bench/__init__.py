"""Measures with benchmark_model, reads its logs, and gates on baselines."""
