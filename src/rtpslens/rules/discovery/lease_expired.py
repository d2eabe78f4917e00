"""A participant was silent for longer than the lease that it announced, with no disposal.

**On the wire.** No packet of any kind from it for a whole lease, while the capture goes on showing other
participants. The lease is its own PID_PARTICIPANT_LEASE_DURATION, or 100 s if it announces none.

**Why it matters.** Its peers drop it and all its endpoints. It crashed, froze or lost its link.

**Not reported.** The capture ends first, has a hole, or its clock stepped; an infinite lease; a participant whose
announcements would not pass the capture point.

**Severity.** Warning.

**Fix.** Find why it stopped, or repair the link. Keep the lease several announcement periods long.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ...common.units import duration
from ...common.wording import counted, listed
from ...model import Moment, Participant, System
from ..base import Problem, grouped

FIX = "Find why it stopped (a crash, a freeze, a lost link). Keep the lease several announcement periods long."


class _Silence(NamedTuple):
    participant: Participant
    start: Moment
    end: Moment | None
    length: int


def _silences(system: System, participant: Participant) -> Iterator[_Silence]:
    if participant.lease is None or not participant.heard_directly:
        return
    for start, start_frame, end, end_frame in participant.stats.silences:
        if (
            end <= participant.last.time
            and system.window.between(start, end) > participant.lease
            and _was_listening(system, participant)
        ):
            yield _Silence(participant, Moment(start, start_frame), Moment(end, end_frame), end - start)
    if participant.state == "expired":
        following = system.successor(participant)
        until = following.seen.time if following else system.window.until(participant)
        others_heard = system.flow_tracker.last_message > participant.last.time + participant.lease
        if others_heard and system.window.between(participant.last.time, until) > participant.lease:
            yield _Silence(participant, participant.last, None, until - participant.last.time)


def _was_listening(system: System, participant: Participant) -> bool:
    """With unicast discovery, it may only have had nobody here to talk to."""
    return bool(participant.stats.last_multicast) or system.would_be_heard(participant, participant.last.time)


def check(system: System) -> Iterator[Problem]:
    silences = [silence for participant in system.participants for silence in _silences(system, participant)]
    for group in grouped(silences, lambda silence: system.process_of.get(silence.participant, silence.participant)):
        participant, start, end, length = group[0]
        assert participant.lease
        participants = list(dict.fromkeys(silence.participant for silence in group))
        message = f"{listed(x.label for x in participants)} on {system.place_of(participant)} fell silent at"
        message += f" {system.seconds(start.time):.1f} s with no disposal, for {duration(length)}"
        message += f" on a lease of {duration(participant.lease)}, so peers dropped it."
        message += f" It came back at {system.seconds(end.time):.1f} s." if end else ""
        if len(group) > len(participants):
            message += f" This happened at least {counted(len(group) // len(participants), 'time')}."
        frames = [moment.frame for silence in group for moment in (silence.start, silence.end) if moment]
        yield Problem("warning", participants, frames, message, FIX, culprits=participants)
