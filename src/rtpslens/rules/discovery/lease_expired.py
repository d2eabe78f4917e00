"""A participant was silent for longer than the lease that it announced, with no disposal.

**On the wire.** No packet of any kind comes from the participant for a whole lease, while the capture goes on showing
other participants. The lease is its own PID_PARTICIPANT_LEASE_DURATION, or 100 s if it announces none. Or the capture
sees it all along, and a peer that had acknowledged its endpoints asks for them all again: that peer had dropped it.

**Why it matters.** Its peers drop it and all its endpoints. It crashed, froze or lost its link.

**Not reported.** The capture ends first, has a hole, or its clock stepped; an infinite lease; a participant whose
announcements would not pass the capture point.

**Severity.** Warning.

**Fix.** Find why it stopped, or repair the link. Keep the lease several announcement periods long.
"""

from collections.abc import Hashable, Iterator

from ...common.grouping import grouped
from ...common.units import duration
from ...common.wording import counted
from ...model import System
from ...model.breaks.base import Break, participant_of
from ...model.breaks.rediscovery import Rediscovery
from ...model.discovery.liveness import Lapse
from ..advice import setting
from ..base import Problem, Symptom, labels_of, nodes_sentence
from ..ros.interrupted import with_interrupted_call

FIX = "Find why it stopped (a crash, a freeze, a lost link). Keep the lease several announcement periods long."


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    def process(at: Break) -> Hashable:
        participant = participant_of(at.senders[0])
        return system.process_of.get(participant, participant) if at.kind == "lapsed" else None

    def hosts(at: Break) -> Hashable:
        return frozenset(system.host_of.get(participant_of(each)) for each in at.parties) if at.receivers else None

    yield from (_fell_silent(system, group) for group in grouped(breaks, process))
    yield from (_dropped(system, group) for group in grouped(breaks, hosts))


def _fell_silent(system: System, breaks: list[Break]) -> Problem:
    breaks = sorted(breaks, key=lambda at: participant_of(at.senders[0]).is_service)  # an application first
    participants = list(dict.fromkeys(participant_of(at.senders[0]) for at in breaks))
    participant = participants[0]
    own = [at for at in breaks if at.senders[0] is participant]
    first: Lapse = own[0].detail
    what = "sent no announcement from" if first.announcements_only else "fell silent at"
    who = "peers that renew a lease only on announcements" if first.announcements_only else "peers"
    message = (
        f"{labels_of(participants)} on {system.place_of(participant)} {what} {system.seconds(first.start.time):.1f} s"
        f" with no disposal, for {duration(first.length)} on a lease of {duration(participant.lease or 0)}, so {who}"
        " dropped it."
    )
    if first.end:
        message += f" It came back at {system.seconds(first.end.time):.1f} s."
    if len(own) > 1:
        message += f" This happened at least {counted(len(own), 'time')}."
    message += nodes_sentence(participants)
    frames, end = [evidence for at in own for evidence in at.evidence], own[-1].end
    problem = Problem(
        "warning", participants, frames, message, FIX if end else "", start=own[0].start, end=end, breaks=breaks
    )
    return problem if end else with_interrupted_call(system, participant, problem)


def _dropped(system: System, breaks: list[Break]) -> Problem:
    """The capture saw the dropped participant all along, but its peer did not."""
    group: list[Rediscovery] = [at.detail for at in breaks]
    first, dropped = group[0], list(dict.fromkeys(each.dropped for each in group))
    lease, peer_lease = first.dropped.lease or 0, first.peer.lease or 0
    message = (
        f"{labels_of(each.peer for each in group)} on {system.place_of(first.peer)} heard nothing of"
        f" {labels_of(dropped)} for its lease of {duration(lease)} and dropped it. At"
        f" {system.seconds(first.again.time):.1f} s it discovered it anew."
    )
    if len(dropped) > 1 and {each.peer for each in group} == set(dropped):
        message = (
            f"{labels_of(dropped)} heard nothing of each other for a lease of {duration(lease)}, and dropped each"
            f" other. At {system.seconds(first.again.time):.1f} s they met anew."
        )
    fix = "Find why the link was down. Keep the lease several announcement periods long."
    if first.peer not in dropped and peer_lease > lease:
        message += f" Its own lease is {duration(peer_lease)}, so it was not dropped in turn."
        fix = f"Find why the link was down, and give both sides the same lease{setting('lease', dropped)}."
    return Problem(
        "warning", dropped, breaks[0].evidence, message, fix, (), first.since, first.again.time, breaks=breaks
    )


RULE = Symptom("lease-expired", __doc__, describe, ("lapsed", "dropped"))
