"""The program's entry point."""

import atexit
import gc
import signal
import sys


def main() -> None:
    # Block these signals until `orderly_ending` can handle them.
    signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
    # Imports create many objects and little garbage, so frequent collection only slows start-up.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from tflite_forge.cli.endings import orderly_ending

    with orderly_ending(as_json="--json" in sys.argv):
        from tflite_forge.cli import program

        program.main()


if __name__ == "__main__":
    main()
