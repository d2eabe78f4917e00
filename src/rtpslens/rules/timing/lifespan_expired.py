"""Samples have outlived their lifespan by the time that they arrive.

**On the wire.** A Fast DDS reader announces a lifespan. The writer's time stamps are older than that by the clock of
the reader's host, as that host's own time stamps show. Or a latched writer with a lifespan has nothing left for a
reader that comes late.

**Why it matters.** The reader discards each sample silently, or is sent none.

**Not reported.** Late samples for readers of other vendors. Cyclone DDS, for one, counts a lifespan from the time of
arrival.

**Severity.** Error. Warning if it ends before the capture does.

**Fix.** Synchronise the clocks with NTP or PTP. If they agree, the samples wait in a queue: lengthen the lifespan.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import listed
from ...model import System
from ...model.breaks.base import Break, name_of
from ..base import Problem, Severity, Symptom

FIX = "Synchronise the two clocks with NTP or PTP. If they agree, the samples wait in a queue: lengthen the lifespan."


FIX_OF_LATCHED = "Remove the writer's lifespan, or publish again within it."


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    for group in grouped(breaks, lambda at: at.senders[0]):
        at, path = group[0], group[0].detail
        readers = [each.receivers[0] for each in group]
        message = f"The samples of {path.writer.topic_name} expire on the way to {listed(map(name_of, readers))}."
        severity: Severity = "error" if at.is_fatal else "warning"
        fix = FIX if path.delivery.has_data else FIX_OF_LATCHED
        subjects = [path.writer, *readers]
        yield Problem(severity, subjects, at.evidence, f"{message} {at.text}", fix, (), at.start, at.end, breaks=group)


RULE = Symptom("lifespan-expired", __doc__, describe, ("expired",))
