"""Artifacts without a TensorFlow build, for faults that no real build has on demand."""

import shutil
import sys
from dataclasses import dataclass, field

from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tflite_forge.build.manifest import MANIFEST, Manifest, ShippedFile
from tflite_forge.config.catalog import BUILTIN, Catalog
from tflite_forge.files import file_digest
from tflite_forge.verify.runner import Failure, Result
from tflite_forge.verify.runner_results import Trial


def artifact_folder(folder, files, **fields):
    """`files` maps each path that lies in `folder` to its role."""
    manifest = Manifest(
        **{"profile": folder.name, "delegates": ("xnnpack",), "tensorflow": "2.14.1"} | fields,
        forge_version="0",
        input_key="0",
        platform=Catalog(BUILTIN).platform("host", "debian-bookworm", "x86_64"),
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


@dataclass
class Call:
    """What a fault may look at and change."""

    delegate: str
    precision: str
    threads: int
    run: int
    operators: list[str]
    outputs: list
    delegated: int = 1
    failure: Failure | None = None


@dataclass
class FaultyLibrary:
    """Stands for a TfliteLibrary: LiteRT's optimised kernels, and then `fault(call)`."""

    fault: object
    calls: list = field(default_factory=list)

    def run(self, model, inputs, backend, conditions, *, runs=1):
        content = model if isinstance(model, bytes) else model.read_bytes()
        return [self._run(content, inputs, backend, it.threads, runs) for it in conditions]

    def _run(self, content, inputs, backend, threads, runs):
        resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        interpreter = Interpreter(model_content=content, experimental_op_resolver_type=resolver)
        ports = list(zip(interpreter.get_input_details(), inputs, strict=True))
        for port, array in ports:
            interpreter.resize_tensor_input(port["index"], array.shape)
        interpreter.allocate_tensors()
        operators = [it["op_name"] for it in interpreter._get_ops_details()]
        trial = Trial(complete=True)
        for number in range(runs):
            for port, array in ports:
                interpreter.set_tensor(port["index"], array)
            interpreter.invoke()
            outputs = [
                interpreter.get_tensor(it["index"]) for it in interpreter.get_output_details()
            ]
            call = Call(backend.delegate, backend.precision, threads, number, operators, outputs)
            self.fault(call)
            self.calls.append(call)
            if call.failure:
                return Result(trial, call.failure, call.failure.text)
            trial.runs.append(call.outputs)
            trial.microseconds.append(100)
        if backend.delegate != "builtin":
            trial.delegation = (call.delegated, len(operators), 1)
        return Result(trial, None, "")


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
FLAGS = ("graph", "num_threads", "num_runs", "use_xnnpack", "input_layer_value_files")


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
