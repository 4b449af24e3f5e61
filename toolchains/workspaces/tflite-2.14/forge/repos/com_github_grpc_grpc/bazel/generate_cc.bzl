"""Loaded by TensorFlow's BUILD files; no TFLite product uses what it declares."""

def generate_cc(**_kwargs):
    pass
