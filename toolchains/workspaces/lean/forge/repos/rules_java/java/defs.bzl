"""Loaded by TensorFlow's BUILD files; no TFLite product uses what it declares."""

def java_binary(**_kwargs):
    pass

def java_import(**_kwargs):
    pass

def java_library(**_kwargs):
    pass

def java_runtime(**_kwargs):
    pass

def java_toolchain(**_kwargs):
    pass
