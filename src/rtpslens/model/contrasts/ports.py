"""Ports of a participant that never answer, while another does; and locators that draw ICMP errors."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct as Record

from ...wire import Locator, entities
from ..basics.participants import SECOND, Endpoint, Moment, Participant
from ..breaks.numbering import RandomLoss
from ..coverage.links import IcmpError, sources_of
from ..delivery.deliveries import Delivery
from ..system import System
from ..thresholds import ANSWER_TIMEOUT, LEAST_REPEATS, PATTERN_BY_CHANCE


class BlockedPort(Record, frozen=True):
    participant: Participant
    port: int
    readers: list[Endpoint]
    senders: list[Participant]
    first: Moment
    last: Moment
    is_seen: bool
    """Whether the packets for the port pass the capture point. If not, they are dropped before it."""
    return_ports: list[int]
    """The sender's ports for the answers, if those show no traffic either. They may then be the blocked ports."""
    unheard: list[Endpoint]
    """The readers on other hosts whose answers are dropped at this port."""


class Refusal(Record, frozen=True):
    participant: Participant
    locator: Locator
    error: IcmpError


class _Wait(Record, frozen=True):
    """A time in which a reliable reader answered no HEARTBEAT of a writer, or asked for a HEARTBEAT and got none."""

    delivery: Delivery
    first: Moment
    last: Moment


def blocked_ports(system: System) -> list[BlockedPort]:
    """Return the user ports on which no reader has ever answered a host, though a reliable one should have."""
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
    if not waits:
        return []
    found: list[BlockedPort] = []
    random_loss = RandomLoss(system)
    for key, unanswered in waits.items():
        participant, _, port = key
        discovery_ports = {locator.port for locator in participant.data.discovery_unicast} if participant.data else ()
        # A writer that is given no unicast locator may try the port from which the announcement came.
        readers = [wait.delivery.reader for wait in unanswered]
        if participant.has_whole_announcement and not any(map(_locators, readers)):
            continue
        if key not in open_ports and port not in discovery_ports and not _may_be_chance(random_loss, unanswered):
            found += filter(None, [_blocked(system, participant, port, unanswered)])
    return _without_effects(found)


def _may_be_chance(random_loss: RandomLoss, waits: list[_Wait]) -> bool:
    """Whether the random loss between the two hosts is enough to explain why so few packets all got no answer."""
    deliveries = [wait.delivery for wait in waits]
    here, there = (sources_of(side.participant) for side in (deliveries[0].writer, deliveries[0].reader))
    heartbeats = sum(len(to.writer_state.demands) for delivery in deliveries for to in delivery.destinations)
    calls = sum(delivery.proxy.count for delivery in deliveries if delivery.proxy)
    return (random_loss.share(here, there) + random_loss.share(there, here)) ** max(
        heartbeats, calls, 1
    ) > PATTERN_BY_CHANCE


def _without_effects(found: list[BlockedPort]) -> list[BlockedPort]:
    """Leave out a silent port if its answers would have gone to another blocked port.

    Its silence is then only an effect.
    """
    deaf = {
        (each.participant, each.port, sender): each for each in found if not each.is_seen for sender in each.senders
    }
    distinct = []
    for blocked in found:
        causes = (
            deaf.get((sender, port, blocked.participant)) for sender in blocked.senders for port in blocked.return_ports
        )
        if cause := next(filter(None, causes), None):
            cause.unheard.extend(blocked.readers)
        else:
            distinct.append(blocked)
    return distinct


def _locators(endpoint: Endpoint) -> list[Locator]:
    own = endpoint.data.unicast if endpoint.data else ()
    default = endpoint.participant.data.user_unicast if endpoint.participant.data else ()
    return [locator for locator in own or default if locator.is_udp]


def _ports(delivery: Delivery) -> set[int]:
    used = {destination.port for destination in delivery.destinations if not destination.multicast}
    return used or {locator.port for locator in _locators(delivery.reader)}


