"""What a user may ask of bench, and what the model is then fed.

The model that is measured when the user names none.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tflite_forge.base.cache import Cache
from tflite_forge.base.files import file_digest, write_atomically
from tflite_forge.build.manifest import Artifacts
from tflite_forge.models.builder import serialize
from tflite_forge.models.cases.case import CaseSettings, sampling_for
from tflite_forge.models.format.entry_points import entered_at
from tflite_forge.models.format.graph import ModelFile
from tflite_forge.models.format.reader import read_model
from tflite_forge.models.generate.networks import mobilenet
from tflite_forge.models.inspect.dynamic import first_dynamic_result
from tflite_forge.run.setups import Workload
from tflite_forge.verify.bench.significance import Thresholds
from tflite_forge.verify.model_settings import (
    demand_selected,
    left_out,
    settings_for,
    shipped_models,
)
from tflite_forge.verify.setups import Choices


@dataclass(frozen=True)
class BenchCase:
    """The model with its inputs."""

    workload: Workload
    sha256: str
    signature: str
    # For a check's question.
    inputs: dict[str, object]
    # Whether any input comes from a file.
    is_given: bool
    # The first tensor whose size is known only at run time, if there is one.
    dynamic_tensor: str


@dataclass(frozen=True)
class BenchRequest:
    model: ModelFile
    choices: Choices = field(default_factory=Choices)
    device: str = ""
    # By the input's position. They stand in for those of `settings`.
    shapes: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    # Fields of Effort that the user has set.
    effort: Mapping[str, float] = field(default_factory=dict)
    baseline: Path | None = None
    save_baseline: Path | None = None
    thresholds: Thresholds = field(default_factory=Thresholds)
    settings: CaseSettings = field(default_factory=CaseSettings)

    def case(self, builds: Sequence[Artifacts]) -> BenchCase:
        """Every inference gets the inputs of the first step."""
        shapes = [f"{at}={','.join(map(str, it))}" for at, it in self.shapes.items() if it]
        given = replace(self.settings, shapes=shapes or self.settings.shapes)
        settings = settings_for(self.model.path, builds, given)
        model = entered_at(self.model, settings.signature)
        for build in builds:
            demand_selected(model, build.manifest)
        sampling = replace(sampling_for(model, settings), count=1, steps=1)
        [steps] = sampling.samples(model).values()
        is_main = model is self.model
        return BenchCase(
            Workload(model.path if is_main else serialize(model.schema), steps),
            file_digest(model.path),
            "" if is_main else settings.signature,
            sampling.identity(model),
            bool(sampling.given),
            first_dynamic_result(model.main),
        )


def default_model(cache: Cache) -> Path:
    """Small enough for qemu, and to fit between two interruptions on a busy machine."""
    path = cache.area("models") / "mobilenet-v1-0.5-128.tflite"
    content = mobilenet("float", width=0.5, size=128)
    if not path.is_file() or path.read_bytes() != content:
        write_atomically(path, content)
    return path


def model_for(cache: Cache, builds: Sequence[Artifacts]) -> Path:
    """A selective build that cannot run the usual one is measured on its own first model."""
    usual = default_model(cache)
    narrow = (build for build in builds if left_out(read_model(usual), build.manifest))
    return next((Path(it.path) for build in narrow for it in shipped_models(build).values()), usual)
