"""Empty rules. TensorFlow's BUILD files load them, but no TFLite product needs their targets."""

def macos_dylib(**_kwargs):
    pass
