"""The RTPS that the capture saw reach its own host, set against what that host's kernel says it delivered.

A capture takes a packet before the firewall does. Linux counts it in InReceives before the firewall too, and in
InDelivers after it, whether or not a socket wants it. So a process that hangs changes neither count.
"""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct as Record

from ... import scan
from ...common.grouping import grouped
from ...wire.primitives import ip_text
from ..basics.addresses import is_multicast
from ..basics.host_state import HostState
from ..basics.participants import SECOND, Evidence, Participant
from ..breaks.base import Break, participant_of
from ..coverage.links import sources_of
from ..paths.path import Path
from ..system import System
from ..thresholds import LEAST_REPEATS, STALL_TIMEOUT

#: `harmless` is unicast within the host, and answers that `--ask` is seen to have got.
Way = Literal["unicast", "multicast", "own multicast", "harmless"]
#: What firewalls commonly drop.
_SELECTIONS: tuple[set[Way], ...] = (
    {"unicast"},
    {"multicast"},
    {"own multicast"},
    {"multicast", "own multicast"},
    {"unicast", "multicast"},
    {"unicast", "multicast", "own multicast"},
)
#: The counts are not read at one instant, nor is a group's joining timed exactly. Healthy hosts were off by up to 2.
_MARGIN = 5


class Arrival(Record, frozen=True):
    """The RTPS from one address to one port of the capturing host."""

    flow: scan.IpFlow
    source: str
    interface: str
    way: Way
    is_awaited: bool
    """Whether a DDS process has that port open. `--ask` is no such process."""
    count: int
    """How many datagrams came while the kernel's counts were read. Near the ends of that time, it is rather too few."""


