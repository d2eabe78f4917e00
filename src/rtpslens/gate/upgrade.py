"""Reads a baseline of an earlier version as the present version would have written it.

Version 1 holds the stock endpoints of ROS 2, names no node that only its services show, and masks more of each name.
Version 2 does not mask what launch's `AnonName` adds. Neither holds any behaviour, and both hold the
services of OpenSplice as if they were the user's programs.
"""

import re
from collections import defaultdict
from functools import cache

from msgspec.structs import replace

from ..model import Participant, System
from ..rules import Problem
from ..wire import ros, vendors
from .accepted import Accepted, AcceptedFindings, as_accepted, is_as_grave, names_of
from .names import Mask, Masks, masks, own_numbers
from .roles import Role, Shape, endpoint_label, labels, roles_in
from .settings import Settings
from .topology import Topology

_LONG_NUMBER = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![0-9A-Za-z])[0-9a-fA-F]{8,}(?![0-9a-z])")
_SHORT_NUMBER = re.compile(r"\d{3,7}")
#: The rules that a baseline of version 1 can have accepted.
_RULES = frozenset(
    """burst-over-buffer capture-loss clock-skew clock-step discovery-server-silent discovery-stalled discovery-storm
    domain-mismatch ephemeral-domain-ports fragment-loss guid-conflict guid-reused host-id-changed host-id-collision
    initial-peer-range ip-fragmentation key-mismatch lease-expired machine-id-cloned needless-multicast
    one-way-discovery participant-id-reused partition-mismatch process-restarted qos-incompatible reader-stalled
    retransmission-storm ros-distro-mix sample-loss service-reply-race shm-unverified type-hash-mismatch type-mismatch
    unreachable-locator""".split()  # noqa: SIM905
)


def with_infinite_budgets(text: str) -> str:
    """Versions 1 and 2 have `none`, which is no TOML, for an infinite latency budget."""
    return re.sub(r"(?<=, latency_budget = )none(?=,| })", "inf", text)


def without_services(shape: Shape) -> Shape:
    """Leave out a vendor's own services, and which of its participants share a process. Version 2 misread both."""
    hosts, vendor_named = [], cache(vendors.named)
    for host in shape:
        processes: list[list[Role]] = []
        for process in host:
            others = []
            for role in process:
                if (vendor := vendor_named(role.vendor)) is None or not vendor.services.types:
                    others.append(role)
                elif own := tuple(each for each in role.endpoints if not each.type.startswith(vendor.services.types)):
                    processes.append([replace(role, name=None, endpoints=own)])
            processes += filter(None, [others])
        hosts.append(processes)
    return list(filter(None, hosts))


def earlier_masks(version: int, system: System, settings: Settings) -> Masks | None:
    """Return the masks that a baseline of this version was written with, or None if they are the present ones."""
    return {1: _version_1_mask, 2: masks(system.by_prefix, settings.variable_parts)}.get(version)


def _version_1_mask(participant: Participant) -> Mask:
    """Return the mask that version 1 applied. What it hid cannot be recovered, so a capture is masked likewise."""
    without_host = own_numbers(participant, re.compile("(?!)"))
    without_pid = own_numbers(participant, _SHORT_NUMBER)
    return lambda name: without_pid(_LONG_NUMBER.sub("*", without_host(name)))


def _upgraded_role(role: Role) -> Role:
    shown = {ros.stock_service_node(endpoint.topic) for endpoint in role.endpoints if endpoint.is_serving}
    nodes = tuple(sorted({*role.nodes, *filter(None, shown)}))
    endpoints = tuple(endpoint for endpoint in role.endpoints if not endpoint.is_stock)
    return replace(role, nodes=nodes, name=None if nodes else role.name, endpoints=endpoints)


def upgraded(shape: Shape, accepted: list[Accepted]) -> tuple[Shape, list[Accepted]]:
    roles = {role: _upgraded_role(role) for role in roles_in(shape)}
    old_label, new_label = labels(roles), labels(roles.values())
    names: dict[str, set[str]] = defaultdict(set)
    for old, new in roles.items():
        names[old_label(old)].add(new_label(new))
        for endpoint in old.endpoints:
            names[endpoint_label(endpoint, old, old_label)].add(endpoint_label(endpoint, new, new_label))

    def renamed(entry: Accepted) -> Accepted:
        return replace(entry, about=tuple(sorted({new for old in entry.about for new in names.get(old, {old})})))

    return [[[roles[role] for role in process] for process in host] for host in shape], list(map(renamed, accepted))


def accepted_earlier(
    version: int, accepted: list[Accepted], problems: list[tuple[str, Problem]], topology: Topology
) -> list[bool]:
    """Return for each problem whether a baseline of an earlier version accepts it. A flow that stops was info then."""
    if version == 1:
        return _accepted_by_version_1(accepted, problems, topology)
    stops = [replace(entry, severity="warning") for entry in accepted if entry.rule == "topic-stopped"]
    return list(map(AcceptedFindings([*accepted, *stops]).cover, as_accepted(problems, topology)))


def _accepted_by_version_1(
    accepted: list[Accepted], problems: list[tuple[str, Problem]], topology: Topology
) -> list[bool]:
    """Return for each problem whether a baseline of version 1 accepts it.

    That version stored a finding that doubt had lowered with its lower severity. Also, a newer rule may now name the
    cause of a finding that it accepted. Such a cause is accepted if each of its subjects is in an accepted finding
    that is at least as severe.
    """
    known, names = AcceptedFindings(accepted), names_of(topology)

    def is_renamed(entry: Accepted, problem: Problem) -> bool:
        about = {
            name for earlier in accepted if is_as_grave(earlier.severity, entry.severity) for name in earlier.about
        }
        participants = [subject for subject in problem.subjects if isinstance(subject, Participant)]
        if not participants:
            return bool(entry.about) and about.issuperset(entry.about)
        return all(not about.isdisjoint(names.get(participant, ())) for participant in participants)

    return [
        known.cover(replace(entry, severity=problem.severity)) if rule in _RULES else is_renamed(entry, problem)
        for entry, (rule, problem) in zip(as_accepted(problems, topology), problems, strict=True)
    ]
