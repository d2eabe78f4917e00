"""The link loses packets, and each lost sample holds up a reliable topic until the writer's next HEARTBEAT.

**On the wire.** A reliable reader asks again for samples that were lost here and there, and gets them. The writer sends
a HEARTBEAT less often than once a second, and a sample waits a second or more for its repair.

**Why it matters.** A reader asks for a sample only after a HEARTBEAT, and gives its program nothing newer until it has
that sample. Fast DDS's default period is 3 s, so the program sees seconds of silence and then a burst. A capture shows
a steady flow meanwhile.

**Not reported.** One stretch of loss, such as an outage. A writer whose HEARTBEATs are frequent.

**Severity.** Info, since every sample arrives. The topic is `degraded`, and `max-delay` can make `check` fail on it.

**Fix.** Shorten the writer's period of HEARTBEATs, or use best effort if only the newest sample matters.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.units import duration
from ...common.wording import counted, listed, sentence
from ...model import Evidence, System
from ...model.breaks.base import Break
from ...model.paths.repairs import heartbeat_period, repairs_slowly, requests
from ...wire import vendors
from ..base import Problem, Symptom

FIX = "Have the writer send a HEARTBEAT every 0.1 s, or use best effort if only the newest sample matters."
IN_FAST_DDS = (
    " In Fast DDS that is <heartbeat_period> (before 3.0, <heartbeatPeriod>) in the <times> of a <data_writer> profile."
)


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    paths = (path for path in system.paths.all if path.delivery and repairs_slowly(path.delivery))
    repaired = set(breaks)
    slow = {path.delivery: at for path in paths for at in path.breaks if at in repaired and path.delivery}
    for group in grouped(slow, lambda each: (each.writer.participant, each.reader.participant)):
        first, (asked, request), wait = group[0], requests(group[0]), group[0].longest_wait
        assert wait
        writers, readers = [each.writer for each in group], [each.reader for each in group]
        message = f"{sentence(first.reader.owner)} had to ask {first.writer.owner} again for"
        message += f" {counted(asked, 'sample')} of {first.writer.topic_name}. It can ask only after a"
        message += f" HEARTBEAT, which comes every {duration(heartbeat_period(first))} on average, so samples waited"
        message += f" for up to {duration(wait.length)}."
        if others := [writer.topic_name or "" for writer in writers[1:]]:
            message += f" The same goes for {listed(others)}."
        frames = [
            Evidence(request, "a request", "rtps.missing ACKNACK/bitmapBase"),
            Evidence(wait.frame, "the slowest repair", "DATA/writerSeqNumber"),
        ]
        where = IN_FAST_DDS if first.writer.participant.vendor_id == vendors.FAST_DDS else ""
        fix = f"{FIX}{where} Then find why the link loses packets."
        told = [slow[each] for each in group]
        yield Problem("info", [*writers, *readers], frames, message, fix, start=wait.first_held, breaks=told)


RULE = Symptom("slow-repair", __doc__, describe, ("repaired",))
