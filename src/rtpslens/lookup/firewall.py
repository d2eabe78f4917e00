"""Rules that let a plan's traffic into a host. They only ever accept: the policy stays the user's."""

from collections.abc import Iterator
from typing import NamedTuple

from ..errors import InputError
from .plans import Plan, some_of, spans

MULTICAST_V4, MULTICAST_V6 = "224.0.0.0/4", "ff00::/8"
#: The multiport match, which ufw uses too, takes 15 ports, and a range counts as two.
_SPANS_PER_RULE = 7
#: Neighbour discovery, which does for IPv6 what ARP does, and the query that keeps a switch forwarding a group.
_ICMPV6_TYPES = (130, 135, 136)


class _Opening(NamedTuple):
    protocol: str
    ports: list[int]
    destination: str | None = None


def firewall_rules(plan: Plan, firewall: str) -> list[str]:
    if plan.obstacles:
        raise InputError(f"no fixed list of ports can work, because {'; and '.join(plan.obstacles)}")
    if plan.unannounced:
        advice = "capture whole packets, from before the programs start"
        raise InputError(f"the capture does not show the ports of {some_of(plan.unannounced)}; {advice}")
    multicast = plan.discovery_multicast + plan.user_multicast
    openings = [
        _Opening("udp", plan.discovery_unicast + plan.user_unicast + plan.reader_unicast),
        _Opening("tcp", plan.tcp),
        _Opening("udp", multicast, MULTICAST_V4),
        _Opening("udp", multicast if plan.ipv6 else [], MULTICAST_V6),
    ]
    if not (openings := [opening for opening in openings if opening.ports]):
        raise InputError("these participants listen on no UDP or TCP port, so there is nothing to open")
    writer = {"nftables": _nftables, "iptables": _iptables, "ufw": _ufw}[firewall]
    return list(writer(openings, bool(multicast), plan.ipv6))


def _nftables(openings: list[_Opening], multicast: bool, ipv6: bool) -> Iterator[str]:
    yield "# Load with `nft -f`. An accept counts only in the chain that would drop the packet:"
    yield "# if yours is not `inet filter input`, put its name in these lines."
    yield "add table inet filter"
    yield "add chain inet filter input { type filter hook input priority 0; }"
    addresses = {None: "", MULTICAST_V4: f"ip daddr {MULTICAST_V4} ", MULTICAST_V6: f"ip6 daddr {MULTICAST_V6} "}
    matches = [f"{addresses[to]}{protocol} dport {{ {', '.join(spans(ports))} }}" for protocol, ports, to in openings]
    if multicast:
        matches.append("ip protocol igmp")
    if ipv6:
        matches.append(f"icmpv6 type {{ {', '.join(map(str, _ICMPV6_TYPES))} }}")
    for match in matches:
        yield f'insert rule inet filter input {match} accept comment "DDS"'


def _iptables(openings: list[_Opening], multicast: bool, ipv6: bool) -> Iterator[str]:
    yield from _iptables_of_family("iptables", MULTICAST_V4, openings)
    if multicast:
        yield "iptables -I INPUT -p igmp -j ACCEPT"
    if ipv6:
        yield from _iptables_of_family("ip6tables", MULTICAST_V6, openings)
        for number in _ICMPV6_TYPES:
            yield f"ip6tables -I INPUT -p ipv6-icmp --icmpv6-type {number} -j ACCEPT"


def _iptables_of_family(program: str, group: str, openings: list[_Opening]) -> Iterator[str]:
    for protocol, ports, destination in openings:
        if destination in (None, group):
            match = f"-d {destination} -p {protocol}" if destination else f"-p {protocol}"
            for some in _port_lists(ports):
                yield f"{program} -I INPUT {match} -m multiport --dports {some} -j ACCEPT"


def _ufw(openings: list[_Opening], multicast: bool, _: bool) -> Iterator[str]:
    """The stock rules of ufw already let in the ICMPv6."""
    for protocol, ports, to in openings:
        for some in _port_lists(ports):
            yield f"ufw allow in proto {protocol} to {to or 'any'} port {some} comment DDS"
    if multicast:
        yield f"ufw allow in proto igmp to {MULTICAST_V4} comment DDS"


def _port_lists(ports: list[int]) -> list[str]:
    runs = spans(ports, ":")
    return [",".join(runs[at : at + _SPANS_PER_RULE]) for at in range(0, len(runs), _SPANS_PER_RULE)]
