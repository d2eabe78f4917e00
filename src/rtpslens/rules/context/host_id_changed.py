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

from collections import defaultdict
from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import listed
from ...model import Host, Participant, System
from ...model.basics.addresses import names_a_machine
from ...model.basics.participants import concurrent
from ...model.breaks.base import announcements
from ..base import Check, Problem, Severity

FIX = "Restart all Fast DDS processes on this machine once its interfaces (VPN, Docker, Wi-Fi) are up and stable."


def _host_id(participant: Participant) -> str | None:
    return participant.decoded.host_id.hex() if participant.decoded.host_id else None


def _with_two_ids(host: Host) -> list[Participant]:
    """Return the participants that ran beside one with the same address and machine id, but another host id."""
    holders: dict[tuple[str, str | None], list[Participant]] = defaultdict(list)
    has_containers = len(host.machine_ids) > 1
    for participant in filter(_host_id, host.participants):
        for address in {locator.ip for locator in participant.locators}:
            if address and names_a_machine(address):
                holders[address, participant.machine_id if has_containers else None].append(participant)
    affected = {participant for group in holders.values() for participant in concurrent(group, _host_id)}
    return [participant for participant in host.participants if participant in affected]


def check(system: System) -> Iterator[Problem]:
    for host in system.hosts:
        if len(host.host_ids) > 1 and (participants := _with_two_ids(host)):
            firsts = [side[0] for side in grouped(participants, _host_id)]
            message = (
                f"{host.label} has {len(firsts)} Fast DDS host ids:"
                f" {listed(f'{_host_id(first)} for {first.label}' for first in firsts)}. Its addresses changed between"
                " their starts, so they take each other for remote and do not use shared memory."
            )
            domains = grouped(participants, lambda participant: (participant.domain,))
            severity: Severity = "warning" if any(len(set(map(_host_id, domain))) > 1 for domain in domains) else "info"
            problem = Problem(severity, participants, announcements(firsts), message, FIX, start=firsts[1].seen.time)
            yield problem.unless(system.coverage.doubt_of_announcements(firsts))  # a prefix may be a configured one


RULE = Check("host-id-changed", __doc__, check)
