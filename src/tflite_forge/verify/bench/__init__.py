"""Bench: measures speed with benchmark_model, and compares it with saved baselines."""
