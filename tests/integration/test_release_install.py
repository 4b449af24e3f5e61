"""Two releases of the real ARMv7 build, installed, upgraded and rolled back as on a Pi."""

import base64
import json
import re
import shutil
import subprocess
import sys
from zipfile import ZipFile

import pytest
from support.builds import built
from support.cli import run_forge
from support.smoke_miniatures import identity_model
from support.stand_ins import copy_of
from support.target_system import TargetSystem, served
from wheel.wheelfile import WheelFile

from tflite_forge.base.files import file_digest
from tflite_forge.wheels.pack import Distribution, write_wheel

pytestmark = pytest.mark.slow

PROFILE = "rpi3-python"
STEPS = ("1.9.0", "1.10.0", "1.9.0")
RUN_MODEL = """python3 -c "
import ai_edge_litert, numpy
from ai_edge_litert.interpreter import Interpreter
it = Interpreter('/model.tflite')
it.allocate_tensors()
[source], [result] = it.get_input_details(), it.get_output_details()
it.set_tensor(source['index'], numpy.full(source['shape'], 7, source['dtype']))
it.invoke()
print('version', ai_edge_litert.__version__, 'gives', it.get_tensor(result['index']).max())"
"""


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    folder = copy_of(built(PROFILE), project)
    run_forge("audit", "--profile", folder, expect=0)
    for version in STEPS[:2]:
        words = ("--profile", folder, "--require", "audit", "--tag", f"v{version}")
        run_forge("release", *words, cwd=project, expect=0)
    return project / "releases"


