"""Makes small untrained models with Google's converters, in every stock recipe that applies.

    python scripts/convert_test_models.py FOLDER NAME...

tests/data/converted holds the result. The Keras models need tensorflow-cpu 2.22.1, and the PyTorch
ones litert-torch 0.10.0, each in its own environment with ai-edge-quantizer 0.10.0.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np


def unet(keras):
    layers, first = keras.layers, keras.Input((12, 12, 3), batch_size=1)
    fine = layers.Conv2D(12, 3, padding="same", activation="relu")(first)
    x = layers.DepthwiseConv2D(3, padding="same", activation="hard_swish")(fine)
    x = layers.Conv2D(12, 3, padding="same", activation="relu6")(layers.MaxPool2D()(x))
    up = layers.Conv2DTranspose(10, 3, 2, "same", activation="relu", bias_initializer="ones")(x)
    x = layers.Concatenate()([up, fine, layers.UpSampling2D(interpolation="bilinear")(x)])
    return keras.Model(first, layers.Conv2D(2, 1)(x))


def attention(keras):
    layers, first = keras.layers, keras.Input((6, 32), batch_size=1)
    y = layers.LayerNormalization()(first)
    x = first + layers.MultiHeadAttention(2, 4)(y, y)
    return keras.Model(first, layers.Dense(32, activation="gelu")(x))


def lstm(keras):
    first = keras.Input((5, 32), batch_size=1)
    return keras.Model(first, keras.layers.LSTM(8, return_sequences=True)(first))


def words(keras):
    first = keras.Input((6,), batch_size=1, dtype="int32")
    return keras.Model(first, keras.layers.Dense(17)(keras.layers.Embedding(21, 64)(first)))


def functions(keras):
    ops, first = keras.ops, keras.Input((4, 16), batch_size=1)
    size = ops.abs(first) + 0.5
    results = [ops.log(size), ops.sqrt(size), ops.rsqrt(size), ops.exp(first), first / size]
    results += [ops.gelu(first), ops.elu(first), ops.sin(first), ops.log_softmax(first)]
    results += [ops.where(ops.not_equal(first, ops.flip(first, 1)), first, size)]
    return keras.Model(first, results)


def embedder(torch):
    model = torch.nn.Sequential(torch.nn.Embedding(21, 64), torch.nn.Linear(64, 9))
    return model, (torch.zeros(1, 6, dtype=torch.int32),)


def composite(name, function, *inputs):
    from litert_torch.hlfb import StableHLOCompositeBuilder

    builder = StableHLOCompositeBuilder(name=name)
    marked = builder.mark_inputs(*inputs)
    return builder.mark_outputs(function(*marked) if len(inputs) > 1 else function(marked))


def decoder(torch):
    """One step, with a cache of keys. Its normalisation and its attention are composites."""
    from litert_torch.generative.custom_ops.dynamic_update_slice import dynamic_update_slice

    def norm(x):
        return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 0.01)

    def attend(query, keys):
        return (query @ keys.transpose(1, 2) / 4).softmax(-1) @ keys

    class Decoder(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.table = torch.nn.Embedding(21, 32)
            self.key, self.out = torch.nn.Linear(32, 32), torch.nn.Linear(32, 21)

        def forward(self, token, position, cache):
            x = composite("odml.rms_norm", norm, self.table(token))
            zero = torch.zeros((), dtype=torch.int32)
            cache = dynamic_update_slice(cache, self.key(x), [zero, position[0], zero])
            return self.out(x + composite("example.attention", attend, x, cache)), cache

    token, position = torch.zeros(1, 1, dtype=torch.int32), torch.zeros(1, dtype=torch.int32)
    return Decoder(), (token, position, torch.zeros(1, 8, 32))


def samples(inputs):
    """Calibration data for inputs that are given as shapes and types."""
    random = np.random.default_rng(0)
    for _ in range(16):
        yield [
            random.uniform(*((-1, 1) if dtype == np.float32 else (0, 21)), shape).astype(dtype)
            for shape, dtype in inputs
        ]


def from_keras(make):
    """Yields the name and the content for each of the converter's recipes."""
    import keras
    import tensorflow as tf

    keras.utils.set_random_seed(1)
    model = make(keras)
    inputs = [(it.shape, np.dtype(it.dtype)) for it in model.inputs]
    sets = tf.lite.OpsSet
    with tempfile.TemporaryDirectory() as saved:
        model.export(saved, verbose=False, input_signature=[tf.TensorSpec(*it) for it in inputs])
        for recipe in ("float", "fp16", "dynamic", "int8", "int16"):
            if recipe in CONVERTER_FAILS.get(make, ()):
                continue
            converter = tf.lite.TFLiteConverter.from_saved_model(saved)
            converter.optimizations = [] if recipe == "float" else [tf.lite.Optimize.DEFAULT]
            if recipe == "fp16":
                converter.target_spec.supported_types = [tf.float16]
            if "int" in recipe:
                converter.representative_dataset = lambda: samples(inputs)
            if recipe == "int16":
                wide = sets.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
                converter.target_spec.supported_ops = [wide, sets.TFLITE_BUILTINS]
            yield recipe, converter.convert()


def from_torch(make):
    import litert_torch
    import torch

    torch.manual_seed(1)
    model, inputs = make(torch)
    with tempfile.NamedTemporaryFile(suffix=".tflite") as file:
        litert_torch.convert(model.eval(), inputs).export(file.name)
        yield "float", Path(file.name).read_bytes()


def quantized(path):
    """Yields the name and the content for each of the quantizer's recipes that takes the model."""
    from ai_edge_litert.interpreter import Interpreter
    from ai_edge_quantizer import quantizer, recipe

    interpreter = Interpreter(str(path))
    (key,) = interpreter.get_signature_list()
    inputs = interpreter.get_signature_runner(key).get_input_details()
    forms = [(it["shape"], it["dtype"]) for it in inputs.values()]
    data = {key: [dict(zip(inputs, it, strict=True)) for it in samples(forms)]}
    for name in (it for it in vars(recipe) if it.startswith(("dynamic", "static", "weight"))):
        try:
            job = quantizer.Quantizer(str(path), getattr(recipe, name)())
            ranges = job.calibrate(data, num_threads=1) if job.need_calibration else None
            yield name, bytes(job.quantize(ranges, enable_progress_report=False).quantized_model)
        except (ValueError, RuntimeError) as error:
            print(f"{name} does not take {path.name}: {error}")


def storage(content):
    from ai_edge_litert.schema_py_generated import ModelT

    tensors = [it for graph in ModelT.InitFromPackedBuf(content).subgraphs for it in graph.tensors]
    details = (getattr(it.quantization, "details", None) for it in tensors)
    return (*(it.type for it in tensors), *(it.blockSize for it in details if it))


def write(folder, make, convert):
    """A recipe is left out if it stores every tensor as an earlier one does."""
    seen = set()
    for recipes in (convert(make), quantized(folder / f"{make.__name__}-float.tflite")):
        for recipe, content in recipes:
            if (key := storage(content)) not in seen:
                seen.add(key)
                (folder / f"{make.__name__}-{recipe}.tflite").write_bytes(content)


CONVERTER_FAILS = {lstm: ("int8", "int16"), words: ("int16",)}
MODELS = dict.fromkeys((unet, attention, lstm, words, functions), from_keras)
MODELS |= dict.fromkeys((embedder, decoder), from_torch)

if __name__ == "__main__":
    for make, convert in MODELS.items():
        if make.__name__ in sys.argv[2:]:
            write(Path(sys.argv[1]), make, convert)
