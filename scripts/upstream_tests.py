"""Runs TensorFlow's kernel tests and XNNPACK delegate tests on the objects that a profile ships.

Run it with .venv/bin/python. docs/correctness.md says what it checks.
"""

import argparse
import json
import os
import re
import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import yaml

from tflite_forge import api
from tflite_forge.base.errors import CheckFailed, ForgeError, InputError
from tflite_forge.base.files import remove, write_atomically
from tflite_forge.cli.console import open_forge
from tflite_forge.config.fields import Model
from tflite_forge.config.forge import Forge
from tflite_forge.config.platforms import DEBIAN_ARCH, TRIPLE
from tflite_forge.config.toolchains import Recipe
from tflite_forge.config.variant import Variant, load_variant
from tflite_forge.device.base import Outcome
from tflite_forge.device.capture import last_lines
from tflite_forge.device.select import open_device
from tflite_forge.pipeline.prepare import prepare_inputs
from tflite_forge.resolve.inputs import ResolveOptions
from tflite_forge.resolve.tools.rootfs import ensure_rootfs

OVERLAY = Path(__file__).resolve().parents[1] / "tests/upstream"
EXCEPTIONS = OVERLAY / "exceptions.yaml"
PROFILES = ("rpi3-ruy", "rpi4-arm64")
LITE = "tensorflow/lite"
# Each program, and the folder below LITE whose *_test.cc files it holds.
FOLDERS = {"kernels": "kernels", "xnnpack": "delegates/xnnpack"}
# Each run's program and environment. By default XNNPACK takes many nodes of the kernel tests.
RUNS = {
    "kernels": ("kernels", {}),
    "builtin": ("kernels", {"BUILTIN_ONLY": "1"}),
    "xnnpack": ("xnnpack", {}),
}
# Support code that the tests need and the library lacks: each program's units and their files.
SUPPORT = {
    "kernels": {
        "support": [
            "kernels/acceleration_test_util.cc",
            "kernels/internal/test_util.cc",
            "kernels/subgraph_test_util.cc",
            "kernels/test_delegate_providers.cc",
            "kernels/test_util.cc",
            "schema/schema_conversion_utils.cc",
            "simple_planner.cc",
            "tools/command_line_flags.cc",
            "tools/delegates/delegate_provider.cc",
            "tools/tool_params.cc",
        ],
        "converter": ["tools/versioning/op_version.cc", "tools/optimize/quantization_utils.cc"],
        "tools": ["tools/versioning/op_signature.cc", "profiling/memory_info.cc"],
    },
    "xnnpack": {
        "support": [
            "delegates/xnnpack/*_tester.cc",
            "delegates/xnnpack/test_util.cc",
            "schema/schema_conversion_utils.cc",
        ]
    },
}
# Files, a regular expression, and its replacement. hooks.h says what the hooks are for.
EDITS = (
    # Files that share a unit each get a namespace for their private names.
    ("*_test.cc", r"(?m)^namespace \{", "namespace {stem} {{"),
    ("*/strided_slice_tester.cc", r"\bComputeSize\b", "StridedSliceSize"),
    # See `sampled` in exceptions.yaml.
    ("kernels/add_test.cc", r"SubshardCount = 10;", "SubshardCount = 1021;"),
    # The delegate leaves a filter with several weights of -128 to the built-in kernel.
    (
        "*/quantized_transpose_conv_tester.cc",
        r"(std::generate\(filter_data.*uint8rng\);)",
        r"\1 if (!Unsigned()) for (auto& it : filter_data) it += it == 128;",
    ),
    # These would need Google Benchmark, Abseil and TensorFlow's core.
    ("*_test.cc", r'#include "benchmark/benchmark.h"', ""),
    ("*/random_ops_test.cc", r"absl::StrCat", "[](std::string a, auto b) {{ return a + b; }}"),
    ("tools/*", r"core/platform/logging.h", "tsl/platform/logging.h"),
    ("*/subgraph_test_util.cc", r"std::random_device rd", "std::mt19937 rd{{hooks::Seeds()()}}"),
    ("*", r"std::random_device", "hooks::Seeds"),
    ("kernels/test_util.cc", r"!specified_delegates\.empty\(\)", "hooks::BuiltinOnly()"),
    (
        "delegates/*_tester.cc",
        r"ASSERT_EQ\((\w+)->ModifyGraphWithDelegate\(delegate\), kTfLiteOk\)",
        r"ASSERT_TRUE(hooks::DelegateEveryNode(*\1, delegate))",
    ),
)
SECONDS_PER_RUN = 4 * 3600


class ListEntry(Model):
    """An entry of exceptions.yaml. Files are paths below LITE, and tests are name patterns."""

    reason: str
    arch: str = ""
    not_built: tuple[str, ...] = ()
    not_run: tuple[str, ...] = ()
    sampled: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()


