"""Runs openWakeWord unchanged on an ARM wheel and on Google's for x86-64, and compares scores.

.venv/bin/python benchmarks/wake_word_app.py SPEECH.wav [PROFILE], with 16-bit mono sound at 16 kHz.
PROFILE is rpi3-python unless given. It needs Python 3.11, the newest that Google's wheel has.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.builds import built
from support.wheels import unpacked_wheel

from tflite_forge.config.forge import Forge
from tflite_forge.config.platforms import System
from tflite_forge.device.select import open_device
from tflite_forge.run.python import PYTHON_PACKAGES, DevicePython

IMPORTS = ("onnxruntime", "scipy", "tqdm", "requests")
LISTEN = """
import json, sys, numpy, openwakeword, tflite_runtime
numpy.random.seed(0)
frames = openwakeword.Model(inference_framework="tflite").predict_clip(sys.argv[1])
scores = {word: [float(frame[word]) for frame in frames] for word in frames[0]}
print("scores", json.dumps([tflite_runtime.__version__, numpy.__version__, scores]))
"""
TOLERANCE = 1e-3


def scores_in(log: str) -> dict[str, list[float]]:
    if "scores [" not in log:
        sys.exit(log)
    runtime, numpy, scores = json.loads(log.partition("scores ")[2].splitlines()[0])
    print(f"tflite_runtime {runtime} with NumPy {numpy}")
    return dict(scores)


def with_googles(application: Path, sound: Path) -> dict[str, list[float]]:
    with tempfile.TemporaryDirectory() as folder:
        packages = ("tflite-runtime==2.14.0", "numpy<2", "scikit-learn", *IMPORTS)
        install = ["-m", "pip", "install", "-q", f"--target={folder}", *packages]
        subprocess.run([sys.executable, *install], check=True, capture_output=True)
        env = os.environ | {"PYTHONPATH": f"{folder}:{application}", "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, "-S", "-c", LISTEN, sound]
        result = subprocess.run(command, env=env, capture_output=True, text=True)
    return scores_in(result.stdout + result.stderr)


def with_ours(
    application: Path, sound: Path, profile: str = "rpi3-python"
) -> dict[str, list[float]]:
    artifacts = built(profile)
    # Of Debian's releases, only trixie has all that openWakeWord imports.
    forge = Forge.open()
    trixie = forge.catalog.get(System, "raspios-trixie")
    platform = artifacts.manifest.platform.model_copy(update={"system": trixie})
    wheel = artifacts.folder / artifacts.with_role("wheel").path
    packages = [*PYTHON_PACKAGES, *(f"python3-{name}" for name in ("sklearn", *IMPORTS))]
    with open_device(forge, "qemu", platform, packages=packages) as pi:
        pi.put({wheel.name: wheel, "speech.wav": sound})
        python = DevicePython(pi)
        if (installed := python.install([wheel.name], "site")).status:
            sys.exit(installed.log)
        env = python.env | {"PYTHONPATH": f"site:{application}"}
        return scores_in(pi.run([*python.command, "-c", LISTEN, "speech.wav"], env, 1800).log)


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    given = unpacked_wheel("openwakeword-0.5.1-py3-none-any"), Path(sys.argv[1]).resolve()
    theirs, ours = with_googles(*given), with_ours(*given, *sys.argv[2:])
    errors = {word: np.abs(np.subtract(ours[word], it)).max() for word, it in theirs.items()}
    print("\n| Wake word | Frames | Highest score | Largest difference |\n|---|---|---|---|")
    for word, error in errors.items():
        print(f"| {word} | {len(ours[word])} | {max(ours[word]):.4f} | {error:.1e} |")
    if max(map(max, theirs.values())) < 0.5:
        sys.exit("No wake word is heard in this sound, so equal scores say little.")
    sys.exit(int(max(errors.values()) > TOLERANCE))


main()
