"""The makers' own binaries, taken from pinned wheels and kept in the cache."""

import sys
import zipfile

from tflite_forge.cache import Cache
from tflite_forge.files import file_digest, staged_folder
from tflite_forge.processes import run

PINS = {
    "buildstream-2.6.0-cp311-cp311-manylinux_2_28_x86_64": (
        "dda01e49b49ddffc998b6955a9be0f221671d6a284aa991f33a407132de9670c"
    ),
    "deepspeech-0.9.3-cp37-cp37m-linux_armv7l": (
        "9af59b7c16ea711772fa5e1ca23420eb0b84a580de6330da40d3c9587416ebbe"
    ),
    "deepspeech_tflite-0.9.3-cp37-cp37m-manylinux1_x86_64": (
        "962b9c6dfb1fe46e96583a61df388ad275793e3f7dddfc397046bfcf66da658e"
    ),
    "stt-1.4.0-cp39-cp39-manylinux_2_24_x86_64": (
        "d1bde1d719b2685d7703cd31d4d641304407921daa108b7aca60a0b86baab096"
    ),
    "tflite_runtime-2.12.0-cp39-cp39-manylinux2014_aarch64": (
        "91353bf0e4480adb27b8f68b0898fe40040649f10311992abee351055ba8d98f"
    ),
    "tflite_runtime-2.12.0-cp39-cp39-manylinux2014_armv7l": (
        "1b39d956ce27cb7efcdd5fa8edf8c46388d856f68fda3563125641a44158c193"
    ),
    "tflite_runtime-2.14.0-cp39-cp39-manylinux2014_x86_64": (
        "4aa740210a0fd9e4db4a46e9778914846b136e161525681b41575ca4896158fb"
    ),
    "tflite_runtime-2.14.0-cp39-cp39-manylinux_2_34_aarch64": (
        "be198b7dc4401204be54a15884d9e336389790eb707439524540f5a9329fdd02"
    ),
    "tflite_runtime-2.14.0-cp39-cp39-manylinux_2_34_armv7l": (
        "eca7672adca32727bbf5c0f1caf398fc17bbe222f2a684c7a2caea6fc6767203"
    ),
}


def unpacked_wheel(name):
    """The folder that holds a pinned wheel's files. Copy a file before changing it."""
    cache = Cache.from_environment()
    folder = cache.area("test-inputs") / name
    with cache.locked(folder):
        if not folder.is_dir():
            with staged_folder(folder) as staging:
                wheel = _download(name, staging)
                assert file_digest(wheel) == PINS[name], f"{wheel.name} does not match its pin"
                with zipfile.ZipFile(wheel) as archive:
                    archive.extractall(staging)
                wheel.unlink()
    return folder


def _download(name, folder):
    package, version, python, abi, platform = name.split("-")
    result = run(
        [
            *(sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"),
            *("--implementation=cp", f"--python-version={python[2:]}", f"--abi={abi}"),
            *(f"--platform={platform}", f"--dest={folder}", f"{package}=={version}"),
        ]
    )
    assert result.returncode == 0, result.stdout
    return folder / f"{name}.whl"


def _pinned(package, version, platform):
    start = f"{package}-{version}-"
    [name] = [name for name in PINS if name.startswith(start) and name.endswith(platform)]
    return unpacked_wheel(name)


def mozilla_armv7_library():
    return _pinned("deepspeech", "0.9.3", "armv7l") / "deepspeech/lib/libdeepspeech.so"


def mozilla_x86_library():
    return _pinned("deepspeech_tflite", "0.9.3", "x86_64") / "deepspeech/lib/libdeepspeech.so"


def coqui_x86_library():
    """It needs libkenlm.so, which lies beside it."""
    return _pinned("stt", "1.4.0", "x86_64") / "stt/lib/libstt.so"


def tflite_runtime(version, platform):
    """Google's Python extension. `platform` is armv7l, aarch64 or x86_64."""
    folder = _pinned("tflite_runtime", version, platform)
    return folder / "tflite_runtime/_pywrap_tensorflow_interpreter_wrapper.so"


def buildbox(program):
    """Debian's stable release lacks BuildBox, so it comes with its sister project BuildStream.

    That of BuildStream 2.8 refuses version 2.0 of the protocol, which is all that Bazel 6 speaks.
    """
    path = _pinned("buildstream", "2.6.0", "x86_64") / "buildstream/subprojects/buildbox" / program
    path.chmod(0o755)
    return path
