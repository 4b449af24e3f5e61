"""Loaded by TensorFlow's BUILD files; no TFLite product uses what it declares."""

def macos_dylib(**_kwargs):
    pass
