"""Artifacts without a TensorFlow build, for faults that no real build has on demand."""

import shutil
import sys
from dataclasses import dataclass

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import MANIFEST, Artifacts, Manifest, ShippedFile
from tflite_forge.config.catalog import BUILTIN_ROOT, Catalog
from tflite_forge.models.format.strings import is_strings, tensor_bytes
from tflite_forge.models.reference.litert import OPTIMISED, run_steps
from tflite_forge.run.delegation import Delegation
from tflite_forge.run.drivers.runner import CLibrary
from tflite_forge.run.result import Failure, Run


def artifact_folder(folder, files, platform=("host", "debian-bookworm", "x86_64"), **fields):
    """`files` maps each path that lies in `folder` to its role."""
    manifest = Manifest(
        **{"profile": folder.name, "delegates": ("xnnpack",), "tensorflow": "2.14.1"} | fields,
        forge_version="0",
        input_key="0",
        platform=Catalog(BUILTIN_ROOT).platform(*platform),
        source="none",
        toolchain="none",
        engine="none",
        files=tuple(
            ShippedFile(
                path=path,
                kind="product",
                role=role,
                sha256=file_digest(folder / path),
                size=(folder / path).stat().st_size,
            )
            for path, role in files.items()
        ),
    )
    folder.mkdir(exist_ok=True, parents=True)
    (folder / MANIFEST).write_text(manifest.model_dump_json())
    return folder


def copy_of(artifacts, folder):
    """Checks leave records in an artifact folder, and these ones are meant to fail."""
    ignore = shutil.ignore_patterns("checks")
    return shutil.copytree(artifacts.folder, folder / artifacts.folder.name, ignore=ignore)


def without_role(folder, role):
    return _with_files(folder, lambda files: [it for it in files if it.role != role])


def with_first_runner(folder):
    """Removes an option from the build's runner that the first release's runner lacked."""
    runner = folder / "bin/forge_runner"
    runner.write_bytes(runner.read_bytes().replace(b"--memory", b"--absent"))
    changed = {"sha256": file_digest(runner)}
    return _with_files(
        folder,
        lambda files: [
            it.model_copy(update=changed) if it.role == "runner" else it for it in files
        ],
    )


def _with_files(folder, change):
    manifest = Artifacts.open(folder).manifest
    changed = manifest.model_copy(update={"files": tuple(change(manifest.files))})
    (folder / MANIFEST).write_text(changed.model_dump_json())
    return folder


@dataclass
class Call:
    """What a fault may look at and change."""

    delegate: str
    precision: str
    threads: int
    # Counts the invokes of one interpreter.
    run: int
    operators: list[str]
    outputs: list
    delegated: int = 1
    failure: Failure | None = None


class FaultyLibrary(CLibrary):
    """A fake C library: LiteRT's optimised kernels, and then `fault(call)`."""

    def __init__(self, installation, file, fault):
        super().__init__(installation, file)
        self.fault = fault

    def _run_each(self, setups, workload):
        return [self._run(setup, workload) for setup in setups]

    def _run(self, setup, workload):
        model = workload.model
        content = model if isinstance(model, bytes) else model.read_bytes()
        operators = Interpreter(
            model_content=content, experimental_op_resolver_type=OpResolverType.BUILTIN_REF
        )._get_ops_details()
        names = [it["op_name"] for it in operators]
        steps = list(workload.steps) * workload.repeats
        outputs = []
        for number, answer in enumerate(run_steps(content, steps, OPTIMISED[0])):
            call = Call(setup.delegate, setup.precision, setup.threads, number, names, answer)
            self.fault(call)
            if call.failure:
                return Run(failure=call.failure, log=call.failure.text)
            outputs.append([as_the_runner_gives(it) for it in call.outputs])
        taken = Delegation(setup.delegate, nodes=call.delegated, total=len(names), kernels=1)
        times = [100] * len(steps)
        return Run(outputs, microseconds=times, delegation=taken if setup.is_delegated else None)


def as_the_runner_gives(array):
    return np.frombuffer(tensor_bytes(array), np.uint8) if is_strings(array) else array


_BENCHMARK = """#!{python} -IS
import sys
flags = dict(word[2:].partition("=")[::2] for word in sys.argv[1:])
if "help" in flags:
    print("Flags:", *(f"\\t--{{name}}=\\tstring\\toptional" for name in {known!r}), sep="\\n")
    sys.exit(1)
with open({journal!r}, "a") as journal:
    print({name!r}, *sys.argv[1:], file=journal)
xnnpack = flags.get("use_xnnpack") != "false"
init, time = {xnnpack} if xnnpack else {builtin}
if xnnpack:
    print({delegation!r})
print(f"count=2 first={{time}} curr={{time}} min={{time}} max={{time}} avg={{time}} std=0")
print(f"count=9 first={{time}} curr={{time}} min={{time}} max={{time}} avg={{time}} std=0")
print(f"Inference timings in us: Init: {{init}}, Inference (avg): {{time}}")
"""
TAKES_ALL = "Explicitly applied XNNPACK delegate, and the model graph will be completely executed"
FLAGS = (
    "graph",
    "num_threads",
    "num_runs",
    "use_xnnpack",
    "input_layer_value_files",
    "output_filepath",
)


def scripted_benchmark(
    folder, builtin=(1000, 500), xnnpack=(9000, 300), delegation=TAKES_ALL, known=FLAGS, **fields
):
    """A benchmark_model with fixed times (start-up, inference), since tests may not be timed.

    It writes each of its command lines to `journal`, beside `folder`.
    """
    (folder / "bin").mkdir(parents=True)
    script = _BENCHMARK.format(
        python=sys.executable,
        journal=str(folder.parent / "journal"),
        name=folder.name,
        builtin=builtin,
        xnnpack=xnnpack,
        delegation=delegation,
        known=known,
    )
    (folder / "bin/benchmark_model").write_text(script)
    return artifact_folder(folder, {"bin/benchmark_model": "benchmark"}, **fields)