def _wait(system: System, delivery: Delivery) -> _Wait | None:
    writer, reader, proxy = delivery.writer, delivery.reader, delivery.proxy
    is_reliable = proxy is not None or reader.is_reliable
    if not is_reliable or (reader.qos and reader.qos.disable_positive_acks):
        return None
    if writer.participant.restart or reader.participant.restart:
        return None
    if writer.data and writer.participant.has_whole_announcement and not _locators(writer):
        return None  # the answers would go to a multicast group, and may be lost on that way
    asked = [each for each in delivery.destinations if each.heartbeats > 1 and not each.multicast]
    if asked:
        first = min(Moment(each.first, each.first_frame) for each in asked)
        last = max(Moment(each.heartbeat_time, each.heartbeat_frame) for each in asked)
    elif proxy and proxy.count >= LEAST_REPEATS and not delivery.destinations:
        first, last = Moment(proxy.first, proxy.first_frame), Moment(proxy.last, proxy.last_frame)
    else:
        return None
    # Each must know of the other's endpoint: both call, or both have acknowledged the other's announcement.
    learnt = system.contacts.learnt(reader.participant, writer), system.contacts.learnt(writer.participant, reader)
    both_call = asked and proxy and system.contacts.has_answered(reader.participant, writer.participant)
    # In a late capture neither is announced. A reader calls only a writer that it knows.
    is_late = (
        proxy and not (reader.data or writer.data) and _has_settled(system, reader.participant, writer.participant)
    )
    if None in learnt and not both_call and not is_late:
        return None
    start, end = max([first.time, *filter(None, learnt)]), min(last.time, reader.last.time, writer.last.time)
    return _Wait(delivery, first, last) if system.window.between(start, end) >= ANSWER_TIMEOUT else None


def _has_settled(system: System, caller: Participant, called: Participant) -> bool:
    """Whether endpoint discovery between the two is finished, and the capture would show the receiver's answers."""
    states = (system.writer_states[side].get(entity) for side in (caller, called) for entity in entities.SEDP_WRITERS)
    is_busy = any(state and len(state.demands) >= LEAST_REPEATS for state in states)
    return not is_busy and system.coverage.path(called, caller) is not None


def _blocked(system: System, participant: Participant, port: int, waits: list[_Wait]) -> BlockedPort | None:
    """Judge one port.

    One silent writer and reader from different vendors prove nothing, since the vendors may disagree on whether they
    match, or on where the reader listens.
    """
    deliveries = [wait.delivery for wait in waits]
    senders = list(dict.fromkeys(delivery.writer.participant for delivery in deliveries))
    is_seen = any(delivery.destinations for delivery in deliveries)
    one_stack = participant.stack == senders[0].stack
    if len(waits) == 1 and not one_stack and not (deliveries[0].proxy and is_seen and deliveries[0].reader.data):
        return None
    writer, reader = deliveries[0].writer, deliveries[0].reader
    if not is_seen and _reaches(system, writer.participant, reader):
        return None
    is_ambiguous = is_seen and not _reaches(system, participant, writer)
    return_ports = sorted({locator.port for locator in _locators(writer)}) if is_ambiguous else []
    readers = list(dict.fromkeys(delivery.reader for delivery in deliveries))
    first, last = min(wait.first for wait in waits), max(wait.last for wait in waits)
    return BlockedPort(participant, port, readers, senders, first, last, is_seen, return_ports, [])


def _reaches(system: System, sender: Participant, endpoint: Endpoint) -> bool:
    """Whether the capture holds any RTPS from a participant's addresses to an endpoint's locators."""
    links, locators = system.links, _locators(endpoint)
    return any(links.has_rtps(source, at.ip or "", at.port) for source in sources_of(sender) for at in locators)


def refusals(system: System) -> Iterator[Refusal]:
    """Yield the announced locators for which ICMP errors came back while their participant was running."""
    if not system.links.icmp_errors:
        return
    errors: dict[tuple[str | None, int], list[IcmpError]] = defaultdict(list)
    for address, reported in system.links.icmp_errors.items():
        for error in reported:
            if error.times > 1 and error.reason != "too big":
                errors[address, error.port].append(error)
    for participant in system.participants:
        # A port is closed before its owner starts and after it ends, so one of the errors must lie well between.
        start, end = participant.seen.time + SECOND, participant.last.time - SECOND
        own = (locator for each in participant.endpoints.values() if each.data for locator in each.data.unicast)
        for locator in dict.fromkeys((*participant.locators, *own)):
            for error in errors.get((locator.ip, locator.socket_port), ()):
                if start < error.first.time < end or start < error.last < end or error.reason == "prohibited":
                    yield Refusal(participant, locator, error)