@pytest.fixture(scope="module")
def pi(shared_forge, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("pi")
    system = TargetSystem(shared_forge, scratch / "root")
    shutil.copy(identity_model(scratch), system.root / "model.tflite")
    return system


def test_pip_upgrades_from_a_built_wheel_and_rolls_back(pi, releases):
    venv = "python3 -m venv --system-site-packages --without-pip /venv; . /venv/bin/activate\n"
    pip = f"{venv}python3 -m pip install --no-index --no-compile --disable-pip-version-check"
    shutil.copytree(built(PROFILE).folder / "wheel", pi.root / "wheel")
    pi.run(f"{pip} /wheel/*.whl")
    app = Distribution("app", "1", "Needs LiteRT", "", ["ai-edge-litert>=2.0.2"], ">=3")
    write_wheel(pi.root, app, "py3-none-any", {}, {})
    wanted = ("--upgrade /app-1-py3-none-any.whl", "--upgrade ai-edge-litert")
    wanted += ("ai-edge-litert==2.14.1.1.9.0+forge",)
    with served(releases) as url:
        for version, words in zip(STEPS, wanted, strict=True):
            output = pi.run(f"{pip} --find-links {url}/v{version}/ {words}\n{RUN_MODEL}")
            assert f"version 2.14.1.{version}+forge gives 7" in output


def test_apt_upgrades_and_rolls_back(pi, releases):
    names = [
        f"{it.format(PROFILE)}" for it in ("libtflite-{}", "tflite-{}-tools", "python3-tflite-{}")
    ]
    rollback = "install --allow-downgrades " + " ".join(f"{it}=1.9.0" for it in names)
    commands = (
        f"install {' '.join(names)} libtflite-{PROFILE}-dev",
        "upgrade",
        f"{rollback} libtflite-{PROFILE}-dev=1.9.0",
    )
    with served(releases) as url:
        for version, command in zip(STEPS, commands, strict=True):
            output = pi.run(f"""
                echo "deb [trusted=yes] {url}/v{version} ./" >/etc/apt/sources.list
                apt-get update --error-on=any
                apt-get --yes {command}
                dpkg --verify {" ".join(names)}
                benchmark_model --graph=/model.tflite --num_runs=1 --min_secs=0 --warmup_min_secs=0
                python3 -c "import ctypes; ctypes.CDLL('libtensorflowlite_c.so').TfLiteVersion"
                {RUN_MODEL}""")
            assert f"version 2.14.1.{version}+forge gives 7" in output
            assert "Inference (avg)" in output and "W: " not in output
    pi.run(f"apt-get --yes purge {' '.join(names)}")
    assert not [it for it in pi.root.glob("usr/**/*tflite*") if "venv" not in it.parts]


def test_lintian_finds_no_error_and_would_find_one(releases, tmp_path):
    def lintian(*packages):
        return subprocess.run(
            ["lintian", "--fail-on=error", *packages], capture_output=True, text=True
        )

    packages = sorted(releases.glob("v1.9.0/*.deb"))
    result = lintian(*packages)
    assert len(packages) == 4 and result.returncode == 0, result.stdout
    subprocess.run(["dpkg-deb", "--raw-extract", packages[1], tmp_path / "root"], check=True)
    next(tmp_path.glob("root/usr/share/doc/*/copyright")).unlink()
    subprocess.run(
        ["dpkg-deb", "-Znone", "--build", tmp_path / "root", tmp_path / "a.deb"], check=True
    )
    assert "no-copyright-file" in lintian(tmp_path / "a.deb").stdout


def test_a_wheel_differs_from_the_tested_one_only_in_its_metadata(releases):
    for tested in (built(PROFILE).folder / "wheel").iterdir():
        [released] = releases.glob(f"v1.10.0/{tested.name.partition('-')[0]}-*.whl")
        # WheelFile checks each member against RECORD.
        with ZipFile(tested) as old, WheelFile(released) as new:
            before, after = ({it: side.read(it) for it in side.namelist()} for side in (old, new))
        changed = {it.rpartition("/")[2] for it in after if after[it] not in before.values()}
        assert changed == {"METADATA", "RECORD"} and len(before) == len(after)


def test_every_package_is_in_the_checksums_the_sbom_and_the_provenance(releases):
    folder = releases / "v1.9.0"
    envelope = json.loads(next(folder.glob("*.intoto.jsonl")).read_text())
    texts = [(folder / "SHA256SUMS").read_text(), next(folder.glob("*.cdx.json")).read_text()]
    texts.append(base64.b64decode(envelope["payload"]).decode())
    packages = [*folder.glob("*.whl"), *folder.glob("*.deb")]
    assert len(packages) == 7 and all(file_digest(it) in text for it in packages for text in texts)


@pytest.mark.parametrize("place", ["--find-links={}/", "--extra-index-url={}/simple"])
def test_the_printed_lines_never_install_another_makers_wheel(releases, tmp_path, place):
    [ours] = releases.glob("v1.9.0/tflite_runtime-*.whl")
    platform = ours.stem.split("-")[-1]
    for python in ("cp38", "cp313"):
        other = Distribution("tflite-runtime", "2.15.0", "Another maker's", "", [], ">=3")
        write_wheel(tmp_path, other, f"{python}-{python}-{platform}", {}, {})
    write_wheel(tmp_path, Distribution("numpy", "2.0", "", "", [], ">=3"), "py3-none-any", {}, {})
    page = (releases / "v1.9.0/report.html").read_text()
    pins = re.findall(r"pip install --find-links \. ([^\s<]+)", page)
    assert len(pins) == 2

    def download(python, requirement):
        folder = tmp_path / python / requirement
        pip = [sys.executable, "-m", "pip", "--isolated", "--no-cache-dir", "download"]
        pip += ["--disable-pip-version-check", "--only-binary=:all:", f"--dest={folder}"]
        pip += [f"--python-version={python}", f"--platform={platform}", f"--find-links={tmp_path}"]
        pip += [f"--index-url={url}/none", place.format(url), requirement]
        subprocess.run(pip, env={"PIP_CONFIG_FILE": "/dev/null"}, capture_output=True)
        return [it.name.split("-")[1] for it in folder.glob("tflite_runtime-*")]

    with served(releases / "v1.9.0") as url:
        assert download("3.8", "tflite-runtime") == ["2.15.0"]
        for pin in pins:
            assert (download("3.13", pin), download("3.8", pin)) == (["2.14.1.1.9.0+forge"], [])
