"""How to add an optional dependency."""

import sys


def how_to_install(extra: str) -> str:
    """Return the command that installs an extra.

    It names our own Python, since a bare `pip` may install into the system's Python instead.
    """
    return f"run `{sys.executable} -m pip install '.[{extra}]'` in the folder of rtpslens's source"
