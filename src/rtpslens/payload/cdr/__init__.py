"""The CDR decoder. Like the scanner, it is typed Python that Cython compiles where it can."""

import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

COMPILED = not os.environ.get("RTPSLENS_UNCOMPILED") and find_spec(f"{__name__}._compiled") is not None

if COMPILED and not TYPE_CHECKING:
    from ._compiled import SHOWN_ELEMENTS, Misfit, Path, Plan, Reader, Span, plan_of
else:
    from .plan import Plan, plan_of
    from .reader import SHOWN_ELEMENTS, Misfit, Path, Reader, Span

__all__ = ["COMPILED", "SHOWN_ELEMENTS", "Misfit", "Path", "Plan", "Reader", "Span", "plan_of"]
