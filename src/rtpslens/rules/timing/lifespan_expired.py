"""Samples have outlived their lifespan by the time that they arrive.

**On the wire.** A Fast DDS reader announces a lifespan. The writer's time stamps are older than that by the clock of
the reader's host, as that host's own time stamps show.

**Why it matters.** The reader acknowledges each sample, and discards it silently.

**Not reported.** Readers of other vendors. Cyclone DDS, for one, counts a lifespan from the time of arrival.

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


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    for group in grouped(breaks, lambda at: at.senders[0]):
        at, path = group[0], group[0].detail
        readers = [each.receivers[0] for each in group]
        message = f"The samples of {path.writer.topic_name} expire on the way to {listed(map(name_of, readers))}."
        severity: Severity = "error" if at.is_fatal else "warning"
        subjects = [path.writer, *readers]
        yield Problem(severity, subjects, at.evidence, f"{message} {at.text}", FIX, (), at.start, at.end, breaks=group)


RULE = Symptom("lifespan-expired", __doc__, describe, ("expired",))
