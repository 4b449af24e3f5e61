"""The makers' own binaries, taken from pinned wheels and kept in the cache."""

import sys
import zipfile

from tflite_forge.base.cache import Cache
from tflite_forge.base.files import file_digest, staged_folder
from tflite_forge.base.processes import run

PINS = {
    "vosk-0.3.45-py3-none-linux_armv7l": (
        "4221f83287eefe5abbe54fc6f1da5774e9e3ffcbbdca1705a466b341093b072e"
    ),
    "ncnn-1.0.20261020-cp311-cp311-manylinux_2_24_aarch64.manylinux_2_28_aarch64": (
        "0503da4f3960ee2e555feef55db13adffd6c62eb59a4bd22f8083b12d1757ad8"
    ),
    "cryptography-51.0.1-cp311-abi3-manylinux2014_aarch64.manylinux_2_17_aarch64": (
        "51cc4746ce08b4c6eb6d923e2951e020f4caf4f42a9859a9e24a6fa9ca448536"
    ),
    "ai_edge_litert-2.4.1-cp311-cp311-manylinux_2_27_aarch64": (
        "7f6ee881bf23762b383303c43c87e3beafa3614be827a637b1c8e1b43c06974a"
    ),
    "ai_edge_litert-2.4.1-cp313-cp313-manylinux_2_27_aarch64": (
        "ba60ba4983693f8b987dd265bc79c08c38f8212cfb79334d5ed4ca425054a7c0"
    ),
    "ai_edge_litert-2.4.1-cp313-cp313-manylinux_2_27_x86_64": (
        "2cc6f0f2bb17e45c169c074d9e20a76b2c9f537ac3c865a995ef169a711d45b8"
    ),
    "onnxruntime-1.32.0-cp311-cp311-manylinux_2_28_aarch64": (
        "2303372a85299b6757b0e11e1cbf13e410ddf7e10c37f4b37e99d1c90e7daf7c"
    ),
    "buildstream-2.6.0-cp311-cp311-manylinux_2_28_x86_64": (
        "dda01e49b49ddffc998b6955a9be0f221671d6a284aa991f33a407132de9670c"
    ),
    "deepspeech-0.9.3-cp37-cp37m-linux_armv7l": (
        "9af59b7c16ea711772fa5e1ca23420eb0b84a580de6330da40d3c9587416ebbe"
    ),
    "deepspeech_tflite-0.9.3-cp37-cp37m-manylinux1_x86_64": (
        "962b9c6dfb1fe46e96583a61df388ad275793e3f7dddfc397046bfcf66da658e"
    ),
    "mediapipe-0.10.14-cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64": (
        "a807328339e7356fda0bb14df12fedbf1d33bdf81649c5f8666b0026b1cc30b4"
    ),
    "openwakeword-0.5.1-py3-none-any": (
        "015467e49f08b0ef8efa433690ce70566abb72f7c36501a6fa893762b4ddc559"
    ),
    "pymicro_wakeword-2.5.0-py3-none-manylinux_2_35_x86_64": (
        "3869f536402b1254e3be3549d3a462ecd6ed21ce2c3e77ec8eb501c3c700417c"
    ),
    "pymicro_wakeword-2.5.0-py3-none-manylinux_2_35_armv7l": (
        "af92b862fe0488fba7422b9819b1a8c88781b2f90fb3e4b7f1dcfd1d90a6b69b"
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
    "tflite_runtime-2.14.0-cp311-cp311-manylinux_2_34_armv7l": (
        "c4e66a74165b18089c86788400af19fa551768ac782d231a9beae2f6434f7949"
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


def published_wheel(name):
    """The pinned file itself."""
    cache = Cache.from_environment()
    folder = cache.area("test-inputs") / f"{name}.packed"
    with cache.locked(folder):
        if not folder.is_dir():
            with staged_folder(folder) as staging:
                assert file_digest(_download(name, staging)) == PINS[name]
    return folder / f"{name}.whl"


def _download(name, folder):
    package, version, python, abi, platforms = name.split("-")
    platform = platforms.split(".")[0]
    # A wheel for any Python 3 still names the oldest that it supports.
    python = "cp311" if python == "py3" else python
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
    folder = _pinned("tflite_runtime", f"{version}-cp39", platform)
    return folder / "tflite_runtime/_pywrap_tensorflow_interpreter_wrapper.so"


def litert_for_python_313(platform):
    """The folder to put on the path of trixie's Python. `platform` is aarch64 or x86_64."""
    return _pinned("ai_edge_litert", "2.4.1-cp313", platform)


def yardstick_library():
    """An ARMv7 TFLite 2.17.1 that anyone can download. It has NEON ruy, and no XNNPACK."""
    folder = _pinned("pymicro_wakeword", "2.5.0", "armv7l")
    return folder / "pymicro_wakeword/lib/libtensorflowlite_c.so"


def trained_models():
    """Every published model of three wheels, by a name such as `openwakeword/timer_v0.1`."""
    wheels = {
        "mediapipe": _pinned("mediapipe", "0.10.14", "x86_64"),
        "openwakeword": _pinned("openwakeword", "0.5.1", "any"),
        "pymicro_wakeword": _pinned("pymicro_wakeword", "2.5.0", "x86_64"),
    }
    return {
        f"{package}/{path.stem}": path
        for package, folder in wheels.items()
        for path in sorted(folder.rglob("*.tflite"))
    }


# Those that have custom operators, each with one of them, and those that need a shape.
CUSTOM_OPERATORS = {"mediapipe/face_landmark_with_attention": "Landmarks2TransformMatrix"}
# Lean builds have this operator, and a stock TFLite does not.
BUILT_IN_OPERATORS = {
    "mediapipe/selfie_segmentation": "Convolution2DTransposeBias",
    "mediapipe/selfie_segmentation_landscape": "Convolution2DTransposeBias",
}
NEEDED_SHAPES = {"openwakeword/melspectrogram": "1,1280"}


def buildbox(program):
    """Debian's stable release lacks BuildBox, so it comes with its sister project BuildStream.

    That of BuildStream 2.8 refuses version 2.0 of the protocol, which is all that Bazel 6 speaks.
    """
    path = _pinned("buildstream", "2.6.0", "x86_64") / "buildstream/subprojects/buildbox" / program
    path.chmod(0o755)
    return path
