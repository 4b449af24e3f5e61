"""Empty rules. TensorFlow's BUILD files load them, but no TFLite product needs their targets."""

def ios_static_framework(**_kwargs):
    pass

def ios_unit_test(**_kwargs):
    pass
