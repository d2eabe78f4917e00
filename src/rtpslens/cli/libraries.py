"""Loads the libraries that read their settings from the environment, which the command of --run must not inherit."""

import os
from importlib import import_module


def _load(name: str, **settings: str) -> None:
    added = {variable: value for variable, value in settings.items() if variable not in os.environ}
    os.environ.update(added)
    try:
        import_module(name)
    finally:
        for variable in added:
            del os.environ[variable]


def load_numpy() -> None:
    """Load NumPy with one thread.

    By default it starts a thread for each core, which takes time and rules out a second process.
    """
    _load("numpy", OPENBLAS_NUM_THREADS="1")


def load_arrow() -> None:
    """Load Arrow with the system's allocator. Arrow's own keeps tens of megabytes that are no longer used."""
    _load("pyarrow", ARROW_DEFAULT_MEMORY_POOL="system")


def load_textual() -> None:
    """Load Textual with a high frame rate, since a key press waits up to one frame to be drawn."""
    _load("textual.constants", TEXTUAL_FPS="200")
