"""Make standard output behave on Windows as it does elsewhere."""

import errno
import io
import sys
from typing import Any


class _Output(io.FileIO):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            # Windows reports a pipe that its reader has closed as an invalid argument.
            if error.errno == errno.EINVAL:
                raise BrokenPipeError from None
            raise


def prepare_output() -> None:
    if any(stream and stream.isatty() for stream in (sys.stdout, sys.stderr)):
        import colorama

        # A console shows colour codes as text until it is told to obey them.
        colorama.just_fix_windows_console()
    if sys.stdout and not sys.stdout.isatty():
        output = io.BufferedWriter(_Output(sys.stdout.fileno(), "w", closefd=False))
        # Git Bash would keep a carriage return as part of `$(fraise remember ...)`.
        sys.stdout = io.TextIOWrapper(output, "utf-8", newline="\n")
