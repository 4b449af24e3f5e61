"""Layouts, diffs and explanations, on miniatures that the real compiler makes."""

import pytest
from support.compile import compile_binary

from tflite_forge.base.files import file_digest
from tflite_forge.build.manifest import Artifacts, Manifest, ShippedFile
from tflite_forge.release.clashes import _wheel_claims
from tflite_forge.release.diff import compare, paired
from tflite_forge.release.facts import facts_of
from tflite_forge.release.layouts import archives
from tflite_forge.release.rebuild import explain

_PUTS = '#include <stdio.h>\nint speak(void) { return puts("hello"); }'


def library(folder, source, *flags, name="libspeak.so"):
    return compile_binary(folder / "lib" / name, source, "-shared", "-fPIC", *flags)


def artifacts_of(forge, folder, files, board="rpi3", system="raspios-trixie", **more):
    for path in files:
        if not (folder / path).exists():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(f"text of {path}")
    manifest = Manifest(
        **dict.fromkeys(("forge_version", "input_key", "source", "toolchain", "engine"), "1"),
        profile="p",
        tensorflow="2.3.0",
        platform=forge.catalog.platform(board, system, "armv7"),
        files=[
            ShippedFile(path=path, sha256=file_digest(folder / path), size=1, **facts)
            for path, facts in files.items()
        ],
        **more,
    )
    return Artifacts(folder, manifest)


@pytest.fixture(scope="module")
def versions(shared_forge, tmp_path_factory):
    def facts(source):
        library(folder := tmp_path_factory.mktemp("version"), source)
        return facts_of(
            artifacts_of(shared_forge, folder, {"lib/libspeak.so": {"kind": "product"}})
        )

    return facts(_PUTS), facts(_PUTS + "\n#include <stdlib.h>\nint luck() { return arc4random(); }")


def failed(difference):
    return [check.name for check in difference.checks if check.state != "passed"]


def test_a_higher_glibc_floor_fails_and_a_new_export_does_not(versions):
    difference = compare(*versions)
    assert failed(difference) == ["required versions"]
    assert "GLIBC rose from 2.4 to 2.36, for lib/libspeak.so" in difference.checks[1].detail


def test_another_c_library_fails_and_a_versions_own_name_is_no_export(versions):
    def changed(**facts):
        binaries = {path: it.model_copy(update=facts) for path, it in versions[0].binaries.items()}
        return versions[0].model_copy(update={"binaries": binaries})

    musl = changed(floors={"musl": "1.2"})
    assert "musl 1.2 is new" in compare(versions[0], musl).checks[1].detail
    assert "GLIBC 2.4 is new" in compare(musl, versions[0]).checks[1].detail
    assert not failed(compare(musl, musl))
    by_gnu_ld, by_lld = changed(exports=("V_1@V_1", "f@V_1")), changed(exports=("f@V_1",))
    assert not failed(compare(by_gnu_ld, by_lld))


def test_a_removed_export_fails_and_a_lower_floor_does_not(versions):
    difference = compare(*reversed(versions))
    assert failed(difference) == ["exports"]
    assert difference.removed_exports == {"lib/libspeak.so": ["luck"]}


def test_a_build_that_a_release_drops_fails_and_one_that_it_adds_does_not(versions):
    one, two = versions[0], versions[0].model_copy(update={"name": "q"})
    assert paired([one, two], [one]).record.state == "failed"
    assert paired([one], [one, two]).record.state == "passed"


def test_android_gets_jnilibs_and_speech_the_flat_layout(forge, tmp_path):
    library(tmp_path, _PUTS, "-Wl,-soname,libdeepspeech.so", name="libdeepspeech.so")
    files = {
        "lib/libdeepspeech.so": {"kind": "product", "role": "speech", "owner": "speech"},
        "lib/libc++_shared.so": {"kind": "runtime"},
        "bin/forge_runner": {"kind": "product", "role": "runner", "owner": "forge_runner"},
        "include/deepspeech.h": {"kind": "header", "owner": "speech"},
        "licenses/deepspeech/LICENSE": {"kind": "license", "owner": "deepspeech"},
        "licenses/ndk/NOTICE": {"kind": "license", "owner": "ndk"},
        "models/private.tflite": {"kind": "model"},
    }
    android = artifacts_of(
        forge, tmp_path, files, "android", "android-21", source_family="deepspeech"
    )
    sdk, flat = archives(android, "1").values()
    assert sorted(name for name in sdk if name.endswith((".so", ".tflite"))) == [
        "p-1/jniLibs/armeabi-v7a/libc++_shared.so",
        "p-1/jniLibs/armeabi-v7a/libdeepspeech.so",
    ]
    assert not sdk["p-1/jniLibs/armeabi-v7a/libdeepspeech.so"].target
    assert b"/jniLibs/armeabi-v7a" in sdk["p-1/lib/pkgconfig/deepspeech.pc"].content
    assert sorted(flat) == [
        *("LICENSE", "THIRD_PARTY_LICENSES", "deepspeech.h", "libc++_shared.so"),
        "libdeepspeech.so",
    ]
    assert flat["LICENSE"].content == b"text of licenses/deepspeech/LICENSE"


def test_a_soname_that_is_not_the_file_name_gets_a_link(forge, tmp_path):
    library(tmp_path, _PUTS, "-Wl,-soname,libspeak.so.2")
    artifacts = artifacts_of(forge, tmp_path, {"lib/libspeak.so": {"kind": "product"}})
    [sdk] = archives(artifacts, "1").values()
    assert sdk["p-1/lib/libspeak.so.2"].target == "libspeak.so"


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (("built at 10:11:12", "built at 10:11:13"), "date or time"),
        (("/home/ann/tf/a.cc", "/home/bob/tf/a.cc"), "absolute path"),
    ],
)
def test_a_difference_is_traced_to_its_section_and_string(tmp_path, texts, cause):
    first, second = (library(tmp_path, _PUTS.replace("hello", it)).read_bytes() for it in texts)
    text = explain(first, second)
    assert "the sections .rodata differ" in text
    assert f"{texts[0]!r} became {texts[1]!r}" in text
    assert cause in text


@pytest.mark.parametrize(
    ("arch", "glibc_tag", "clashes"),
    [("armv6", "linux_armv6l", True), ("aarch64", "manylinux_2_28_aarch64", False)],
)
def test_only_a_plain_linux_wheel_clashes_with_one_for_musl(arch, glibc_tag, clashes):
    def claims(tag):
        digests = {f"wheel/a-1-cp39-abi3-{tag}.whl": tag}
        return dict(_wheel_claims(digests, "v1", arch, "board"))

    glibc, musl = claims(glibc_tag), claims(f"musllinux_1_2_{glibc_tag.rpartition('_')[2]}")
    assert any(musl.get(what, it) != it for what, it in glibc.items()) == clashes