def read_exceptions(arch: str, path: Path = EXCEPTIONS) -> list[ListEntry]:
    listed = (ListEntry.model_validate(it) for it in yaml.safe_load(path.read_text()))
    return [entry for entry in listed if entry.arch in ("", arch)]


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def disagreements(
    states: Mapping[str, str], files: Mapping[str, int], entries: Sequence[ListEntry]
) -> Iterator[str]:
    """Yields each result that differs from the list. `files` counts each file's built tests."""
    not_built = {file for entry in entries for file in entry.not_built}
    for file in sorted(not_built - files.keys()):
        yield f"{file} is listed, and does not exist"
    for file, count in files.items():
        if not count and file not in not_built:
            yield f"{file} has no test that was built, and is not listed"
    listed = [
        (pattern, "passed" if key == "sampled" else key)
        for entry in entries
        for key in ("not_run", "sampled", "skipped", "failed")
        for pattern in getattr(entry, key)
    ]
    for pattern, _ in listed:
        if not any(fnmatchcase(name, pattern) for name in states):
            yield f"{pattern} is listed, and matches no test"
    for name, state in states.items():
        expected = next((it for pattern, it in listed if fnmatchcase(name, pattern)), "passed")
        if state != expected:
            yield f"{name} {state}, and is " + (
                "not listed" if expected == "passed" else f"listed as {expected}"
            )


def unit_of(file: Path) -> str:
    """Parsing the headers takes longer than most test files do, so many share a unit."""
    # Patches change these headers most often, and then only this unit is compiled again.
    inner = r'#include ".*(internal/(reference|optimized)/|cpu_backend_|transpose_test_utils)'
    if re.search(inner, file.read_text()):
        return "internal"
    return next(it for it in ("a-b", "c-d", "e-l", "m-r", "s-z") if file.name[0] <= it[-1])


def edited(lite: Path, file: Path) -> str:
    name, text = file.relative_to(lite).as_posix(), file.read_text()
    for files, old, new in EDITS:
        if fnmatchcase(name, files):
            text = re.sub(old, new.format(stem=file.stem), text)
    return f'#line 1 "{LITE}/{name}"\n{text}\n'


def write_overlay(forge: Forge, variant: Variant, left_out: set[str], overlay: Path) -> list[str]:
    """Writes the test programs' sources. Returns the name of every test file, built or not."""
    trees = prepare_inputs(forge, variant, ResolveOptions()).trees
    lite, arch = trees[0].folder / LITE, variant.profile.arch
    suite = variant.platform.system.debian_suite
    if variant.source.merging is None or not suite:
        raise InputError(f"{variant.name} is not a lean profile for a system that Debian has.")
    recipe = Recipe(
        name=f"googletest-{suite}-{DEBIAN_ARCH[arch]}",
        suite=suite,
        architecture=DEBIAN_ARCH[arch],
        alone=("libgmock-dev", "libgtest-dev"),
    )
    usr = ensure_rootfs(forge, recipe).path / "usr"
    remove(overlay)
    shutil.copytree(OVERLAY, overlay, ignore=shutil.ignore_patterns(EXCEPTIONS.name))
    shutil.copytree(usr / "include", overlay / "googletest/include")
    for name in ("libgmock", "libgtest"):
        # Bazel links a .lo archive whole, so its place among the linker's inputs does not matter.
        shutil.copy(usr / "lib" / TRIPLE[arch] / f"{name}.a", overlay / f"googletest/{name}.lo")
    write_atomically(overlay / "units/trees.txt", " ".join(it.entry.path.name for it in trees))
    names = []
    for program, folder in FOLDERS.items():
        units: dict[str, list[Path]] = defaultdict(list)
        for unit, patterns in SUPPORT[program].items():
            units[unit] = [file for it in patterns for file in sorted(lite.glob(it))]
        for file in sorted((lite / folder).glob("*_test.cc")):
            names.append(f"{folder}/{file.name}")
            if names[-1] not in left_out:
                units[unit_of(file)].append(file)
        for unit, files in units.items():
            text = "".join(edited(lite, file) for file in files)
            write_atomically(overlay / f"units/{program}/{unit}.cc", text)
    return names


def build(forge: Forge, variant: Variant, profile: str, folder: Path) -> Mapping[str, Path]:
    """Builds the tests beside the profile's products, which decide how sources are merged."""
    with_tests = {
        "format": 1,
        "extends": str(Path(profile).resolve()) if Path(profile).is_file() else profile,
        "overlays": {"upstream_tests": "overlay"},
        "own_products": {it: {"label": f"//upstream_tests:{it}"} for it in FOLDERS},
        "products": list(FOLDERS),
        "bazel_flags": ["--keep_going"],
    }
    path = folder / f"{variant.name}-upstream-tests.yaml"
    write_atomically(path, yaml.safe_dump(with_tests))
    return api.build(path, skip_checks=True, forge=forge).files


