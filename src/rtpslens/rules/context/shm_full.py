"""`/dev/shm` on the capturing host is nearly full.

**On the wire.** Nothing. rtpslens records how full it is while it sniffs.

**Why it matters.** Each Fast DDS participant needs about 600 kB there. One that cannot have them does without shared
memory. Docker gives a container 64 MB, and a process that is killed leaves its files behind.

**Not reported.** A host with no Fast DDS participant.

**Severity.** Info.

**Fix.** Remove what dead processes left with `fastdds shm clean`, or give it more room.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.units import size
from ...model import System
from ...model.breaks.base import announcements
from ...model.thresholds import FULL_PERCENT
from ...wire import vendors
from ..base import Check, Problem

FIX = "Remove what dead processes left with `fastdds shm clean`, or give it more room (Docker: --shm-size)."


def check(system: System) -> Iterator[Problem]:
    local = (each for each in system.participants if each.vendor_id == vendors.FAST_DDS and system.host_process(each))
    for participants in grouped(local, system.window.host_state):
        use = system.window.host_state(participants[0]).fullest_shm
        if use and use.percent_used >= FULL_PERCENT:
            message = (
                f"/dev/shm on {system.place_of(participants[0])} was {use.percent_used}% full, of {size(use.size)}."
            )
            yield Problem("info", participants, announcements(participants[:1]), message, FIX)


RULE = Check("shm-full", __doc__, check)
