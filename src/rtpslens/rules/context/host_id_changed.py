"""Processes of one machine have different Fast DDS host ids.

**On the wire.** Participants that share an address, and whose machine ids do not differ, are alive together with two
host ids. The id is a hash of the machine's IPv4 addresses when the process starts, so that list changed in between: a
VPN, a Docker bridge, Wi-Fi or a new DHCP lease.

**Why it matters.** They do not use shared memory with each other. Local traffic turns slow, or stops if shared memory
is the only transport.

**Not reported.** Hosts behind one NAT, bridged containers, processes that never run together.

**Severity.** Warning. Info if they share no domain.

**Fix.** Restart all the processes once the machine's interfaces are stable.
"""

from collections.abc import Iterator

from ...common.wording import listed
from ...model import System
from ...model.addresses import names_a_machine
from ..base import Problem, concurrent, first_frames, grouped

FIX = "Restart all Fast DDS processes on this machine once its interfaces (VPN, Docker, Wi-Fi) are up and stable."


def check(system: System) -> Iterator[Problem]:
    for host in system.hosts:
        if len(host.host_ids) < 2:
            continue
        holders = [
            (ip, participant.machine_id if len(host.machine_ids) > 1 else None, participant)
            for participant in host.participants
            if participant.decoded.host_id
            for ip in {locator.ip for locator in participant.locators}
            if ip and names_a_machine(ip)
        ]
        affected = {
            participant
            for group in grouped(holders, lambda holder: holder[:2])
            for participant in concurrent(
                [holder[2] for holder in group], lambda participant: participant.decoded.host_id
            )
        }
        if participants := [participant for participant in host.participants if participant in affected]:
            sides = grouped(participants, lambda participant: participant.decoded.host_id)
            described = listed(f"{(side[0].decoded.host_id or b'').hex()} for {side[0].label}" for side in sides)
            message = f"{host.label} has {len(sides)} Fast DDS host ids: {described}. Its addresses changed between"
            message += " their starts, so they take each other for remote and do not use shared memory."
            domains = grouped(participants, lambda participant: (participant.domain,))
            meet = any(len({participant.decoded.host_id for participant in domain}) > 1 for domain in domains)
            yield Problem(
                "warning" if meet else "info", participants, list(first_frames(side[0] for side in sides)), message, FIX
            )
