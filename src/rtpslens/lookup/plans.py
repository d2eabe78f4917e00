"""The ports on which participants listen, and what a port means."""

import os
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct as Record

from ..errors import InputError
from ..wire import vendors
from ..wire.ports import EPHEMERAL_RANGES, MAX_PORT, PORT_KINDS, PortKind, PortMapping
from .profiles import Profile

_FAST_DDS_PORTS = vendors.of(vendors.FAST_DDS).ports


class Plan(Record):
    """The ports of the participants on one host. Every list of numbers is sorted."""

    domains: list[int] = []
    indices: list[int] = []
    discovery_multicast: list[int] = []
    user_multicast: list[int] = []
    discovery_unicast: list[int] = []
    user_unicast: list[int] = []
    reader_unicast: list[int] = []
    """The ports that Fast DDS gives to readers that ask for their own, as ROS 2's reader of node names does."""
    tcp: list[int] = []
    initial_peer_ports: list[int] = []
    ipv6: bool = False
    obstacles: list[str] = []
    """Why no fixed list can work, and what to change."""
    unannounced: list[str] = []
    """The participants of a capture whose ports it does not show."""
    notes: list[str] = []

    def add(self, field: str, values: Iterable[int]) -> None:
        setattr(self, field, sorted({*getattr(self, field), *values}))


class Meaning(Record):
    domain: int
    kind: PortKind
    index: int | None


def reader_ports(mapping: PortMapping) -> range:
    """Return the ports of `Plan.reader_unicast`.

    All domains share them, so the number of participants does not limit them.
    """
    return range(max(mapping.base - _FAST_DDS_PORTS.below_base, 1), mapping.base)


def _assumed_domain() -> tuple[int, str]:
    """Return the domain for when none is named, and a note that says so."""
    given = os.environ.get("ROS_DOMAIN_ID", "").strip()
    if not given:
        return 0, "Domain 0 is assumed. --domain or ROS_DOMAIN_ID chooses another."
    if not (given.isascii() and given.isdecimal() and len(given) < 10):
        raise InputError(f"ROS_DOMAIN_ID is {given[:20]!r}, which is no domain id; give --domain")
    return int(given), f"Domain {int(given)} is assumed, from ROS_DOMAIN_ID. --domain chooses another."


def plan_of(profiles: list[Profile]) -> Plan:
    plan = Plan()
    for profile in profiles:
        mapping, domain = profile.mapping, profile.domain
        if domain is None:
            domain, assumption = _assumed_domain()
            plan.notes.append(assumption)
        indices = _checked_indices(profile, domain)
        if profile.has_reader_ports:
            plan.add("reader_unicast", reader_ports(mapping))
        plan.add("domains", [domain])
        plan.add("indices", indices)
        for kind in PORT_KINDS:
            ports = [mapping.port(kind, domain, index) for index in (indices if "unicast" in kind else [0])]
            if profile.one_socket:
                ports = [mapping.port("discovery_multicast", domain)]
            listed = profile.listed.get(kind, [0])
            plan.add(kind, [*filter(None, listed), *(ports if 0 in listed else ())])
        plan.add("tcp", profile.tcp)
        probed = range(min(profile.peer_range or 0, mapping.last_index(domain) + 1))
        plan.add("initial_peer_ports", (mapping.port("discovery_unicast", domain, index) for index in probed))
        plan.ipv6 |= profile.ipv6
        plan.obstacles += filter(None, [profile.obstacle])
        plan.notes += profile.notes
        if probed and indices and indices[-1] not in probed:
            plan.notes.append(f"Without multicast, initial peers find no participant above index {probed[-1]}.")
    everything = [port for field in (*PORT_KINDS, "tcp") for port in getattr(plan, field)]
    if max(everything, default=0) > MAX_PORT:
        raise InputError(f"the configuration names port {max(everything)}, but the last port is {MAX_PORT}")
    plan.obstacles = list(dict.fromkeys(plan.obstacles))
    plan.notes = [*dict.fromkeys(plan.notes), *ephemeral_notes(everything)]
    return plan


def _checked_indices(profile: Profile, domain: int) -> range:
    mapping = profile.mapping
    if domain > mapping.last_domain:
        past = max(mapping.port(kind, domain) for kind in PORT_KINDS) > MAX_PORT
        cause = f"ports past {MAX_PORT}" if past else "the ports of another domain"
        limit = f"the last domain is {mapping.last_domain}" if mapping.last_domain >= 0 else "lower the base"
        raise InputError(f"domain {domain} would use {cause}; {limit}")
    last, indices = mapping.last_index(domain), profile.indices
    if indices is None:
        indices = range(max(1, min(last + 1, profile.most_indices or MAX_PORT)))
    if indices and indices[-1] > last:
        port = mapping.highest_unicast_port(domain, indices[-1])
        following = mapping.first_port(domain + 1)
        where = f"past {MAX_PORT}" if port > MAX_PORT else f"but domain {domain + 1} starts at {following}"
        limit = f"the last index is {last}, for {last + 1} participants" if last >= 0 else "raise the domain gain"
        raise InputError(f"index {indices[-1]} of domain {domain} would use port {port}, {where}; {limit}")
    return indices


def meanings(port: int, mapping: PortMapping) -> list[Meaning]:
    """Return what the standard mapping uses a port for. There are several uses only where its offsets clash."""
    found = []
    for domain in range(mapping.last_domain + 1):
        for kind in PORT_KINDS:
            index = mapping.index(port, domain, user=kind == "user_unicast") if "unicast" in kind else None
            if mapping.port(kind, domain, index or 0) == port:
                found.append(Meaning(domain, kind, index))
    return found


def vendor_uses(port: int, mapping: PortMapping) -> Iterator[str]:
    """Yield what single vendors use a port for, beyond the standard mapping."""
    domain, offset = mapping.split(port)
    for vendor in vendors.KNOWN:
        if 0 <= domain <= mapping.last_domain and offset in vendor.ports.in_each_domain:
            yield f"domain {domain}, {vendor.ports.in_each_domain[offset]}"
        if port in vendor.ports.servers:
            yield f"any domain, the default {vendor.ports.servers[port]} port of a {vendor.name} Discovery Server"
    if port in reader_ports(mapping):
        yield "any domain, a Fast DDS reader with a port of its own, such as ROS 2's reader of node names"


def ephemeral_range() -> range:
    """Return the ports that this system hands to any program that asks for one."""
    with suppress(OSError):
        low, high = map(int, Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split())
        return range(low, high + 1)
    return EPHEMERAL_RANGES["Linux" if sys.platform == "linux" else "Windows and macOS"]


def ephemeral_notes(ports: Iterable[int]) -> list[str]:
    span = ephemeral_range()
    inside = [port for port in ports if port in span]
    note = f"This system's ephemeral range is {span[0]}-{span[-1]}, so any program may be given"
    return [f"{note} {', '.join(spans(inside))}."] if inside else []


def spans(numbers: Iterable[int], dash: str = "-") -> list[str]:
    """Return the runs of consecutive numbers, as `7410-7413`."""
    given = set(numbers)
    firsts = sorted(number for number in given if number - 1 not in given)
    lasts = sorted(number for number in given if number + 1 not in given)
    return [f"{first}{dash}{last}" if first < last else str(first) for first, last in zip(firsts, lasts, strict=True)]


def some_of(prefixes: Collection[str]) -> str:
    return min(prefixes) + (f" and {len(prefixes) - 1} more" if len(prefixes) > 1 else "")
