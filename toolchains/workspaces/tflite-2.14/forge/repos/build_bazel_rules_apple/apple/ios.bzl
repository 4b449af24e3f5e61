"""Loaded by TensorFlow's BUILD files; no TFLite product uses what it declares."""

def ios_static_framework(**_kwargs):
    pass

def ios_unit_test(**_kwargs):
    pass
