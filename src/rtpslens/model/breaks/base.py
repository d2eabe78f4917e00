"""A break is a place and a time at which discovery or delivery does not work. It says nothing of the cause."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from msgspec import Struct as Record
from msgspec.structs import replace

from ..basics.participants import Endpoint, Evidence, Participant

Party = Participant | Endpoint

Stage = Literal["announce", "reach", "endpoints", "match", "send", "receive", "use"]
#: What holds once each stage is proved, in their order. The stage `use` comes last, and can only be refuted.
STAGES: dict[Stage, str] = {
    "announce": "both participants announce themselves",
    "reach": "each participant's packets reach the other",
    "endpoints": "each participant knows the other's endpoint",
    "match": "the writer and the reader match",
    "send": "the writer sends samples",
    "receive": "the reader acknowledges them",
}
Harm = Literal["failed", "stopped", "degraded"]
HARMS: tuple[Harm, ...] = ("failed", "stopped", "degraded")

Kind = Literal[
    "lapsed", "silent", "dropped", "no-server", "handshake", "unanswered", "never-met", "discovery-stalled",
    "misnamed", "mismatch", "unicast-stopped", "not-sent", "paused", "ceased", "misled", "refused", "lost-in-transit",
    "datagrams-lost", "incomplete-samples", "incomplete-datagrams", "stalled", "lost", "storm", "repaired",
    "port-unread", "shm-barred", "over-segment", "overflowed", "misaddressed",
    "undecodable", "keyless", "held", "expired", "missed", "no-history", "no-reply",
    "mute", "idle", "queued", "replaced", "misnamed-service", "unmangled", "other-discovery", "alone", "offline",
    "parted",
]  # fmt: skip


class KindOfBreak(Record, frozen=True):
    stage: Stage
    meaning: str
    follows: frozenset[Kind] = frozenset()
    """The kinds of break that can cause a break of this kind."""


_GONE = frozenset[Kind](("lapsed", "silent", "offline"))
_ABSENT = _GONE | frozenset[Kind](("dropped", "port-unread", "shm-barred"))
_APART = _ABSENT | frozenset[Kind](("no-server", "handshake", "unanswered", "never-met", "parted", "discovery-stalled"))
_CUT_OFF = _APART | frozenset[Kind](("unicast-stopped", "misled", "misaddressed", "lost-in-transit"))
_IN_PIECES = _CUT_OFF | frozenset[Kind](("incomplete-samples", "incomplete-datagrams"))
_UNDELIVERED = _IN_PIECES | frozenset[Kind](("stalled",))

KINDS: dict[Kind, KindOfBreak] = {
    "lapsed": KindOfBreak("announce", "A participant let its lease run out"),
    "silent": KindOfBreak("announce", "A participant sends nothing any more, within its lease"),
    "offline": KindOfBreak("announce", "A participant has sent nothing since the capturing host lost its address"),
    "dropped": KindOfBreak("announce", "A peer dropped a participant that the capture saw all along", _GONE),
    "port-unread": KindOfBreak("receive", "A participant does not read its port in shared memory", _GONE),
    "shm-barred": KindOfBreak("send", "A reader cannot open the shared memory through which a writer sends"),
    "no-server": KindOfBreak("reach", "A client's Discovery Server does not answer"),
    "handshake": KindOfBreak("reach", "Two secured participants get no further than their handshake", _ABSENT),
    "unanswered": KindOfBreak("reach", "One participant keeps addressing another, which never answers", _ABSENT),
    "never-met": KindOfBreak("reach", "Participants of one domain never address each other"),
    "parted": KindOfBreak("reach", "After an outage, two participants that had met meet again late or never"),
    "other-discovery": KindOfBreak("reach", "Only one end of a topic looks for the other through a Discovery Server"),
    "alone": KindOfBreak("reach", "A command finds no node in its domain, while nodes run in another"),
    "discovery-stalled": KindOfBreak(
        "endpoints", "A participant does not acknowledge a peer's endpoints", _APART - {"discovery-stalled"}
    ),
    "misnamed": KindOfBreak("match", "A reader has no writer, and a writer of nearly that name has no reader"),
    "misnamed-service": KindOfBreak("match", "A client has no server, and a server of nearly that name has no client"),
    "unmangled": KindOfBreak("match", "A plain DDS endpoint has a ROS 2 topic's name without the prefix `rt/`"),
    "mismatch": KindOfBreak("match", "The announcements of a writer and a reader do not match"),
    "unicast-stopped": KindOfBreak("send", "A host stops its unicast to another, and sends on", _ABSENT),
    "not-sent": KindOfBreak("send", "A writer sends a matching reader nothing", _APART),
    "mute": KindOfBreak("send", "A node sends nothing on any topic that has a reader"),
    "idle": KindOfBreak("send", "A node sends other topics, and none of a sensor's topic or of one that a tool awaits"),
    "queued": KindOfBreak("send", "Samples wait on their way out, or the writer is held up", _ABSENT | {"stalled"}),
    "paused": KindOfBreak("send", "A steady flow paused", _ABSENT | {"stalled"}),
    "ceased": KindOfBreak("send", "A steady flow ceased", _ABSENT | {"stalled", "unicast-stopped", "parted"}),
    "misled": KindOfBreak("receive", "A reader acknowledges numbers that the writer has not reached"),
    "lost-in-transit": KindOfBreak("receive", "Samples pass one capture point, and never another", _APART),
    "misaddressed": KindOfBreak("receive", "Samples go to a port at which the reader does not listen"),
    "refused": KindOfBreak("receive", "Samples draw ICMP errors", _CUT_OFF),
    "datagrams-lost": KindOfBreak("receive", "Some datagrams between two hosts are lost every time that they are sent"),
    "incomplete-samples": KindOfBreak("receive", "Fragmented samples never come whole", _CUT_OFF),
    "incomplete-datagrams": KindOfBreak(
        "receive", "Datagrams that IP split never come whole", _IN_PIECES - {"incomplete-datagrams"}
    ),
    "stalled": KindOfBreak("receive", "A reliable reader does not acknowledge what it is offered", _IN_PIECES),
    "lost": KindOfBreak("receive", "Samples never reach a reader", _UNDELIVERED),
    "storm": KindOfBreak("receive", "A writer keeps resending the same samples", _UNDELIVERED),
    "repaired": KindOfBreak("receive", "A reader has to ask again for many samples", _UNDELIVERED),
    "over-segment": KindOfBreak("receive", "A writer's samples overwrite each other in shared memory"),
    "overflowed": KindOfBreak("receive", "A reader's socket drops samples that reached its host", _ABSENT),
    "undecodable": KindOfBreak("use", "Samples arrive that do not decode under the reader's type"),
    "keyless": KindOfBreak("use", "A reader cannot tell which instance a dispose or an unregister is for"),
    "held": KindOfBreak("use", "A reader acknowledges samples, and holds them back from its program"),
    "expired": KindOfBreak("use", "Samples have outlived their lifespan when they arrive"),
    "missed": KindOfBreak("use", "A writer's only samples were written before it matched the reader"),
    "no-history": KindOfBreak("use", "A late best-effort reader asks for a writer's history, and is sent none of it"),
    "replaced": KindOfBreak("use", "Static transforms left their writer's history before the reader joined"),
    "no-reply": KindOfBreak("use", "A call gets no reply", _UNDELIVERED | {"mismatch", "not-sent"}),
}


class Break(Record, frozen=True, eq=False):
    """A stage that does not hold from `start` until `end`, or until the end of the capture if that is None."""

    kind: Kind
    harm: Harm | None
    """The status that the break gives to a topic.

    None for a break that healthy systems have too, such as a few lost samples.
    """
    senders: Sequence[Party]
    receivers: Sequence[Party]
    """The receiving side. It is empty if the break concerns only the senders, or all of their readers."""
    text: str
    start: int
    end: int | None
    evidence: Sequence[Evidence]
    doubt: str | None = None
    """Why the capture cannot prove the break. Its stage is then unknown, and not refuted."""
    detail: Any = None
    """The record from which the break was found, such as a `Stall` or a `Loss`."""
    source: "Break | None" = None
    """The break of a participant, a pair or a writer from which a path inherits this one."""

    @property
    def stage(self) -> Stage:
        return KINDS[self.kind].stage

    @property
    def is_fatal(self) -> bool:
        """Whether the capture proves that nothing gets through any more. Such a break always raises an alarm."""
        return self.harm in ("failed", "stopped") and not self.doubt

    @property
    def parties(self) -> list[Party]:
        return [*self.senders, *self.receivers]

    def inherited(self, **changes: Any) -> "Break":
        """Return a copy of this break for one of the paths that it affects."""
        return replace(self, source=self, **changes)


#: The parameters of an announcement that say where a participant can be reached, as a field of `Evidence`.
LOCATORS = "PID_METATRAFFIC_UNICAST_LOCATOR PID_DEFAULT_UNICAST_LOCATOR"


def participant_of(party: Party) -> Participant:
    return party.participant if isinstance(party, Endpoint) else party


def with_participants(parties: Iterable[Party]) -> list[Party]:
    """Return these participants and endpoints, and also the participant of each endpoint."""
    parties = list(parties)
    return [*parties, *(party.participant for party in parties if isinstance(party, Endpoint))]


def announcements(parties: Iterable[Party], field: str = "") -> list[Evidence]:
    """Return the frame that first announced each party, or else the first frame that shows it.

    `field` is the parameter that matters. By default it is an endpoint's topic, or a participant's GUID.
    """

    def evidence(party: Party) -> Evidence:
        if not party.announced:
            return Evidence(party.seen.frame, f"the first sign of {party.label}", "rtps.guidPrefix.src")
        identity = "PID_TOPIC_NAME" if isinstance(party, Endpoint) else "PID_PARTICIPANT_GUID"
        return Evidence(party.announced.frame, f"announces {party.label}", field or identity)

    return [evidence(party) for party in parties]


def name_of(party: Party) -> str:
    """Return an endpoint's node, or else the label of the participant."""
    return party.owner if isinstance(party, Endpoint) else party.label


def silent_party(at: Break) -> Party:
    """Return the party from which something is missing: the sender if it sends nothing, and else the receiver."""
    return (at.senders if at.kind in ("ceased", "unicast-stopped") or not at.receivers else at.receivers)[0]
