"""The process that `reference` starts: makes the calls in a folder, and writes a file for each."""

import pickle
import resource
import sys
from pathlib import Path

from tflite_forge.base.errors import ForgeError
from tflite_forge.base.files import write_atomically
from tflite_forge.models.reference.litert import REFUSALS
from tflite_forge.models.reference.process import ReferenceRefused


def main(folder: Path) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number, (model, call) in enumerate(pickle.loads((folder / "calls").read_bytes())):
        try:
            result = call()
        except ForgeError as error:
            result = error
        except REFUSALS as error:
            cause = " ".join(str(error).split())[:500] or "it ran out of memory"
            result = ReferenceRefused(
                f"The reference interpreter cannot run {model}: {cause}",
                "Check the inputs' shapes and values. `inspect` lists the model's operators.",
            )
        write_atomically(folder / str(number), pickle.dumps(result))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
