"""Starts the `yoke` command of a wheel. It lies outside the package, so as not to wait for NumPy's import."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "yoke", "yoke")
    os.execv(program, [program, *sys.argv[1:]])
