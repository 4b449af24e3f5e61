"""The release gate. `release`, `matrix`, `profiles` and `evidence` all ask it, so they agree."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tflite_forge.base.credentials import holds_secret
from tflite_forge.base.errors import InputError
from tflite_forge.base.hints import profile_command
from tflite_forge.build.manifest import MANIFEST, Artifacts
from tflite_forge.config.forge import Forge
from tflite_forge.config.matrix import build_name, last_match
from tflite_forge.pipeline.outdated import Freshness, freshness
from tflite_forge.records.gate import DEFAULT_CHECKS, Blocker, check_blockers, with_audit
from tflite_forge.records.history import records_of, rejected_folder
from tflite_forge.records.results import Record

_MAX_CHANGES = 10


@dataclass(frozen=True)
class Standing:
    """Whether a build may be released: it may if there are no blockers."""

    artifacts: Artifacts
    required: tuple[str, ...]
    freshness: Freshness
    records: Sequence[Record]
    # Damage comes first, then failures, then changes to the inputs and missing passes.
    blockers: Sequence[Blocker]

    @property
    def is_broken(self) -> bool:
        """Whether something is wrong with the build, rather than just missing or old."""
        return any(it.reason in ("damaged", "failed") for it in self.blockers)


def required_of(artifacts: Artifacts, patterns: Mapping[str, Sequence[str]]) -> Sequence[str]:
    """The passes that a build needs, given the matrix's `required_checks`."""
    manifest = artifacts.manifest
    pattern = last_match(build_name(manifest.profile, manifest.overrides), patterns)
    return patterns[pattern] if pattern else DEFAULT_CHECKS


def standing_of(
    forge: Forge, artifacts: Artifacts, asked: str, required: Sequence[str]
) -> Standing:
    """`asked` is the name, file or folder by which the user named the build."""
    fresh = freshness(forge, artifacts, asked)
    blockers = list(_build_blockers(artifacts, fresh))
    records: Sequence[Record] = ()
    try:
        records = records_of(artifacts)
        blockers += check_blockers(artifacts, records, required)
    except InputError as error:
        blockers.append(Blocker("damaged", error.message, error.fix))
    blockers.sort(key=lambda it: (it.reason != "damaged", it.reason != "failed"))
    return Standing(artifacts, with_audit(required), fresh, records, blockers)


def _build_blockers(artifacts: Artifacts, fresh: Freshness) -> Iterator[Blocker]:
    manifest = artifacts.manifest
    sources = [word for it in fresh.checkouts.items() for word in ("--source", "{}={}".format(*it))]
    build = profile_command("build", fresh.profile, manifest.overrides, *sources)
    for path in artifacts.damaged():
        text = f"{path} changed or went missing after the build"
        yield Blocker("damaged", text, f"Run `{build}`, or copy the folder again.")
    fix = f"Run `{build}`, or undo the change."
    if not fresh.is_local:
        fix += " To release a build from elsewhere as it is, move it out of artifacts/."
    if (rejected := rejected_folder(artifacts.folder)).joinpath(MANIFEST).is_file():
        fix += (
            " A later build did not pass its checks. If they do not apply, withdraw them and "
            f"release it, with --profile {os.path.relpath(rejected)}."
        )
    for change in fresh.changes[:_MAX_CHANGES]:
        yield Blocker("outdated", f"it is not up to date: {change}", fix)
    for it in manifest.substitutions:
        text = f"it has {it.used} in place of {it.wanted}, and a release is always --strict"
        yield Blocker("unfit", text, "Build again with --strict.")
    # A build by an older release of forge may have accepted one.
    if holds_secret(" ".join((*manifest.flags, *manifest.overrides))):
        text = "one of its flags holds a credential, which the release would publish"
        yield Blocker("unfit", text, "Remove the credential, revoke it, and build again.")
