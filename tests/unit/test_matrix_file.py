from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.tiny import write_files

from tflite_forge.base.errors import InputError
from tflite_forge.build.container import BAZEL_MEMORY, JOB_MEMORY
from tflite_forge.cli.commands.matrix import job_summary, junit_xml, show_finished
from tflite_forge.config.knowledge import LintRules
from tflite_forge.config.matrix import Cell, build_name, last_match, load_matrix, shard
from tflite_forge.config.profile import Profile
from tflite_forge.config.variant import load_variant
from tflite_forge.pipeline.matrix import CellResult, Share, share
from tflite_forge.plan.lint import lint
from tflite_forge.plan.plan import make_plan

GIB = 1 << 30


def matrix(forge, text):
    write_files(forge.catalog.project, {"configs/matrix.yaml": text})
    return load_matrix(forge.catalog)


def names(cells):
    return [cell.name for cell in cells]


def test_axes_multiply_exclude_removes_and_include_adds(forge):
    text = """
    axes:
      profile: [rpi3, rpi4-arm64]
      toolchain: [debian-gcc14, debian-gcc13]
      features.ruy: [true, false]
    exclude:
      - {profile: "rpi4*", toolchain: debian-gcc13}
      - {profile: rpi3, features.ruy: true}
    include:
      - {profile: [host, rpi3]}
      - {profile: rpi4-arm64, toolchain: debian-gcc13}
    """
    assert names(matrix(forge, text).cells) == [
        *("host", "rpi3", "rpi3+toolchain-debian-gcc13", "rpi4-arm64"),
        *("rpi4-arm64+features.ruy-false", "rpi4-arm64+toolchain-debian-gcc13"),
    ]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("axes:\n  profile: [rpi33]", "matrix.yaml:2: there is no profile 'rpi33'. Did you mean"),
        ("axes:\n  profile: rpi3\n  tolchain: [a]", "matrix.yaml:3: 'tolchain' is not a key"),
        ("axes:\n  profile: rpi3\n  system: []", "system has no values"),
        ("axes: {system: a}", "'profile' is missing"),
        ("axes: {profile: rpi3}\nexclude: [{board: rpi3}]", "not one of the axes"),
        ("axes: {profile: rpi3}\nexclude: [{}]", "exclude everything"),
        ("axes: {profile: rpi3}\nexclude: [{profile: '*'}]", "names no build"),
        ("axis: {profile: rpi3}", "Did you mean 'axes'"),
        ("include: [rpi3]", "mapping"),
        (f"axes: {{profile: '*', copts: {list(range(999))}}}", "limit of 1000"),
    ],
)
def test_mistakes_are_located(forge, text, complaint):
    with pytest.raises(InputError, match=complaint):
        matrix(forge, text)


def test_selection_takes_patterns_and_negations_and_refuses_one_that_matches_nothing(forge):
    found = matrix(forge, "axes: {profile: [host, host-gpu, rpi3]}")
    assert names(found.select(["HOST*", "!*-gpu"])) == ["host"]
    assert names(found.select(["!host*"])) == ["rpi3"]
    assert names(found.select(["rpi3,host"])) == ["host", "rpi3"]
    for patterns in (["host", "rpi33"], ["!*"]):
        with pytest.raises(InputError):
            found.select(patterns)


@given(st.integers(0, 40), st.integers(1, 12))
def test_shards_cover_every_cell_once(count, parts):
    cells = [Cell(f"p{number:02}") for number in range(count)]
    shards = [shard(cells, f"{index + 1}/{parts}") for index in range(parts)]
    assert sorted(name for part in shards for name in names(part)) == names(cells)
    assert max(map(len, shards)) - min(map(len, shards)) <= 1


@pytest.mark.parametrize("spec", ["0/2", "3/2", "1", "a/b", "1/0"])
def test_a_bad_shard_is_refused(spec):
    with pytest.raises(InputError):
        shard([], spec)


def test_overrides_that_read_alike_get_different_names():
    texts = ("copts=-O2", "copts=-o2", "copts=+O2", "copts=O2", "copts=../o2", "copts=" + "a" * 300)
    found = {build_name("p", [text]) for text in texts}
    assert len(found) == len(texts)
    assert all("/" not in name and len(name) < 120 for name in found)


@given(st.integers(1, 256), st.integers(3, 1024), st.integers(1, 50))
def test_builds_together_fit_the_cores_and_the_memory(cores, gigabytes, cells):
    it = share(cores, gigabytes * GIB, cells, None, None)
    assert 1 <= it.builds <= cells
    assert it.builds * it.jobs <= cores
    assert it.builds * (BAZEL_MEMORY + it.jobs * JOB_MEMORY) <= gigabytes * GIB


def test_a_large_machine_runs_several_builds_unless_the_site_limits_it():
    assert share(2, 24 * GIB, 9, None, None) == Share(1, 2)
    assert share(32, 64 * GIB, 9, None, None) == Share(8, 4)
    assert share(32, 64 * GIB, 9, 6, None) == Share(1, 6)


def test_the_built_in_matrix_covers_every_profile_and_passes_lint(forge):
    found = load_matrix(forge.catalog)
    assert set(forge.catalog.names(Profile)) <= set(names(found.cells))
    for cell in found.cells:
        variant = load_variant(forge.catalog, cell.profile, cell.overrides)
        findings = lint(make_plan(variant), forge.catalog.every(LintRules))
        assert not [str(it) for it in findings if it.blocks], cell.name
        assert bool(cell.not_built) == (cell.name in ("ios-coreml", "rpi3-ruy-tf2.2"))
        has_device = variant.platform.system.os == "linux" and not cell.not_built
        is_excused = last_match(cell.name, found.required_checks) or cell.not_built
        assert bool(has_device) != bool(is_excused), cell.name


def test_a_log_stays_data_in_every_report(tmp_path, monkeypatch, capsys):
    text = "::error::no\n\x1b[0Ksection_end:1:a\r\x00 ]]> \uffff | <img>"
    (tmp_path / "log").write_text(text)
    outcome = CellResult(name="a", state="failed", detail="x | <img>\ny", log=str(tmp_path / "log"))
    assert "]]>" in ElementTree.fromstring(junit_xml([outcome])).find(".//system-out").text
    assert r"x \| \<img\>" in job_summary([outcome])
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    show_finished(outcome)
    lines = capsys.readouterr().err.splitlines()
    token = lines[1].removeprefix("::stop-commands::")
    assert 1 < lines.index("::error::no") < lines.index(f"::{token}::")
    assert "\x1b" not in "".join(lines)


@pytest.mark.parametrize(
    ("rule", "error"),
    [
        ("rpi3_ruy: [parity]", "matrix.yml:2: 'rpi3_ruy' matches no build .* 'rpi3-ruy'"),
        ("rpi3-ruy: [party@pi]", "'party' is not a kind of check.* 'parity'"),
        ("RPI3-*: [parity@pi]", ""),
        ("rpi2+copts*: [parity@pi]", ""),
    ],
)
def test_required_checks_must_name_a_build_and_a_kind_of_check(forge, rule, error):
    text = f"axes: {{profile: rpi3-ruy}}\nrequired_checks: {{{rule}}}\n"
    (forge.catalog.project / "configs/matrix.yml").write_text(text)
    if error:
        with pytest.raises(InputError, match=error):
            load_matrix(forge.catalog)
    else:
        assert list(load_matrix(forge.catalog).required_checks.values()) == [("parity@pi",)]
