"""Which of XNNPACK's microkernels a board picks, and which of those ran under qemu."""

import re
from bisect import bisect_right
from contextlib import contextmanager

from elftools.elf.elffile import ELFFile

from tflite_forge.run.python import DevicePython

# Runs on the device. It has XNNPACK fill every configuration, and prints the pointers in them.
PICK = """
import ctypes, sys
library, anchor, start, size, *initializers = sys.argv[1], *map(int, sys.argv[2:])
base = ctypes.cast(ctypes.CDLL(library).TfLiteVersion, ctypes.c_void_p).value - anchor
for address in initializers:
    ctypes.CFUNCTYPE(None)(base + address)()
words = (ctypes.c_size_t * (size // ctypes.sizeof(ctypes.c_size_t))).from_address(base + start)
print("picked", *{word - base for word in words if word > base})
"""
TRACE = "blocks.log"


class Coverage:
    def __init__(self, artifacts, library):
        debug = next((artifacts.folder / "debug").rglob(f"{library.path.split('/')[-1]}*"))
        with debug.open("rb") as stream:
            elf = ELFFile(stream)
            self.variables = elf.get_section_by_name(".bss").header
            symbols = elf.get_section_by_name(".symtab").iter_symbols()
            self.functions = {
                it.name: it["st_value"] for it in symbols if it["st_info"]["type"] == "STT_FUNC"
            }
        self.names = {address & ~1: name for name, address in self.functions.items()}
        self.starts = sorted(self.names)
        self.picked, self.ran = set(), set()

    def _at(self, addresses):
        found = (self.names[self.starts[bisect_right(self.starts, it) - 1]] for it in addresses)
        return {name for name in found if "_ukernel" in name}

    @contextmanager
    def watching(self, driver):
        """qemu logs each block of code the first time that it runs."""
        device, plain_run = driver.device, driver.device.run
        library = driver.installation.place(driver.file.path)
        numbers = [self.functions["TfLiteVersion"], self.variables.sh_addr, self.variables.sh_size]
        numbers += [v for k, v in self.functions.items() if re.fullmatch(r"xnn_init_\w+_config", k)]
        log = DevicePython(device).run("-c", PICK, library, *map(str, numbers)).log
        pointers = map(int, re.search(r"picked (.*)", log)[1].split())
        self.picked |= self._at(it for it in pointers if it & ~1 in self.names)

        def traced_run(command, env):
            tracing = {"QEMU_LOG": "in_asm", "QEMU_LOG_FILENAME": TRACE, "LD_DEBUG": "files"}
            outcome = plain_run(command, env | tracing)
            loaded = re.escape(library) + r".*link map\n.*base: (\w+)\s+size: (\w+)"
            base, size = (int(it, 16) for it in re.search(loaded, outcome.log).groups())
            blocks = {
                int(it, 16) - base for it in re.findall(rb"IN: .*\n(\w+):", device.take(TRACE))
            }
            self.ran |= self._at(it for it in blocks if self.starts[0] <= it < size)
            return outcome

        device.run = traced_run
        try:
            yield
        finally:
            del device.run

    def __str__(self):
        ran, missed = self.picked & self.ran, sorted(self.picked - self.ran)
        share = f"{len(ran)} of the {len(self.picked)} microkernels that these boards pick ran"
        return "\n  ".join(
            [f"{share} ({len(ran) / len(self.picked):.1%}). These did not:", *missed]
        )
