"""Decides which break follows from which. Only their kinds, their parties and their times count."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ..model import Endpoint, Participant
from ..model.breaks.base import KINDS, Break, Party, participant_of, with_participants
from ..model.thresholds import AFTERMATH, ONSET, STALL_TIMEOUT

POSITION = {kind: position for position, kind in enumerate(KINDS)}


def could_follow(start: int, cause_start: int, cause_end: int | None, slack: int = ONSET) -> bool:
    """Whether trouble that began at `start` can follow from a cause: it began no earlier than the cause, and not
    long after the cause ended.
    """
    return cause_start - slack <= start and (cause_end is None or start <= cause_end + AFTERMATH)


def lies_between(at: Break, here: Iterable[Party], there: Sequence[Party]) -> bool:
    """Whether one side of a break is among `here`, and its other side among `there`, if any are given."""
    senders, receivers = set(with_participants(at.senders)), set(with_participants(at.receivers))
    return any(
        not one.isdisjoint(here) and not (there and other.isdisjoint(there))
        for one, other in ((senders, receivers), (receivers, senders))
    )


def _drops_reader(stall: Break, at: Break) -> bool:
    """Whether a flow ceased one lease after its reader had stopped answering, which is when the writer drops it."""
    lease = participant_of(stall.receivers[0]).lease
    return (
        at.kind == "ceased"
        and lease is not None
        and abs(at.start - stall.start - lease) < min(STALL_TIMEOUT, lease / 2)
    )


def _touches(upstream: Break, at: Break) -> bool:
    if upstream.kind == "stalled" and at.stage == "send":  # it must wait if it keeps all its samples
        writer = at.senders[0]
        keeps_all = isinstance(writer, Endpoint) and writer.qos is not None and writer.qos.history == "keep_all"
        return (keeps_all or _drops_reader(upstream, at)) and writer in upstream.senders
    if upstream.kind == "shm-barred" and not at.receivers:  # the capture loses sight of the flow as its reader does
        return at.senders[0] in upstream.senders and abs(at.start - upstream.start) <= ONSET
    return lies_between(at, upstream.senders, upstream.receivers)


class Lineage:
    def __init__(self, breaks: list[Break]) -> None:
        self._of: dict[Party, list[Break]] = defaultdict(list)
        self._from: dict[Party, list[Break]] = defaultdict(list)
        upstream_kinds = {kind for at in breaks for kind in KINDS[at.kind].follows}
        for at in breaks:
            for party in dict.fromkeys(with_participants(at.parties)):
                self._of[party].append(at)
            if at.kind in upstream_kinds or isinstance(at.senders[0], Participant):
                for sender in at.senders:
                    self._from[sender].append(at)

    def involving(self, parties: Iterable[Party]) -> list[Break]:
        """Return the breaks of these parties. Those of a participant include the breaks of its endpoints."""
        return list(dict.fromkeys(at for party in parties for at in self._of.get(party, ())))

    def of_participants(self, parties: Iterable[Party]) -> Iterator[Break]:
        """Yield the breaks that concern the whole participant of one of these parties."""
        for participant in dict.fromkeys(map(participant_of, parties)):
            yield from self._from.get(participant, ())

    def upstream(self, at: Break) -> Break | None:
        """Return the break that this one follows from: of several, the one at the earliest stage, then the oldest."""
        follows = KINDS[at.kind].follows
        if not follows:
            return None
        # The start of a long stall is known only to within a period of HEARTBEATs.
        slack = STALL_TIMEOUT if at.kind.endswith("stalled") else ONSET
        candidates = (
            other
            for party in dict.fromkeys(with_participants(at.parties))
            for other in self._from.get(party, ())
            if other.kind in follows and (not other.doubt or at.doubt)
            if could_follow(at.start, other.start, other.end, slack) and _touches(other, at)
        )
        return min(candidates, key=lambda other: (POSITION[other.kind], other.start), default=None)
