"""Writes translation units that include only the microkernels that an object file refers to.

Arguments: nm, the object, and for each unit its path and its candidates, joined by commas.
If this misses a microkernel, the link fails; it cannot cause a wrong result.
"""

import re
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).parent / "source"


def inclusion(path: str) -> str:
    line = f'#include "external/XNNPACK/source/{path}"\n'
    # Each assembly file includes the header that defines these macros, and it has no guard.
    return line + ".purgem BEGIN_FUNCTION\n.purgem END_FUNCTION\n" if path.endswith(".S") else line


def main(nm: str, configs: str, *units: str) -> None:
    wanted = set(subprocess.check_output([nm, "--undefined-only", configs], text=True).split())
    for unit in units:
        output, *paths = unit.split(",")
        texts = {path: (SOURCE / path).read_text() for path in paths}
        chosen = [it for it in paths if wanted & set(re.findall(r"xnn_\w*_ukernel\w*", texts[it]))]
        # An `.arch` directive also applies to the files that follow, so such files go last.
        chosen.sort(key=lambda path: ".arch " in texts[path])
        Path(output).write_text("".join(map(inclusion, chosen)))


main(*sys.argv[1:])
