"""Ports of a participant that never answer, while another does; and locators that draw ICMP errors."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ...wire import Locator
from ..deliveries import Delivery
from ..participants import SECOND, Endpoint, Moment, Participant
from ..system import System
from .calls import LEAST_CALLS
from .links import IcmpError, links_of, sources_of
from .strangers import ANSWER_TIMEOUT


class BlockedPort(NamedTuple):
    participant: Participant
    port: int
    readers: list[Endpoint]
    senders: list[Participant]
    first: Moment
    last: Moment
    is_seen: bool
    """The packets for the port pass the capture point. Otherwise they are dropped before it."""


class Refusal(NamedTuple):
    participant: Participant
    locator: Locator
    error: IcmpError
    rival: tuple[str, Moment] | None
    """Another MAC address that ARP has given the locator's address by then, and when."""


class _Wait(NamedTuple):
    """A time for which a reliable reader answered no HEARTBEAT of a writer, or called for one in vain."""

    delivery: Delivery
    first: Moment
    last: Moment


def blocked_ports(system: System) -> Iterator[BlockedPort]:
    open_ports: set[tuple[Participant, object, int]] = set()
    waits: dict[tuple[Participant, object, int], list[_Wait]] = defaultdict(list)
    for deliveries in system.deliveries.values():
        for delivery in deliveries.values():
            if delivery.is_local:
                continue
            participant, host = delivery.reader.participant, system.host_of.get(delivery.writer.participant)
            if delivery.proxy and delivery.proxy.answered:
                open_ports.update((participant, host, port) for port in _ports(delivery))
            elif wait := _wait(system, delivery):
                for port in _ports(delivery):
                    waits[participant, host, port].append(wait)
    for key, unanswered in waits.items():
        participant, _, port = key
        discovery_ports = {locator.port for locator in participant.data.discovery_unicast} if participant.data else ()
        if key not in open_ports and port not in discovery_ports:
            yield from filter(None, [_blocked(system, participant, port, unanswered)])


def _locators(reader: Endpoint) -> list[Locator]:
    own = reader.data.unicast if reader.data else ()
    default = reader.participant.data.user_unicast if reader.participant.data else ()
    return [locator for locator in own or default if locator.is_udp]


def _ports(delivery: Delivery) -> set[int]:
    used = {destination.port for destination in delivery.destinations if not destination.multicast}
    return used or {locator.port for locator in _locators(delivery.reader)}


def _wait(system: System, delivery: Delivery) -> _Wait | None:
    writer, reader, proxy = delivery.writer, delivery.reader, delivery.proxy
    is_reliable = proxy is not None or (reader.qos is not None and reader.qos.reliability == "reliable")
    if not is_reliable or (reader.qos and reader.qos.disable_positive_acks):
        return None
    if writer.participant.restart or reader.participant.restart:
        return None
    asked = [each for each in delivery.destinations if each.heartbeats > 1 and not each.multicast]
    if asked:
        first = min(Moment(each.first, each.first_frame) for each in asked)
        last = max(Moment(each.heartbeat_time, each.heartbeat_frame) for each in asked)
    elif proxy and proxy.count >= LEAST_CALLS and not delivery.destinations:
        first, last = Moment(proxy.first, proxy.first_frame), Moment(proxy.last, proxy.last_frame)
    else:
        return None
    # Each must know of the other's endpoint: both call, or both have acknowledged the other's announcement.
    learnt = system.contacts.learnt(reader.participant, writer), system.contacts.learnt(writer.participant, reader)
    both_call = asked and proxy and system.contacts.has_answered(reader.participant, writer.participant)
    if None in learnt and not both_call:
        return None
    start, end = max([first.time, *filter(None, learnt)]), min(last.time, reader.last.time, writer.last.time)
    return _Wait(delivery, first, last) if system.window.between(start, end) >= ANSWER_TIMEOUT else None


def _blocked(system: System, participant: Participant, port: int, waits: list[_Wait]) -> BlockedPort | None:
    """A single silent pair of two vendors may merely disagree on whether it matches, unless both keep calling."""
    deliveries = [wait.delivery for wait in waits]
    senders = list(dict.fromkeys(delivery.writer.participant for delivery in deliveries))
    is_seen = any(delivery.destinations for delivery in deliveries)
    one_stack = participant.stack == senders[0].stack
    if len(waits) == 1 and not one_stack and not (deliveries[0].proxy and is_seen):
        return None
    if not is_seen and any(
        links_of(system).has_rtps(source, locator.ip or "", port)
        for source in sources_of(senders[0])
        for locator in _locators(deliveries[0].reader)
    ):
        return None
    readers = list(dict.fromkeys(delivery.reader for delivery in deliveries))
    first, last = min(wait.first for wait in waits), max(wait.last for wait in waits)
    return BlockedPort(participant, port, readers, senders, first, last, is_seen)


def refusals(system: System) -> Iterator[Refusal]:
    """Yield the announced locators that drew ICMP errors while their owner ran."""
    if not links_of(system).icmp_errors:
        return
    errors: dict[tuple[str | None, int], list[IcmpError]] = defaultdict(list)
    for address, reported in links_of(system).icmp_errors.items():
        for error in reported:
            if error.times > 1 and error.reason != "too big":
                errors[address, error.port].append(error)
    for participant in system.participants:
        # A port is closed before its owner starts and after it ends, so one of the errors must lie well between.
        start, end = participant.seen.time + SECOND, participant.last.time - SECOND
        for locator in participant.locators:
            for error in errors.get((locator.ip, locator.socket_port), ()):
                if start < error.first.time < end or start < error.last < end or error.reason == "prohibited":
                    yield Refusal(participant, locator, error, _rival(system, error, locator))


def _rival(system: System, error: IcmpError, locator: Locator) -> tuple[str, Moment] | None:
    links = links_of(system)
    own = links.macs_of(locator.ip or "")
    claims = links.arp_claims.get(locator.ip or "", {}) if own and error.reporter == locator.ip else {}
    return next(((mac, first) for mac, first in claims.items() if mac not in own and first.time <= error.last), None)
