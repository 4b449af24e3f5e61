"""After any edit, a build gives what a clean one would. Real Bazel, on a tiny workspace."""

import json
import random

import pytest
from support.machines import new_machine
from support.tiny import FILES, PROFILE, write_files

from tflite_forge.base.files import remove
from tflite_forge.resolve.sources.macros import Searched, macro_readers
from tflite_forge.resolve.sources.snapshot import snapshot

MACRO = "TFLITE_WITH_RUY_GEMV"
READER = f"#ifdef {MACRO}\n#define VALUE 1\n#else\n#define VALUE 0\n#endif\n"
APP = """\
extends: tiny
products: [libapp]
own_products:
  libapp: {label: "//app:libapp.so", headers: [app/app.h]}
overlays: {app: ../../app}
"""


def readers(forge, folder):
    with snapshot(forge, folder) as (copy, digest):
        place = Searched("app", copy, digest, is_overlay=True)
        return macro_readers(forge, [MACRO], [place])[MACRO]


def test_a_reader_is_found_behind_a_link_and_under_any_name(forge, tmp_path):
    app = write_files(tmp_path / "app", {"BUILD_info.cc": READER, "plain.cc": ""})
    (app / "linked.cc").symlink_to(write_files(tmp_path, {"outside.cc": READER}) / "outside.cc")
    (app / "folder").symlink_to(write_files(tmp_path / "elsewhere", {"deep.cc": READER}))
    assert readers(forge, app) == ("app/BUILD_info.cc", "app/folder/deep.cc", "app/linked.cc")


def test_a_macro_stays_global_when_its_reader_is_included(forge, tmp_path):
    app = write_files(tmp_path / "app", {"part.cc": READER, "whole.cc": ""})
    assert readers(forge, app) == ("app/part.cc",)
    write_files(app, {"whole.cc": '#include "app/part.cc"\n'})
    assert readers(forge, app) == ()


def test_a_lost_execute_bit_is_repaired(tiny):
    tiny.build("--skip-checks")
    (tiny.artifacts().folder / "bin/tiny").chmod(0o644)
    repaired = tiny.build("--skip-checks")
    assert repaired["changes"] == ["bin/tiny lost its execute bit"]
    assert tiny.answer(repaired) == 42
    assert tiny.build("--skip-checks")["up_to_date"]


