import pytest
from support.cli import run_forge
from support.profiles import load

from tflite_forge.build.container import jobs_that_fit
from tflite_forge.config.catalog import BUILTIN_ROOT, Catalog
from tflite_forge.config.profile import Profile
from tflite_forge.config.variant import load_variant
from tflite_forge.engine.embedded import own_resources
from tflite_forge.plan.compilers import compiler_settings
from tflite_forge.plan.plan import make_plan

GEMV = "TFLITE_WITH_RUY_GEMV"


def texts(plan):
    return [flag.text for flag in plan.flags]


def test_the_committed_fragments_are_current_and_complete():
    run_forge("render", "--check", cwd=BUILTIN_ROOT, expect=0)
    written = sorted(path.stem for path in (BUILTIN_ROOT / "bazelrc.d").iterdir())
    assert written == Catalog(BUILTIN_ROOT).names(Profile)


def test_a_stale_fragment_fails_the_check_until_it_is_rendered(forge):
    def render(*options, expect):
        return run_forge(
            "render", "--profile", "mine", *options, cwd=forge.catalog.project, expect=expect
        )

    load(forge, "extends: rpi3\n")
    render(expect=0)
    render("--check", expect=0)
    load(forge, "extends: rpi3\ncopts: [-O3]\n")
    assert "stale: mine" in render("--check", expect=1).stderr
    assert "--copt=-O3  # configs/profiles/mine.yaml:2" in render("--explain", expect=0).stdout


def test_rpi3_and_rpi3_ruy_differ_only_in_ruy(forge):
    plain, ruy = (texts(make_plan(load(forge, f"extends: {it}\n"))) for it in ("rpi3", "rpi3-ruy"))
    assert set(plain) - set(ruy) == {"--define=tflite_with_ruy=false"}
    assert all("ruy" in flag.lower() for flag in set(ruy) - set(plain))


def test_the_profiles_own_flags_come_after_the_boards(forge):
    flags = texts(make_plan(load(forge, "extends: rpi3\ncopts: [-mfpu=neon-fp-armv8]\n")))
    assert flags.index("--copt=-mfpu=neon-vfpv4") < flags.index("--copt=-mfpu=neon-fp-armv8")


@pytest.mark.parametrize(
    ("readers", "overrides", "expected"),
    [
        (("a/b.cc", "c.c"), [], f"--per_file_copt=a/b[.]cc,c[.]c@-D{GEMV}"),
        (("a/b.cc", "a/b.h"), [], f"--copt=-D{GEMV}"),
        (("a/odd,name.cc",), [], f"--copt=-D{GEMV}"),
        ((), [], f"--copt=-D{GEMV}"),
        (("a/b.cc",), ["tuning.scope_macros=false"], f"--copt=-D{GEMV}"),
    ],
)
def test_a_macro_is_scoped_only_to_plain_source_files(forge, readers, overrides, expected):
    plan = make_plan(load(forge, "extends: rpi3-ruy\n", *overrides), {GEMV: readers})
    assert [flag for flag in texts(plan) if GEMV in flag] == [expected]


def test_merging_can_be_switched_off(forge):
    assert make_plan(load(forge, "extends: rpi3\n")).targets == ("//forge/merged",)
    plain = make_plan(load(forge, "extends: rpi3\n", "tuning.merge_units=false"))
    assert "//tensorflow/lite/tools/benchmark:benchmark_model" in plain.targets


def test_a_description_cannot_add_or_swallow_a_line(forge):
    def lines(description):
        plan = make_plan(load(forge, f"extends: rpi3\ndescription: {description}\n"))
        return plan.fragment().replace("\\\n", "").splitlines()

    for description in ('"a\\nbuild --evil"', "a \\"):
        assert lines(description)[3:] == lines("a")[3:]


@pytest.mark.parametrize(("cores", "gigabytes", "jobs"), [(2, 24, 2), (64, 8, 4), (4, 1, 1)])
def test_jobs_fit_the_memory(cores, gigabytes, jobs):
    assert jobs_that_fit(cores, gigabytes << 30) == jobs


def test_a_parent_control_groups_limits_count(tmp_path):
    (tmp_path / "ci/job").mkdir(parents=True)
    (tmp_path / "membership").write_text("0::/ci/job\n")
    (tmp_path / "ci/job/memory.max").write_text("max\n")
    assert own_resources(tmp_path, tmp_path / "membership")[1] > 1 << 28
    (tmp_path / "ci/memory.max").write_text(f"{1 << 28}\n")
    (tmp_path / "ci/cpu.max").write_text("50000 100000\n")
    assert own_resources(tmp_path, tmp_path / "membership") == (1, 1 << 28)


@pytest.mark.parametrize(
    ("profile", "is_inline"),
    [("rpi4-arm64-bullseye", True), ("rpi4-arm64-bookworm", False), ("rpi3-ruy-bullseye", False)],
)
def test_atomics_are_inline_only_where_libgcc_is_older_than_the_compiler(profile, is_inline):
    flags = compiler_settings(load_variant(Catalog(BUILTIN_ROOT), profile))["target"][
        "compile_flags"
    ]
    assert ("-mno-outline-atomics" in flags) == is_inline
