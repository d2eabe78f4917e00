"""A large sample takes long to cross the link, so it is late even though nothing is lost.

**On the wire.** The fragments of even the quickest large sample take 30 ms or more to pass the capture point, on their
way to another host.

**Why it matters.** A reader gets nothing of a sample until its last fragment has come. An image of 1 MB needs 80 ms on
a link of 100 Mbit/s.

**Not reported.** Shared memory and loopback. A link that is full, which is `link-saturated`. A flow controller that
spaces the fragments looks the same as a link.

**Severity.** Info.

**Fix.** Make the samples smaller, or the link faster. `ethtool` and `iw` show the speed that the link has.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.units import duration, size
from ...model import Evidence, System
from ...model.contrasts.delays import transfer_of
from ..base import Check, Problem

FIX = (
    "If that is too late, compress the samples or make them smaller, or use a faster link. If the link should be"
    " faster, see its speed with `ethtool` or `iw`, and look for a flow controller in the writer."
)


def check(system: System) -> Iterator[Problem]:
    queued = {party for at in system.breaks if at.kind == "queued" for party in at.senders}
    slow = (
        found for writer in system.timing.cadences if writer not in queued and (found := transfer_of(system, writer))
    )
    for same in grouped(slow, lambda each: system.place_of(each.writer.participant)):
        worst = max(same, key=lambda each: each.time)
        message = (
            f"A sample of {worst.writer.topic_name or worst.writer.label} has {size(worst.size)}, and takes at least"
        )
        message += f" {duration(worst.time)} to come from {system.place_of(worst.writer.participant)}. That is about"
        message += f" {worst.size * 8e3 / worst.time:,.0f} Mbit/s, so each sample is that late."
        frames = [Evidence(worst.frame, "the end of the sample whose fragments came quickest")]
        yield Problem("info", [each.writer for each in same], frames, message, FIX)


RULE = Check("slow-transfer", __doc__, check)
