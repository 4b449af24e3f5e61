"""The Python API returns values, raises forge's errors, and takes what the commands take."""

import subprocess
import sys
from pathlib import Path
from typing import Annotated, get_args

import pytest
from pydantic import Field
from support.tiny import write_files

from tflite_forge import api
from tflite_forge.cli import namespace
from tflite_forge.cli.task import Command
from tflite_forge.config.option import Option
from tflite_forge.request import checking
from tflite_forge.request.checking import ParityRequest, SmokeRequest

PROGRAM = Path(sys.executable).resolve()


def test_a_failed_check_is_raised_or_returned_and_nothing_is_printed(forge, capsys):
    wrong = {"files": PROGRAM, "board": "rpi3", "system": "raspios-trixie", "forge": forge}
    with pytest.raises(api.CheckFailed, match="machine") as caught:
        api.audit(**wrong)
    verdict = api.audit(**wrong, check=False)
    assert caught.value.exit_code == 1 and verdict.state == "failed" and not verdict
    assert api.audit(files="/usr/bin/true", board="host", system="debian-trixie", forge=forge)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda forge: api.build("rpi3-rui", forge=forge), "Did you mean 'rpi3-ruy'"),
        (lambda forge: api.smoke("rpi3", forge=forge), "has not been built"),
        (lambda forge: api.smoke("rpi3", samples=0, forge=forge), "from 1 up"),
        (lambda forge: api.smoke("rpi3", atol=float("nan"), forge=forge), "from 0 up"),
        (lambda forge: api.parity("rpi3", model="absent.tflite", forge=forge), "absent.tflite"),
        (lambda forge: api.bench("rpi3", threshold=0, forge=forge), "needs --baseline"),
        (lambda forge: api.release("rpi3", tag="../up", forge=forge), "--tag takes"),
    ],
)
def test_bad_input_is_an_input_error(forge, call, message):
    with pytest.raises(api.InputError, match=message):
        call(forge)


def test_a_fault_of_the_machine_is_ours_too(forge):
    forge.cache.root.write_text("a file where the cache should be")
    with pytest.raises(api.EnvironmentFault, match="Not a directory"):
        api.build("rpi3", engine="embedded", forge=forge)


def test_a_misspelt_keyword_is_not_ignored():
    with pytest.raises(TypeError, match="Did you mean 'atol'"):
        api.smoke("rpi3", atoll=1)
    with pytest.raises(TypeError, match="'samples'"):
        api.bench("rpi3", samples=1)
    with pytest.raises(TypeError, match="'dry_run'"):
        api.build("rpi3", dry_run=True)


def test_python_values_mean_what_the_command_lines_texts_do():
    common = {"profiles": "rpi3", "model": "model.tflite"}
    values = {"shapes": {0: (1, 8)}, "inputs": {"x": Path("a.npy")}, "threads": range(1, 3)}
    values |= {"overrides": {"features.ruy": False}, "delegates": ["xnnpack"], "seed": 7}
    texts = {"shapes": "0=1x8", "inputs": ["x=a.npy"], "threads": ["1,2"]}
    texts |= {"overrides": "features.ruy=false", "delegates": "XNNPACK", "seed": "7"}
    request = ParityRequest.from_keywords(**common, **values)
    assert request == ParityRequest.parse(common | texts)
    assert request.shapes == {"0": (1, 8)} and request.threads == (1, 2)


def test_a_files_path_or_a_tensors_name_may_hold_an_equals_sign(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path, {"lr=1/a.npy": "", "b.npy": ""})
    given = ["lr=1/a.npy", "x=lr=1/a.npy", "y=1=b.npy", "z=absent.npy"]
    inputs = SmokeRequest.from_keywords(profile="rpi3", inputs=given).inputs
    assert inputs == {0: "lr=1/a.npy", "x": "lr=1/a.npy", "y=1": "b.npy", "z": "absent.npy"}
    with pytest.raises(api.InputError, match="given twice"):
        SmokeRequest.from_keywords(profile="rpi3", inputs=["x=b.npy", "x=b.npy"])


def test_every_path_option_expands_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    options = [it for command in namespace.tasks.values() for it in command.options]
    paths = [it for it in options if Path in get_args(it.field.annotation)[:1]]
    assert {"--add", "--file", "--junit"} <= {it.flag for it in paths}
    for option in paths:
        assert option.parse("~/a") in (tmp_path / "a", (tmp_path / "a",)), option.flag


def test_another_project_can_be_named(tmp_path):
    write_files(tmp_path, {"configs/profiles/mine.yaml": "extends: rpi3\n"})
    with pytest.raises(api.InputError, match="mine has not been built"):
        api.audit("mine", forge=api.Forge.open(project=tmp_path))
    with pytest.raises(api.InputError, match="not a folder"):
        api.Forge.open(project=tmp_path / "absent")


def test_a_new_field_is_a_flag_a_keyword_and_a_line_of_help():
    class SmokeRequest(checking.SmokeRequest):
        warm_ups: Annotated[int, Field(ge=0), Option("Untimed runs", "2")] = 1

    [argument] = [it for it in Command(SmokeRequest).get_arguments() if it.name == "warm_ups"]
    assert argument.help == "Untimed runs. Default: 1. Example: --warm-ups 2"
    assert SmokeRequest.from_keywords(profile="rpi3", warm_ups="3").warm_ups == 3
    with pytest.raises(api.InputError, match="--warm-ups takes a whole number from 0 up"):
        SmokeRequest.from_keywords(profile="rpi3", warm_ups=-1)


def test_importing_it_loads_no_stage():
    code = "import sys, tflite_forge.api; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "tflite_forge.api" in loaded and not {"numpy", "docker", "invoke"} & set(loaded)
