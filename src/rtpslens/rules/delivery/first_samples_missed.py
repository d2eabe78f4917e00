"""A program began to write before it had discovered a reader, which therefore lacks the first samples.

**On the wire.** A volatile writer's participant starts while a reader already runs. The first sample that the writer
sends that reader is not its first one.

**Why it matters.** Reliable QoS holds only from the match on. That does no harm to a stream of sensor data, but it does
to a test that counts samples, or to a list of commands.

**Not reported.** A reader that started after the writer's program. A best-effort writer. A best-effort reader that
lacks later samples too. Services, actions, and the topics that every ROS 2 node has. A reader that gets no sample at
all: that is `written-before-match`. A sample of shared memory, which may have missed the first ones.

**Severity.** Info.

**Fix.** Wait for a subscriber before the first sample, or give both sides the durability `transient_local`.
"""

from collections.abc import Iterator

from ...common.wording import counted, listed
from ...model import Evidence, System
from ...model.breaks.base import announcements
from ...model.delivery.deliveries import Delivery
from ...model.delivery.losses import is_latched
from ...model.paths.use import needs_a_sample
from ..base import Check, Problem
from .written_before_match import FIX


def _missed(system: System, delivery: Delivery) -> int:
    """Return how many samples the writer wrote while the reader ran, and before the two had matched."""
    writer, reader, proxy = delivery.writer, delivery.reader, delivery.proxy
    if not (writer.is_reliable and reader.announced) or is_latched(writer) or not needs_a_sample(reader):
        return 0
    if not writer.participant.stats.sent_initial_announcements or writer.participant.seen < reader.participant.seen:
        return 0
    if delivery.is_sampled:
        return 0
    sent = [to.sent.spans()[0][0] for to in delivery.destinations if to.sent is not None and to.sent.count]
    if proxy and proxy.received:
        return max(min([proxy.floor, *sent]) - 1, 0)
    if reader.is_reliable or delivery.lost or delivery.may_use_shared_memory:
        return 0
    return 0 if system.coverage.doubt(writer.participant, reader.participant) else min(sent, default=1) - 1


def check(system: System) -> Iterator[Problem]:
    every = (each for readers in system.deliveries.values() for each in readers.values())
    late = {each: count for each in every if (count := _missed(system, each))}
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
