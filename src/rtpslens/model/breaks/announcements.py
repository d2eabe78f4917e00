"""Where a participant sends its announcements, and so whom it can find."""

from collections import defaultdict

from msgspec import Struct as Record

from ...wire import entities, vendors
from ...wire.primitives import ip_text
from ..basics.addresses import is_loopback
from ..basics.participants import Moment, Participant
from ..coverage.links import sources_of
from ..observations import Observations
from ..thresholds import ANSWER_TIMEOUT, LEAST_REPEATS


class Probe(Record, frozen=True):
    """A participant's announcements to one address and port."""

    address: str
    port: int
    multicast: bool
    times: int
    first: Moment
    last: Moment


def probes(system: Observations, participant: Participant) -> list[Probe]:
    return system.once(_probes, participant)


def _probes(system: Observations, participant: Participant) -> list[Probe]:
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


def probed_ports(system: Observations, participant: Participant) -> dict[str, set[int]]:
    """Return the unicast ports that a participant announces itself to, by address."""
    ports: dict[str, set[int]] = defaultdict(set)
    for probe in probes(system, participant):
        if not probe.multicast:
            ports[probe.address].add(probe.port)
    return dict(ports)


def hears_no_group(system: Observations, participant: Participant) -> bool:
    """Whether a participant is known not to listen for multicast announcements.

    Fast DDS does not announce its group, and may send to one that it has not joined. Only its sockets show that.
    """
    if participant.data is None or participant.data.discovery_multicast:
        return False
    if participant.vendor_id == vendors.CYCLONE:
        return participant.has_whole_announcement
    process = system.host_process(participant)
    ports = {socket.port for socket in process.sockets.values()} if process else set()
    groups = {to.port for to in probes(system, participant) if to.multicast}
    groups.add(system.mapping.port("discovery_multicast", participant.domain or 0))
    return any(at.port in ports for at in participant.data.discovery_unicast) and ports.isdisjoint(groups)


def undeliverable_peers(system: Observations, participant: Participant) -> list[str]:
    """Return the peers to which a participant's announcements never left its host. Only ICMP errors show this."""
    first_port = system.mapping.port("discovery_unicast", participant.domain or 0)
    return [
        address
        for address, errors in system.links.icmp_errors.items()
        if any(error.reason == "no route" and error.port == first_port for error in errors)
    ]


def multicast_ceased(system: Observations, participant: Participant) -> bool:
    """Whether two of a participant's multicast announcements are missing, while its unicast traffic went on."""
    announced = max((probe.last.time for probe in probes(system, participant) if probe.multicast), default=0)
    watched, last = system.window.between, participant.last.time
    if not announced or watched(announced, last) <= 2 * participant.period:
        return False
    return watched(participant.stats.last_multicast, last) > participant.period


def stays_on_its_host(system: Observations, participant: Participant) -> bool:
    """Whether none of a participant's announcements leaves its host."""
    own, sent = sources_of(participant), probes(system, participant)
    stay = (not own if to.multicast else to.address in own or is_loopback(to.address) for to in sent)
    return participant.heard_directly and bool(sent) and all(stay)


def calls_to_servers(system: Observations, client: Participant) -> list[Probe]:
    """Return the announcements that a Discovery Server's client keeps repeating, if it has never answered a peer."""
    contacts = system.contacts
    if any(contacts.has_answered(client, other) for other in contacts.named[client]):
        return []
    return [
        probe
        for probe in probes(system, client)
        if not probe.multicast and probe.times >= LEAST_REPEATS
        if system.window.between(probe.first.time, probe.last.time) >= ANSWER_TIMEOUT
    ]
