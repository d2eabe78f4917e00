"""A domain's ports lie where the system picks ports for other programs.

**On the wire.** The domain's well-known ports are 32,768 or above. With the default mapping that is Linux's ephemeral
range for domains 102 to 214, and that of Windows and macOS from 167.

**Why it matters.** Now and then a port is taken, and a node fails to start with "address in use".

**Not reported.** Ephemeral source ports; unicast ports that the system picks, as Cyclone's default is.

**Severity.** Info.

**Fix.** Use a domain from 0 to 101.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...model import System
from ...model.breaks.base import LOCATORS, announcements
from ...wire.ports import EPHEMERAL_RANGES
from ..base import Check, Problem


def check(system: System) -> Iterator[Problem]:
    for participants in grouped(system.participants, lambda participant: participant.domain):
        domain = participants[0].domain or 0
        port = system.mapping.port("discovery_multicast", domain)
        if systems := [name for name, ports in EPHEMERAL_RANGES.items() if port in ports]:
            message = f"Domain {domain} uses the ports from {port}, which other programs can get on"
            message += f" {', '.join(systems)}."
            frames, start = announcements(participants[:8], LOCATORS), participants[0].seen.time
            yield Problem("info", participants, frames, message, "Use a domain from 0 to 101.", start=start)


RULE = Check("ephemeral-domain-ports", __doc__, check)
