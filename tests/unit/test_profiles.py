"""Loading profiles: inheritance, overrides, the names that they refer to, and error messages."""

import json

import jsonschema
import pydantic
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support.profiles import load, problems

from tflite_forge.config.catalog import BUILTIN_ROOT, FOLDERS, Catalog
from tflite_forge.config.matrix import MatrixFile
from tflite_forge.config.merge import merge, normalise
from tflite_forge.config.platforms import Board, Platform
from tflite_forge.config.schema import profile_schema
from tflite_forge.config.site import Site
from tflite_forge.config.variant import load_every_variant, load_variant
from tflite_forge.config.yaml_files import Node, Place, parse


def test_a_child_overrides_values_and_appends_to_lists(forge):
    parent = "extends: rpi3\ncopts: [-DA]\ndescription: the parent\nproven: run\n"
    child = "extends: parent\nboard: rpi2\ncopts: [-DB]\nfeatures: {ruy_gemv: true}\n"
    profile = load(forge, child, parent=parent).profile
    assert (profile.board, profile.copts) == ("rpi2", ("-DA", "-DB"))
    assert (profile.features.ruy, profile.features.ruy_gemv) == (False, True)
    assert (profile.description, profile.proven) == ("", "no")


def test_a_name_that_is_not_the_files_is_refused(forge):
    assert load(forge, "name: Mine\nextends: rpi3\n").name == "mine"
    [problem] = problems(forge, "extends: rpi3\nname: other\n")
    assert problem.startswith("mine.yaml:2") and "rename the file" in problem


def test_later_parents_win_and_a_shared_ancestor_counts_once(forge):
    others = {
        "base": "extends: rpi3\ncopts: [-DBASE]\n",
        "left": "extends: base\nboard: rpi2\ncopts: [-DL]\n",
        "right": "extends: base\nboard: rpi4\ncopts: [-DR]\n",
    }
    profile = load(forge, "extends: [left, right]\n", **others).profile
    assert (profile.board, profile.copts) == ("rpi4", ("-DBASE", "-DL", "-DR"))


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ("{replace: [-DC]}", ("-DC",)),
        ("{replace: []}", ()),
        ("{remove: [-DA]}", ("-DB",)),
        ("{prepend: [-DC], append: [-DD]}", ("-DC", "-DA", "-DB", "-DD")),
    ],
)
def test_list_edits(forge, edit, expected):
    parent = "extends: rpi3\ncopts: [-DA, -DB]\n"
    assert load(forge, f"extends: parent\ncopts: {edit}\n", parent=parent).profile.copts == expected


def test_all_errors_come_together_with_line_and_suggestion(forge):
    text = (
        "extends: rpi3\ncotps: [-O3]\nboard: rpi33\nfeatures: {ruy_gmev: true, ruy: maybe}\n"
        "arch: armv8\ndelegates: {remove: [xnpack]}\nboard: rpi4\n"
    )
    assert problems(forge, text) == [
        "mine.yaml:2: unknown key 'cotps'. Did you mean 'copts'?",
        "mine.yaml:3: there is no board 'rpi33'. Did you mean 'rpi3'?",
        "mine.yaml:4: features.ruy should be true or false, not 'maybe'.",
        "mine.yaml:4: unknown key 'features.ruy_gmev'. Did you mean 'ruy_gemv'?",
        "mine.yaml:5: arch cannot be 'armv8'. Did you mean 'armv7'?",
        "mine.yaml:6: cannot remove 'xnpack': it is not in delegates. Did you mean 'xnnpack'?",
        "mine.yaml:7: duplicate key 'board'; the first is at configs/profiles/mine.yaml:3.",
    ]


def test_an_error_in_a_parent_names_the_parent(forge):
    found = problems(forge, "extends: parent\n", parent="extends: rpi3\n\nlinkops: [-s]\n")
    assert found == ["parent.yaml:3: unknown key 'linkops'. Did you mean 'linkopts'?"]


def test_a_cycle_is_shown_in_the_error(forge):
    found = problems(forge, "extends: a\n", a="extends: b\n", b="extends: a\n")
    assert found == ["b.yaml:1: inheritance cycle: a -> b -> a."]


def test_a_project_profile_can_extend_the_built_in_one_that_it_hides(forge):
    assert load(forge, "extends: rpi3\n", rpi3="extends: rpi3\ncopts: [-DX]\n").profile.copts == (
        "-DX",
    )


def test_a_later_format_is_refused(forge):
    assert "format '2' is unknown" in problems(forge, "format: 2\nextends: rpi3\n")[0]
    assert load(forge, "format: 1\nextends: rpi3\n").name == "mine"


def test_armv6_with_debians_compiler_is_refused_with_the_reason(forge):
    found = problems(forge, "extends: rpi3\narch: armv6\nboard: rpi-zero\ntoolchain: debian-gcc14")
    assert "illegal instruction on ARMv6" in found[0]


