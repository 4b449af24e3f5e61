"""The requests of the commands that fetch, build and release."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from tflite_forge.base.errors import InputError
from tflite_forge.config.option import Option, as_texts
from tflite_forge.request.base import (
    BUILT_PROFILE,
    PROFILE,
    Checkouts,
    DeviceName,
    DownloadingRequest,
    JsonRequest,
    Offline,
    Overrides,
    Request,
    as_assignments,
    as_checkouts,
    as_words,
    profiles_option,
)

UNTAGGED = "untagged"
ProfileName = Annotated[str, Option(PROFILE, "rpi3-ruy")]
Select = Annotated[
    tuple[str, ...],
    Option("Only the matrix builds whose names match. A leading ! excludes", "rpi*", "all"),
]
EngineName = Annotated[
    str, Option("auto, docker, podman or embedded", "embedded", "FORGE_ENGINE, or auto")
]
BundleFile = Annotated[
    Path | None,
    Option(
        "Take downloads from this archive, made by `fetch --bundle`. Implies --offline",
        "inputs.tar",
    ),
]
Strict = Annotated[
    bool, Option("Fail if a source or tool is unavailable, instead of using a fallback")
]
Refresh = Annotated[bool, Option("No effect, since every run retries a download that failed")]
Locked = Annotated[bool, Option("Fail if any input, flag or setting differs from the lock file")]
SkipChecks = Annotated[bool, Option("Do not run audit and smoke after building")]


class BuildRequest(DownloadingRequest):
    """Build a profile, then audit and smoke-test the binaries."""

    examples = ("--profile rpi3-ruy", "--profile rpi4-arm64 --set copts=-O3 --strict --dry-run")

    profile: ProfileName
    overrides: Overrides = ()
    sources: Checkouts = {}
    engine: EngineName = ""
    device: DeviceName = ""
    dry_run: Annotated[
        bool, Option("Print every step with its commands, and do nothing", command_line_only=True)
    ] = False
    strict: Strict = False
    refresh: Refresh = False
    skip_checks: SkipChecks = False
    locked: Locked = False
    bundle: BundleFile = None


class ShellRequest(Request):
    """Open a shell in a profile's build container."""

    examples = ("--profile rpi3-ruy",)

    profile: ProfileName
    overrides: Overrides = ()
    sources: Checkouts = {}
    engine: EngineName = ""
    run: Annotated[str, Option("Run this shell command", "bazel version", "a prompt")] = ""
    offline: Offline = False


class LockRequest(DownloadingRequest):
    """Record every input of a build in locks/, for `build --locked`."""

    examples = ("--profile rpi3-ruy --strict",)

    profiles: Annotated[tuple[str, ...], profiles_option(PROFILE, "the whole matrix")] = ()
    overrides: Overrides = ()
    select: Select = ()
    strict: Strict = False
    refresh: Refresh = False


class FetchRequest(LockRequest):
    """Download everything that a build and its checks need, without building."""

    examples = ("--profile rpi3-ruy --locked --bundle inputs.tar",)

    bundle: Annotated[
        Path | None,
        Option("Also write a .tar, .tar.gz or .tar.xz archive for `build --bundle`", "inputs.tar"),
    ] = None
    from_bundle: Annotated[
        Path | None, Option("Fill the cache from this archive instead of the network", "inputs.tar")
    ] = None
    locked: Locked = False
    engine: EngineName = ""


class MatrixRequest(DownloadingRequest):
    """Build and check every profile of the matrix, continuing after a failure."""

    examples = ("--list", "--select 'rpi*' --strict --junit junit.xml")

    select: Select = ()
    shard: Annotated[str, Option("Only part I of N, as I/N", "2/4", "all")] = ""
    failed: Annotated[bool, Option("Only the builds that did not pass last time")] = False
    file: Annotated[
        Path | None, Option("The matrix file", "nightly.yaml", "configs/matrix.yaml")
    ] = None
    list_only: Annotated[bool, Option("List the builds, and build nothing", flag="list")] = False
    dry_run: Annotated[bool, Option("The same as --list")] = False
    github: Annotated[bool, Option("List the builds as a GitHub Actions matrix")] = False
    junit: Annotated[Path | None, Option("Write JUnit XML to this file", "junit.xml")] = None
    summary: Annotated[
        Path | None,
        Option("Append a Markdown summary to this file", "summary.md", "GITHUB_STEP_SUMMARY"),
    ] = None
    parallel: Annotated[
        int | None,
        Field(ge=1),
        Option("How many builds run at once", "2", "as many as fit the machine"),
    ] = None
    engine: EngineName = ""
    device: DeviceName = ""
    strict: Strict = False
    locked: Locked = False
    bundle: BundleFile = None
    skip_checks: SkipChecks = False


