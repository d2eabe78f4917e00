"""How to add an optional dependency."""

import sys


def how_to_install(extra: str) -> str:
    """The command names our own Python, since a bare `pip` would replace the system's NumPy and not reach us."""
    return f"run `{sys.executable} -m pip install '.[{extra}]'` in the folder of rtpslens's source"
