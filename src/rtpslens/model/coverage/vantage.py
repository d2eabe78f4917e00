"""Signs that the capture was made at a place which the hosts' unicast does not pass, or passes only one way."""

from collections import defaultdict
from collections.abc import Hashable
from itertools import pairwise

from msgspec import Struct as Record

from ... import scan
from ...wire import vendors
from ...wire.primitives import ip_text
from ..basics.addresses import is_loopback, usual_subnet
from ..basics.participants import OVERLAP, Participant, concurrent
from ..discovery.topology import Topology
from .doubt import CaptureCoverage
from .links import Links


class HiddenDirection(Record, frozen=True):
    """The reader answers HEARTBEATs of the writer's that the capture lacks."""

    reader: Participant
    writer: Participant
    frame: int


def subnet_of(participant: Participant) -> str | None:
    """The usual subnet of an address that a participant both announces and sends from."""
    sources = {ip_text(source.address) for source in participant.source_addresses}
    own = (at.ip for at in participant.locators if at.ip and at.ip in sources and not is_loopback(at.ip))
    return next(map(usual_subnet, own), None)


def hidden_direction(topology: Topology, coverage: CaptureCoverage) -> HiddenDirection | None:
    for reader, named in list(topology.named.items()):
        for writer, flows in named.items():
            if not topology.remote(reader, writer) or not writer.heard_directly or coverage.path(writer, reader):
                continue
            if not coverage.path(reader, writer):  # they talk by multicast
                continue
            answers = [flow for flow in flows if isinstance(flow, scan.ReaderProxy) and flow.answered]
            unprompted = sum(not topology.destinations.get(answer.writer_state) for answer in answers)
            saw_them_meet = reader.is_new or writer.is_new
            if saw_them_meet and unprompted > 1 and writer.last.time - min(flow.first for flow in flows) > OVERLAP:
                return HiddenDirection(reader, writer, flows[0].first_frame)
    return None


def multicast_only(topology: Topology, coverage: CaptureCoverage, links: Links) -> list[Participant]:
    """Participants on different hosts that must have sent each other unicast, in a capture that holds none."""
    if coverage.sees_unicast or not all(to.multicast for to in topology.flow_tracker.registry.destinations):
        return []
    if any(flow.outgoing for flow in topology.flow_tracker.neighbours.flows):  # it was made on one of the hosts
        return []
    # OpenDDS sends even its ACKNACKs to a group, unless it is told not to.
    answering = {proxy.reader for proxy in topology.flow_tracker.registry.proxies}
    domains: dict[Hashable, list[Participant]] = defaultdict(list)
    for participant in topology.participants:
        if links.answers_no_arp(participant):
            continue
        # Only those that announce an address on one subnet can be expected to reach each other.
        if participant.data and (subnet := subnet_of(participant)) and participant.stats not in answering:
            domains[participant.domain, participant.data.domain_tag, subnet].append(participant)
    for participants in domains.values():
        met = concurrent(participants, topology.host_of.get)
        # One that has just started is greeted at once, and Fast DDS repeats its announcement to each peer.
        due = any(p.is_new or p.vendor_id == vendors.FAST_DDS for p in met)
        overlaps = (min(a.last, b.last).time - b.seen.time for a, b in pairwise(met) if topology.remote(a, b))
        if due and max(overlaps, default=0) > OVERLAP:
            return met
    return []
