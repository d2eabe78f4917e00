"""One process deleted a participant and made another with the same id.

**On the wire.** Fast DDS prefixes whose first ten bytes are equal, and whose last two, the reuse counter, grew. The
counter belongs to the id within the process, across domains, and wraps after 65,535. A first counter above 0 means
that the id was used before the capture began.

**Why it matters.** It is normal. The ports stay the same and the prefix changes, so peers see a new participant each
time, and discover all its endpoints again.

**Not reported.** An unchanged counter (that is `guid-reused`), configured or secured prefixes, two that are alive
together, the same id in another process, other vendors.

**Severity.** Info.

**Fix.** None is needed. If it is frequent, keep one participant alive.
"""

from collections.abc import Iterator
from itertools import pairwise

from ...common.grouping import grouped
from ...common.wording import counted, listed
from ...model import Participant, Process, System
from ...model.breaks.base import announcements
from ..base import Check, Problem

FIX = "None is needed. If it is frequent, keep one participant alive: each new one repeats all discovery."


def check(system: System) -> Iterator[Problem]:
    for process in system.processes:
        for participants in grouped(process.participants, lambda participant: participant.decoded.participant_id):
            counters = [participant.decoded.reuse_counter or 0 for participant in participants]
            surely_generated = participants[0].has_whole_announcement
            was_reused = len(set(counters)) > 1 or (counters[0] and surely_generated)
            if was_reused and all(earlier.precedes(later) for earlier, later in pairwise(participants)):
                yield _problem(system, process, participants, counters)


def _problem(system: System, process: Process, participants: list[Participant], counters: list[int]) -> Problem:
    first, last = participants[0], participants[-1]
    message = (
        f"The process with {process.label} on {process.host.label} made {counted(len(participants), 'participant')}"
        f" with id {first.decoded.participant_id} (reuse counter {listed(map(str, counters), 5)})."
    )
    if counters[0]:
        message += f" It had used that id {counted(counters[0], 'time')} before this capture shows it."
    if any(later < earlier for earlier, later in pairwise(counters)):
        message += " The counter wrapped around after 65,535."
    message += " Each use has a prefix of its own, so peers rightly see a new participant."
    details = [_generation(system, participant) for participant in participants]
    return Problem(
        "info", participants, announcements(participants), message, FIX, details, first.seen.time, last.seen.time
    )


def _generation(system: System, participant: Participant) -> str:
    span = f"{system.seconds(participant.seen.time):.2f} s to {system.seconds(participant.last.time):.2f} s"
    return (
        f"counter {participant.decoded.reuse_counter}: {participant.label}, domain {participant.domain}, {span},"
        f" {participant.state or 'silent'}"
    )


RULE = Check("participant-id-reused", __doc__, check)
