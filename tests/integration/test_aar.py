"""AARs that `release` writes, and anybody's AAR or APK under `audit --file`."""

import json
import tarfile
import zipfile

import pytest
from support.android import SMALL_PAGES, android_build, android_library, hermes_aars
from support.audits import check, faults
from support.cli import run_forge
from support.prefab import prefab_modules
from support.tiny import write_files

from tflite_forge.audit.packages.app_archive import read_manifest
from tflite_forge.audit.packages.apps import audit_apps
from tflite_forge.base.errors import CheckFailed, InputError
from tflite_forge.config.toolchains import Recipe
from tflite_forge.engine.base import Job, Mount
from tflite_forge.engine.embedded import EmbeddedEngine
from tflite_forge.release.run import ReleaseRequest, release
from tflite_forge.resolve.tools.rootfs import ensure_rootfs

C_API = {"liblite_c.so": ["tflite-c"]}
MANIFEST = """<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="a.b">
<uses-sdk android:minSdkVersion="{}"/><application android:extractNativeLibs="{}"/></manifest>"""


def released(forge, *folders, **options):
    request = ReleaseRequest.from_keywords(profiles=folders, tag="v1", require="audit", **options)
    return release(forge, request)[0]


def libraries_in(aar):
    return sorted(it for it in zipfile.ZipFile(aar).namelist() if it.startswith("jni/"))


def test_the_abis_of_one_source_make_one_aar(forge):
    folders = [
        android_build(forge, "old", "armv7", C_API, api=19),
        android_build(forge, "new", "aarch64", C_API | {"libextra.so": ["other"]}, api=21),
        android_build(forge, "pc", "x86_64", C_API, api=21, headers={"include/sse.h": ""}),
    ]
    aar = released(forge, *folders) / "lite-v1.aar"
    assert len(libraries_in(aar)) == 4
    [(name, abis)] = prefab_modules(aar).items()
    assert (name, {abi: it["api"] for abi, it in abis.items()}) == (
        "lite_c",
        {"armeabi-v7a": 19, "arm64-v8a": 21, "x86_64": 21},
    )
    assert (abis["x86_64"]["ndk"], abis["x86_64"]["stl"]) == (21, "none")
    assert abis["x86_64"]["headers"] - abis["arm64-v8a"]["headers"] == {"sse.h"}
    assert aar.name in (aar.parent / "SHA256SUMS").read_text()
    record = audit_apps(forge, [aar])
    assert (record.state, record.fingerprint["system"]) == ("passed", "android-19")
    assert "x86_64 lacks libextra.so, which another ABI has" in record.notes
    before = aar.read_bytes()
    assert (released(forge, *folders) / aar.name).read_bytes() == before


def test_two_builds_of_one_abi_do_not_share_an_aar(forge):
    shared = {"libc++_shared.so": ["other"], "liblite.so": ["tflite-cxx", "libc++_shared.so"]}
    folder = released(
        forge,
        android_build(forge, "a-cxx", "aarch64", shared),
        android_build(forge, "b-arm", "armv7", C_API),
        android_build(forge, "c-arm64", "aarch64", C_API),
    )
    assert set(prefab_modules(folder / "lite-v1.aar")["lite_c"]) == {"armeabi-v7a", "arm64-v8a"}
    assert prefab_modules(folder / "lite-a-cxx-v1.aar")["lite"]["arm64-v8a"]["stl"] == "c++_shared"


@pytest.mark.parametrize("waiver", ["audit-page-alignment", "audit-page-alignment.liblite_c.so"])
def test_no_waiver_gets_small_pages_into_an_aar(forge, waiver):
    libraries = {"liblite_c.so": ["tflite-c", SMALL_PAGES], "libextra.so": ["other"]}
    folder = android_build(forge, "wide", "aarch64", libraries, waivers={waiver: "for old phones"})
    with pytest.raises(CheckFailed, match=r"liblite_c\.so of wide .* 16 KB"):
        released(forge, folder)
    assert not (forge.catalog.project / "releases").exists()
    page = (released(forge, folder, skip_aar=True) / "report.html").read_text()
    assert "Waived" in page and "for old phones" in page and ".aar" not in page


def test_an_extra_library_with_its_own_waiver_is_left_out_and_reported(forge):
    libraries = C_API | {"libdsp.so": ["other", SMALL_PAGES]}
    with pytest.raises(CheckFailed, match="audit failed: page alignment"):
        released(forge, android_build(forge, "unwaived", "aarch64", libraries))
    waivers = {"audit-page-alignment.libdsp.so": "<prebuilt>"}
    folder = android_build(forge, "waived", "aarch64", libraries, waivers=waivers)
    arguments = ("release", "--profile", folder, "--require", "audit", "--tag", "v1")
    said = run_forge(*arguments, cwd=forge.catalog.project, expect=0).stdout
    assert "left out: arm64-v8a/libdsp.so" in said
    top = forge.catalog.project / "releases/v1"
    assert libraries_in(top / "lite-v1.aar") == ["jni/arm64-v8a/liblite_c.so"]
    assert "Reason: &lt;prebuilt&gt;" in (top / "report.html").read_text()


