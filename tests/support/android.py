"""Android libraries by GCC with the NDK's note, and artifact folders that hold them."""

import subprocess
import tarfile

from support.audits import PLAIN, library
from support.tiny import write_files
from tflite_forge.audit.run import audit_artifacts
from tflite_forge.base.cache import Cache
from tflite_forge.base.files import file_digest, staged_folder
from tflite_forge.build.manifest import MANIFEST, Artifacts, Manifest, ShippedFile
from tflite_forge.resolve.components import Component

SMALL_PAGES, LARGE_PAGES = (f"-Wl,-z,max-page-size={it}" for it in (4096, 16384))
_HERMES = "be46cc8cfcdd8376472f4ecf0e4a2548bb3986525559b1580494afc40e20ec2c"


def android_library(output, arch, *flags, api=24):
    fields = f'.long 8, 4, 1; .asciz \\"Android\\"; .long {api}'
    note = f'__asm__(".section .note.android.ident, \\"a\\", %note; .balign 4; {fields}; .text");\n'
    own = ["-mfloat-abi=softfp", "-march=armv7-a+fp"] if arch == "armv7" else [LARGE_PAGES]
    common = ("-nostdlib", "-Wl,--hash-style=both", "-Wl,--no-as-needed")
    if arch == "x86":  # The image has no compiler of its own for it.
        arch, own = "x86_64", ["-m32", *own]
    return library(output, note + PLAIN, *common, *own, *flags, arch=arch)


def android_build(forge, name, arch, libraries, *, headers=None, api=24, **more):
    """An audited artifact folder. `libraries` maps a file's name to its role and link options."""
    folder = forge.catalog.project / "elsewhere" / name
    facts = {}
    for file, (role, *flags) in libraries.items():
        android_library(folder / "lib" / file, arch, *flags, api=api)
        facts[f"lib/{file}"] = {"kind": "runtime" if "++" in file else "product", "role": role}
    texts = {"include/lite/c_api.h": "int answer(void);\n", "licenses/lite/LICENSE": "Test data."}
    write_files(folder, texts := texts | (headers or {}))
    facts |= {path: {"kind": "header" if path.endswith(".h") else "license"} for path in texts}
    files = [
        ShippedFile(path=path, sha256=file_digest(folder / path), size=1, owner=path, **it)
        for path, it in facts.items()
    ]
    manifest = Manifest(
        **{"forge_version": "0", "input_key": "0" * 64, "engine": "embedded", "source": "lite"}
        | {"tensorflow": "2.14.1", "toolchain": "ndk-r21e", "features": {"ruy": False}}
        | more,
        profile=name,
        platform=forge.catalog.platform("android", f"android-{api}", arch),
        inputs=[Component(kind="toolchain", name="ndk", version="21.4.7075529", digest="0" * 64)],
        files=files,
    )
    (folder / MANIFEST).write_text(manifest.model_dump_json())
    audit_artifacts(forge, Artifacts(folder, manifest)).save(folder)
    return folder


def hermes_aars():
    """Meta's JavaScript engine and the NDK's libc++, for four ABIs, from the makers' package."""
    cache = Cache.from_environment()
    folder = cache.area("test-inputs") / "hermes-engine-0.11.0"
    names = ["hermes-release.aar", "hermes-cppruntime-release.aar"]
    with cache.locked(folder):
        if not folder.is_dir():
            with staged_folder(folder) as staging:
                command = ["npm", "pack", "--silent", "hermes-engine@0.11.0"]
                package = staging / subprocess.check_output(command, cwd=staging, text=True).strip()
                assert file_digest(package) == _HERMES
                with tarfile.open(package) as tar:
                    for name in names:
                        content = tar.extractfile(f"package/android/{name}").read()
                        (staging / name).write_bytes(content)
                package.unlink()
    return [folder / name for name in names]
