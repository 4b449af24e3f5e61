"""Real Bazel, a real cross compiler and qemu, on a tiny workspace."""

import json
import os
import random

import pytest
from support.engines import on_every_engine
from support.tiny import FILES, PROFILE, write_files
from support.upstream import commit_all

from tflite_forge.config.variant import load_variant
from tflite_forge.pipeline.outdated import what_changed
from tflite_forge.plan.plan import make_plan
from tflite_forge.records.history import load_records
from tflite_forge.resolve.inputs import ResolveOptions, resolve_inputs

NO_ENGINE = {"DOCKER_HOST": "unix:///nonexistent", "FORGE_ENGINE": "docker"}


def unique():
    """A flag that no earlier run has put in the shared action cache."""
    return f"copts=-DRUN={os.urandom(6).hex()}"


@on_every_engine
@pytest.mark.quick
def test_a_build_from_profile_to_running_program(tiny, engine_name):
    summary = tiny.build("--engine", engine_name, "--set", unique())
    assert tiny.answer(summary) == 42
    assert {it["kind"]: it["state"] for it in summary["checks"]}["audit"] == "passed"
    artifacts = tiny.artifacts(summary["folder"])
    assert artifacts.manifest.engine == engine_name
    assert {"debug/tiny.debug", "include/tiny/tiny.h", "licenses/tiny/LICENSE", "tiny.bazelrc"} < {
        file.path for file in artifacts.manifest.files
    }
    assert b".symtab" in (artifacts.folder / "debug/tiny.debug").read_bytes()
    assert b".symtab" not in (artifacts.folder / "bin/tiny").read_bytes()
    assert "Build completed successfully" in (artifacts.folder / "build.log").read_text()


def test_nothing_changed_starts_no_container_and_damage_is_noticed(tiny):
    first = tiny.build()
    rendered = tiny.run("render", "--profile", "tiny", "--stdout").stdout
    assert (tiny.artifacts().folder / "tiny.bazelrc").read_text() == rendered
    assert tiny.build(env=NO_ENGINE)["up_to_date"]
    with (tiny.artifacts().folder / "bin/tiny").open("r+b") as program:
        program.write(b"\0")
    assert "daemon" in tiny.build(env=NO_ENGINE, expect=3)["error"]
    on_board = load_records(tiny.artifacts().folder)[-1].model_copy(update={"device": "pi"})
    on_board.save(tiny.artifacts().folder)
    repaired = tiny.build()
    assert on_board in load_records(tiny.artifacts().folder)
    assert (repaired["changes"], repaired["files"]) == (["bin/tiny was damaged"], first["files"])


def test_a_change_to_each_kind_of_input_is_seen(tiny, monkeypatch):
    tiny.source["trees"]["tiny"]["patches"] = ["p.patch"]
    tiny.source["layers"] = ["mine"]
    tiny.source["operator_registry"] = "tiny/two.cc"
    tiny.save_source()
    patch = "--- /dev/null\n+++ b/added\n@@ -0,0 +1 @@\n+{}\n"
    originals = {
        "toolchains/patches/p.patch": patch.format("a"),
        "toolchains/workspaces/mine/file": "a",
        "overlay/file": "a",
        "configs/profiles/tiny.yaml": PROFILE + "overlays: {mine: ../../overlay}\n",
    }
    write_files(tiny.folder, originals)
    tiny.build("--skip-checks")

    def changes(*overrides, **checkouts):
        variant = load_variant(tiny.forge.catalog, "tiny", overrides)
        inputs = resolve_inputs(tiny.forge, variant, ResolveOptions(checkouts))
        return what_changed(tiny.artifacts(), make_plan(variant, inputs.macro_readers), inputs)

    for path, text, expected in [
        ("toolchains/patches/p.patch", patch.format("b"), "patch p.patch changed"),
        ("toolchains/workspaces/mine/file", "b", "layer mine changed"),
        ("overlay/file", "b", "overlay mine changed"),
    ]:
        write_files(tiny.folder, {path: text})
        assert changes() == (expected,)
        write_files(tiny.folder, originals)
        assert changes() == ()
    assert changes("copts=-O1") == ("the flag --copt=-O1 was added",)
    assert changes("products.remove=libtiny") == ("the profile, or a file that it names, changed",)
    assert changes(f"models={tiny.folder}/overlay/file") == ("model file was added",)
    assert changes(tiny=write_files(tiny.folder / "checkout", FILES)) == ("source tiny changed",)
    with monkeypatch.context() as patched:
        patched.setattr("tflite_forge.resolve.inputs.PACKAGE", tiny.folder / "overlay")
        assert changes() == ("forge tflite-forge changed",)
    tiny.source["sysroots"] = {"trixie": {}}
    tiny.save_source()
    assert changes() == ("sysroot sysroot-trixie-armhf changed",)


