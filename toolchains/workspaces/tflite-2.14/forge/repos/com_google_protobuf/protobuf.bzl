"""Empty rules. TensorFlow's BUILD files load them, but no TFLite product needs their targets."""

def proto_gen(**_kwargs):
    pass
