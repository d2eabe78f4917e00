"""A participant was silent for longer than the lease that it announced, with no disposal.

**On the wire.** No packet of any kind from it for a whole lease, while the capture goes on showing other
participants. The lease is its own PID_PARTICIPANT_LEASE_DURATION, or 100 s if it announces none. Or the capture
sees it all along, and a peer that had acknowledged its endpoints asks for them all again: that peer had dropped it.

**Why it matters.** Its peers drop it and all its endpoints. It crashed, froze or lost its link.

**Not reported.** The capture ends first, has a hole, or its clock stepped; an infinite lease; a participant whose
announcements would not pass the capture point.

**Severity.** Warning.

**Fix.** Find why it stopped, or repair the link. Keep the lease several announcement periods long.
"""

from collections.abc import Iterator

from ...common.units import duration
from ...common.wording import counted
from ...model import Participant, System
from ...model.contrasts.locators import wrong_addresses
from ...model.contrasts.rediscovery import Rediscovery, rediscoveries
from ...model.contrasts.strangers import uses_multicast
from ...model.discovery.liveness import Lapse
from ..advice import setting
from ..base import Evidence, Problem, grouped, labels_of

FIX = "Find why it stopped (a crash, a freeze, a lost link). Keep the lease several announcement periods long."


def check(system: System) -> Iterator[Problem]:
    lapses = {participant: found for participant in system.participants if (found := system.lapses(participant))}
    # One that uses no multicast may only be sending all its packets to a peer's wrong address, out of the capture's
    # sight.
    misled = {wrong.peer for wrong in wrong_addresses(system) if not uses_multicast(wrong.peer)} if lapses else set()
    for participants in grouped(
        (each for each in lapses if each not in misled),
        lambda participant: system.process_of.get(participant, participant),
    ):
        yield _fell_silent(system, participants, lapses)
    unexplained = (each for each in rediscoveries(system) if each.dropped not in lapses and each.peer not in lapses)
    for group in grouped(unexplained, lambda each: frozenset(map(system.host_of.get, (each.dropped, each.peer)))):
        yield _dropped(system, group)


def _fell_silent(system: System, participants: list[Participant], lapses: dict[Participant, list[Lapse]]) -> Problem:
    participant = participants[0]
    first, last = lapses[participant][0], lapses[participant][-1]
    what = "sent no announcement from" if first.announcements_only else "fell silent at"
    who = "peers that renew a lease only on announcements" if first.announcements_only else "peers"
    message = (
        f"{labels_of(participants)} on {system.place_of(participant)} {what} {system.seconds(first.start.time):.1f} s"
        f" with no disposal, for {duration(first.length)} on a lease of {duration(participant.lease or 0)}, so {who}"
        " dropped it."
    )
    if first.end:
        message += f" It came back at {system.seconds(first.end.time):.1f} s."
    if len(lapses[participant]) > 1:
        message += f" This happened at least {counted(len(lapses[participant]), 'time')}."
    frames = []
    for lapse in lapses[participant]:
        frames.append(Evidence(lapse.start.frame, "the last renewal of its lease"))
        frames.append(Evidence(lapse.end.frame if lapse.end else 0, "the first packet after the silence"))
    end = last.end.time if last.end else None
    return Problem(
        "warning", participants, frames, message, FIX, start=first.start.time, end=end, culprits=participants
    )


def _dropped(system: System, group: list[Rediscovery]) -> Problem:
    """The capture saw the dropped participant all along, but its peer did not."""
    first, dropped = group[0], list(dict.fromkeys(each.dropped for each in group))
    lease, peer_lease = first.dropped.lease or 0, first.peer.lease or 0
    message = (
        f"{labels_of(each.peer for each in group)} on {system.place_of(first.peer)} heard nothing of"
        f" {labels_of(dropped)} for its lease of {duration(lease)} and dropped it. At"
        f" {system.seconds(first.again.time):.1f} s it discovered it anew."
    )
    fix = "Find why the link was down. Keep the lease several announcement periods long."
    if first.peer not in dropped and peer_lease > lease:
        message += f" Its own lease is {duration(peer_lease)}, so it was not dropped in turn."
        fix = f"Find why the link was down, and give both sides the same lease{setting('lease', dropped)}."
    frames = [
        Evidence(first.before_frame, "the peer knows its endpoints"),
        Evidence(first.again.frame, "the peer asks for all its endpoints again"),
    ]
    return Problem("warning", dropped, frames, message, fix, start=first.since, end=first.again.time, culprits=dropped)
