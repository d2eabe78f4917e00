"""A program began to write before it had discovered a reader, which therefore lacks the first samples.

**On the wire.** A volatile writer's participant starts while a reader already runs. The first sample that the writer
sends that reader is not its first one. The same goes for a client's requests, also if its only server starts later.
Or the program leaves within 2 s, before the reader's announcement was sent to it, so that it cannot have sent anything.

**Why it matters.** Reliable QoS holds only from the match on. That does no harm to a stream of sensor data, but it does
to a test that counts samples, or to a list of commands. A call that is lost so never returns.

**Not reported.** A reader that started after the writer's program. A best-effort writer. A best-effort reader that
lacks later samples too. Replies, and the topics and services that every ROS 2 node has. A reader that gets no sample at
all: that is `written-before-match`. A sample of shared memory that has missed the reader's first answer.

**Severity.** Info.

**Fix.** Wait for a subscriber before the first sample, or give both sides the durability `transient_local`. Before
a call, use `wait_for_service` or `wait_for_server`.
"""

from collections.abc import Iterator

from ...common.units import duration
from ...common.wording import counted, listed
from ...model import Endpoint, Evidence, Participant, System
from ...model.breaks.base import announcements
from ...model.paths.use import first_missed, left_unmatched
from ..base import Check, Problem
from .written_before_match import words_for


def check(system: System) -> Iterator[Problem]:
    yield from _later_ones_only(system)
    if hasty := {each: pairs for each in system.participants if (pairs := left_unmatched(system, each))}:
        participant = max(hasty, key=lambda each: hasty[each][0][0] is not None)
        yield _left_too_soon(participant, hasty[participant])


def _left_too_soon(participant: Participant, pairs: list[tuple[Endpoint | None, Endpoint]]) -> Problem:
    (writer, first), readers, left = pairs[0], [reader for _, reader in pairs], participant.disposed
    assert left
    lived, topics = duration(left.time - participant.seen.time), listed(each.topic_name or "" for each in readers)
    message = f"{writer.owner if writer else participant.label} left {lived} after it had started, before it had"
    message += f" discovered {listed(each.owner for each in readers)}."
    message += f" If it wrote to {topics}, nothing of that got there."
    frames = [*announcements([writer or participant, first]), Evidence(left.frame, "it leaves", "PID_STATUS_INFO")]
    fix = f"{words_for(first)[1]} Keep the program running until the other side has what it wrote."
    return Problem("info", [writer or participant, *readers], frames, message, fix)


def _later_ones_only(system: System) -> Iterator[Problem]:
    every = (each for readers in system.deliveries.values() for each in readers.values())
    late = {each: count for each in every if (count := first_missed(system, each))}
    if not late:
        return
    worst = max(late, key=late.__getitem__)
    writer, reader = worst.writer, worst.reader
    unit, fix = words_for(writer)
    message = f"{writer.owner} wrote {counted(late[worst], unit)} of {writer.topic_name} before it had discovered"
    message += f" {reader.owner}, which got only the later ones."
    if others := {each.writer.topic_name or "" for each in late} - {writer.topic_name or ""}:
        message += f" The same goes for {listed(sorted(others))}."
    frames = announcements([writer, reader])
    if worst.first_data:
        frames.append(Evidence(worst.first_data.frame, "the first sample for that reader", "DATA/writerSeqNumber"))
    subjects = list(dict.fromkeys(side for each in late for side in (each.writer, each.reader)))
    yield Problem("info", subjects, frames, message, fix)


RULE = Check("first-samples-missed", __doc__, check)