class BisectRequest(DownloadingRequest):
    """Find the flags or the commit that broke a check."""

    examples = (
        "--good rpi3 --bad rpi3-ruy",
        "--profile rpi3 --source tensorflow=../tensorflow --good v2.14.0 --bad HEAD --restart",
    )

    good: Annotated[
        str, Option("The profile that passes. With --profile: the commit that passes", "rpi3")
    ]
    bad: Annotated[
        str, Option("The profile that fails. With --profile: the commit that fails", "rpi3-ruy")
    ]
    profile: Annotated[
        str, Option("Search commits, and build each with this profile", "rpi3", "search flags")
    ] = ""
    sources: Annotated[
        dict[str, Path],
        Option(
            "Your own checkout of a source tree, as NAME=DIR. The first one's commits are bisected",
            "tensorflow=../tensorflow",
            flag="source",
            parse=as_checkouts,
        ),
    ] = {}
    checks: Annotated[
        tuple[str, ...],
        Option(
            "What must pass: audit, smoke or build",
            "audit",
            "audit and smoke, unless --run is given",
            flag="check",
            parse=as_words,
        ),
    ] = ()
    run: Annotated[
        str,
        Option(
            "A command that tests $FORGE_ARTIFACTS, and exits 0 (good), 1 (bad) or 125 (skip)",
            "./check.sh",
        ),
    ] = ""
    device: DeviceName = ""
    engine: EngineName = ""
    overrides: Overrides = ()
    restart: Annotated[bool, Option("Forget the results of an interrupted search")] = False

    def check_combination(self) -> None:
        if self.profile and not self.sources:
            raise InputError("A search of commits needs --source NAME=DIR, with your checkout.")


def _as_list(value: Any) -> tuple[str, ...]:
    """Items separated by commas or spaces. Letter case is kept."""
    return tuple(word for text in as_texts(value) for word in text.replace(",", " ").split())


class ReleaseRequest(DownloadingRequest):
    """Pack checked builds as SDK archives, wheels and Debian packages, with SBOM and report."""

    examples = (
        "--profile rpi3-ruy --tag v1.0.0",
        "--tag v1.0.0 --locked --verify --require smoke@pi4",
    )

    profiles: Annotated[tuple[str, ...], profiles_option(BUILT_PROFILE, "the whole matrix")] = ()
    overrides: Overrides = ()
    select: Select = ()
    tag: Annotated[
        str, Option("The release's version, which its files and packages get", "v1.0.0", UNTAGGED)
    ] = ""
    output: Annotated[Path | None, Option("The folder to write", "dist", "releases/TAG")] = None
    previous: Annotated[
        str,
        Option(
            "The release that the report compares with: its tag, folder or release.json",
            "v0.9.0",
            "the highest lower version in releases/",
        ),
    ] = ""
    require: Annotated[
        tuple[str, ...],
        Option(
            "A check that must have passed, as KIND or KIND@DEVICE. Any failure blocks anyway",
            "parity@pi4",
            "the matrix's required_checks, or audit and smoke",
            parse=_as_list,
        ),
    ] = ()
    locked: Locked = False
    verify: Annotated[
        bool, Option("First build again without any cache, and explain any difference")
    ] = False
    strict: Annotated[
        bool,
        Option(
            "Has no effect: a release never accepts a substituted input", command_line_only=True
        ),
    ] = False
    engine: EngineName = ""
    skip_aar: Annotated[bool, Option("Do not combine Android builds into AARs")] = False
    skip_debs: Annotated[bool, Option("Do not write Debian packages")] = False
    withdraw: Annotated[
        tuple[str, ...],
        Option(
            "The ID of a failed check that should no longer block a release, or a model's file "
            "name for all of its failures. Needs --reason. "
            "Add --tag or --output to also pack the release",
            "1f3a9c2e07",
            command_line_only=True,
            # Keep an empty ID, to refuse it later. Dropping it would start a plain release.
            parse=lambda value: _as_list(value) or ("",),
        ),
    ] = ()
    reason: Annotated[
        str,
        Option(
            "Why the withdrawn checks do not apply. The report shows it",
            "We ship no GPU",
            command_line_only=True,
        ),
    ] = ""

    @property
    def version(self) -> str:
        return self.tag or UNTAGGED

    def check_combination(self) -> None:
        if self.reason and not self.withdraw:
            raise InputError("--reason needs --withdraw.", "Add the ID of the failed check.")


class DiffRequest(JsonRequest):
    """Compare two builds or releases. Fails if an export is gone or a newer glibc is needed."""

    examples = ("--old v1.0.0 --new rpi3-ruy", "--old rpi3 --new rpi3 --set copts=-O3 --plan")

    old: Annotated[
        str,
        Option(
            "A profile, an artifact folder, a release's folder or tag, or a release.json", "v1.0.0"
        ),
    ]
    new: Annotated[str, Option("What to compare with --old, in any of the same forms", "rpi3-ruy")]
    plan: Annotated[
        bool, Option("Compare only the settings, flags and sources of two profiles. Needs no build")
    ] = False
    overrides: Annotated[
        tuple[str, ...],
        Option(
            "Override a profile key on both sides, or only in --new if both name the same profile",
            "copts=-O3",
            flag="set",
            parse=as_assignments,
        ),
    ] = ()


class EvidenceRequest(JsonRequest):
    """Export or import the outcomes of real builds, which `profiles` then shows."""

    examples = ("--write evidence --profile rpi3-ruy", "--add evidence.zip")

    add: Annotated[
        tuple[Path, ...],
        Option(
            "Import the records in this folder, zip or file into configs/evidence", "evidence.zip"
        ),
    ] = ()
    write: Annotated[
        Path | None,
        Option("Write a record of each build attempted on this machine to this folder", "evidence"),
    ] = None
    profiles: Annotated[
        tuple[str, ...], profiles_option("With --write: only this profile", "the whole matrix")
    ] = ()
    select: Select = ()

    def check_combination(self) -> None:
        if bool(self.add) == bool(self.write) or (self.add and (self.profiles or self.select)):
            raise InputError(
                "Give either --add or --write. Only --write takes --profile or --select.",
                "Add --help to see its options.",
            )
