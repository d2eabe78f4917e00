"""The ports on which participants listen, and what a port means."""

import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from msgspec import Struct as Record

from ..errors import InputError
from ..wire.ports import MAX_PORT, PORT_KINDS, PortKind, PortMapping
from .profiles import Profile

#: A Fast DDS Discovery Server's defaults, which the formula would misread.
SERVER_PORTS = {11811: "UDP", 42100: "TCP"}


class Plan(Record):
    """Every list of numbers is sorted."""

    domains: list[int] = []
    indices: list[int] = []
    discovery_multicast: list[int] = []
    user_multicast: list[int] = []
    discovery_unicast: list[int] = []
    user_unicast: list[int] = []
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


def plan_of(profiles: list[Profile]) -> Plan:
    plan = Plan()
    for profile in profiles:
        mapping, domain, indices = profile.mapping, profile.domain, _checked_indices(profile)
        plan.add("domains", [domain])
        plan.add("indices", indices)
        for kind in PORT_KINDS:
            ports = [mapping.port(kind, domain, index) for index in (indices if "unicast" in kind else [0])]
            if profile.one_socket:
                ports = [mapping.port("discovery_multicast", domain)]
            listed = profile.listed.get(kind, [0])
            plan.add(kind, [*filter(None, listed), *(ports if 0 in listed else ())])
        plan.add("tcp", profile.tcp)
        probed = range(min(profile.probed or 0, mapping.last_index(domain) + 1))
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


def _checked_indices(profile: Profile) -> range:
    mapping, domain = profile.mapping, profile.domain
    if domain > mapping.last_domain:
        past = max(mapping.port(kind, domain) for kind in PORT_KINDS) > MAX_PORT
        cause = f"ports past {MAX_PORT}" if past else "the ports of another domain"
        limit = f"the last domain is {mapping.last_domain}" if mapping.last_domain >= 0 else "lower the base"
        raise InputError(f"domain {domain} would use {cause}; {limit}")
    last, indices = mapping.last_index(domain), profile.indices
    if indices is None:
        indices = range(max(1, min(last + 1, profile.most_indices or MAX_PORT)))
    if indices and indices[-1] > last:
        port = max(mapping.port(kind, domain, indices[-1]) for kind in ("discovery_unicast", "user_unicast"))
        following = mapping.base + mapping.domain_gain * (domain + 1)
        where = f"past {MAX_PORT}" if port > MAX_PORT else f"but domain {domain + 1} starts at {following}"
        limit = f"the last index is {last}, for {last + 1} participants" if last >= 0 else "raise the domain gain"
        raise InputError(f"index {indices[-1]} of domain {domain} would use port {port}, {where}; {limit}")
    return indices


def meanings(port: int, mapping: PortMapping) -> list[Meaning]:
    """More than one only where a mapping's offsets clash."""
    found = []
    for domain in range(mapping.last_domain + 1):
        for kind in PORT_KINDS:
            index = mapping.index(port, domain, user=kind == "user_unicast") if "unicast" in kind else None
            if mapping.port(kind, domain, index or 0) == port:
                found.append(Meaning(domain, kind, index))
    return found


def port_notes(port: int) -> list[str]:
    server = f"It is also the default {SERVER_PORTS.get(port)} port of a Fast DDS Discovery Server, in any domain."
    return [server] * (port in SERVER_PORTS) + ephemeral_notes([port])


def ephemeral_range() -> range:
    """The ports that this system hands to any program that asks for one."""
    with suppress(OSError):
        low, high = map(int, Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split())
        return range(low, high + 1)
    return range(32768, 61000) if sys.platform == "linux" else range(49152, MAX_PORT + 1)


def ephemeral_notes(ports: Iterable[int]) -> list[str]:
    span = ephemeral_range()
    inside = [port for port in ports if port in span]
    note = f"This system's ephemeral range is {span[0]}-{span[-1]}, so any program may be given"
    return [f"{note} {', '.join(spans(inside))}."] if inside else []


def spans(numbers: Iterable[int], dash: str = "-") -> list[str]:
    """Runs of consecutive numbers, as `7410-7413`."""
    runs = ([n for _, n in run] for _, run in groupby(enumerate(sorted(set(numbers))), lambda at: at[1] - at[0]))
    return [f"{run[0]}{dash}{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]


def some_of(prefixes: Collection[str]) -> str:
    return min(prefixes) + (f" and {len(prefixes) - 1} more" if len(prefixes) > 1 else "")
