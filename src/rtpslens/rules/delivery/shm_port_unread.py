"""A process on the capturing host has stopped reading its port in Fast DDS's shared memory.

**On the wire.** Nothing. While rtpslens samples shared memory, it sees that the port has lost its listener.

**Why it matters.** Fast DDS gives a port up when its owner has not read it for a second or two. The senders then drop
all that they have for that process, and report no error.

**Not reported.** A process that has ended, or that sends nothing at all: its own finding names this as an effect.

**Severity.** Warning.

**Fix.** See whether the process was stopped or starved, or whether a DDS listener's callback blocks.
"""

from collections.abc import Iterator

from ...model import System
from ...model.breaks.base import Break
from ..base import Problem, Symptom

FIX = "See whether the process was stopped or starved of CPU, or whether the callback of a DDS listener blocks."


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    for at in breaks:
        yield Problem("warning", at.senders, at.evidence, at.text, FIX, start=at.start, end=at.end, breaks=[at])


RULE = Symptom("shm-port-unread", __doc__, describe, ("port-unread",))
