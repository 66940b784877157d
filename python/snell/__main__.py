"""The `snell` command."""

import signal
import sys

from . import _snell


def main() -> None:
    # Python's own handler would put off Ctrl-C until the command ends.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_snell.main(["snell", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
