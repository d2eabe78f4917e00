"""Whether a writer and a reader match (DDS 1.4, section 2.2.3). Each side's vendor judges, and both must agree."""

import math
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Protocol

from ... import scan
from ...wire import Pid, Qos, discovery, entities, vendors
from ...wire.vendors import Matching
from ..basics.participants import SECOND, Endpoint, Participant
from .types import type_verdict, version_of

#: The longest duration that is not infinite, in seconds.
_LONGEST = 2.0**31
_DURATION_PIDS = {"deadline": Pid.DEADLINE, "latency_budget": Pid.LATENCY_BUDGET, "liveliness_lease": Pid.LIVELINESS}


def _at_least(*order: str) -> Callable[[str, str], bool]:
    return lambda offered, requested: offered not in order or requested not in order[order.index(offered) + 1 :]


def _at_most(offered: float | None, requested: float | None) -> bool:
    return (math.inf if offered is None else offered) <= (math.inf if requested is None else requested) + 1e-9


#: For each field of `Qos`: whether an offer meets a request.
POLICIES: dict[str, Callable[[Any, Any], bool]] = {
    "reliability": _at_least("best_effort", "reliable"),
    "durability": _at_least(*discovery.DURABILITY),
    "deadline": _at_most,
    "latency_budget": _at_most,
    "liveliness": _at_least(*discovery.LIVELINESS),
    "liveliness_lease": _at_most,
    "ownership": lambda offered, requested: offered == requested,
    "destination_order": _at_least(*discovery.DESTINATION_ORDER),
    "access_scope": _at_least(*discovery.ACCESS_SCOPE),
    "coherent_access": lambda offered, requested: offered >= requested,
    "ordered_access": lambda offered, requested: offered >= requested,
    "representations": lambda offered, requested: offered[0] in requested,
    "disable_positive_acks": lambda offered, requested: offered >= requested,
}


@lru_cache(maxsize=1024)
def _unmet(offered: Qos | None, requested: Qos | None) -> list[str]:
    """Return the policies that the standard holds against a pair."""
    return [name for name, is_met in POLICIES.items() if not is_met(getattr(offered, name), getattr(requested, name))]


def rules_of(endpoint: Endpoint) -> Matching:
    return vendors.of(endpoint.participant.vendor_id).matching


def _has_own_tests(endpoint: Endpoint) -> bool:
    """Whether its vendor refuses some QoS that the standard allows."""
    rules = rules_of(endpoint)
    return rules.misreads_infinite or rules.reverses_liveliness_lease or bool(rules.equal_policies)


def reads_durations_alike(writer: Endpoint, reader: Endpoint) -> bool:
    assert writer.data and reader.data
    has_one_unit = writer.data.nanosecond_durations == reader.data.nanosecond_durations
    return has_one_unit and not (_has_own_tests(writer) or _has_own_tests(reader))


def policy_as_read(endpoint: Endpoint, policy: str, judge: Endpoint) -> Any:
    """Return an endpoint's policy as the vendor of `judge` reads it.

    Vendors that encode durations differently misread each other's.
    """
    assert endpoint.data and judge.data
    value = getattr(endpoint.qos, policy)
    misreads_infinite = rules_of(judge).misreads_infinite and judge.data.has_type_information
    if value is None and misreads_infinite and endpoint is not judge:
        return _LONGEST if _DURATION_PIDS.get(policy) in endpoint.data.parameter_ids else None
    one_vendor = endpoint.participant.vendor_id == judge.participant.vendor_id
    alike = one_vendor or endpoint.data.nanosecond_durations == judge.data.nanosecond_durations
    if alike or policy not in discovery.DURATIONS or value is None:
        return value
    return discovery.as_nanoseconds(value) if judge.data.nanosecond_durations else discovery.as_fraction(value)


def _refuses(judge: Endpoint, writer: Endpoint, reader: Endpoint, policy: str) -> bool:
    rules = rules_of(judge)
    if policy in rules.untested_policies:
        return False
    offered, requested = policy_as_read(writer, policy, judge), policy_as_read(reader, policy, judge)
    if policy == "representations" and rules.any_representation:
        return set(offered).isdisjoint(requested)
    if policy in rules.equal_policies:
        return bool(offered != requested)
    if policy == "liveliness_lease" and rules.reverses_liveliness_lease:
        assert writer.qos and reader.qos
        return writer.qos.liveliness == reader.qos.liveliness and not _at_most(requested, offered)
    if policy == "disable_positive_acks" and writer.participant.vendor_id != reader.participant.vendor_id:
        return judge is reader and requested > offered  # another vendor's request means nothing to a writer
    return not POLICIES[policy](offered, requested)


