"""The `warpcheck` command: becomes the program that the wheel holds."""

import os
import signal
import sys
from typing import NoReturn

from warpcheck._program import PROGRAM, command_name, environment


def main() -> NoReturn:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(PROGRAM, [command_name(), *sys.argv[1:]], environment())


if __name__ == "__main__":
    main()
