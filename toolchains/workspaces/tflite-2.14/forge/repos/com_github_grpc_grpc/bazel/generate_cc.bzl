"""Empty rules. TensorFlow's BUILD files load them, but no TFLite product needs their targets."""

def generate_cc(**_kwargs):
    pass
