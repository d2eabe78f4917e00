"""A program began to write before it had discovered a reader, which therefore lacks the first samples.

**On the wire.** A volatile writer's participant starts while a reader already runs. The first sample that the writer
sends that reader is not its first one.

**Why it matters.** Reliable QoS holds only from the match on. That does no harm to a stream of sensor data, but it does
to a test that counts samples, or to a list of commands.

**Not reported.** A reader that started after the writer's program. A best-effort writer. A best-effort reader that
lacks later samples too. Services, actions, and the topics that every ROS 2 node has. A reader that gets no sample at
all: that is `written-before-match`. A sample of shared memory that has missed one of the first messages.

**Severity.** Info.

**Fix.** Wait for a subscriber before the first sample, or give both sides the durability `transient_local`.
"""

from collections.abc import Iterator

from ...common.wording import counted, listed
from ...model import Evidence, System
from ...model.breaks.base import announcements
from ...model.paths.use import first_missed
from ..base import Check, Problem
from .written_before_match import FIX


def check(system: System) -> Iterator[Problem]:
    every = (each for readers in system.deliveries.values() for each in readers.values())
    late = {each: count for each in every if (count := first_missed(system, each))}
    if not late:
        return
    worst = max(late, key=late.__getitem__)
    writer, reader = worst.writer, worst.reader
    message = f"{writer.owner} wrote {counted(late[worst], 'sample')} of {writer.topic_name} before it had discovered"
    message += f" {reader.owner}, which got only the later ones."
    if others := {each.writer.topic_name or "" for each in late} - {writer.topic_name or ""}:
        message += f" The same goes for {listed(sorted(others))}."
    frames = announcements([writer, reader])
    if worst.first_data:
        frames.append(Evidence(worst.first_data.frame, "the first sample for that reader", "DATA/writerSeqNumber"))
    subjects = list(dict.fromkeys(side for each in late for side in (each.writer, each.reader)))
    yield Problem("info", subjects, frames, message, FIX)


RULE = Check("first-samples-missed", __doc__, check)
