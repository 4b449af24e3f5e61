"""Empty rules. TensorFlow's BUILD files load them, but no TFLite product needs their targets."""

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
