"""A writer did not assert its liveliness within its lease.

**On the wire.** The writer announces a liveliness lease, and for longer than that nothing asserts it. With *manual by
topic*, the writer's samples and its HEARTBEATs with the liveliness flag assert it. With *manual by participant*, so do
those of the participant's other writers, and its liveliness messages. With *automatic*, any message of the participant
asserts it.

**Why it matters.** Readers treat the writer as dead: its instances are no longer alive, and it loses their ownership.

**Not reported.** The time before the first sample, a writer that shuts down, and a time in which it had no reader.

**Severity.** Warning.

**Fix.** Write or call `assert_liveliness` more often than the lease, or lengthen the lease.
"""

from collections.abc import Iterator

from ...common.units import duration
from ...common.wording import sentence
from ...model import Evidence, System
from ...model.basics.participants import SECOND
from ...model.breaks.base import announcements
from ..base import Check, Problem

MANUAL_FIX = "Write, or call assert_liveliness, more often than the lease; or offer a longer lease."
AUTOMATIC_FIX = "Its whole participant was silent, so find why that process ended, stalled or lost the network."


def check(system: System) -> Iterator[Problem]:
    for writer in system.timing.cadences:
        if not writer.qos or not writer.qos.liveliness_lease or not (gaps := system.timing.unasserted(writer)):
            continue
        lease, longest = round(writer.qos.liveliness_lease * SECOND), max(gaps, key=lambda gap: gap.length)
        often = f" {len(gaps)} times" if len(gaps) > 1 else ""
        message = (
            f"{sentence(writer.label)} lost its liveliness{often}: its lease is"
            f" {duration(lease)}, and nothing asserted it for {duration(longest.length)}"
            f" from {system.seconds(longest.start.time):.1f} s."
        )
        frames = [
            *announcements([writer], "PID_LIVELINESS"),
            Evidence(longest.start.frame, "the last sign of it before the longest silence", "silence"),
            Evidence(longest.end.frame, "the first sign of it after that", "frame.time_relative"),
        ]
        yield Problem(
            "warning",
            [writer],
            frames,
            message,
            AUTOMATIC_FIX if writer.qos.liveliness == "automatic" else MANUAL_FIX,
            start=gaps[0].start.time + lease,
            end=gaps[-1].end.time if gaps[-1].end.frame else None,
        ).unless(system.coverage.doubt(writer.participant, None, longest.start.time, longest.end.time))


RULE = Check("liveliness-lost", __doc__, check, can_follow=True)