def run_all(
    names: Sequence[str], start: Callable[[Sequence[str]], Outcome]
) -> dict[str, tuple[str, str]]:
    """Returns each test's state and output. After a crash, it restarts with the remaining tests."""
    results: dict[str, tuple[str, str]] = {}
    while left := [name for name in names if name not in results]:
        outcome, crashed = start(left), False
        for part in outcome.log.split("[ RUN      ] ")[1:]:
            name, _, output = part.partition("\n")
            end = re.search(rf"\[ +(OK|FAILED|SKIPPED) +\] {re.escape(name)}[ ,].*", output)
            if end:
                state = "passed" if end[1] == "OK" else end[1].lower()
                results[name] = (state, output[: end.end()])
            else:
                crashed = True
                results[name] = ("failed", f"{output}It ended with status {outcome.status}.")
        if not results.keys() & left or (outcome.status > 1 and not crashed):
            raise CheckFailed(
                f"The program ended with status {outcome.status} outside any test: "
                f"{last_lines(outcome.log)}"
            )
    return results


def start_program(
    forge: Forge, variant: Variant, program: Path, env: Mapping[str, str], names: Sequence[str]
) -> Outcome:
    with open_device(forge, "qemu", variant.platform, env=env, timeout=SECONDS_PER_RUN) as device:
        device.put({"tests": program, "flags": f"--gtest_filter={':'.join(names)}".encode()})
        return device.run(["./tests", "--gtest_flagfile=flags", "--gtest_also_run_disabled_tests"])


def list_tests(forge: Forge, variant: Variant, program: Path) -> dict[str, str]:
    """Maps each test's googletest name to its file below LITE."""
    with open_device(forge, "qemu", variant.platform) as device:
        device.put({"tests": program})
        outcome = device.run(["./tests", "--gtest_list_tests", "--gtest_output=json:list"])
        if not (listing := device.take("list")):
            raise CheckFailed(f"{program} does not list its tests: {last_lines(outcome.log)}")
    return {
        f"{suite['name']}.{test['name']}": test["file"].rpartition(f"{LITE}/")[2]
        for suite in json.loads(listing)["testsuites"]
        for test in suite["testsuite"]
    }


def check_profile(forge: Forge, profile: str, only: Sequence[str]) -> bool:
    variant = load_variant(forge.catalog, profile, ())
    entries = read_exceptions(variant.profile.arch)
    folder = forge.catalog.project / "artifacts/upstream-tests" / variant.name
    left_out = {file for entry in entries for file in entry.not_built}
    files = dict.fromkeys(write_overlay(forge, variant, left_out, folder / "overlay"), 0)
    programs = build(forge, variant, profile, folder)
    listings = {it: list_tests(forge, variant, programs[it]) for it in FOLDERS}
    files |= Counter(file for listing in listings.values() for file in listing.values())
    not_run = [pattern for entry in entries for pattern in entry.not_run]
    jobs, states = forge.site.jobs or os.cpu_count() or 1, {}
    for run, (program, env) in RUNS.items():
        names = {it: f"{run}/{Path(file).stem}/{it}" for it, file in listings[program].items()}
        names = {it: name for it, name in names.items() if not only or matches(name, only)}
        chosen = [it for it, name in names.items() if not matches(name, not_run)]
        start = partial(start_program, forge, variant, programs[program], env)
        results = dict.fromkeys(names, ("not_run", ""))
        with ThreadPoolExecutor(jobs) as pool:
            shares = (chosen[job::jobs] for job in range(jobs))
            for share in pool.map(partial(run_all, start=start), shares):
                results |= share
        log = (f"=== {names[it]}: {state}\n{text}\n" for it, (state, text) in results.items())
        write_atomically(folder / f"{run}.log", "".join(log))
        states |= {names[it]: state for it, (state, _) in results.items()}
        counts = Counter(state.replace("_", " ") for state, _ in results.values())
        summary = ", ".join(
            f"{counts[it]} {it}" for it in ("passed", "failed", "skipped", "not run")
        )
        print(f"{variant.name}, {run}: {len(results)} tests, {summary}", flush=True)
    if only:
        print(f"The output is in {folder}. With --only, results are not compared with the list.")
        return "passed" in states.values() and "failed" not in states.values()
    problems = list(disagreements(states, files, entries))
    print(f"{variant.name}: {len(left_out)} test files are not built. The output is in {folder}")
    print(*problems, f"{variant.name}: {len(problems)} disagree with {EXCEPTIONS}", sep="\n")
    return not problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profile", action="append", help=f"default: {' and '.join(PROFILES)}")
    parser.add_argument(
        "--only", action="append", default=[], help="a pattern such as 'builtin/add_test/*'"
    )
    options = parser.parse_args()
    try:
        forge = open_forge()
        passed = [check_profile(forge, it, options.only) for it in options.profile or PROFILES]
    except ForgeError as error:
        print(error.message, error.fix, sep="\n", file=sys.stderr)
        return error.exit_code
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
