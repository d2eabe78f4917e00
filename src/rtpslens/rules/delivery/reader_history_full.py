"""A reliable reader's history is full, because its program does not take the samples.

**On the wire.** The reader announces keep-all history with a resource limit. It acknowledges just that many samples and
then no more, while its participant still sends.

**Why it matters.** The reader accepts nothing new, and a keep-all writer blocks or times out. Cyclone DDS also holds up
its receive thread meanwhile, so that participant's other topics stall, and it can drop its peers.

**Not reported.** A reader that announces no limit, or that stops at another number: that is `reader-stalled`.

**Severity.** Error.

**Fix.** Take the samples (`read` leaves them in the history), or use keep-last history.
"""

from collections.abc import Iterator

from ...common.wording import counted, sentence
from ...model import Evidence, System
from ...model.breaks.base import announcements
from ...model.contrasts.histories import full_readers
from ..base import Cause, Problem

FIX = (
    "Have the program take its samples, since `read` leaves them in the history. Or give the reader keep-last history."
)


def check(system: System) -> Iterator[Problem]:
    for full in full_readers(system):
        reader, at = full.reader, full.stall
        message = (
            f"{sentence(reader.label)} on {system.place_of(reader.participant)} keeps all samples, with a resource"
        )
        message += f" limit of {counted(full.limit, 'sample')}. It acknowledged that many, and then no more."
        frames = [
            *announcements([reader], "PID_HISTORY"),
            *at.evidence,
            Evidence(reader.participant.last.frame, "it still runs", "rtps.guidPrefix.src"),
        ]
        culprits = [reader.participant, *at.senders]
        yield Problem("error", [reader], frames, message, FIX, start=at.start, culprits=culprits, breaks=[at])


RULE = Cause("reader-history-full", __doc__, check, ("stalled", "dropped", "ceased", "paused", "storm", "repaired"))
