"""The requests of the commands that look after a project, its profiles and its machine."""

from pathlib import Path
from typing import Annotated

from tflite_forge.base.errors import InputError
from tflite_forge.config.fields import AnyCase
from tflite_forge.config.option import Option
from tflite_forge.request.base import (
    PROFILE,
    Checkouts,
    DownloadingRequest,
    JsonRequest,
    Overrides,
    Request,
    missing,
)

_GIT_URL = "git+https://git.example.com/tflite-forge@v0.2.0"


class InitRequest(JsonRequest):
    """Start a project with a profile, a matrix and a CI pipeline. Existing files are kept."""

    examples = ("--name my-pi --extends rpi4-arm64", f"--ci gitlab --install {_GIT_URL}")

    folder: Annotated[Path | None, Option("Where the project goes", "my-project", "here")] = None
    name: Annotated[str, AnyCase, Option("The name of its first profile", "my-pi")] = "my-board"
    extends: Annotated[str, Option("The profile to start from", "rpi3-ruy")] = "rpi4-arm64"
    ci: Annotated[
        str,
        Option("github, gitlab or none", "gitlab", "gitlab in a GitLab repository, else github"),
    ] = ""
    install: Annotated[
        str,
        Option(
            "The wheel or git URL from which the pipeline installs forge",
            _GIT_URL,
            "where this copy came from",
        ),
    ] = ""


class ProfilesRequest(JsonRequest):
    """Say which profile fits a board and its system, and how far each profile has been tested."""

    examples = ("", "--board rpi-zero2 --system raspios-bookworm", "--json")

    board: Annotated[str, Option("Only name the profiles for this board", "rpi4", "every Pi")] = ""
    system: Annotated[str, Option("Only name the profiles for this system", "alpine", "all")] = ""


class LintRequest(JsonRequest):
    """Find mistakes in a profile before building it."""

    examples = ("", "--profile rpi3-ruy --set copts=-O3")

    profile: Annotated[str, Option(PROFILE, "rpi3-ruy", "every profile")] = ""
    overrides: Overrides = ()

    def check_combination(self) -> None:
        if self.overrides and not self.profile:
            raise missing("--profile")


class RenderRequest(LintRequest):
    """Write a profile's Bazel options to bazelrc.d/PROFILE.bazelrc. With --set, print them."""

    examples = ("--profile rpi3-ruy --explain", "--check")

    stdout: Annotated[bool, Option("Print the options instead of writing the file")] = False
    explain: Annotated[bool, Option("Print the options, and where each comes from")] = False
    check: Annotated[
        bool, Option("Write nothing, and fail if a file in bazelrc.d is out of date")
    ] = False

    @property
    def prints(self) -> bool:
        return self.stdout or self.explain or bool(self.overrides)

    def check_combination(self) -> None:
        if self.check and self.prints:
            raise InputError(
                "--check compares the files in bazelrc.d with their profiles.",
                "Leave out --set, --stdout and --explain.",
            )
        super().check_combination()


class SchemaRequest(JsonRequest):
    """Print the JSON Schema of profiles, for editors."""


class DoctorRequest(DownloadingRequest):
    """Check that this machine can build, and say how to fix what is missing."""

    examples = ("", "--profile android-arm64")

    profile: Annotated[
        str, Option("Also check this profile's downloads, and try its toolchain", "android-arm64")
    ] = ""
    overrides: Overrides = ()
    sources: Checkouts = {}

    def check_combination(self) -> None:
        if (self.overrides or self.sources) and not self.profile:
            raise missing("--profile")


class CleanRequest(JsonRequest):
    """Free disk space. By default, remove Bazel's state and action cache."""

    examples = ("--dry-run", "--all")

    profile: Annotated[
        str, Option("Remove only this profile's artifacts and Bazel state", "rpi3-ruy")
    ] = ""
    everything: Annotated[
        bool, Option("Also remove downloads, images and every artifact folder", flag="all")
    ] = False
    dry_run: Annotated[bool, Option("Only list what would be removed")] = False


class TestRequest(Request):
    """Run tflite-forge's own tests, in a checkout."""

    examples = ("", "--full --no-skips")

    full: Annotated[bool, Option("Also run the slower tests, which make real builds")] = False
    no_skips: Annotated[bool, Option("Count a skipped test as failed")] = False
    match: Annotated[
        str, Option("Run only the tests whose names match, as with pytest's -k", "audit", "all")
    ] = ""
