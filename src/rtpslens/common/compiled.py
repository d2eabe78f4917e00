"""Chooses between a package's Cython extension and the plain source that it is built from."""

import os
import sys
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any


def _unchanged(decorated: Any) -> Any:
    return decorated


#: What the plain source needs of the `cython` module. With it, Cython is needed only to build.
_PLAIN_CYTHON = SimpleNamespace(
    compiled=False,
    **dict.fromkeys(
        ("longlong", "ulonglong", "int", "uint", "uchar", "p_uchar", "p_ulonglong", "bint", "Py_ssize_t"), int
    ),
    double=float,
    const={int: int, float: float},
    declare=lambda kind, value=None, visibility=None: value,
    cast=lambda kind, value: value,
    exceptval=lambda *value, check=False: _unchanged,
    auto_pickle=lambda wanted: _unchanged,
    **dict.fromkeys(("cclass", "cfunc", "ccall", "inline", "final", "no_gc"), _unchanged),
)


def is_compiled(package: str) -> bool:
    """Whether to import the package's `_compiled` extension. If not, its source can be imported after this call.

    Setting RTPSLENS_UNCOMPILED=1 chooses the source, for debugging. The extensions need a little-endian machine.
    """
    if not os.environ.get("RTPSLENS_UNCOMPILED") and sys.byteorder == "little" and find_spec(f"{package}._compiled"):
        return True
    if "cython" not in sys.modules and not find_spec("cython"):
        sys.modules["cython"] = _PLAIN_CYTHON  # type: ignore[assignment]
    return False
