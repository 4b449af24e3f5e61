"""What a delegate's file says, also one that was written before it could say how it is used."""

import re

import pytest
from support.stand_ins import artifact_folder
from support.tiny import write_files

from tflite_forge.base.errors import InputError
from tflite_forge.build.manifest import Artifacts
from tflite_forge.config.catalog import PACKAGE, builtin_delegates
from tflite_forge.config.products import Delegate
from tflite_forge.config.yaml_files import ConfigError
from tflite_forge.request.checking import SetupOptions
from tflite_forge.run.binaries import Binaries
from tflite_forge.run.delegation import logged_delegations
from tflite_forge.verify.setups import setups_for

OLD_GPU = "format: 1\nsystems: [linux]\nflags: {linux: [--copt=-DMINE]}\n"


def catalog_with(forge, **files):
    texts = {f"configs/delegates/{name}.yaml": text for name, text in files.items()}
    write_files(forge.catalog.project, texts)
    return forge.catalog


def setups(catalog, folder, *asked):
    build = Artifacts.open(artifact_folder(folder, {}, delegates=("gpu", "npu", "external")))
    found = setups_for(
        "a", Binaries.of_build(build, catalog), "tflite-c", SetupOptions(delegates=asked)
    )
    return [f"{it.delegate} {it.precision}" for it in found]


def test_files_that_only_say_how_to_build_keep_working(forge, tmp_path):
    catalog = catalog_with(forge, gpu=OLD_GPU, npu="systems: [linux]\n")
    assert catalog.get(Delegate, "gpu").flags == {"linux": ("--copt=-DMINE",)}
    assert setups(catalog, tmp_path / "a") == ["builtin fp32", "gpu fp32", "gpu fp16"]
    for name, complaint in (("npu", "no way to apply it"), ("external", "--delegate-library")):
        with pytest.raises(InputError, match=complaint):
            setups(catalog, tmp_path / "a", name)


def test_a_projects_own_use_wins(forge, tmp_path):
    catalog = catalog_with(forge, gpu=f"{OLD_GPU}use: {{symbols: {{create: A, delete: B}}}}\n")
    assert setups(catalog, tmp_path / "a", "gpu") == ["gpu fp32"]


def test_a_delegate_is_read_from_a_log_by_its_own_words(forge):
    signs = r"signs: {log_names: [VsiGpu], log_counts: ['npu took (?P<nodes>\d+)/(?P<total>\d+)']}"
    delegates = catalog_with(forge, npu=f"systems: [linux]\n{signs}").every(Delegate)
    log = "VsiGpu delegate created.\nnpu took 3/8\nGPU delegate created."
    own, other = logged_delegations(log, delegates)
    assert (own.summary(), other.delegate) == ("3 of 8 operators delegated to npu", "gpu")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("signs: {log_counts: ['(']}", "is not a regular expression"),
        ("use: {precisions: [fp8]}", "cannot be 'fp8'"),
        ("use: {symbols: {create: A, delete: B, fields: [{word: 128}]}}", "less than 128"),
    ],
)
def test_a_mistake_is_named_with_its_line(forge, text, complaint):
    with pytest.raises(ConfigError, match=f"npu.yaml:2: .*{complaint}"):
        catalog_with(forge, npu=f"systems: [linux]\n{text}").get(Delegate, "npu")


def test_no_code_that_runs_or_judges_names_a_delegate():
    """The one exception is the name for --delegate-library."""
    quoted = re.compile("|".join(f'"{it.name}"' for it in builtin_delegates()))
    paths = [path for part in ("run", "verify") for path in (PACKAGE / part).rglob("*.py")]
    assert {it.name for it in paths if quoted.search(it.read_text())} == {"binaries.py"}
