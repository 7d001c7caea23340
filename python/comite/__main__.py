"""The `comite` command."""

import signal
import sys

from ._comite import run_cli


def main() -> int:
    # Python's SIGINT handler only sets a flag, which is not checked until the command returns.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_cli(["comite", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
