"""What a rule gives back, and the ways of grouping that rules share."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Literal, TypeVar

from msgspec import Struct as Record

from ..common.wording import listed
from ..model import Endpoint, Participant

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
_T = TypeVar("_T")
_Timed = TypeVar("_Timed", Participant, Endpoint)


class Problem(Record):
    """A finding as a rule states it. `frames` are references; those that are 0 are dropped."""

    severity: Severity
    subjects: Sequence[Participant | Endpoint]
    frames: Sequence[int]
    message: str
    fix: str
    details: Sequence[str] = ()
    culprits: Sequence[Participant | Endpoint] = ()
    """Those whose later symptoms this explains."""
    is_symptom: bool = False
    """If an earlier problem explains one of its subjects, it is listed as an effect of that."""
    is_risk: bool = False
    """It is proved, but no harm to its subjects' topics is. So it does not count as the reason why one stops."""
    effects: Sequence[str] = ()
    affected: Sequence[Participant | Endpoint] = ()
    """The subjects of those effects."""

    def unless(self, doubt: str | None) -> "Problem":
        """For a problem that rests on a missing packet: only info, if there is a reason to doubt the capture."""
        if doubt:
            self.severity, self.culprits = "info", ()
            self.message += f" This is not certain: {doubt}."
        return self


def grouped(items: Iterable[_T], key: Callable[[_T], Hashable]) -> list[list[_T]]:
    """The items that share a key, in their order. Those whose key is None are left out."""
    groups: dict[Hashable, list[_T]] = defaultdict(list)
    for item in items:
        if (value := key(item)) is not None:
            groups[value].append(item)
    return list(groups.values())


def concurrent(participants: Iterable[_Timed], side: Callable[[_Timed], Hashable]) -> list[_Timed]:
    """Those that were alive together with one of another side."""
    found: dict[_Timed, None] = {}
    running: dict[Hashable, list[_Timed]] = defaultdict(list)
    for participant in sorted(participants, key=lambda participant: participant.seen):
        for key, others in running.items():
            met: list[_Timed] = (
                [other for other in others if other.together(participant)] if key != side(participant) else []
            )
            if met:
                found.update(dict.fromkeys(met))
                found[participant] = None
                running[key] = sorted(met, key=attrgetter("last"))[-1:]  # the rest are found already
        running[side(participant)].append(participant)
    return sorted(found, key=lambda participant: participant.seen)


def first_frames(participants: Iterable[Participant | Endpoint]) -> Iterator[int]:
    return ((participant.announced or participant.seen).frame for participant in participants)


def labels_of(subjects: Iterable[Participant | Endpoint]) -> str:
    return listed(subject.label for subject in subjects)
