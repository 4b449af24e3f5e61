"""The folder that Bazel builds in, from real inputs but without running Bazel."""

import json
from dataclasses import replace
from pathlib import Path

from support.tiny import FILES, write_files

from tflite_forge.build.select import new_builder
from tflite_forge.config.variant import load_variant
from tflite_forge.engine.embedded import EmbeddedEngine
from tflite_forge.pipeline.prepare import in_use
from tflite_forge.plan.plan import make_plan
from tflite_forge.resolve.components import Component
from tflite_forge.resolve.inputs import ResolveOptions, resolve_inputs


def resolved(tiny, /, *overrides, **checkouts):
    variant = load_variant(tiny.forge.catalog, "tiny", overrides)
    inputs = resolve_inputs(tiny.forge, variant, ResolveOptions(checkouts))
    return make_plan(variant, inputs.macro_readers), inputs


def prepare(tiny, work, plan, inputs, **options):
    new_builder(tiny.forge, plan, inputs, work).prepare_workspace(**options)


def as_upstream(plan):
    source = plan.variant.source.model_copy(update={"mode": "upstream"})
    return replace(plan, variant=replace(plan.variant, source=source))


def test_nothing_is_written_through_a_link_that_leaves_a_checkout(tiny, tmp_path):
    theirs = write_files(tmp_path / "theirs", {"file": "theirs"})
    checkout = write_files(tmp_path / "checkout", FILES)
    (checkout / "out").symlink_to(theirs)
    (checkout / "in").symlink_to("tiny")
    overlay = write_files(tmp_path / "overlay", {"file": "laid"})
    overlays = (f"overlays.{path}={overlay}" for path in ("out", "in"))
    prepare(tiny, tmp_path, *resolved(tiny, *overlays, tiny=checkout))
    assert (theirs / "file").read_text() == "theirs"
    assert (tmp_path / "workspace/root/out/file").read_text() == "laid"
    assert (tmp_path / "workspace/root/tiny/file").read_text() == "laid"


def test_an_inner_overlay_wins_and_no_overlay_is_merged(tiny, tmp_path):
    inner = write_files(tmp_path / "inner", {"file": "inner"})
    outer = write_files(tmp_path / "outer", {"tiny/file": "outer", "tiny/own.cc": ""})
    overlays = json.dumps({"tiny": str(inner), ".": str(outer)})
    prepare(tiny, tmp_path, *resolved(tiny, f"overlays={overlays}"))
    assert (tmp_path / "workspace/root/tiny/file").read_text() == "inner"
    settings = (tmp_path / "workspace/root/forge/settings.bzl").read_text()
    assert "tiny/two.cc" in settings and "tiny/own.cc" not in settings


def test_an_edit_in_a_shell_is_kept_for_shells_but_not_for_builds(tiny, tmp_path):
    plan, inputs = resolved(tiny)

    def edit_survives(**options):
        write_files(tmp_path, {"workspace/root/edit": ""})
        prepare(tiny, tmp_path, as_upstream(plan), inputs, **options)
        return (tmp_path / "workspace/root/edit").exists()

    prepare(tiny, tmp_path, as_upstream(plan), inputs, for_shell=True)
    assert edit_survives(for_shell=True)
    assert not edit_survives()
    # What ./configure wrote must last from one build to the next.
    assert edit_survives()


def test_upstream_builds_share_nothing_across_compilers(tiny, tmp_path):
    plan, inputs = resolved(tiny)

    def with_ndk(digest):
        ndk = Component(kind="toolchain", name="ndk", digest=digest)
        chosen = replace(inputs, components=(*inputs.components, ndk))
        builder = new_builder(tiny.forge, as_upstream(plan), chosen, tmp_path / "w")
        write_files(builder.state, {"out/object": ""})
        builder.write_rc(EmbeddedEngine())
        lines = (builder.run / "site.bazelrc").read_text().splitlines()
        [silo] = [line for line in lines if "cache-silo-key" in line]
        return silo, (builder.state / "out/object").exists()

    silo, _ = with_ndk("r21")
    assert with_ndk("r21") == (silo, True)
    other, kept = with_ndk("r25")
    assert other != silo and not kept


def test_a_build_protects_its_inputs_from_eviction(tiny):
    cache, (_, inputs) = tiny.forge.cache, resolved(tiny)
    tiny.pin_tree("tiny", ".", FILES | {"only here": str(tiny.folder)})
    unused = resolved(tiny)[1].trees[0].entry.path
    with in_use(tiny.forge, inputs):
        for path in (cache.root / "actions", *(it.path for it in inputs.entries), unused):
            with cache.if_idle(path) as idle:
                assert idle == (path == unused)


def test_only_files_of_the_pinned_release_are_merged(tiny, tmp_path):
    def units(*overrides, **checkouts):
        prepare(tiny, tmp_path, *resolved(tiny, *overrides, **checkouts))
        text = (tmp_path / "workspace/root/forge/settings.bzl").read_text()
        merged = json.loads(text.partition("=")[2])["merged"]
        assert all(merged["unit_options"][name] == ["-O1"] for name in merged["units"])
        return {Path(it).stem for it in merged["units"]["all"]}

    tiny.source["merging"]["options"] = {"all": ["-O1"]}
    tiny.pin_tree("tiny", ".", FILES | {"tiny/tiny.h": '#include "tiny/inner.h"\n'})
    assert units() == {"api", "forty", "main", "two"}
    assert units(tiny=write_files(tmp_path / "checkout", FILES)) == set()
    overlay = write_files(tmp_path / "overlay", {"inner.h": ""})
    assert units(f"overlays.tiny={overlay}") == {"forty", "two"}
    assert units(f"overlays.mine={overlay}") == {"api", "forty", "main", "two"}
    tiny.source["trees"]["tiny"]["origins"][0]["version"] = "another"
    tiny.save_source()
    assert units() == set()
