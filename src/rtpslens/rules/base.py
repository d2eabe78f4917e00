"""What a rule gives back, and the words that rules share."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Literal, TypeVar

from msgspec import Struct as Record

from ..model import Endpoint, Life

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
_T = TypeVar("_T")


class Problem(Record):
    """A finding as a rule states it. `frames` are references; those that are 0 are dropped."""

    severity: Severity
    subjects: Sequence[Life | Endpoint]
    frames: Sequence[int]
    message: str
    fix: str
    details: Sequence[str] = ()


def listed(names: Iterable[str], most: int = 3) -> str:
    """`a`, `a and b`, `a, b and c`, or `a, b, c and 4 more`."""
    unique = list(dict.fromkeys(names))
    *head, last = unique if len(unique) <= most else [*unique[:most], f"{len(unique) - most} more"]
    return f"{', '.join(head)} and {last}" if head else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def duration(nanoseconds: float) -> str:
    seconds = nanoseconds / 1e9
    return f"{seconds * 1000:.0f} ms" if abs(seconds) < 1 else f"{seconds:,.1f} s".replace(".0 ", " ")


def grouped(items: Iterable[_T], key: Callable[[_T], Hashable]) -> list[list[_T]]:
    """The items that share a key, in their order. Those whose key is None are left out."""
    groups: dict[Hashable, list[_T]] = defaultdict(list)
    for item in items:
        if (value := key(item)) is not None:
            groups[value].append(item)
    return list(groups.values())


def concurrent(lives: Sequence[Life], side: Callable[[Life], Hashable]) -> list[Life]:
    """Those that were alive together with one of another side. `lives` are in order of first sight."""
    found: dict[Life, None] = {}
    running: dict[Hashable, list[Life]] = defaultdict(list)
    for life in lives:
        for key, others in running.items():
            met = [other for other in others if other.together(life)] if key != side(life) else []
            if met:
                found.update(dict.fromkeys([*met, life]))
                running[key] = [max(met, key=lambda other: other.last)]  # the rest are found already
        running[side(life)].append(life)
    return sorted(found, key=lambda life: life.seen)


def first_frames(lives: Iterable[Life]) -> Iterator[int]:
    return ((life.announced or life.seen).frame for life in lives)
