"""What a rule gives back, and the ways of grouping that rules share."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Literal, TypeVar

from msgspec import Struct as Record

from ..common.wording import listed
from ..model import Endpoint, Participant
from ..model import Evidence as Evidence
from ..model.basics.participants import concurrent as concurrent

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
_T = TypeVar("_T")


class Problem(Record):
    """A finding as a rule states it. Times are nanoseconds on the capture's clock."""

    severity: Severity
    subjects: Sequence[Participant | Endpoint]
    frames: Sequence[Evidence | int]
    """Frame references. One that is 0 stands for no frame, and is dropped."""
    message: str
    fix: str
    details: Sequence[str] = ()
    start: int | None = None
    """When the trouble began. If the rule does not say, `judge` takes the time when the last subject appeared."""
    end: int | None = None
    """When the trouble ended, or None if it lasts."""
    culprits: Sequence[Participant | Endpoint] = ()
    """The participants and endpoints whose later symptoms this problem explains."""
    is_symptom: bool = False
    """If an earlier problem explains one of the subjects, this one is listed as an effect of it."""
    peers: Sequence[Participant | Endpoint] = ()
    """The other ends of a symptom's paths. A problem that explains one of these explains the symptom too."""
    is_risk: bool = False
    """The problem is proved, but no harm to its subjects' topics is. So it is never the reason why a topic stops."""
    effects: Sequence[str] = ()
    affected: Sequence[Participant | Endpoint] = ()
    """The subjects of those effects."""
    lowered_from: Severity | None = None
    """The severity that the problem would have had, if doubt about the capture lowered it to info."""
    doubt: str | None = None
    """Why the capture cannot prove the problem."""

    @property
    def evidence(self) -> list[Evidence]:
        """The cited frames in the rule's order, each once."""
        cited: dict[int, Evidence] = {}
        for item in self.frames:
            evidence = item if isinstance(item, Evidence) else Evidence(item, "")
            if evidence.frame:
                cited.setdefault(evidence.frame, evidence)
        return list(cited.values())

    def unless(self, doubt: str | None) -> "Problem":
        """Lower a problem that rests on a missing packet to info, if there is a reason to doubt the capture."""
        if doubt and not self.doubt:
            self.lowered_from = None if self.severity == "info" else self.severity
            self.severity, self.culprits, self.doubt = "info", (), doubt
            self.message += f" This is not certain: {doubt}."
        return self


def cite(frames: Iterable[int], proves: str) -> list[Evidence]:
    """Several frames that each prove the same thing."""
    return [Evidence(frame, proves) for frame in frames]


def grouped(items: Iterable[_T], key: Callable[[_T], Hashable]) -> list[list[_T]]:
    """The items that share a key, in their order. Those whose key is None are left out."""
    groups: dict[Hashable, list[_T]] = defaultdict(list)
    for item in items:
        if (value := key(item)) is not None:
            groups[value].append(item)
    return list(groups.values())


def with_participants(subjects: Iterable[Participant | Endpoint]) -> list[Participant | Endpoint]:
    """The subjects, and the participant of each that is an endpoint."""
    subjects = list(subjects)
    return [*subjects, *(subject.participant for subject in subjects if isinstance(subject, Endpoint))]


def announcements(subjects: Iterable[Participant | Endpoint]) -> list[Evidence]:
    """The frame that first announced each subject, or else the first that shows it."""
    return [
        Evidence(subject.announced.frame, f"announces {subject.label}")
        if subject.announced
        else Evidence(subject.seen.frame, f"the first sign of {subject.label}")
        for subject in subjects
    ]


def labels_of(subjects: Iterable[Participant | Endpoint]) -> str:
    return listed(subject.label for subject in subjects)
