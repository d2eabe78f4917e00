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
from ...model import Life, Moment, System
from ..base import Problem, grouped

FIX = "Find why it stopped (a crash, a freeze, a lost link). Keep the lease several announcement periods long."


class _Silence(NamedTuple):
    life: Life
    start: Moment
    end: Moment | None
    length: int


def _silences(system: System, life: Life) -> Iterator[_Silence]:
    if life.lease is None or not life.heard_directly:
        return
    for start, start_frame, end, end_frame in life.presence.silences:
        if end <= life.last.time and system.watch.between(start, end) > life.lease and _was_listening(system, life):
            yield _Silence(life, Moment(start, start_frame), Moment(end, end_frame), end - start)
    if life.state == "expired":
        following = system.successor(life)
        until = following.seen.time if following else system.watch.until(life)
        others_heard = system.ledger.last_message > life.last.time + life.lease
        if others_heard and system.watch.between(life.last.time, until) > life.lease:
            yield _Silence(life, life.last, None, until - life.last.time)


def _was_listening(system: System, life: Life) -> bool:
    """With unicast discovery, it may only have had nobody here to talk to."""
    return bool(life.presence.last_multicast) or system.would_be_heard(life, life.last.time)


def check(system: System) -> Iterator[Problem]:
    silences = [silence for life in system.lives for silence in _silences(system, life)]
    for group in grouped(silences, lambda silence: system.process_of.get(silence.life, silence.life)):
        life, start, end, length = group[0]
        assert life.lease
        lives = list(dict.fromkeys(silence.life for silence in group))
        message = f"{listed(x.label for x in lives)} on {system.place_of(life)} fell silent at"
        message += f" {system.seconds(start.time):.1f} s with no disposal, for {duration(length)}"
        message += f" on a lease of {duration(life.lease)}, so peers dropped it."
        message += f" It came back at {system.seconds(end.time):.1f} s." if end else ""
        if len(group) > len(lives):
            message += f" This happened at least {counted(len(group) // len(lives), 'time')}."
        frames = [moment.frame for silence in group for moment in (silence.start, silence.end) if moment]
        yield Problem("warning", lives, frames, message, FIX, culprits=lives)
