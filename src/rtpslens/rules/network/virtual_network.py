"""A client in a container or in WSL 2 announces an inner address to a Discovery Server outside, and gets no answer.

**On the wire.** The host's own state, which `-i` records, shows that its default route leads through a veth, or that
its kernel is that of WSL 2 or Docker Desktop. A client there calls a server beyond the gateway, and announces only the
host's own addresses. Neither an answer nor an ICMP error comes back.

**Why it matters.** A server answers to the address that a client announces, and not to the one that the call came from.
Behind a NAT, those answers never arrive. A capture inside cannot see the NAT, nor whether the server runs.

**Not reported.** Another tool's capture. A server on the same inner network, or one for which ICMP reports an error.
Other virtual machines. Without a server, `nobody-heard` gives the same facts.

**Severity.** Warning.

**Fix.** Give the container the host's network, or WSL 2 mirrored networking.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import listed
from ...model import System
from ...model.breaks.base import participant_of
from ...model.contrasts.enclosures import calls_from_enclosure
from ...model.contrasts.locators import announced_addresses
from ..base import Cause, Problem, labels_of


def check(system: System) -> Iterator[Problem]:
    calls = (at for at in system.breaks if at.kind == "no-server")
    for group in grouped(calls, lambda at: calls_from_enclosure(system, at)):
        if enclosure := calls_from_enclosure(system, at := group[0]):
            clients = [participant_of(each.senders[0]) for each in group]
            own = listed(address for client in clients for address in announced_addresses(client))
            message = f"{labels_of(clients)} {at.text.removeprefix('It ')} {enclosure.sentence} A server answers to"
            message += f" the announced address, {own}, which it cannot reach through a NAT."
            message += " The capture cannot show whether the server runs."
            fix = f"{enclosure.fix} If there is no NAT, check that the server runs, and has a route to {own}."
            yield Problem("warning", clients, at.evidence, message, fix, start=at.start, breaks=group)


RULE = Cause("virtual-network", __doc__, check, ("no-server",))
