"""The CDR decoder. Like the scanner, it is typed Python that Cython compiles where it can."""

from typing import TYPE_CHECKING

from ...common.compiled import is_compiled

COMPILED = is_compiled(__name__)

if COMPILED and not TYPE_CHECKING:
    from ._compiled import SHOWN_ELEMENTS, MemberPath, Misfit, Plan, Reader, Span, plan_of
else:
    from .plan import Plan, plan_of
    from .reader import Misfit, Reader
    from .spans import SHOWN_ELEMENTS, MemberPath, Span

__all__ = ["COMPILED", "SHOWN_ELEMENTS", "MemberPath", "Misfit", "Plan", "Reader", "Span", "plan_of"]
