"""The rules, and the engine that leads from each break to its cause. docs/own-rules.md shows how to add a rule."""

from ..model import Evidence
from ..model.breaks.base import Break
from .base import SEVERITIES, Cause, Check, Problem, Rule, Severity, Symptom
from .engine import judge
from .registry import RULES, STAGES, add, all_rules, load, page

__all__ = [
    "RULES", "SEVERITIES", "STAGES", "Break", "Cause", "Check", "Evidence", "Problem", "Rule", "Severity", "Symptom",
    "add", "all_rules", "judge", "load", "page",
]  # fmt: skip
