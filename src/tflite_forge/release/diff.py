"""`diff`: compares two builds or releases, and fails on changes that would break their users."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tflite_forge.audit.subject import listing
from tflite_forge.base.errors import InputError
from tflite_forge.build.manifest import build_settings
from tflite_forge.config.fields import version_tuple
from tflite_forge.config.forge import Forge
from tflite_forge.config.matrix import build_name
from tflite_forge.config.merge import FLAG_LISTS
from tflite_forge.config.variant import load_variant
from tflite_forge.pipeline.declared import model_selection
from tflite_forge.pipeline.locate import NotBuilt, find_artifacts
from tflite_forge.plan.plan import make_plan
from tflite_forge.records.results import Check, Record
from tflite_forge.release.facts import BuildFacts, facts_of, find_index, read_index
from tflite_forge.request.building import DiffRequest
from tflite_forge.resolve.components import Component
from tflite_forge.resolve.declared import wanted_trees
from tflite_forge.resolve.inputs import local_components
from tflite_forge.resolve.lock import component_changes, flag_changes, flattened, value_changes

# Needing a newer version fails the diff. libgcc is exempt: its versions mostly reflect the arch.
_GATED = ("GLIBC", "GLIBCXX", "CXXABI", "musl", "Android API")


@dataclass(frozen=True)
class Difference:
    """How two builds differ. Each pair is (old, new), and None means absent."""

    old: str
    new: str
    settings: list[str]
    flags: list[str]
    sources: list[str]
    sizes: dict[str, tuple[int | None, int | None]]
    identical: list[str]
    removed_exports: dict[str, list[str]]
    added_exports: dict[str, list[str]]
    floors: dict[str, tuple[str | None, str | None]]
    timings: dict[str, tuple[float | None, float | None]]
    checks: list[Check]
    # The operators and tensor types that the build gained or lost, as sentences.
    selection: list[str]
    # The total size of the shared libraries.
    deployed: tuple[int, int]
    # For each binary, the bytes that each component or operator gained, largest change first.
    size_causes: dict[str, dict[str, int]]


@dataclass(frozen=True)
class BuildComparison:
    differences: list[Difference]
    removed: list[str]
    added: list[str]

    @property
    def record(self) -> Record:
        checks = [
            check.model_copy(update={"name": f"{it.new}: {check.name}"})
            for it in self.differences
            for check in it.checks
        ]
        gone = "the new release no longer has this build"
        checks += [Check(name=name, state="failed", detail=gone) for name in self.removed]
        return Record(kind="diff", digests={}, checks=tuple(checks))


def diff(forge: Forge, request: DiffRequest) -> BuildComparison:
    """Compares two sides, each a profile, an artifact folder or a release.

    Against a release, a single build is compared only with the build of the same name. Overrides
    apply to each side that is a profile, or only to the new side if both name the same profile.
    """
    old, new, overrides = request.old, request.new, request.overrides
    settings = (overrides if old != new else (), overrides)
    if request.plan:
        plans = ([_planned_facts(forge, *side)] for side in zip((old, new), settings, strict=True))
        return paired(*plans)
    indexes = [find_index(forge.catalog.project, side) for side in (old, new)]
    if overrides and all(indexes):
        raise InputError("--set changes a profile, and both sides are releases.")
    sides = [
        read_index(index).builds if index else (_built_facts(forge, side, changed),)
        for side, index, changed in zip((old, new), indexes, settings, strict=True)
    ]
    comparison = paired(*sides)
    if all(indexes):
        return comparison
    if not comparison.differences:
        raise InputError(f"{old} and {new} have no build of the same name.")
    return BuildComparison(comparison.differences, [], [])


def _built_facts(forge: Forge, side: str, overrides: Sequence[str]) -> BuildFacts:
    try:
        artifacts = find_artifacts(forge, side, () if Path(side).is_dir() else overrides)
    except NotBuilt as error:
        error.fix += " Or add --plan, to compare only settings, flags and sources."
        raise
    artifacts.require_intact()
    return facts_of(artifacts)


def _planned_facts(forge: Forge, profile: str, overrides: Sequence[str]) -> BuildFacts:
    """Describes a profile from its plan, without building it."""
    variant = load_variant(forge.catalog, profile, overrides)
    plan, bazel = make_plan(variant), variant.source.bazel
    inputs = [Component(kind="bazel", name="bazel", digest=bazel.version)]
    for name, tree in wanted_trees(variant).items():
        pin = tree.origins[0].pin
        inputs.append(Component(kind="source", name=name, version=tree.version, digest=pin))
    inputs += local_components(forge, variant)
    settings = build_settings(variant.platform, variant.source.name, variant.toolchain.name)
    shown_elsewhere = {
        *settings,
        *FLAG_LISTS,
        "name",
        "description",
        "proven",
        "models",
        "overlays",
    }
    others = variant.profile.model_dump(mode="json", exclude=shown_elsewhere, exclude_defaults=True)
    operators, tensor_types = model_selection(variant)
    return BuildFacts(
        name=build_name(variant.name, variant.overrides),
        settings=settings | dict(flattened("", others)),
        flags=tuple(flag.text for flag in plan.flags),
        inputs=tuple(inputs),
        operators=operators,
        tensor_types=tensor_types,
        custom_ops=tuple(variant.profile.custom_ops),
    )


def paired(old: Sequence[BuildFacts], new: Sequence[BuildFacts]) -> BuildComparison:
    """Compares builds of the same name."""
    if len(old) == len(new) == 1:
        return BuildComparison([compare(old[0], new[0])], [], [])
    before, after = ({build.name: build for build in side} for side in (old, new))
    differences = [compare(before[name], after[name]) for name in before if name in after]
    return BuildComparison(differences, sorted({*before} - {*after}), sorted({*after} - {*before}))


def compare(old: BuildFacts, new: BuildFacts) -> Difference:
    """Compares two builds. The checks are skipped for planned builds, which have no binaries."""
    removed, added = _missing_exports(old, new), _missing_exports(new, old)
    floors = {it: (old.floors.get(it), new.floors.get(it)) for it in old.floors | new.floors}
    selection = dict(_selection_changes(old, new))
    checks = [_exports_check(old, removed), _floors_check(new, floors), _operators_check(selection)]
    if not old.binaries:
        detail = "there are no binaries to compare"
        checks = [Check(name=it.name, state="skipped", detail=detail) for it in checks]
    sizes = [{path: it.size for path, it in side.binaries.items()} for side in (old, new)]
    return Difference(
        old=old.name,
        new=new.name,
        settings=list(value_changes(old.settings, new.settings)),
        flags=flag_changes(old.flags, new.flags),
        sources=list(component_changes(old.inputs, new.inputs)),
        sizes={it: (sizes[0].get(it), sizes[1].get(it)) for it in sorted(sizes[0] | sizes[1])},
        identical=[
            path
            for path, it in old.binaries.items()
            if path in new.binaries and new.binaries[path].sha256 == it.sha256
        ],
        removed_exports=removed,
        added_exports=added,
        floors=floors,
        timings={
            it: (old.timings.get(it), new.timings.get(it)) for it in old.timings | new.timings
        },
        checks=checks,
        selection=list(selection),
        deployed=(_shared_library_size(old), _shared_library_size(new)),
        size_causes={
            path: causes
            for path, binary in old.binaries.items()
            if path in new.binaries
            and (causes := _size_changes(binary.parts, new.binaries[path].parts))
        },
    )


def _shared_library_size(build: BuildFacts) -> int:
    shared = (
        it for path, it in build.binaries.items() if path.startswith("lib/") and ".so" in path
    )
    return sum(binary.size for binary in shared)


def _size_changes(old: dict[str, int], new: dict[str, int]) -> dict[str, int]:
    gains = {part: new.get(part, 0) - old.get(part, 0) for part in old | new} if old and new else {}
    return dict(sorted(((k, v) for k, v in gains.items() if v), key=lambda it: -abs(it[1])))


def _selection_changes(old: BuildFacts, new: BuildFacts) -> Iterator[tuple[str, bool]]:
    """Yields each change, and whether it is a loss."""
    lists = [("operator", old.operators, new.operators)]
    lists += [("tensor type", old.tensor_types or None, new.tensor_types or None)]
    if any(it.operators is None and any(i.kind == "model" for i in it.inputs) for it in (old, new)):
        # The first release of forge did not record what a selective build kept.
        lists = []
    if old.custom_ops is not None and new.custom_ops is not None:
        lists += [("custom operator", old.custom_ops, new.custom_ops)]
    for noun, before, after in lists:
        if before is None and after is not None:
            yield f"it became selective, and lost every {noun} but {', '.join(after)}", True
        elif before is not None and after is None:
            yield f"it has every {noun} now, and had only {', '.join(before)}", False
        elif before is not None and after is not None:
            yield from ((f"it lost the {noun} {it}", True) for it in before if it not in after)
            yield from ((f"it gained the {noun} {it}", False) for it in after if it not in before)


def _operators_check(changes: dict[str, bool]) -> Check:
    if losses := [text for text, is_loss in changes.items() if is_loss]:
        return Check(name="operators", state="failed", detail="; ".join(losses))
    return Check(name="operators", state="passed", detail="no operator or tensor type was lost")


def _missing_exports(having: BuildFacts, lacking: BuildFacts) -> dict[str, list[str]]:
    """Returns the exports that only `having` has. NAME@VERSION also satisfies a plain NAME."""
    missing = {}
    for path, binary in having.binaries.items():
        other = lacking.binaries[path].exports if path in lacking.binaries else ()
        offered = {*other, *(name.partition("@")[0] for name in other)}
        # GNU ld exports each version's own name, and lld does not.
        symbols = (it for it in binary.exports if len({*it.split("@")}) > it.count("@"))
        if names := [name for name in symbols if name not in offered]:
            missing[path] = names
    return missing


def _exports_check(old: BuildFacts, removed: dict[str, list[str]]) -> Check:
    if removed:
        detail = "; ".join(f"{path} lost {listing(names)}" for path, names in removed.items())
        return Check(name="exports", state="failed", detail=detail)
    if not (count := sum(len(binary.exports) for binary in old.binaries.values())):
        return Check(name="exports", state="skipped", detail="the old build exports nothing")
    return Check(name="exports", state="passed", detail=f"all {count} exports remain")


def _floors_check(new: BuildFacts, floors: dict[str, tuple[str | None, str | None]]) -> Check:
    # If the old build states no requirement at all, nothing is known about it.
    is_known = any(before for before, _ in floors.values())
    raised = [
        (f"{family} rose from {before} to {after}" if before else f"{family} {after} is new")
        + ", for "
        + listing(path for path, it in new.binaries.items() if it.floors.get(family) == after)
        for family, (before, after) in floors.items()
        if family in _GATED
        and is_known
        and version_tuple(after or "") > version_tuple(before or "")
    ]
    name = "required versions"
    if raised:
        return Check(name=name, state="failed", detail="; ".join(raised))
    if not any(before and after for before, after in floors.values()):
        return Check(name=name, state="skipped", detail="the builds have no requirement in common")
    return Check(name=name, state="passed", detail="no required version rose")