class Editable:
    """A project in which every kind of input leaves a number of its own in the shipped files."""

    def __init__(self, tiny):
        self.tiny, self.folder = tiny, tiny.folder
        self.values = dict.fromkeys(self.KINDS, 0)
        tiny.source["trees"]["tiny"]["patches"] = ["p.patch"]
        tiny.source["layers"] = ["mine"]
        tiny.add_profile("tiny", PROFILE + "features: {ruy_gemv: true}\n")
        self.write()
        for name in ("app.h", "LICENSE", "linked.cc"):
            (self.folder / "app" / name).symlink_to(self.folder / "outside" / name)

    KINDS = (
        *("tree", "patch", "layer", "source", "linked source", "linked header", "linked licence"),
        *(
            "included source",
            "compiler options",
            "linker script",
            "linker options",
            "flag",
            "macro",
        ),
    )

    def write(self):
        value = self.values
        self.tiny.pin_tree(
            "tiny", ".", FILES | {"tiny/two.cc": f"int two() {{ return {value['tree']}; }}\n"}
        )
        self.tiny.source["trees"]["tiny"]["patches"] = ["p.patch"]
        self.tiny.save_source()
        patch = f"-int forty() {{ return 40; }}\n+int forty() {{ return {value['patch']}; }}\n"
        settings = {
            "copts": [f"-DFLAG={value['flag']}", "@/forge/workspace/app/compile.txt"],
            "linkopts": [
                "-Wl,--version-script=/forge/workspace/app/exports.lds",
                "-Wl,@/forge/workspace/app/link.txt",
            ],
            "features": {"ruy_gemv": bool(value["macro"] % 2)},
        }
        files = {
            "toolchains/patches/p.patch": "--- a/tiny/forty.cc\n+++ b/tiny/forty.cc\n"
            f"@@ -1 +1 @@\n{patch}",
            "toolchains/workspaces/mine/layer/BUILD": 'cc_library(name = "layer", srcs = ["l.cc"])',
            "toolchains/workspaces/mine/layer/l.cc": f"int layer = {value['layer']};\n",
            "outside/app.h": f"#define LINKED {value['linked header']}\n",
            "outside/LICENSE": f"Licence {value['linked licence']}\n",
            "outside/linked.cc": f"{READER}int linked[] = {{VALUE, {value['linked source']}}};\n",
            "app/BUILD": 'cc_binary(name = "libapp.so", linkshared = True, deps = [":parts"], '
            'srcs = ["app.cc", "app.h"])\ncc_library(name = "parts", srcs = ["linked.cc"], '
            'textual_hdrs = ["part.cc"], deps = ["//layer", "//tiny:sum"])\n',
            "app/app.cc": '#include "app/app.h"\n#include "app/part.cc"\n#include "tiny/tiny.h"\n'
            "extern int layer, linked[];\n"
            f"int numbers[] = {{{value['source']}, PART, LINKED, FORCED, FLAG}};\n"
            "int sum() { return forty() + two() + gemv() + layer + linked[0]; }\n",
            "app/part.cc": f"#define PART {value['included source']}\n",
            "app/compile.txt": f"-DFORCED={value['compiler options']}\n",
            "app/exports.lds": f"V{value['linker script']} {{ global: *; }};\n",
            "app/link.txt": f"--defsym=marker={value['linker options']}\n",
            "configs/profiles/app.yaml": APP
            + "".join(f"{key}: {json.dumps(it)}\n" for key, it in settings.items()),
        }
        for name, text in files.items():
            if not (path := self.folder / name).exists() or path.read_text() != text:
                write_files(self.folder, {name: text})

    def edit(self, kind, step):
        self.values[kind] += step
        self.write()

    def shipped(self, **options):
        self.tiny.build("--skip-checks", profile="app", **options)
        return {file.path: file.sha256 for file in self.tiny.artifacts("app").manifest.files}

    def shipped_by_a_clean_build(self):
        kept = (self.folder / "artifacts").rename(self.folder / "kept")
        try:
            with new_machine() as machine:
                return self.shipped(env=machine)
        finally:
            remove(self.folder / "artifacts")
            kept.rename(self.folder / "artifacts")


def test_files_that_only_a_flag_or_a_link_names_are_inputs(tiny):
    project = Editable(tiny)
    before = project.shipped()
    for kind in ("linker script", "linked licence"):
        project.edit(kind, 1)
    after = project.shipped()
    changed = {path for path in after if after[path] != before[path]}
    assert {"lib/libapp.so", "licenses/app/LICENSE"} <= changed
    assert "include/app/app.h" not in changed


def test_an_incremental_build_equals_a_clean_one(tiny):
    # These are edited separately, since an edited source would relink the library anyway.
    link_inputs = ("linker script", "linker options", "linked licence")
    project = Editable(tiny)
    previous = project.shipped()
    for kinds in ([it for it in project.KINDS if it not in link_inputs], link_inputs):
        for kind in kinds:
            project.edit(kind, 1)
        incremental = project.shipped()
        assert incremental["lib/libapp.so"] != previous["lib/libapp.so"]
        previous = incremental
    assert incremental == project.shipped_by_a_clean_build()


@pytest.mark.slow
@pytest.mark.nightly
def test_after_random_edits_a_build_equals_a_clean_one(tiny):
    draw, project = random.Random(13), Editable(tiny)
    previous = project.shipped()
    for number, kind in enumerate(draw.sample(project.KINDS, len(project.KINDS)), 1):
        project.edit(kind, 2 * draw.randrange(50) + 1)
        incremental = project.shipped()
        product = "licenses/app/LICENSE" if kind == "linked licence" else "lib/libapp.so"
        assert incremental[product] != previous[product], f"the edit of the {kind} went unseen"
        if number % 4 == 1:
            assert incremental == project.shipped_by_a_clean_build(), kind
        previous = incremental
