"""Tiny libraries with one fault each, for the faults that no real library at hand has."""

from support.compile import compile_binary
from tflite_forge.models.builder import ModelBuilder, options
from tflite_forge.models.speech.generated import PHRASE

_HEADERS = """
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
"""
_SPEECH = """
static char *hear(int streaming) { const char *text = "PHRASE"; BODY; return strdup(text); }
int DS_CreateModel(const char *path, void **model) { return 0; }
int DS_CreateStream(void *model, void **stream) { return 0; }
void DS_FeedAudioContent(void) {}
void DS_FreeModel(void) {}
void DS_FreeString(char *text) { free(text); }
char *DS_IntermediateDecode(void) { return strdup(""); }
char *DS_FinishStream(void) { return hear(1); }
char *DS_SpeechToText(void) { return hear(0); }
"""
# Its one tensor is both the input and the output.
_C_API = """
static int values[4], threads, *data = values;
void TfLiteInterpreterOptionsSetNumThreads(void *options, int count) { threads = count; }
int TfLiteInterpreterInvoke(void) { BODY; return 0; }
__attribute__((weak)) void apply_delegate(void);
void TfLiteInterpreterOptionsAddDelegate(void) { apply_delegate(); }
void *TfLiteTensorData(void) { return data; }
"""
_CONSTANTS = {
    0: "InterpreterAllocateTensors InterpreterResizeInputTensor ModelDelete "
    "InterpreterOptionsDelete InterpreterDelete",
    1: "ModelCreateFromFile InterpreterOptionsCreate InterpreterCreate TensorNumDims "
    "InterpreterGetInputTensor InterpreterGetOutputTensor InterpreterGetInputTensorCount "
    "InterpreterGetOutputTensorCount",
    2: "TensorType",
    4: "TensorDim",
    16: "TensorByteSize",
}


def _library(path, source, arch):
    return compile_binary(path, source, "-shared", "-fPIC", arch=arch)


def speech_miniature(folder, body, arch="armv7"):
    """Hears the generated model's phrase, unless the C statements in `body` change `text`."""
    source = _HEADERS + _SPEECH.replace("PHRASE", PHRASE).replace("BODY", body)
    return _library(folder / "libdeepspeech.so", source, arch)


def c_api_source(body):
    """Runs `identity_model`, unless the C statements in `body` change `values`."""
    constants = "".join(
        f"long TfLite{name}(void) {{ return {value}; }}\n"
        for value, names in _CONSTANTS.items()
        for name in names.split()
    )
    return _HEADERS + _C_API.replace("BODY", body) + constants


def c_api_miniature(folder, body, extra="", arch="armv7"):
    return _library(folder / "libtensorflowlite_c.so", c_api_source(body) + extra, arch)


def identity_model(folder):
    builder = ModelBuilder()
    source, result = builder.input("in", [4], "int32"), builder.tensor("out", [4], "int32")
    builder.operator("RESHAPE", [source], [result], options("Reshape", newShape=[4]))
    path = folder / "identity.tflite"
    path.write_bytes(builder.finish([result]))
    return path