def test_overrides(forge):
    overrides = ["features.ruy_gemv=off", "copts=-O3 -pipe", "delegates.replace=", "board=RPI4"]
    profile = load(forge, "extends: rpi3-ruy\n", *overrides).profile
    assert (profile.features.ruy, profile.features.ruy_gemv) == (True, False)
    assert (profile.copts, profile.delegates, profile.board) == (("-O3", "-pipe"), (), "rpi4")


@pytest.mark.parametrize(
    ("override", "message"),
    [("borad=rpi4", "Did you mean 'board'?"), ("board", "key=value"), ("board=", "is empty")],
)
def test_a_bad_override_is_named(forge, override, message):
    (found,) = problems(forge, "extends: rpi3\n", override)
    assert found.startswith(f"--set {override!r}") and message in found


def test_values_are_frozen(forge):
    with pytest.raises(pydantic.ValidationError):
        load(forge, "extends: rpi3\n").profile.board = "rpi4"


def test_paths_start_from_the_file_that_holds_them(forge, tmp_path):
    folder = tmp_path / "mes modèles"
    folder.mkdir()
    (folder / "Base.YML").write_text("extends: rpi3\nmodels: [a b.tflite]\n")
    (folder / "Pi Trois.yaml").write_text("extends: ./Base.YML\n")
    variant = load_variant(forge.catalog, str(folder / "Pi Trois.yaml"))
    assert (variant.name, variant.profile.models) == ("pi-trois", (str(folder / "a b.tflite"),))


def test_a_new_board_is_only_data(forge):
    board = (
        "arches: {armv7: {core: cortex-a9, isa: armv7-a, features: [neon], copts: [-mfpu=neon]}}"
    )
    (forge.catalog.project / "configs/boards").mkdir()
    (forge.catalog.project / "configs/boards/zynq.yml").write_text(board)
    assert load(forge, "extends: rpi3\nboard: zynq\n").platform.cpu.core == "cortex-a9"


def test_any_android_api_level_is_a_system(forge):
    assert forge.catalog.platform("android", "android-26", "aarch64").system.android_api == 26


WORDS = st.lists(st.from_regex(r"-D[A-C]", fullmatch=True), max_size=4)


@given(st.lists(st.tuples(st.sampled_from(["append", "prepend", "replace"]), WORDS), max_size=6))
def test_merging_matches_plain_list_operations(edits):
    merged, expected, found = Node({}, Place("test")), [], []
    for edit, words in edits:
        layer = parse(json.dumps({"copts": {edit: words}}), Place("test"), found)
        merged = merge(merged, normalise(layer, found), found)
        expected = {"append": expected + words, "prepend": words + expected, "replace": words}[edit]
    assert (merged.plain().get("copts", []), found) == (expected, [])


def test_the_shipped_schema_is_current_and_fits_the_profiles():
    schema = json.loads((BUILTIN_ROOT / "configs/profile.schema.json").read_text())
    assert schema == profile_schema(), "Run: python scripts/write_reference.py"
    for paths in Catalog(BUILTIN_ROOT).listing("configs/profiles").values():
        jsonschema.validate(yaml.safe_load(paths[0].read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"cotps": []}, schema)


def test_every_platform_reads_back_as_a_manifest_stores_it():
    for variant in load_every_variant(Catalog(BUILTIN_ROOT)):
        assert Platform.model_validate_json(variant.platform.model_dump_json()) == variant.platform


@pytest.mark.parametrize(
    ("name", "core"),
    [("rpi-zero2", "cortex-a53"), ("RPi400", "cortex-a72"), ("rpi-cm5", "cortex-a76")],
)
def test_a_board_is_found_by_an_alias(forge, name, core):
    assert load(forge, f"extends: rpi3\nboard: {name}\n").platform.cpu.core == core


def test_a_mistyped_alias_is_suggested_and_no_two_boards_share_a_name(forge):
    assert "Did you mean 'rpi-zero2w'?" in problems(forge, "extends: rpi3\nboard: pi-zero2w\n")[0]
    names = [name for it in forge.catalog.every(Board) for name in (it.name, *it.aliases)]
    assert len(names) == len(set(names))


def test_sizes_take_decimal_and_binary_units_and_nothing_else():
    sizes = {"2.5MB": 2_500_000, "2.5 m": 2_500_000, "20GiB": 20 << 30, "1Ki": 1024, "7": 7}
    assert {it: Site(cache_limit=it).cache_limit for it in sizes} == sizes
    for text in ("1,5MB", "1MB more", "-1MB", "1Mbit", "1.2.3", "9" * 400):
        with pytest.raises(pydantic.ValidationError, match="is not a size"):
            Site(cache_limit=text)


def test_every_key_of_every_file_has_a_description():
    for kind in (*FOLDERS, Site, MatrixFile):
        schema = kind.model_json_schema()
        for model in (schema, *schema.get("$defs", {}).values()):
            keys = model.get("properties", {})
            assert {key for key, it in keys.items() if "description" not in it} <= {"name"}
