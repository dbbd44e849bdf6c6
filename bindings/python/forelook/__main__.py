"""This is the `forelook` command, in the build that has no system libraries."""

import signal
import sys

from . import _native


def main() -> int:
    # Python's own handler would hold Ctrl-C back until the command had ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["forelook", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
