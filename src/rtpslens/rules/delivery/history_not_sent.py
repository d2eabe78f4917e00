"""A late reader asks for a writer's history, and gets none of it because it is best effort.

**On the wire.** A writer and a reader are both transient local, and the reader is best effort. The capture shows the
writer's samples going to other readers. This reader's participant starts after the last of them, and no sample goes its
way in the 2 s or more that both then live.

**Why it matters.** The two match, and the durability seems to promise the old samples. But a best-effort reader cannot
ask for them, and DDS does not promise them to it.

**Not reported.** A reader that gets a sample. Samples with a lifespan, or that may go through shared memory. A writer
whose samples the capture did not see, since a best-effort reader is not told what was written.

**Severity.** Info, since the reader may need only new samples.

**Fix.** Make both the writer and the reader reliable.
"""

from collections.abc import Iterator

from ...common.wording import listed
from ...model import Endpoint, Evidence, System
from ...model.breaks.base import announcements, name_of
from ...model.delivery.deliveries import Delivery
from ...model.delivery.losses import is_latched
from ...model.paths.use import needs_a_sample
from ...model.thresholds import ANSWER_TIMEOUT
from ..base import Check, Problem

FIX = (
    "If it needs the earlier samples, make both the writer and the reader `reliable`, and keep them `transient_local`."
)


def check(system: System) -> Iterator[Problem]:
    for writer, cadence in system.timing.cadences.items():
        if not (writer.topic and writer.qos and is_latched(writer)) or writer.qos.lifespan:
            continue
        if writer.last.time - cadence.last.time < ANSWER_TIMEOUT:
            continue
        pairings = (each for each in system.pairings[writer.topic] if each.obstacles == () and writer in each.writers)
        late = (reader for each in pairings for reader in each.readers if reader.participant.seen > cadence.last)
        if readers := [reader for reader in late if _gets_nothing(system, writer, reader)]:
            message = f"{writer.owner} last wrote {writer.topic_name} at {system.seconds(cadence.last.time):.1f} s."
            message += f" {listed(map(name_of, readers))} subscribed later as transient local but best effort, and the"
            message += " capture shows no sample going that way."
            frames = [
                Evidence(cadence.last.frame, "the last sample", "DATA/writerSeqNumber"),
                *announcements(readers[:3], "PID_RELIABILITY"),
            ]
            problem = Problem("info", [*readers, writer], frames, message, FIX, start=readers[0].seen.time)
            yield problem.unless(system.coverage.doubt(writer.participant, None, readers[0].seen.time))


def _gets_nothing(system: System, writer: Endpoint, reader: Endpoint) -> bool:
    if reader.is_reliable or not (is_latched(reader) and needs_a_sample(reader) and reader.participant.is_new):
        return False
    if min(writer.last, reader.last).time - reader.seen.time < ANSWER_TIMEOUT:
        return False
    is_local = not system.remote(writer.participant, reader.participant)
    delivery = system.deliveries.get(writer, {}).get(reader) or Delivery(writer, reader, is_local)
    if delivery.may_use_shared_memory or (delivery.last_data and delivery.last_data >= reader.participant.seen):
        return False
    if is_local and writer.data and reader.data and writer.data.data_sharing & reader.data.data_sharing:
        return False
    sender, receiver = (system.process_of.get(each.participant, each.participant) for each in (writer, reader))
    return sender is not receiver


RULE = Check("history-not-sent", __doc__, check)
