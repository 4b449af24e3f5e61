"""Makes untrained models with today's converter and quantizer: make_keras_models.py FOLDER

It runs in a venv of its own, with the packages that models.py pins for it. Models that the folder
already holds are kept.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from ai_edge_quantizer import quantizer, recipe
from keras import KerasTensor as Tensor
from keras import layers

# The quantizer's stock recipes, which are applied to the encoder.
RECIPES = {
    "int4": recipe.dynamic_wi4_afp32,
    "int4-blocks": recipe.dynamic_wi4b32_afp32,
    "weights-only": recipe.weight_only_wi8_afp32,
    "int16": recipe.static_wi8_ai16,
}
CALIBRATION_SAMPLES = 4


def noise(*shape: int) -> np.ndarray:
    return np.random.uniform(-1, 1, shape).astype(np.float32)


def encoder() -> keras.Model:
    """Two transformer blocks, for 48 tokens of width 128."""
    x = tokens = keras.Input((48, 128), batch_size=1)
    for _ in range(2):
        normal = layers.LayerNormalization()(x)
        x += layers.MultiHeadAttention(num_heads=4, key_dim=32)(normal, normal)
        wide = layers.Dense(512, activation="gelu")(layers.LayerNormalization()(x))
        x += layers.Dense(128)(wide)
    return keras.Model(tokens, x)


def mobilenet3() -> keras.Model:
    trunk = keras.applications.MobileNetV3Small(
        (96, 96, 3), alpha=0.75, include_top=False, weights=None, include_preprocessing=False
    )
    return keras.Model(trunk.input, layers.Dense(32)(layers.GlobalAveragePooling2D()(trunk.output)))


def recurrent() -> keras.Model:
    frames = keras.Input((24, 40), batch_size=1)
    x = layers.Conv1D(64, 3, padding="same", activation="relu")(frames)
    return keras.Model(frames, layers.Dense(16)(layers.GRU(128)(x)))


def segmenter() -> keras.Model:
    """Halves the picture twice, and doubles it twice with skip connections."""
    x = picture = keras.Input((64, 64, 3), batch_size=1)
    stages = []
    for width, stride in ((16, 1), (32, 2), (64, 2), (64, 1)):
        stages.append(x := layers.Conv2D(width, 3, stride, "same", activation="relu")(x))
    for skip in (stages[1], stages[0]):
        x = layers.Conv2DTranspose(skip.shape[-1], 3, 2, "same", activation="relu")(x) + skip
    return keras.Model(picture, layers.Conv2D(4, 1)(x))


def normalised(layer: keras.Layer, x: Tensor, activation: str | None = "silu") -> Tensor:
    return layers.Activation(activation)(layers.BatchNormalization()(layer(x)))


def conv(
    x: Tensor, width: int, size: int = 1, stride: int = 1, activation: str | None = "silu"
) -> Tensor:
    return normalised(layers.Conv2D(width, size, stride, "same", use_bias=False), x, activation)


def efficientnet() -> keras.Model:
    """EfficientNet-B0's widths, SiLU and squeeze-excite, with at most two blocks in a stage."""

    def block(x: Tensor, expansion: int, width: int, size: int, stride: int) -> Tensor:
        y = conv(x, expansion * x.shape[-1]) if expansion > 1 else x
        y = normalised(layers.DepthwiseConv2D(size, stride, "same", use_bias=False), y)
        squeezed = layers.GlobalAveragePooling2D(keepdims=True)(y)
        squeezed = layers.Conv2D(x.shape[-1] // 4, 1, activation="silu")(squeezed)
        y *= layers.Conv2D(y.shape[-1], 1, activation="sigmoid")(squeezed)
        y = conv(y, width, activation=None)
        return x + y if x.shape == y.shape else y

    picture = keras.Input((160, 160, 3), batch_size=1)
    x = block(conv(picture, 32, 3, 2), 1, 16, 3, 1)
    for width, size, stride in ((24, 3, 2), (40, 5, 2), (80, 3, 2), (112, 5, 1), (192, 5, 2)):
        x = block(block(x, 6, width, size, stride), 6, width, size, 1)
    x = layers.GlobalAveragePooling2D()(conv(block(x, 6, 320, 3, 1), 1280))
    return keras.Model(picture, layers.Dense(100)(x))


def detector() -> keras.Model:
    """Like a nano YOLO: split blocks, a pooling pyramid, and boxes and scores at three scales."""

    def split_block(x: Tensor, width: int) -> Tensor:
        kept, y = keras.ops.split(conv(x, width), 2, axis=-1)
        deeper = y + conv(conv(y, width // 2, 3), width // 2, 3)
        return conv(layers.Concatenate()([kept, y, deeper]), width)

    def head(x: Tensor) -> Tensor:
        return layers.Reshape((-1, 4 + 20))(layers.Conv2D(4 + 20, 1)(conv(x, 64, 3)))

    picture = keras.Input((192, 192, 3), batch_size=1)
    x, stages = conv(picture, 16, 3, 2), []
    for width in (32, 64, 128, 256):
        stages.append(x := split_block(conv(x, width, 3, 2), width))
    pools = [conv(x, 128)]
    for _ in range(3):
        pools.append(layers.MaxPooling2D(5, 1, "same")(pools[-1]))
    scales = [conv(layers.Concatenate()(pools), 256)]
    for skip in (stages[2], stages[1]):
        joined = layers.Concatenate()([layers.UpSampling2D()(scales[-1]), skip])
        scales.append(split_block(joined, skip.shape[-1]))
    found = layers.Concatenate(axis=1)([head(it) for it in scales])
    return keras.Model(picture, [found[..., :4], keras.ops.sigmoid(found[..., 4:])])


NETWORKS = {
    encoder: ("float", "dynamic", "int8"),
    mobilenet3: ("float", "dynamic", "int8"),
    recurrent: ("float", "dynamic"),
    segmenter: ("float", "dynamic", "int8"),
    detector: ("float", "int8"),
    efficientnet: ("float", "int8"),
}


def convert(network: Callable[[], keras.Model], paths: dict[str, Path]) -> None:
    keras.utils.set_random_seed(1)
    model = network()
    shape = model.input.shape[1:]
    # Untrained normalisations let the signal die out, so they take their statistics from a batch.
    if norms := [it for it in model.layers if isinstance(it, layers.BatchNormalization)]:
        for layer in norms:
            layer.momentum = 0.0
        model(noise(8, *shape), training=True)
    model(noise(1, *shape))
    with tempfile.TemporaryDirectory() as saved:
        model.export(saved, verbose=False, input_signature=[tf.TensorSpec((1, *shape))])
        for kind, path in paths.items():
            converter = tf.lite.TFLiteConverter.from_saved_model(saved)
            if kind != "float":
                converter.optimizations = [tf.lite.Optimize.DEFAULT]
            if kind == "int8":
                converter.representative_dataset = lambda: (
                    [noise(1, *shape)] for _ in range(CALIBRATION_SAMPLES)
                )
            path.write_bytes(converter.convert())


def quantize(source: Path, kind: str) -> bytes:
    job = quantizer.Quantizer(str(source), RECIPES[kind]())
    ranges = None
    if job.need_calibration:
        interpreter = Interpreter(str(source))
        [signature] = interpreter.get_signature_list()
        [(name, tensor)] = interpreter.get_signature_runner().get_input_details().items()
        samples = [{name: noise(*tensor["shape"])} for _ in range(CALIBRATION_SAMPLES)]
        ranges = job.calibrate({signature: samples}, num_threads=1)
    return job.quantize(ranges, enable_progress_report=False).quantized_model


def main(folder: Path) -> None:
    for network, kinds in NETWORKS.items():
        paths = {kind: folder / f"{network.__name__}-{kind}.tflite" for kind in kinds}
        if not all(it.exists() for it in paths.values()):
            convert(network, paths)
    for kind in RECIPES:
        if not (path := folder / f"encoder-{kind}.tflite").exists():
            path.write_bytes(quantize(folder / "encoder-float.tflite", kind))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
