"""The model that bench measures, and its inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tflite_forge.base.cache import Cache
from tflite_forge.base.files import file_digest, write_atomically
from tflite_forge.build.manifest import Artifacts
from tflite_forge.models.builder import serialize
from tflite_forge.models.cases.case import sampling_for
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.format.signatures import at_signature
from tflite_forge.models.generate.networks import mobilenet
from tflite_forge.models.inspect.dynamic import first_dynamic_result
from tflite_forge.request.checking import BenchRequest
from tflite_forge.run.setups import Workload
from tflite_forge.verify.build_models import left_out, require_selected, shipped_models, spec_for


@dataclass(frozen=True)
class BenchCase:
    """The model with its inputs."""

    file_name: str
    workload: Workload
    sha256: str
    signature: str
    # Identifies the inputs in the stored results.
    inputs: dict[str, object]
    # Whether any input comes from a file.
    is_given: bool
    # The first tensor whose size is known only at run time, if there is one.
    dynamic_tensor: str


def bench_case(cache: Cache, builds: Sequence[Artifacts], request: BenchRequest) -> BenchCase:
    """Reads the model and prepares its inputs. A model with state gets only its first step."""
    whole = read_model(request.model or _model_for(cache, builds))
    spec = spec_for(whole.path, builds, request)
    model = at_signature(whole, spec.signature)
    for build in builds:
        require_selected(model, build.manifest)
    sampling = replace(sampling_for(model, spec), count=1, steps=1)
    [steps] = sampling.samples(model).values()
    return BenchCase(
        whole.path.name,
        Workload(model.path if model is whole else serialize(model.schema), steps),
        file_digest(model.path),
        "" if model is whole else spec.signature,
        sampling.identity(model),
        bool(sampling.given),
        first_dynamic_result(model.main),
    )


def default_model(cache: Cache) -> Path:
    """Writes a MobileNet that is quick enough for qemu, and for a busy machine."""
    path = cache.area("models") / "mobilenet-v1-0.5-128.tflite"
    content = mobilenet("float", width=0.5, size=128)
    if not path.is_file() or path.read_bytes() != content:
        write_atomically(path, content)
    return path


def _model_for(cache: Cache, builds: Sequence[Artifacts]) -> Path:
    """The default model, or the first model of a selective build that cannot run it."""
    usual = default_model(cache)
    narrow = (build for build in builds if left_out(read_model(usual), build.manifest))
    return next((Path(it.path) for build in narrow for it in shipped_models(build).values()), usual)
