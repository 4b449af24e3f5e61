"""Empty rules. TensorFlow's BUILD files load them, but no TFLite product needs their targets."""

def android_binary(**_kwargs):
    pass

def android_library(**_kwargs):
    pass
