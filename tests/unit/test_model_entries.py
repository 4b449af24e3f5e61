"""A profile's models with their settings, and what lint says of them."""

import json

import pytest
from support import case_models, fault_models
from support.cli import run_forge
from support.fault_models import save
from support.profiles import load, problems

from tflite_forge.build.collect import shipped_entries
from tflite_forge.config.model_spec import ModelSpec
from tflite_forge.plan.plan import make_plan

BASE = """\
extends: host
models:
  - a.tflite
  - path: other/a.tflite
    shapes: {audio: [1, 1280], 1: "2x3"}
    inputs: {state: state.npy}
    atol: 1e-3
"""


def test_paths_start_at_the_profile_and_ship_under_distinct_names(forge):
    profile, folder = load(forge, BASE).profile, forge.catalog.project / "configs/profiles"
    assert profile.models[0] == str(folder / "a.tflite")
    assert ModelSpec.taken_from(profile.model_entries[1]) == ModelSpec(
        shapes={"audio": (1, 1280), "1": (2, 3)},
        inputs={"state": f"{folder}/state.npy"},
        atol=0.001,
    )
    assert [entry.files for entry in shipped_entries(profile)] == [
        ("models/a.tflite",),
        ("models/1-a.tflite", "models/inputs/state.npy"),
    ]


def test_a_child_replaces_removes_or_adds_a_signature_by_path(forge):
    def entries(models):
        found = load(forge, f"extends: base\nmodels: {models}", base=BASE).profile.model_entries
        return [(it.signature, it.atol) for it in found]

    assert entries("[{path: a.tflite, atol: 2}]") == [("", 2), ("", 0.001)]
    assert entries("{remove: [other/a.tflite]}") == [("", None)]
    assert entries("[{path: a.tflite, signature: b}]") == [("", None), ("", 0.001), ("b", None)]


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("{path: a, shape: {x: [1]}}", "unknown key 'models.shape'. Did you mean 'shapes'?"),
        ("{atol: 1}", "the key 'models.path' is missing"),
        ("{path: a, atol: -1}", "models.atol"),
        ("{path: a, shapes: {x: [1, -1]}}", "models.shapes.x"),
        ("{path: a, inputs: [x.npy]}", "models.inputs should be a mapping"),
    ],
)
def test_a_mistake_is_named_once_with_its_line(forge, entry, complaint):
    [problem] = problems(forge, f"extends: host\nmodels:\n  - b.tflite\n  - {entry}\n")
    assert problem.startswith("mine.yaml:4") and complaint in problem


def test_settings_are_part_of_the_build_and_the_place_of_a_file_is_not(forge):
    def key(text):
        return make_plan(load(forge, text)).input_key(())

    assert key(BASE) == key(BASE.replace("state.npy", "moved.npy")) != key(BASE.replace("-3", "-2"))


def test_flags_override_a_profiles_inputs_as_a_whole_and_its_tolerances_one_by_one():
    entry = ModelSpec(shapes={"x": (1, 8)}, inputs={"x": "x.npy"}, atol=1, rtol=2, seed=7)
    assert entry.overridden_by(ModelSpec()) == entry
    flags = ModelSpec(shapes={"x": (1, 4)}, atol=0, seed=0)
    assert entry.overridden_by(flags).model_dump(exclude_defaults=True) == {
        "shapes": {"x": (1, 4)},
        "atol": 0,
        "rtol": 2,
    }


def test_lint_says_what_smoke_could_not_check(forge):
    folder = forge.catalog.project / "configs/profiles"
    save(folder, case_models.frames(), "frames")
    save(folder, case_models.dense(), "dense")
    save(folder, fault_models.single_operator("Mine", custom=True), "custom")

    def findings(models, expect):
        load(forge, f"extends: host\nmodels: {models}")
        result = run_forge("lint", "--profile", folder / "mine.yaml", "--json", expect=expect)
        return [it["reason"] for it in json.loads(result.stdout)["findings"]]

    shape, custom, wide, absent = findings("[frames, custom, {path: dense, atol: 1e9}, none]", 1)
    assert "dynamic input 'audio'" in shape and "Mine: a custom operator" in custom
    assert "as wide as the signal" in wide and "none" in absent
    fixed = "[{path: frames, shapes: {audio: [1, 32]}}, {path: dense, atol: 1e9, unchecked: ours}]"
    assert findings(fixed, 0) == []