def refusing_side(writer: Endpoint, reader: Endpoint, policy: str) -> Endpoint | None:
    """Return the side whose vendor refuses the pair for a policy: the writer, if both do."""
    return next((judge for judge in (writer, reader) if _refuses(judge, writer, reader, policy)), None)


def broken_policies(writer: Endpoint, reader: Endpoint) -> tuple[str, ...]:
    """Return the policies for which either vendor refuses the pair: fields of `Qos`, and `compression`."""
    assert writer.data and reader.data
    suspects = _unmet(writer.qos, reader.qos) if reads_durations_alike(writer, reader) else POLICIES
    broken = [name for name in suspects if refusing_side(writer, reader, name)]
    return (*broken, "compression") if writer.data.compression & ~reader.data.compression else tuple(broken)


def overlooked_policies(writer: Endpoint, reader: Endpoint) -> tuple[str, ...]:
    """Return the standard policies that the pair breaks, and that neither vendor tests."""
    untested = rules_of(writer).untested_policies & rules_of(reader).untested_policies - {"disable_positive_acks"}
    return tuple(name for name in _unmet(writer.qos, reader.qos) if name in untested)


def _shares_partition(writer: Endpoint, reader: Endpoint, judge: Endpoint) -> bool:
    assert writer.qos and reader.qos
    rules = rules_of(judge)
    offered, requested = writer.qos.partitions, reader.qos.partitions
    if not (offered and requested) and not rules.patterns_match_default(version_of(judge)):
        return "" in (offered or requested or ("",))

    def is_pattern(name: str) -> bool:
        return any(character in name for character in rules.wildcards)

    def fits(name: str, pattern: str) -> bool:
        if not is_pattern(pattern):
            return name == pattern
        if is_pattern(name) and not rules.patterns_match_patterns:
            return False
        return fnmatchcase(name, pattern if "[" in rules.wildcards else pattern.replace("[", "[[]"))

    return any(fits(a, b) or fits(b, a) for a in offered or ("",) for b in requested or ("",))


def in_one_partition(writer: Endpoint, reader: Endpoint) -> bool:
    return _shares_partition(writer, reader, writer) and _shares_partition(writer, reader, reader)


def same_domain(writer: Endpoint, reader: Endpoint) -> bool | None:
    """Return whether a pair is in one domain, or None if unknown. A Discovery Server joins clients of any domain."""
    a, b = writer.participant, reader.participant
    if a.uses_server and b.uses_server:
        return True
    if a.domain is None or b.domain is None:
        is_one_group = a.domain_group is not None and a.domain_group == b.domain_group
        return True if is_one_group else None
    return a.domain == b.domain and not (a.data and b.data and a.data.domain_tag != b.data.domain_tag)


class Rejection(NamedTuple):
    """An announcement that a peer's vendor drops. `flaw` says what it has, as in "broken type information"."""

    sender: Endpoint
    receiver: Endpoint
    flaw: str


def rejected_announcement(writer: Endpoint, reader: Endpoint) -> Rejection | None:
    for sender, receiver in ((writer, reader), (reader, writer)):
        data, rules = sender.data, rules_of(receiver)
        if data is None or sender.participant is receiver.participant:
            continue
        if data.unknown_parameter and rules.drops_unknown_parameters:
            return Rejection(sender, receiver, f"the unknown must-understand parameter {data.unknown_parameter:#06x}")
        # Cyclone reads type information from 0.9 on, if it was built to. It then announces its own.
        reads_types = receiver.data is not None and receiver.data.has_type_information
        if data.has_broken_type_information and rules.drops_broken_type_information and reads_types:
            return Rejection(sender, receiver, "type information that is not XCDR2")
    return None


