"""Participants of one domain that never make contact, and what their announcements show to stand between them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import combinations
from typing import TypeVar

from msgspec import Struct as Record

from ...wire import Locator, entities, vendors
from ..basics.participants import OVERLAP, SECOND, Participant
from ..observations import Observations
from ..thresholds import ANSWER_TIMEOUT, DISCOVERY_TIMEOUT

#: Of more groups than this in one domain, only the largest are compared with each other.
_MOST_GROUPS = 32

_Key = TypeVar("_Key", bound=Hashable)


class Strangers(Record, frozen=True):
    """Two groups of participants between which nothing passes.

    `a` is the longest-lived participant of `here`, and `b` is that of `there`.
    """

    here: list[Participant]
    there: list[Participant]
    a: Participant
    b: Participant

    def swapped(self) -> "Strangers":
        return Strangers(self.there, self.here, self.b, self.a)

    @property
    def since(self) -> int:
        return max(self.a.seen, self.b.seen).time

    @property
    def overlap(self) -> int:
        return min(_runs_until(self.a), _runs_until(self.b)) - self.since


def _waits_silently(participant: Participant) -> bool:
    """Without multicast, Cyclone calls its listed peers as it starts, and is then silent until one of them answers."""
    return participant.vendor_id == vendors.CYCLONE and not (participant.stats.last_multicast or participant.disposed)


def _runs_until(participant: Participant) -> int:
    return max(participant.last.time, participant.seen.time + DISCOVERY_TIMEOUT * _waits_silently(participant))


def _has_just_started(participant: Participant) -> bool:
    is_one_burst = _waits_silently(participant) and participant.last.time - participant.seen.time < ANSWER_TIMEOUT
    return participant.is_new or is_one_burst


def by_domain(participants: Iterable[Participant]) -> list[list[Participant]]:
    """Group the announced participants by domain id and tag."""
    groups: dict[tuple[int, str], list[Participant]] = defaultdict(list)
    for participant in participants:
        if participant.data and participant.domain is not None:
            groups[participant.domain, participant.data.domain_tag].append(participant)
    return list(groups.values())


def unlike_groups(
    participants: Iterable[Participant],
    key: Callable[[Participant], _Key | None],
    clash: Callable[[_Key, _Key], object] = lambda one, other: True,
) -> Iterator[Strangers]:
    """Yield each pair of groups in one domain whose keys clash. Participants whose key is false are left out."""
    for domain in by_domain(participants):
        groups: dict[_Key, list[Participant]] = defaultdict(list)
        for participant in domain:
            if value := key(participant):
                groups[value].append(participant)
        largest = sorted(groups, key=lambda value: -len(groups[value]))[:_MOST_GROUPS]
        longest_lived = {value: _longest_lived(groups[value]) for value in largest} if len(largest) > 1 else {}
        for one, other in combinations(largest, 2):
            if clash(one, other):
                yield Strangers(groups[one], groups[other], longest_lived[one], longest_lived[other])


def strangers(here: list[Participant], there: list[Participant]) -> Strangers:
    return Strangers(here, there, _longest_lived(here), _longest_lived(there))


def _longest_lived(participants: list[Participant]) -> Participant:
    return max(participants, key=lambda participant: participant.last.time - participant.seen.time)


def _directions(pair: Strangers) -> Iterator[tuple[Participant, set[Participant]]]:
    for side, others in ((pair.here, set(pair.there)), (pair.there, set(pair.here))):
        yield from ((participant, others) for participant in side)


def have_talked(system: Observations, pair: Strangers) -> bool:
    """Whether any participant of one group has answered a HEARTBEAT from the other group."""
    contacts = system.contacts
    return any(
        contacts.has_answered(participant, other)
        for participant, others in _directions(pair)
        for other in others.intersection(contacts.named[participant])
    )


def has_addressed(system: Observations, sender: Participant, receiver: Participant) -> bool:
    """Whether the sender has sent the receiver more than its announcement, which may go to anyone who listens."""
    flows = system.named[sender].get(receiver, ())
    return any(flow.writer_state.entity != entities.SPDP_WRITER for flow in flows)


def never_met(system: Observations, pair: Strangers) -> bool:
    """Whether the two groups never got past their announcements, though the capture watched both for long enough."""
    if min(pair.overlap, system.window.until(pair.a) - pair.since) < ANSWER_TIMEOUT:
        return False
    later = max(pair.a, pair.b, key=lambda each: each.seen)
    # A capture that begins during a participant's first announcements may still have missed its meeting with others.
    # Secured ones take longer to meet, since they must shake hands first.
    began = system.window.recording.began if system.window.recording else system.window.watched_from
    are_secured = pair.a.is_secured and pair.b.is_secured
    saw_the_start = _has_just_started(later) and (later.seen.time > began + OVERLAP or are_secured)
    # Fast DDS repeats the first stamp in each announcement, so a fresh stamp marks the very first.
    is_fresh = later.vendor_id == vendors.FAST_DDS and abs(later.announcement_stamp - later.seen.time) < OVERLAP // 10
    # One that had met a peer before the capture began would renew its lease.
    waits = any(_waits_silently(each) and system.window.silence(each) > each.period for each in (pair.a, pair.b))
    for participant, others in _directions(pair):
        for other in others & system.contacts.reached[participant]:
            if not (saw_the_start or is_fresh or waits) or has_addressed(system, participant, other):
                return False
    # Two that met before the capture began may have nothing more to say. These two vendors repeat something regularly.
    chatty = {pair.a.vendor_id, pair.b.vendor_id} <= {vendors.FAST_DDS, vendors.CYCLONE}
    started = _has_just_started(pair.a) or _has_just_started(pair.b)
    running = min(each.last.time + (0 if each.disposed else each.period) for each in (pair.a, pair.b))
    watched = min(running, system.window.until(pair.a), system.window.until(pair.b)) - pair.since
    return started or (chatty and watched > max(pair.a.period, pair.b.period) + SECOND // 2)


def uses_multicast(participant: Participant) -> bool:
    """Whether the capture shows a participant looking for peers by multicast."""
    return bool(participant.data and participant.stats.last_multicast and not participant.uses_server)


def transports(locators: Iterable[Locator]) -> frozenset[str]:
    """Return the network transports of some locators, such as `UDPv4`. Shared memory does not count."""
    return frozenset(
        f"{'UDP' if locator.is_udp else 'TCP'}v{6 if ':' in ip else 4}" for locator in locators if (ip := locator.ip)
    )


def cannot_talk(a: Participant, b: Participant) -> bool:
    """Whether two announcements rule contact out, by their transports or because only one is secured."""
    if a.data is None or b.data is None:
        return False
    here, there = transports(a.data.discovery_unicast), transports(b.data.discovery_unicast)
    return a.is_secured != b.is_secured or bool(here and there and here.isdisjoint(there))


def has_shared_memory(participant: Participant) -> bool:
    """Whether there is a locator for shared memory.

    Each vendor has its own kind, and none of those has an IP address.
    """
    return not all(locator.ip for locator in participant.locators)


def may_share_memory(a: Participant, b: Participant) -> bool:
    return a.vendor_id == b.vendor_id and has_shared_memory(a) and has_shared_memory(b)


def uses_only_tcp(participant: Participant) -> bool:
    offered = transports(participant.data.discovery_unicast if participant.data else ())
    return bool(offered) and offered <= {"TCPv4", "TCPv6"}