def test_an_aar_that_others_built_with_the_real_ndk(forge):
    engine, runtime = hermes_aars()
    report = json.loads(run_forge("audit", "--file", runtime, "--json", expect=1).stdout)
    assert report["fingerprint"]["abis"] == "arm64-v8a armeabi-v7a x86 x86_64"
    states = {it["name"]: it["state"] for it in report["checks"]}
    assert {name for name, state in states.items() if state in ("failed", "unable")} == {
        "arm64-v8a: page alignment",
        "x86_64: page alignment",
    }
    assert states["x86: machine"] == states["x86_64: machine"] == "passed"
    alone, together = (audit_apps(forge, it) for it in ([engine], [engine, runtime]))
    assert "libc++_shared.so" in check(alone, "x86: libraries").detail
    assert "libc++_shared.so" not in check(together, "x86: libraries").detail


def zip_of(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_each_fault_of_an_archive_is_named(forge, tmp_path):
    wide = android_library(tmp_path / "liba.so", "aarch64").read_bytes()
    members = {"AndroidManifest.xml": "\ufeff" + MANIFEST.format(21, "true")}
    members |= {f"jni/{abi}/liba.so": wide for abi in ("arm64-v8a", "x86_64", "mips")}
    aar = zip_of(tmp_path / "download.zip", members | {"jni/x86/libcut.so": wide[:100]})
    record = audit_apps(forge, [aar])
    assert set(faults(record)) == {
        "arm64-v8a: Android API level",
        "x86: libcut.so",
        "x86_64: machine",
    }
    assert check(record, "mips").state == "skipped"
    later = run_forge("audit", "--file", aar, "--system", "android-24", expect=1).stdout
    assert "passed   arm64-v8a: Android API level" in later


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({}, "no AndroidManifest.xml"),
        ({"AndroidManifest.xml": "<manifest"}, "cannot be read"),
        ({"AndroidManifest.xml": b"\3\0\x08\0" + bytes(12)}, "cannot be read"),
        ({"AndroidManifest.xml": "<manifest/>"}, "--system android-21"),
        ({"AndroidManifest.xml": "<a/>", "prefab/modules/a/libs/android.a/a.so": ""}, "abi.json"),
    ],
)
def test_an_archive_that_cannot_be_judged(forge, tmp_path, members, words):
    with pytest.raises(InputError) as refusal:
        audit_apps(forge, [zip_of(tmp_path / "a.aar", members)])
    assert words in str(refusal.value)


@pytest.mark.slow
def test_apks_that_googles_tools_packed(shared_forge, tmp_path):
    android_library(tmp_path / "lib/arm64-v8a/liba.so", "aarch64")
    recipe = Recipe(
        name="aapt",
        suite="bookworm",
        packages=("aapt", "zipalign", "dash"),
        alone=("android-framework-res",),
    )
    image = ensure_rootfs(shared_forge, recipe)
    script = """
        aapt package -M AndroidManifest.xml -I /usr/share/android-framework-res/*.apk -F $0.apk
        aapt add ${1:+-0 ""} $0.apk lib/arm64-v8a/liba.so; zipalign $2 $0.apk $0-aligned.apk
    """
    for name, extracts, packing, alignment, expected in (
        ("unpacked", "true", "", "4", {}),
        ("compressed", "false", "", "16384", {"arm64-v8a: packing": "failed"}),
        ("small", "false", "stored", "-p 4", {"arm64-v8a: packing": "failed"}),
        ("large", "false", "stored", "16384", {}),
    ):
        write_files(tmp_path, {"AndroidManifest.xml": MANIFEST.format(26, extracts)})
        command = ("sh", "-ec", script, name, packing, alignment)
        mounts = (Mount(tmp_path, "/work", writable=True),)
        job = Job(image.path, image.digest, command, mounts, workdir="/work")
        status, log = EmbeddedEngine().capture(job)
        assert status == 0, log
        record = audit_apps(shared_forge, [tmp_path / f"{name}-aligned.apk"])
        assert (faults(record), record.fingerprint["system"]) == (expected, "android-26")
    compiled = zipfile.ZipFile(tmp_path / "large.apk").read("AndroidManifest.xml")
    assert not read_manifest(compiled).extracts_libraries


@pytest.mark.parametrize(("arch", "pointer_size"), [("x86", 4), ("x86_64", 8)])
def test_an_sdk_tells_cmake_its_pointer_size(forge, arch, pointer_size):
    [archive] = released(forge, android_build(forge, "pc", arch, C_API)).glob("*.tar.xz")
    with tarfile.open(archive) as sdk:
        [name] = (it for it in sdk.getnames() if it.endswith("ConfigVersion.cmake"))
        assert f"VOID_P EQUAL {pointer_size})" in sdk.extractfile(name).read().decode()