def test_switching_a_macro_compiles_only_its_reader_until_a_header_reads_it(tiny):
    run = ("--set", unique(), "--skip-checks")
    gemv = (*run, "--set", "features.ruy_gemv=true")
    cold, switched = tiny.build(*run), tiny.build(*gemv)
    assert (tiny.answer(cold), tiny.answer(switched)) == (42, 43)
    assert sum(switched["actions"].values()) < sum(cold["actions"].values())
    header = FILES["tiny/tiny.h"] + "#ifdef TFLITE_WITH_RUY_GEMV\n#define two() 100\n#endif\n"
    checkout = write_files(tiny.folder / "checkout", FILES | {"tiny/tiny.h": header})
    assert tiny.answer(tiny.build(*gemv, "--source", f"tiny={checkout}")) == 141


def test_merged_files_that_clash_fail_with_the_switch_that_separates_them(tiny):
    clash = {
        f"tiny/{name}.cc": f"static int value = {value};\nint {name}() {{ return value; }}\n"
        for name, value in (("forty", 40), ("two", 2))
    }
    tiny.pin_tree("tiny", ".", FILES | clash)
    failure = tiny.build(expect=4)
    assert "redefinition" in failure["error"] and "tuning.merge_units=false" in failure["fix"]
    assert tiny.answer(tiny.build("--set", "tuning.merge_units=false", "--skip-checks")) == 42


def test_a_failed_check_leaves_the_last_good_artifacts(tiny):
    good = tiny.build()
    tiny.add_profile("tiny", PROFILE + "size_budgets: {tiny: 1kB}\n")
    assert tiny.build(expect=1)["folder"] == good["folder"] + ".failed"
    assert tiny.artifacts().binaries[0].size_budget is None and not tiny.artifacts().damaged()


def test_any_text_reaches_bazel_as_one_word(tiny):
    """The words are drawn at random from a fixed seed, and a real Bazel parses them."""
    draw = random.Random(7)
    words = ["".join(draw.choices("ab '\"\\#$`;&*=,", k=draw.randint(1, 9))) for _ in range(200)]
    flags = [f"--define=w{index}=<{word}>" for index, word in enumerate(words)]
    flags.append("--define=last=a\\")
    tiny.add_profile("quoted", json.dumps({"extends": "tiny", "bazel_flags": flags}))
    command = (
        "bazel build --config=forge-quoted --nobuild --build_event_json_file=/tmp/e; cat /tmp/e"
    )
    output = tiny.run(
        "shell", "--profile", "quoted", "--engine", "embedded", "--run", command
    ).stdout
    events = [json.loads(line) for line in output.splitlines() if '"optionsParsed":{"' in line]
    parsed = [it for it in events[-1]["optionsParsed"]["cmdLine"] if it.startswith("--define=")]
    assert parsed == ["--define=tflite_with_xnnpack=false", *flags]


@on_every_engine
def test_the_shell_passes_on_input_and_status(tiny, engine_name):
    command = ["shell", "--profile", "tiny", "--engine", engine_name]
    result = tiny.run(*command, input="cat tiny/two.cc; exit 5\n", expect=5)
    assert result.stdout == FILES["tiny/two.cc"]


OVERLOADS = {
    "tiny/forty.cc": "static int pick(int) { return 10; }\nint forty() { return pick(0) * 4; }\n",
    "tiny/two.cc": "static int pick(long) { return 2; }\nint two() { return pick(0); }\n",
}


def test_a_private_overload_in_a_checkout_or_overlay_is_not_called_by_other_files(tiny):
    checkout = write_files(tiny.folder / "checkout", FILES | OVERLOADS)
    overlay = write_files(tiny.folder / "overlay", OVERLOADS)
    for option in (("--source", f"tiny={checkout}"), ("--set", f'overlays={{".": "{overlay}"}}')):
        assert tiny.answer(tiny.build(*option, "--skip-checks")) == 42


def test_a_git_origin_with_upstreams_own_build_file_builds(tiny):
    """That file would make a subpackage, from which the workspace could take no source."""
    upstream = {"src/two.cc": FILES["tiny/two.cc"], "BUILD.bazel": "# Upstream's own.\n"}
    repository = tiny.folder / "upstream"
    build = FILES["tiny/BUILD"].replace('"two.cc"', '"library/src/two.cc"')
    tiny.pin_tree("tiny", ".", FILES | {"tiny/BUILD": build})
    tiny.pin_tree("library", "tiny/library", upstream)
    (tiny.folder / "archives/library.tar").unlink()
    tree = tiny.source["trees"]["library"]
    tree["origins"].append({"git": str(repository), "commit": commit_all(repository, upstream)})
    tree["keep"] = ["src"]
    tiny.save_source()
    assert tiny.answer(tiny.build("--skip-checks")) == 42
