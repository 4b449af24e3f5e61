"""Loaded by TensorFlow's BUILD files; no TFLite product uses what it declares."""

def android_binary(**_kwargs):
    pass

def android_library(**_kwargs):
    pass
