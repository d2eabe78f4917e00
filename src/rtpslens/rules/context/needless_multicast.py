"""Heavy data goes to a multicast group, though at most one other host reads it.

**On the wire.** A writer sends more than 1 Mbit/s to a group, and the readers of its topic are on one other host or
none.

**Why it matters.** Wi-Fi sends multicast at its lowest rate, and a simple switch floods it, so everyone slows down.

**Not reported.** Announcements, readers on several hosts, a capture that missed part of discovery.

**Severity.** Info.

**Fix.** Keep multicast for discovery only (Cyclone: `AllowMulticast` = `spdp`).
"""

from collections.abc import Iterator

from ...common.units import size
from ...common.wording import counted, sentence
from ...model import System
from ...model.participants import SECOND
from ...wire.primitives import ip_text
from ..advice import setting
from ..base import Problem

#: Bytes a second: 1 Mbit/s, the lowest rate of Wi-Fi.
HEAVY = 125_000


def check(system: System) -> Iterator[Problem]:
    for writers, readers in system.topics.values():
        for writer in writers:
            destinations = system.destinations[writer.writer_state] if writer.writer_state else ()
            for destination in (r for r in destinations if r.multicast and r.last_data - r.first >= SECOND):
                rate = destination.size * SECOND / (destination.last_data - destination.first)
                hosts = {
                    system.host_of.get(r.participant)
                    for r in readers
                    if system.remote(r.participant, writer.participant)
                }
                if rate > HEAVY and len(hosts) <= 1 and system.coverage.knows_all("reader", writer.participant.domain):
                    message = f"{sentence(writer.label)} sends {size(rate)} a second to the group"
                    message += (
                        f" {ip_text(destination.address)}, and has readers on {counted(len(hosts), 'other host')}."
                    )
                    fix = f"Keep multicast for discovery only{setting('multicast', (r.participant for r in readers))}."
                    yield Problem("info", [writer], [destination.first_frame], message, fix)