class Balance(Record, frozen=True):
    """What became of the packets that reached a capturing host."""

    state: HostState
    arrivals: list[Arrival]
    delivered: int
    vanished: int
    wrong_way: int

    @property
    def arrived(self) -> int:
        return sum(each.count for each in self.arrivals)

    @property
    def missing(self) -> int:
        """At least so many RTPS datagrams were not delivered. Any other UDP that was delivered lowers this bound."""
        return self.arrived - self.delivered

    @property
    def dropped(self) -> int:
        """At least so many of them were dropped by a firewall."""
        return min(self.missing - self.wrong_way, self.vanished)

    @property
    def unawaited(self) -> int:
        return sum(each.count for each in self.arrivals if not each.is_awaited and each.way != "harmless")

    def count(self, ways: set[Way]) -> int:
        return sum(each.count for each in self.arrivals if each.way in ways)

    def vanished_between(self, start: int, end: int) -> int | None:
        """Return how many packets vanished between two readings that enclose this time, if there are such."""
        before = [each.vanished for each in self.state.arrivals if each.time <= start]
        after = [each.vanished for each in self.state.arrivals if each.time >= end]
        return after[0] - before[-1] if before and after else None

    def fitting_ways(self) -> set[Way]:
        """Return the kinds of packets whose number fits the number that were dropped."""
        slack = LEAST_REPEATS + self.dropped // 20
        fitting = (ways for ways in _SELECTIONS if self.dropped - slack <= self.count(ways) <= self.vanished + slack)
        return {way for ways in fitting for way in ways if self.count({way})}

    def filtered(self) -> list[Arrival]:
        """Return the RTPS that the reverse-path filter must drop, if its count has grown by as much."""
        astray = [each for each in self.arrivals if each.way in ("unicast", "multicast") and self._is_astray(each)]
        return astray if self.wrong_way >= max(sum(each.count for each in astray) - 1, 1) else []

    def _is_astray(self, arrival: Arrival) -> bool:
        mode, route = self.state.interfaces[arrival.interface].rp_filter, self.state.route_to(arrival.source)
        return arrival.is_awaited and (mode == 1 and route.interface != arrival.interface if route else mode > 0)

    def drops_dds(self) -> bool:
        """Whether a firewall dropped packets for which a DDS process waited, and not only the others."""
        margin = max(_MARGIN, self.arrived // 100)  # a burst can fall between a reading and an end of the capture
        if self.dropped - self.unawaited >= margin:
            return True
        return self.dropped >= margin and self.unawaited > self.vanished and bool(self.fitting_ways())


def balance_of(system: System, participant: Participant) -> Balance | None:
    """Return the balance of a participant's host, if that host made the capture and recorded its counts."""
    state = system.window.host_state(participant)
    return system.once(_balance, state) if state.arrivals and state.process_of(participant) else None


def balances(system: System) -> Iterator[tuple[Balance, list[Participant]]]:
    """Yield the balance of each capturing host, with that host's participants."""
    for own in grouped(system.participants, lambda each: balance_of(system, each) and system.window.host_state(each)):
        if balance := balance_of(system, own[0]):
            yield balance, own


def _balance(system: System, state: HostState) -> Balance:
    first, last = state.arrivals[0], state.arrivals[-1]
    arrivals = list(_arrivals(system, state, first.time, last.time))
    # Multicast is not taken in before its group is joined, nor does it come back if its sender says so.
    untaken = sum(each.count for each in arrivals if is_multicast(ip_text(each.flow.target)))
    untaken -= last.multicast - first.multicast + last.wrong_way - first.wrong_way
    delivered = last.delivered - first.delivered + max(untaken, 0)
    return Balance(state, arrivals, delivered, last.vanished - first.vanished, last.wrong_way - first.wrong_way)


def _arrivals(system: System, state: HostState, start: int, end: int) -> Iterator[Arrival]:
    window, ports = system.window, {socket.port for each in state.processes for socket in each.sockets.values()}
    over_tcp = {source.address for each in system.participants for source in each.source_addresses if source.over_tcp}
    heard = {writer.stats for writer, proxies in system.asker_proxies.items() if any(p.answered for p in proxies)}
    asked = {address for each in system.participants if each.stats in heard for address in sources_of(each)}
    found = []
    for flow in system.flow_tracker.neighbours.flows:
        if not flow.port or flow.source in over_tcp or window.host_state_of_lane(flow.lane) is not state:
            continue
        source, target = ip_text(flow.source), ip_text(flow.target)
        interface, is_own = window.interface_names.get((flow.lane, flow.interface)) or "", source in state.addresses
        is_taken = (interface, target) in state.joined if is_multicast(target) else target in state.addresses
        if is_taken and interface in state.interfaces and ":" not in target:
            way: Way = "harmless" if is_own or (source in asked and flow.port not in ports) else "unicast"
            if is_multicast(target) and source != "127.0.0.1":
                way = "own multicast" if is_own else "multicast"
            joined, left = state.joined[interface, target] if is_multicast(target) else (start, end)
            # A process joins a group before it sends to it. `--ask` joins none, and can outlast them all.
            count = _count_between(flow, max(start, joined) if way == "multicast" else start, min(end, left or end))
            found.append(Arrival(flow, source, interface, way, flow.port in ports, count))
    # A bridge or a VLAN shows each packet on two interfaces.
    for copies in grouped(found, lambda each: (each.source, each.flow.target, each.flow.port)):
        yield min(copies, key=lambda each: (each.count, -each.flow.first_frame))


def _count_between(flow: scan.IpFlow, start: int, end: int) -> int:
    """A flow has only a total, so twice its usual share is taken off for the time that lies outside."""
    outside = max(start - flow.first, 0) + max(flow.last - end, 0)
    if not outside:
        return flow.count
    return max(flow.count - 1 - 2 * flow.count * outside // max(flow.last - flow.first, 1), 0)


def hearers(at: Break) -> Iterator[tuple[Participant, list[Participant]]]:
    """Yield each participant whose deafness would bring a break about, with those whom it fails to hear."""
    senders, receivers = ([participant_of(each) for each in side] for side in (at.senders, at.receivers))
    yield from ((each, senders) for each in receivers)
    if at.kind not in ("unanswered", "refused", "lost", "repaired", "dropped", "lost-in-transit"):  # or their answers
        yield from ((each, receivers) for each in senders)


def unheard(system: System, at: Break, hearer: Participant, peers: list[Participant]) -> list[Arrival]:
    """Return what reached a participant during a break, if it kept running. One that froze needs no other cause."""
    return _reaching(system, at, hearer, peers) if hearer.last.time >= at.start + SECOND else []


def _reaching(system: System, at: Break, hearer: Participant, peers: list[Participant]) -> list[Arrival]:
    """Return what reached a participant's ports from these peers, or else by unicast from anyone, during a break."""
    balance, process = balance_of(system, hearer), system.host_process(hearer)
    if not balance or not process:
        return []
    ports = {socket.port for socket in process.sockets.values()}
    quiet = 0 if at.kind in ("never-met", "unanswered") else SECOND  # a peer that froze at the start sends no more
    sources = {address for peer in peers for address in sources_of(peer)}
    return [
        each
        for each in balance.arrivals
        if each.flow.port in ports and each.flow.last >= at.start + quiet and each.way != "harmless"
        if (each.source in sources if peers else each.way == "unicast")
    ]


def delivered_by_kernel(system: System, at: Break) -> Evidence | None:
    """Rule the firewall out, if the packets that go unanswered reached the capturing host and were delivered there."""
    if not at.receivers:
        return None
    hearer, peers = next(hearers(at))
    balance = balance_of(system, hearer)
    if not balance or balance.missing >= _MARGIN or (at.kind == "never-met" and system.remote(hearer, peers[0])):
        return None
    came = [each for each in _reaching(system, at, hearer, peers) if each.way != "multicast"]
    if at.kind in ("unanswered", "never-met"):
        if sum(each.count for each in came) <= balance.vanished + LEAST_REPEATS:
            return None
    else:  # earlier packets were delivered in any case, so only the time of the break counts
        came = [each for each in came if each.flow.port in _ports_of(at, hearer)]
        if not came or balance.vanished_between(at.start, at.start + STALL_TIMEOUT) != 0:
            return None
    return Evidence(came[0].flow.first_frame, "they reach that host, and its kernel delivers them", "ip.dst")


def _ports_of(at: Break, hearer: Participant) -> set[int]:
    """Return the unicast ports to which the packets of a break go, since a firewall on the way may close only one."""
    if at.kind == "discovery-stalled" and hearer.data:
        return {locator.port for locator in hearer.data.discovery_unicast}
    delivery = at.detail.delivery if isinstance(at.detail, Path) else None
    destinations = [to for to in delivery.destinations if to.last >= at.start] if delivery else []
    return set() if any(to.multicast for to in destinations) else {to.port for to in destinations}


def unproved_drops(system: System, at: Break) -> Iterator[Evidence]:
    """Yield a clue if enough packets vanished to account for a break, while other traffic hides which they were."""
    for hearer, peers in hearers(at):
        balance, came = balance_of(system, hearer), unheard(system, at, hearer, peers)
        is_unclear = balance and (balance.missing < -_MARGIN or balance.dropped >= _MARGIN)
        if balance and is_unclear and _MARGIN <= sum(each.count for each in came) <= balance.vanished:
            text = f"{balance.vanished:,} packets of some kind vanished in the kernel of {system.place_of(hearer)}"
            yield Evidence(0, f"{text}, as they do in a firewall")
