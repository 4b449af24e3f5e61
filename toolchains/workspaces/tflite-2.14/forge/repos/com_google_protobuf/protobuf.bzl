"""Loaded by TensorFlow's BUILD files; no TFLite product uses what it declares."""

def proto_gen(**_kwargs):
    pass
