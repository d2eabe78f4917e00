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
            routes = system.routes[writer.stream] if writer.stream else ()
            for route in (r for r in routes if r.multicast and r.last_data - r.first >= SECOND):
                rate = route.size * SECOND / (route.last_data - route.first)
                hosts = {system.host_of.get(r.life) for r in readers if system.remote(r.life, writer.life)}
                if rate > HEAVY and len(hosts) <= 1 and system.sight.knows_all("reader", writer.life.domain):
                    message = f"{sentence(writer.label)} sends {size(rate)} a second to the group"
                    message += f" {ip_text(route.address)}, and has readers on {counted(len(hosts), 'other host')}."
                    fix = f"Keep multicast for discovery only{setting('multicast', (r.life for r in readers))}."
                    yield Problem("info", [writer], [route.first_frame], message, fix)
