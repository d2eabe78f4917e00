"""Finds the compiled extensions that are older than their source."""

import re
from importlib.machinery import EXTENSION_SUFFIXES


def changed_since_the_build(source):
    """Return the source files under this folder that were changed after their extension was built."""
    changed = []
    for recipe in source.rglob("_compiled.pyx"):
        extension = recipe.with_suffix(EXTENSION_SUFFIXES[0])
        if extension.exists():
            included = [recipe.parent / name for name in re.findall(r'^include "(.*)"', recipe.read_text(), re.M)]
            changed += [file for file in (recipe, *included) if file.stat().st_mtime > extension.stat().st_mtime]
    return changed
