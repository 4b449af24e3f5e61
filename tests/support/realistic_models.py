"""Models of a realistic size, for measuring speed."""

from tflite_forge.models.generate.networks import Network, mobilenet


def realistic_model(kind):
    """MobileNet v1 at 224 x 224 in float or int8; for hybrid, a speech model's dense stack."""
    if kind != "hybrid":
        return mobilenet(kind)
    # DeepSpeech's widths for one time step, so every product is matrix by vector.
    net = Network(kind)
    features = net.input("features", [1, 494])
    for number, units in enumerate((2048, 2048, 2048, 4096, 2048), 1):
        features = net.dense(f"dense_{number}", features, units)
    logits = net.dense("logits", features, 29, relu=False)
    return net.builder.finish([logits, net.softmax("classes", logits)])
