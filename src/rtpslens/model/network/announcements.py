"""Where a participant sends its announcements, and so whom it can find."""

from collections import defaultdict
from typing import NamedTuple

from ...wire import entities
from ...wire.primitives import ip_text
from ..addresses import is_loopback
from ..participants import SECOND, Moment, Participant
from ..system import System
from .links import sources_of

#: A client calls every 450 ms, and a running Discovery Server answers the first call.
SERVER_TIMEOUT = 2 * SECOND
LEAST_CALLS = 4
#: Wi-Fi loses one multicast announcement often, and two now and then.
MISSED_PERIODS = 3


class Probe(NamedTuple):
    """A participant's announcements to one address and port."""

    address: str
    port: int
    multicast: bool
    times: int
    first: Moment
    last: Moment


def probes(system: System, participant: Participant) -> list[Probe]:
    return [
        Probe(
            ip_text(each.address),
            each.port,
            each.multicast,
            each.data,
            Moment(each.first, each.first_frame),
            Moment(each.last, each.last_frame),
        )
        for each in system.destinations_of(participant, entities.SPDP_WRITER)
    ]


def probed_ports(system: System, participant: Participant) -> dict[str, set[int]]:
    """Return the unicast ports that a participant announces itself to, by address."""
    ports: dict[str, set[int]] = defaultdict(set)
    for probe in probes(system, participant):
        if not probe.multicast:
            ports[probe.address].add(probe.port)
    return dict(ports)


def stays_on_loopback(system: System, participant: Participant) -> bool:
    """Whether nothing that a participant sends leaves its host."""
    if not participant.heard_directly or sources_of(participant):
        return False
    return all(probe.multicast or is_loopback(probe.address) for probe in probes(system, participant))


def calls_to_servers(system: System, client: Participant) -> list[Probe]:
    """Return a Discovery Server client's repeated announcements, if it has never answered a peer."""
    contacts = system.contacts
    if any(contacts.has_answered(client, other) for other in contacts.named[client]):
        return []
    return [
        probe
        for probe in probes(system, client)
        if not probe.multicast and probe.times >= LEAST_CALLS
        if system.window.between(probe.first.time, probe.last.time) >= SERVER_TIMEOUT
    ]


def is_overdue(system: System, participant: Participant) -> bool:
    """Whether a participant has missed several announcements that the capture would have shown, within its lease."""
    overdue = MISSED_PERIODS * participant.period
    return (
        participant.state == "alive"
        and system.window.silence(participant) > overdue
        and system.would_be_heard(participant, participant.last.time + overdue)
        and system.flow_tracker.last_message > participant.last.time + overdue - participant.period
    )
