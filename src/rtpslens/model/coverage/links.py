"""What the layers below RTPS show: where each address's packets were seen, and what ARP and ICMP reported."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import product

from msgspec import Struct as Record

from ... import scan
from ...common.grouping import grouped
from ...wire.primitives import ip_text
from ..basics.addresses import is_loopback, is_multicast, names_a_machine
from ..basics.asker import AskerPorts
from ..basics.participants import Moment, Participant
from ..thresholds import LEAST_REPEATS


class CapturePoint(Record, frozen=True):
    lane: int
    interface: int
    vlan: int


class IcmpError(Record, frozen=True):
    """The errors of one kind about the UDP datagrams to one address and port."""

    reason: str
    """`port closed`, `no route`, `prohibited`, `too big` or `TTL exceeded`."""
    reporter: str
    source: str
    port: int
    mtu: int
    times: int
    first: Moment
    last: int


class Links:
    def __init__(self, neighbours: scan.Neighbours, asker_ports: AskerPorts, recorded: dict[int, set[str]]) -> None:
        self._recorded = recorded
        self._flows: dict[str, list[scan.IpFlow]] = defaultdict(list)
        self._multicast: dict[str, list[scan.IpFlow]] = defaultdict(list)
        self._rtps: dict[tuple[str, str], list[scan.IpFlow]] = defaultdict(list)
        for flow in neighbours.flows:
            source, target = ip_text(flow.source), ip_text(flow.target)
            self._flows[source].append(flow)
            if flow.port:
                (self._multicast[source] if is_multicast(target) else self._rtps[source, target]).append(flow)
        self.local_addresses = {
            address for address, flows in self._flows.items() if self._is_local(address, flows, recorded)
        }
        """The addresses from which the capturing host sends.

        The host has `recorded` them, or the capture marks their packets as outgoing or holds them on loopback.
        """
        loopbacks = {(flow.lane, flow.interface) for flow in neighbours.flows if flow.source == flow.target}
        # One interface of a file can stand for all of a host's, as with `tcpdump -i any`. That one has MAC addresses.
        loopbacks -= {(flow.lane, flow.interface) for flow in neighbours.flows if flow.source_mac}
        for flow in neighbours.flows:
            if flow.source == flow.target or (flow.lane, flow.interface) in loopbacks:
                self.local_addresses.update(filter(names_a_machine, [ip_text(flow.source)]))
        self.sees_loopback = any(map(is_loopback, self._flows))
        self.senders = {ip_text(source) for source, _ in neighbours.paths}
        """The addresses from which the capture holds unicast of any kind."""
        self.unanswered_arp = {
            ip_text(address): Moment(requests.first, requests.first_frame)
            for address, requests in neighbours.arp_requests.items()
        }
        self.vain_arp = {
            ip_text(address) for address, requests in neighbours.arp_requests.items() if requests.count >= LEAST_REPEATS
        }
        """The addresses in `unanswered_arp` that were asked for repeatedly.

        One request proves nothing, since a third host does not see the reply.
        """
        self.arp_claims: dict[str, dict[str, Moment]] = defaultdict(dict)
        """For each address, the MAC addresses that ARP gave it, and when each first did."""
        for (address, mac), claims in neighbours.arp_claims.items():
            self.arp_claims[ip_text(address)][mac.hex(":")] = Moment(claims.first, claims.first_frame)
        self.icmp_errors: dict[str, list[IcmpError]] = defaultdict(list)
        """The ICMP errors, by the address that the dropped datagrams were for."""
        for (reason, reporter, source, target, port, mtu), repeats in neighbours.icmp_errors.items():
            if asker_ports.explain(target, port, repeats.first, repeats.last):
                continue
            first = Moment(repeats.first, repeats.first_frame)
            error = IcmpError(reason, ip_text(reporter), ip_text(source), port, mtu, repeats.count, first, repeats.last)
            self.icmp_errors[ip_text(target)].append(error)

    def local_addresses_by_lane(self) -> dict[int, set[str]]:
        """Return the addresses from which the host of each capture sends."""
        found: dict[int, set[str]] = defaultdict(set)
        for address, flows in self._flows.items():
            for own in grouped(flows, lambda flow: flow.lane):
                if self._is_local(address, own, [own[0].lane]):
                    found[own[0].lane].add(address)
        return found

    def _is_local(self, address: str, flows: list[scan.IpFlow], lanes: Iterable[int]) -> bool:
        """Whether the host of one of these captures has recorded an address as its own, or sent these flows from it."""
        is_recorded = any(address in self._recorded.get(lane, ()) for lane in lanes)
        return names_a_machine(address) and (is_recorded or _only_leave(flows))

    def answers_no_arp(self, participant: Participant) -> bool:
        """Whether ARP for a participant's address went unanswered while it ran, so that no unicast could go to it."""
        addresses = self.vain_arp & sources_of(participant)
        return any(self.unanswered_arp[address].time < participant.last.time for address in addresses)

    def multicast_points(self, addresses: Iterable[str]) -> frozenset[CapturePoint]:
        """Return where RTPS multicast from any of these addresses was seen."""
        flows = (flow for address in addresses for flow in self._multicast.get(address, ()))
        return frozenset(CapturePoint(flow.lane, flow.interface, flow.vlan) for flow in flows)

    def multicast_ttl(self, address: str) -> int | None:
        return max((flow.ttl for flow in self._multicast.get(address, ())), default=None)

    def last_unicast(self, sources: Iterable[str], targets: Iterable[str]) -> int:
        """Return when RTPS unicast last passed from one of the first addresses to one of the second, or 0."""
        return max((flow.last for pair in product(sources, targets) for flow in self._rtps.get(pair, ())), default=0)

    def has_rtps(self, source: str, target: str, port: int) -> bool:
        return any(flow.port == port for flow in self._rtps.get((source, target), ()))

    def macs_of(self, address: str) -> set[str]:
        """Return the MAC addresses from which an address's RTPS first came."""
        return {_mac_text(flow.source_mac) for flow in self._flows.get(address, ()) if flow.port and flow.source_mac}

    def outermost_source(self, sources: Iterable[str], targets: Iterable[str]) -> str | None:
        """Return the source address with which RTPS reached the targets.

        If a NAT changed it, the packet after the NAT is the one with the lower TTL.
        """
        flows = (flow for pair in product(sorted(sources), targets) for flow in self._rtps.get(pair, ()))
        last = min(flows, key=lambda flow: flow.ttl, default=None)
        return ip_text(last.source) if last else None

    def packets_by_capture(self, source: str, target: str) -> list[int]:
        """For each capture that holds packets between two addresses, return how many it holds.

        The largest count comes first.
        """
        counts: Counter[tuple[int, int]] = Counter()
        for flow in self._flows.get(source, ()):
            if ip_text(flow.target) == target:
                counts[flow.lane, flow.interface] += flow.count
        by_lane = {lane: count for (lane, _), count in reversed(counts.most_common())}
        return sorted(by_lane.values(), reverse=True)

    def describe(self, address: str) -> str | None:
        """Say how an address's RTPS arrived: its MAC address, TTL, VLAN and interface."""
        flows = [flow for flow in self._flows.get(address, ()) if flow.port]
        # Unicast's TTL shows how many routers it has crossed. Multicast's is whatever the vendor sets.
        unicast = [flow for flow in flows if not is_multicast(ip_text(flow.target))]
        facts: dict[str, set[str] | set[int]] = {
            "MAC": self.macs_of(address),
            "TTL": {flow.ttl for flow in unicast or flows},
            "VLAN": {flow.vlan for flow in flows if flow.vlan},
            "interface": {flow.interface for flow in flows if flow.interface},
        }
        shown = [f"{name} {' or '.join(map(str, sorted(values)[:4]))}" for name, values in facts.items() if values]
        return f"To trace it in the network: packets from {address} have {', '.join(shown)}." if shown else None


def _mac_text(mac: int) -> str:
    return mac.to_bytes(6, "little").hex(":")


def _only_leave(flows: list[scan.IpFlow]) -> bool:
    """Whether the first flow to each target is outgoing. A forwarded packet comes in before it goes out."""
    return all(flow.outgoing for flow in {flow.target: flow for flow in reversed(flows)}.values())


def sources_of(participant: Participant) -> set[str]:
    """Return the addresses that a participant's own packets came from, but for loopback."""
    sources = (ip_text(source.address) for source in participant.source_addresses if not source.relayed)
    return set(filter(names_a_machine, sources))
