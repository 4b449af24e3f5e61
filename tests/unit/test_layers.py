"""Workspace layers, and the folders of native/ that they take."""

import pytest
from support.tiny import write_files

from tflite_forge.base.files import tree_digest
from tflite_forge.config.yaml_files import ConfigError
from tflite_forge.resolve.sources.layers import NATIVE, load_layer, native_tool, runner_sources

MINE = "toolchains/workspaces/mine"


@pytest.fixture
def catalog(forge):
    return forge.catalog


def test_a_built_in_layer_copies_its_native_folders_to_their_workspace_paths(catalog, tmp_path):
    load_layer(catalog, "tflite-2.14").copy_into(tmp_path / "w")
    ruy = tmp_path / "w/forge/repos/ruy"
    assert tree_digest(ruy / "neon") == tree_digest(NATIVE / "kernels")
    assert (ruy / "third_party/ruy/BUILD").is_file()


def test_a_layer_without_native_folders_has_the_digest_of_its_files(catalog):
    write_files(catalog.project, {f"{MINE}/file": "a"})
    assert load_layer(catalog, "mine").digest == tree_digest(catalog.project / MINE)


def test_the_digest_covers_the_native_folders_of_the_layer_and_no_others(catalog):
    listing = "folders: {forge/mine: mine, forge/fixes: fixes}"
    write_files(catalog.project, {f"{MINE}/forge/native.yaml": listing, "native/mine/a.c": "1"})
    layer = load_layer(catalog, "mine")
    assert layer.folders["forge/fixes"] == NATIVE / "fixes"
    before = layer.digest
    write_files(catalog.project, {"native/other/a.c": "2"})
    assert layer.digest == before
    write_files(catalog.project, {"native/mine/a.c": "2"})
    assert layer.digest != before


def test_a_projects_own_native_folder_does_not_hide_ours(catalog):
    write_files(catalog.project, {"native/runner/app.c": "", "native/hosts/app.c": ""})
    assert runner_sources(catalog) == NATIVE / "runner"
    assert native_tool(catalog, "hosts") == NATIVE / "hosts"


def test_a_project_replaces_the_runner_and_the_tools_under_its_toolchains(catalog):
    runner, caller = "toolchains/workspaces/common/forge/runner", "toolchains/callers/caller.c"
    write_files(catalog.project, {f"{runner}/main.c": "", caller: ""})
    assert runner_sources(catalog) == catalog.project / runner
    assert native_tool(catalog, "callers/caller.c") == catalog.project / caller
    assert native_tool(catalog, "callers/caller.cc") == NATIVE / "callers/caller.cc"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("forge/x: missing", "native/missing is neither in the project nor built in"),
        ("../x: runner", "relative path without"),
        ("forge/x: ../src", "plain file name"),
        (".: runner", "a folder inside the workspace"),
    ],
)
def test_a_wrong_entry_is_refused_with_its_line(catalog, line, message):
    write_files(catalog.project, {f"{MINE}/forge/native.yaml": f"folders:\n  {line}\n"})
    with pytest.raises(ConfigError, match=f"native.yaml:2.*{message}"):
        load_layer(catalog, "mine")
