"""Each way of saving a file gives the clean file's result, or a message that names the cause."""

import pytest
from support.profiles import load, problems

from tflite_forge.config import yaml_files
from tflite_forge.config.sources import Source
from tflite_forge.config.yaml_files import Place

CLEAN = """\
extends: rpi3
description: café
features: {ruy: true, ruy_gemv: false}
copts: [-O3, -pipe]
bazel_flags: [--define=a=b]
"""


def edited(old, new):
    assert old in CLEAN
    return CLEAN.replace(old, new)


SAME = {
    "bom": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "document markers": f"---\n{CLEAN}...\n",
    "yes and off": edited("ruy: true, ruy_gemv: false", "ruy: Yes, ruy_gemv: off"),
    "letter case": edited("rpi3", "RPi3") + "board: RPI3\narch: ARMv7\ndelegates: XNNPACK\n",
    "merge key": "x-f: &f {ruy: true, ruy_gemv: true}\n" + edited("ruy: true,", "<<: *f,"),
    "anchored list": "x-c: &c [-O3]\n" + edited("-O3,", "*c,"),
    "empty values": CLEAN + "linkopts:\nboard:\ntuning:\n",
    "one string": edited("[-O3, -pipe]", "-O3 -pipe"),
    "one string in a list": edited("[-O3, -pipe]", "[-O3 -pipe]"),
    "pasted command line": edited("[-O3, -pipe]", "|\n  --copt=-O3 \\\n  --copt -pipe"),
    "option apart from its value": edited("[--define=a=b]", "--define a=b"),
    "folded description": edited("café", ">\n  café\n"),
}


@pytest.mark.parametrize("saved", SAME.values(), ids=SAME)
def test_reads_as_the_clean_file(forge, saved):
    assert load(forge, saved).profile == load(forge, CLEAN).profile


REFUSED = {
    "latin-1": (CLEAN.encode("latin-1"), "mine.yaml:2: is not UTF-8"),
    "empty": ("# nothing\n", "is empty"),
    "a list": ("- rpi3\n", "key: value"),
    "tabs": ("features:\n\truy: true\n", "not tabs"),
    "two documents": (f"{CLEAN}---\nboard: rpi4\n", "second YAML document"),
    "commas in a flow list": (CLEAN + "linkopts: [-Wl,--gc-sections]\n", "in quotes"),
    "a linkopt among copts": (edited("-pipe", "--linkopt=-s"), "belongs in bazel_flags"),
    "a macro among defines": (CLEAN + "defines: [FOO]\n", "C macros go in copts"),
    "an open quote": (edited("[-O3, -pipe]", "-DA='x"), "cannot split"),
    "a line break in a flag": (edited("-pipe", '"-DA=1\\nbuild"'), "one line of text"),
    "a path as a name": (CLEAN + "board: ../../etc\n", "no board"),
    "an overlay that leaves": (CLEAN + "overlays: {../x: y}\n", "without '..'"),
    "a target among flags": (edited("--define=a=b", "//a:b"), "a Bazel option"),
    "an accent in a flag": (edited("-pipe", "-DA=é"), "is not ASCII"),
    "a no-break space": (edited("extends: ", "extends:\N{NO-BREAK SPACE}"), "no-break space"),
    "a Markdown fence": (f"```yaml\n{CLEAN}```\n", "Markdown fence"),
    "a tag": (CLEAN + "board: !env BOARD\n", "the tag !env"),
    "a recursive alias": ("x-a: &a [*a]\n", "no complete anchor"),
    "binary": (b"\x7fELF\x02\x01\x01\x00", "invalid YAML"),
}


@pytest.mark.parametrize(("saved", "message"), REFUSED.values(), ids=REFUSED)
def test_is_refused_with_the_cause(forge, saved, message):
    assert message in "\n".join(problems(forge, saved))


def test_a_flag_with_spaces_in_its_value_stays_one_flag(forge):
    profile = load(forge, 'extends: rpi3\ncopts:\n  - -DNAME="a b"\n').profile
    assert profile.copts == ('-DNAME="a b"',)


def test_a_version_typed_as_a_number_keeps_its_zero():
    text = "name: s\nmode: lean\ntensorflow: 2.10\nbazel: {version: 5.10}\n"
    text += f"trees: {{t: {{path: ., origins: [{{url: u, sha256: {'0' * 64}}}]}}}}"
    source = Source.model_validate(yaml_files.parse(text, Place("test"), []).plain())
    assert (source.tensorflow, source.bazel.version) == ("2.10", "5.10")


def aliases(levels):
    lines = ["x-0: &a0 [-DA, -DA, -DA, -DA, -DA, -DA, -DA, -DA, -DA, -DA]"]
    lines += [f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, levels)]
    return "\n".join(["extends: rpi3", *lines, f"copts: *a{levels - 1}"])


def test_an_alias_bomb_is_refused_and_ordinary_aliases_are_not(forge):
    assert "200,000 values" in problems(forge, aliases(12))[0]
    assert len(load(forge, aliases(3)).profile.copts) == 1000


def test_nesting_has_a_limit(forge):
    def nested(depth):
        return f"extends: rpi3\ncopts: {'[' * depth}-O3{']' * depth}\n"

    assert "32 levels" in problems(forge, nested(500))[0]
    assert load(forge, nested(20)).profile.copts == ("-O3",)


def test_size_has_a_limit(forge):
    assert "limit of 4 MB" in problems(forge, CLEAN + "#" * yaml_files.MAX_BYTES)[0]
    assert load(forge, CLEAN + "#" * (yaml_files.MAX_BYTES // 2)).name == "mine"
