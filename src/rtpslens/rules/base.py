"""The three kinds of rule, and the problem that each of them gives back."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from msgspec import Struct as Record

from ..common.wording import listed
from ..model import Evidence, Participant, System
from ..model.breaks.base import Break, Kind, Party

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")

#: The kinds of break that can come of samples that do not get through to a reader.
UNDELIVERED: tuple[Kind, ...] = ("not-sent", "refused", "stalled", "lost", "storm", "repaired")
#: The kinds that can come of packets that do not get through to a participant.
UNREACHED: tuple[Kind, ...] = (
    "handshake",
    "unanswered",
    "discovery-stalled",
    "unicast-stopped",
    "lost-in-transit",
    *UNDELIVERED,
)


class Problem(Record, eq=False):
    """A finding as a rule states it. Times are nanoseconds on the capture's clock."""

    severity: Severity
    subjects: Sequence[Party]
    frames: Sequence[Evidence | int]
    """Frame references. One that is 0 stands for no frame, and is dropped."""
    message: str
    fix: str
    """A symptom may leave it empty. The engine then advises the checks that tell the remaining causes apart."""
    details: Sequence[str] = ()
    start: int | None = None
    """When the trouble began. If the rule does not say, it is the time when the last subject appeared."""
    end: int | None = None
    """When the trouble ended, or None if it lasts."""
    culprits: Sequence[Party] = ()
    """For a cause: the participants and endpoints whose breaks it explains."""
    peers: Sequence[Party] = ()
    """For a cause: if given, it explains only the breaks between a culprit and one of these."""
    breaks: Sequence[Break] = ()
    """The breaks that it accounts for. The engine adds those that a cause explains, and those of its effects."""
    effects: Sequence[str] = ()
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
            self.severity, self.doubt = "info", doubt
            self.message += f" This is not certain: {doubt}."
        return self


class Rule(Record, frozen=True, eq=False):
    name: str
    """Lower-case words with hyphens between them, such as `wrong-interface`."""
    page: str | None
    """Its manual page in Markdown. The first line sums the rule up."""


class Check(Rule, frozen=True, eq=False):
    """A rule on something other than discovery and delivery: identities, clocks, load, or the application."""

    check: Callable[[System], Iterable[Problem]]
    can_follow: bool = False
    """Whether a problem of this rule can be the effect of a break.

    It is then listed under the finding for an earlier break of one of its subjects.
    """


class Cause(Rule, frozen=True, eq=False):
    """A candidate cause of some kinds of break.

    `check` yields a problem when the capture shows the cause. `against` returns a frame when the capture rules it
    out. Otherwise the cause stays open. A problem that explains no break is only a risk, so it is lowered to info.
    """

    check: Callable[[System], Iterable[Problem]]
    explains: tuple[Kind, ...]
    against: Callable[[System, Break], Evidence | None] = lambda system, at: None
    stands_alone: bool = False
    """Whether the problem is a fault in itself, such as a GUID that two participants use. It then needs no break."""


class Symptom(Rule, frozen=True, eq=False):
    """Puts some kinds of break into words, and names no cause. Each problem lists its breaks in `breaks`."""

    describe: Callable[[System, list[Break]], Iterable[Problem]]
    kinds: tuple[Kind, ...]


def cite(frames: Iterable[int], proves: str, field: str = "") -> list[Evidence]:
    """Several frames that each prove the same thing."""
    return [Evidence(frame, proves, field) for frame in frames]


def labels_of(subjects: Iterable[Party]) -> str:
    """A vendor's own services are named last, since the list may be cut short."""
    ordered = sorted(subjects, key=lambda subject: isinstance(subject, Participant) and subject.is_service)
    return listed(subject.label for subject in ordered)


def is_singular(subjects: Iterable[Party]) -> bool:
    """Whether `labels_of` gives one name. Several subjects can share a label."""
    return len({subject.label for subject in subjects}) == 1


def nodes_sentence(participants: Iterable[Participant]) -> str:
    """Return a sentence that names the participants' ROS 2 nodes, if their labels leave some out."""
    participants = list(participants)
    nodes = [node for participant in participants for node in participant.nodes]
    return f" Its nodes are {listed(nodes, 8)}." if len(nodes) > len(participants) else ""
