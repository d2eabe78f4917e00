"""One file a rule. Its docstring is its manual page, and its `check(system)` yields `Problem`s."""

from importlib import import_module
from types import ModuleType

from ..model import Endpoint, Life, System
from .base import SEVERITIES, Problem, Severity

#: By the stage at which data stops. They are in the order of what to fix first, so a cause precedes its symptoms.
STAGES = {
    "capture": ("capture-loss",),
    "discovery": (
        "guid-conflict",
        "process-restarted",
        "lease-expired",
        "discovery-server-silent",
        "initial-peer-range",
        "unreachable-locator",
        "one-way-discovery",
        "ros-distro-mix",
        "discovery-storm",
        "discovery-stalled",
    ),
    "match": (
        "domain-mismatch",
        "partition-mismatch",
        "type-mismatch",
        "key-mismatch",
        "qos-incompatible",
        "type-hash-mismatch",
    ),
    "delivery": (
        "guid-reused",
        "host-id-collision",
        "fragment-loss",
        "ip-fragmentation",
        "reader-stalled",
        "sample-loss",
        "retransmission-storm",
        "service-reply-race",
    ),
    "context": (
        "machine-id-cloned",
        "host-id-changed",
        "clock-step",
        "clock-skew",
        "burst-over-buffer",
        "needless-multicast",
        "shm-unverified",
        "ephemeral-domain-ports",
        "participant-id-reused",
    ),
}
RULES = tuple(rule for stage in STAGES.values() for rule in stage)

__all__ = ["RULES", "SEVERITIES", "STAGES", "Problem", "Severity", "judge", "page"]


def _module(rule: str) -> ModuleType:
    return import_module(f"{__name__}.{rule.replace('-', '_')}")


def page(rule: str) -> str:
    """Markdown, whose first line sums the rule up."""
    return (_module(rule).__doc__ or "").strip()


def judge(system: System) -> list[tuple[str, Problem]]:
    """One finding for each cause, the gravest first."""
    found: list[tuple[str, Problem]] = []
    causes: dict[Life | Endpoint, Problem] = {}
    for rule in RULES:
        for problem in _module(rule).check(system):
            involved = [who for s in problem.subjects for who in ((s, s.life) if isinstance(s, Endpoint) else (s,))]
            cause = next((causes[who] for who in involved if who in causes), None) if problem.is_symptom else None
            if cause:
                cause.effects = [*cause.effects, f"{rule}: {problem.message}"]
                cause.affected = [*cause.affected, *problem.subjects]
            else:
                found.append((rule, problem))
            for culprit in problem.culprits:
                causes.setdefault(culprit, cause or problem)
    return sorted(found, key=lambda item: SEVERITIES.index(item[1].severity))
