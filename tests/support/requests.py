"""Requests from the Python API's keywords, for tests that call a stage directly."""

from tflite_forge.config.model_spec import ModelSpec
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.inspect.run import inspect_model
from tflite_forge.request.checking import InspectRequest, ParityRequest, SmokeRequest
from tflite_forge.verify.parity.run import run_parity


def smoke_request(model=None, **keywords):
    return SmokeRequest.from_keywords(profile="any", model=model, **keywords)


def model_spec(**keywords):
    return ModelSpec.taken_from(smoke_request(**keywords))


def parity_report(forge, builds, model, **keywords):
    """Unlike the command, it tries one sample on one thread by default."""
    keywords = {"threads": 1, "samples": 1} | keywords
    request = ParityRequest.from_keywords(profiles="any", model=model, **keywords)
    return run_parity(forge, builds, read_model(model), request)


def inspection(model, builds=(), static=True, **keywords):
    request = InspectRequest.from_keywords(model=model, static=static, **keywords)
    return inspect_model(read_model(model), request, builds)
