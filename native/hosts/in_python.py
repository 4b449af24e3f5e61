"""Runs forge_runner's command line inside this Python process."""

import ctypes
import os
import sys

print("host version", sys.version.split()[0], flush=True)
words = [os.fsencode(word) for word in sys.argv]
runner = ctypes.CDLL("./forge_runner.node")
sys.exit(runner.forge_main(len(words), (ctypes.c_char_p * len(words))(*words)))