def obstacles(writer: Endpoint, reader: Endpoint) -> tuple[str, ...] | None:
    """Return what keeps a pair from matching, as `Pairing.obstacles` lists it, by the announcements alone.

    Another domain or partition is a deliberate separation, so nothing further is compared across one.
    """
    if not (writer.qos and reader.qos) or (same := same_domain(writer, reader)) is None:
        return None
    if not same:
        return ("domain",)
    if not in_one_partition(writer, reader):
        return ("partition",)
    plain = entities.is_user(writer.entity) and entities.is_user(reader.entity)
    other_key = plain and entities.is_keyed(writer.entity) != entities.is_keyed(reader.entity)
    verdict = type_verdict(writer, reader)
    tests = {
        "announcement": rejected_announcement(writer, reader),
        "type": verdict and verdict.obstacle == "type",
        "type-id": verdict and verdict.obstacle == "type-id" and not other_key,
        "key": other_key,
        "qos": broken_policies(writer, reader),
    }
    return tuple(name for name, fails in tests.items() if fails) or (None if verdict else ())


def _rests_on_own_tests(writer: Endpoint, reader: Endpoint) -> bool:
    """Whether the standard allows the pair's QoS, and one vendor's departure from it is all that stands in the way."""
    return (_has_own_tests(writer) or _has_own_tests(reader)) and not _unmet(writer.qos, reader.qos)


class _Delivery(Protocol):
    proxy: scan.ReaderProxy | None
    destinations: list[scan.WriterDestination]

    @property
    def is_proved(self) -> bool: ...


class MatchEvidence:
    """What the traffic between endpoints shows of their matching. `deliveries` is by writer, then by reader."""

    def __init__(self, deliveries: Mapping[Endpoint, Mapping[Endpoint, _Delivery]]) -> None:
        self._deliveries = deliveries

    def _between(self, writers: list[Endpoint], readers: list[Endpoint]) -> list[_Delivery]:
        wanted = set(readers)
        sent = (self._deliveries.get(writer, {}) for writer in writers)
        return [to[reader] for to in sent for reader in to.keys() & wanted]

    def readers_of(self, writer: Endpoint) -> Iterable[Endpoint]:
        """Return the readers that a writer has traffic with."""
        return self._deliveries.get(writer, ())

    def have_matched(self, writers: list[Endpoint], readers: list[Endpoint], reader_may_refuse: bool = False) -> bool:
        """Return whether a pair matched. Data that was sent proves the writer's side, and an answer both."""
        return any(
            bool(delivery.proxy and delivery.proxy.answered) if reader_may_refuse else delivery.is_proved
            for delivery in self._between(writers, readers)
        )

    @cached_property
    def _talking(self) -> set[frozenset[Participant]]:
        return {
            frozenset((writer.participant, reader.participant))
            for writer, sent in self._deliveries.items()
            for reader, delivery in sent.items()
            if delivery.proxy and delivery.proxy.answered
        }

    def _has_refused(self, judge: Endpoint, writers: list[Endpoint], readers: list[Endpoint]) -> bool:
        """Whether an endpoint has refused to match.

        A reliable endpoint sends a HEARTBEAT or an ACKNACK to each peer that it matches. Its silence counts only if
        the capture shows such traffic on another topic of the same two participants.
        """
        writer, reader = writers[0], readers[0]
        together = min(writer.last, reader.last).time - max(writer.seen, reader.seen).time
        if not (reader.qos and reader.qos.reliability == "reliable" and together > SECOND):
            return False
        has_addressed_peer = any(
            each.destinations if judge is writer else each.proxy for each in self._between(writers, readers)
        )
        return not has_addressed_peer and frozenset((writer.participant, reader.participant)) in self._talking

    def settled(self, writers: list[Endpoint], readers: list[Endpoint]) -> tuple[str, ...] | None:
        """Return the `obstacles` between two groups of similar endpoints.

        Where the announcements cannot tell, the traffic decides.
        """
        writer, reader = writers[0], readers[0]
        found = obstacles(writer, reader)
        two_vendors = writer.participant.vendor_id != reader.participant.vendor_id
        # These change with versions and settings that announcements do not give.
        is_quirk = found == ("qos",) and _rests_on_own_tests(writer, reader)
        if is_quirk or found in (("partition",), ("type-id",)):
            return () if self.have_matched(writers, readers, two_vendors) else found
        if found is None and writer.qos and reader.qos and same_domain(writer, reader):
            judge = verdict.judge if (verdict := type_verdict(writer, reader)) else reader
            if self.have_matched(writers, readers, two_vendors and judge is reader):
                return ()
            if self._has_refused(judge, writers, readers):
                return ("type-id",)
        return found
