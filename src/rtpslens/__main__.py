"""Runs the command line in a process that has nothing else to do."""

import atexit
import gc
import os
import sys
from contextlib import suppress


def run() -> None:
    """The process ends without taking the interpreter apart: the system takes the memory back much sooner."""
    gc.set_threshold(300_000)  # nearly everything that is made stays in use, so collecting early only costs time
    status: list[int] = []

    def leave() -> None:
        with suppress(OSError, ValueError):  # Python then reports it in its own way
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            if status:
                os._exit(*status)

    atexit.register(leave)  # the first to be registered is the last to run
    from .cli import main

    try:
        main()
    except SystemExit as end:
        if isinstance(end.code, int):
            status.append(end.code)
        raise


if __name__ == "__main__":
    run()
