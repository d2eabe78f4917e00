"""Which writers and readers of each topic match, and why the others do not.

The work grows with the number of endpoints and not of pairs. Endpoints that are alike are compared once, and readers
are paired across a domain or a partition only if no writer is on their own side.
"""

import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from functools import cached_property
from itertools import chain, islice, product
from typing import TypeVar

from msgspec import Struct as Record

from ...wire.discovery import DURATIONS
from ..basics.participants import Endpoint
from .judgement import POLICIES, MatchEvidence, in_one_partition, reads_durations_alike, same_domain
from .types import type_hash

#: Readers that are cut off from every writer are paired with this many of them, as examples.
EXAMPLES = 8
#: On a topic with up to this many definitions of its type, each is compared with each.
MOST_TYPES = 32
_DISCRETE_POLICIES = [name for name in POLICIES if name not in DURATIONS]
_WILDCARDS = re.compile(r"[*?\[\]]")

_Key = TypeVar("_Key", bound=Hashable)
Group = list[Endpoint]


class Pairing(Record, frozen=True):
    """Writers and readers in which every pair matches, or every pair fails to match for the same reasons."""

    writers: Group
    readers: Group
    obstacles: tuple[str, ...] | None
    """`domain`, `partition`, `announcement`, `type`, `type-id`, `key` or `qos`.

    Empty for a match; None if the capture cannot tell.
    """


def _grouped(endpoints: Iterable[Endpoint], key: Callable[[Endpoint], _Key]) -> dict[_Key, Group]:
    groups: dict[_Key, Group] = defaultdict(list)
    for endpoint in endpoints:
        groups[key(endpoint)].append(endpoint)
    return groups


class _Domain(Record, frozen=True):
    id: int | None
    group: int | None
    tag: str | None
    uses_server: bool


def _domain(endpoint: Endpoint) -> _Domain:
    participant = endpoint.participant
    tag = participant.data.domain_tag if participant.data else None
    return _Domain(participant.domain, participant.domain_group, tag, participant.uses_server)


def _partitions(endpoint: Endpoint) -> tuple[str, ...]:
    return (endpoint.qos and endpoint.qos.partitions) or ("",)


def _type(endpoint: Endpoint) -> Hashable:
    data = endpoint.data
    assert data
    return data.type, data.type_ids, data.type_parameter, type_hash(endpoint)


def _kind(endpoint: Endpoint) -> Hashable:
    """Return everything that matching depends on, except for the partitions and the durations."""
    data = endpoint.data
    assert data
    return (
        (_domain(endpoint), endpoint.participant.stack, endpoint.entity & 0xFF, data.unknown_parameter),
        (_type(endpoint), data.has_type_information, data.has_broken_type_information, data.type_consistency),
        (data.compression, data.nanosecond_durations),
        data.qos and tuple([getattr(data.qos, name) for name in _DISCRETE_POLICIES]),
    )


def _duration(endpoint: Endpoint, policy: str) -> float:
    seconds: float | None = getattr(endpoint.qos, policy)
    return math.inf if seconds is None else seconds


def _split_by_duration(writers: Group, readers: Group, policy: str) -> Iterator[tuple[Group, Group]]:
    """Yield blocks of writers and readers.

    In each block, either every offered duration meets every requested one, or none does.
    """
    offers, requests = ({_duration(endpoint, policy) for endpoint in side} for side in (writers, readers))
    if not (writers and readers):
        return
    if max(offers) <= min(requests) or min(offers) > max(requests):
        yield writers, readers
        return
    values = sorted(offers | requests)
    middle = values[len(values) // 2]
    halves = [_grouped(side, lambda endpoint: _duration(endpoint, policy) < middle) for side in (writers, readers)]
    for ours, theirs in product(*(half.values() for half in halves)):
        yield from _split_by_duration(ours, theirs, policy)


def _blocks(writers: Group, readers: Group) -> Iterable[tuple[Group, Group]]:
    """Split a kind of writers and a kind of readers until their durations compare alike within each block."""
    ours, theirs = writers[0].data, readers[0].data
    if len(writers) == len(readers) == 1 or not (ours and ours.qos and theirs and theirs.qos):
        return [(writers, readers)]
    if not reads_durations_alike(writers[0], readers[0]):  # each side then has its own order of the values

        def durations(endpoint: Endpoint) -> Hashable:
            return tuple(_duration(endpoint, policy) for policy in DURATIONS)

        return product(_grouped(writers, durations).values(), _grouped(readers, durations).values())
    blocks = [(writers, readers)]
    for policy in DURATIONS:
        blocks = [part for block in blocks for part in _split_by_duration(*block, policy)]
    return blocks


def _triples(text: str) -> set[str]:
    return {text[at : at + 3] for at in range(len(text) - 2)}


class _NameIndex:
    """Finds the partition names that can match a name or a pattern, by their start, their end and the text between."""

    def __init__(self, names: set[str]) -> None:
        self.names, self.forwards, self.backwards = names, sorted(names), sorted(name[::-1] for name in names)

    def candidates(self, pattern: str) -> list[str]:
        pieces = _WILDCARDS.split(pattern)
        if len(pieces) == 1:
            return [pattern] if pattern in self.names else []
        heads, tails = self._starting(self.forwards, pieces[0]), self._starting(self.backwards, pieces[-1][::-1])
        middle = "" if "[" in pattern else max(pieces, key=len)
        if len(middle) >= 3 and len(heads) == len(tails) == len(self.names):
            names = min((self._with_triple.get(triple, []) for triple in _triples(middle)), key=len)
        elif len(heads) <= len(tails):
            names = [self.forwards[index] for index in heads]
        else:
            names = [self.backwards[index][::-1] for index in tails]
        return [name for name in names if middle in name]

    @cached_property
    def _with_triple(self) -> dict[str, list[str]]:
        """For each run of three characters, the names that contain it."""
        found = defaultdict(list)
        for name in self.forwards:
            for triple in _triples(name):
                found[triple].append(name)
        return found

    @staticmethod
    def _starting(names: list[str], start: str) -> range:
        return range(bisect_left(names, start), bisect_left(names, start + "\U0010ffff"))


def _possible_partners(writers: Group, readers: Group) -> dict[str, set[str]]:
    """For each partition name of the readers, return the writers' partition names that some vendor might match with
    it.
    """
    offered, requested = (
        _NameIndex({name for each in side for name in _partitions(each)}) for side in (writers, readers)
    )
    partners = {name: set(offered.candidates(name)) for name in requested.names}
    for name in offered.names:
        for candidate in requested.candidates(name):
            partners[candidate].add(name)
    return {name: found for name, found in partners.items() if found}


def _by_partitions(endpoints: Group, relevant: Container[str]) -> dict[tuple[Hashable, tuple[str, ...]], Group]:
    """Group endpoints by how they judge partitions, and by those of their partitions that anyone might share."""

    def key(endpoint: Endpoint) -> tuple[Hashable, tuple[str, ...]]:
        manner = endpoint.participant.stack, endpoint.qos and bool(endpoint.qos.partitions)
        return manner, tuple(name for name in _partitions(endpoint) if name in relevant)

    return _grouped(endpoints, key)


def _meetings(writers: Group, readers: Group, evidence: MatchEvidence) -> Iterator[tuple[Group, Group]]:
    """Yield a group of writers, with the readers that share a partition with exactly those writers.

    Readers that share no partition come with no writers.
    """
    partners = _possible_partners(writers, readers)
    sending = _by_partitions(writers, set().union(*partners.values()))
    groups, with_name = list(sending.values()), defaultdict[str, list[int]](list)
    for index, (_, names) in enumerate(sending):
        for name in names:
            with_name[name].append(index)
    met: dict[tuple[int, ...], Group] = defaultdict(list)
    for (_, names), group in _by_partitions(readers, partners).items():
        candidates = sorted({index for name in names for partner in partners[name] for index in with_name[partner]})
        sharing = tuple(index for index in candidates if in_one_partition(groups[index][0], group[0]))
        # Whether a pattern takes in the default partition changes with versions that announcements do not give.
        proved = [
            groups[index] for index in set(candidates) - set(sharing) if evidence.have_matched(groups[index], group)
        ]
        yield from ((ours, group) for ours in proved)
        if sharing or not proved:
            met[sharing] += group
    yield from (([writer for index in sharing for writer in groups[index]], group) for sharing, group in met.items())


def _paired(writers: Group, readers: Group, evidence: MatchEvidence) -> Iterator[Pairing]:
    """With more than MOST_TYPES types, only some example pairs are compared, and the pairs that have traffic in the
    capture.
    """
    if not has_too_many_types([*writers, *readers]):
        yield from _paired_by_kind(writers, readers, evidence)
        return
    sending, members = _grouped(writers, _type), set(readers)
    paired: set[tuple[Endpoint, Endpoint]] = set()
    for index, (own, group) in enumerate(_grouped(readers, _type).items()):
        yield from _paired_by_kind(sending.get(own, []), group, evidence)
        others = (ours[0] for kind, ours in sending.items() if kind != own)
        examples = list(islice(others, EXAMPLES if index < EXAMPLES else own not in sending))
        paired.update(product(examples, group))
        yield from _paired_by_kind(examples, group, evidence)
    for writer in writers:
        for reader in evidence.readers_of(writer):
            if reader in members and _type(reader) != _type(writer) and (writer, reader) not in paired:
                yield from _paired_by_kind([writer], [reader], evidence)


def has_too_many_types(endpoints: Group) -> bool:
    return len(endpoints) > MOST_TYPES and len({_type(each) for each in endpoints if each.data}) > MOST_TYPES


def _paired_by_kind(writers: Group, readers: Group, evidence: MatchEvidence) -> Iterator[Pairing]:
    for theirs, ours in product(_grouped(readers, _kind).values(), _grouped(writers, _kind).values()):
        for offering, requesting in _blocks(ours, theirs):
            yield Pairing(offering, requesting, evidence.settled(offering, requesting))


def _in_domain(writers: Group, readers: Group, evidence: MatchEvidence) -> Iterator[Pairing]:
    """Pair the endpoints of one domain. Nothing is known of an endpoint whose announcement was cut short."""
    offering, requesting = ([endpoint for endpoint in side if endpoint.qos] for side in (writers, readers))
    if len(offering) < len(writers):
        yield Pairing([writer for writer in writers if not writer.qos], readers, None)
    if offering and len(requesting) < len(readers):
        yield Pairing(offering, [reader for reader in readers if not reader.qos], None)
    if not any(endpoint.qos and endpoint.qos.partitions for endpoint in (*offering, *requesting)):
        yield from _paired(offering, requesting, evidence)
        return
    for ours, theirs in _meetings(offering, requesting, evidence):
        if ours:
            yield from _paired(ours, theirs, evidence)
        elif offering:
            yield Pairing(offering[:EXAMPLES], theirs, ("partition",))


def pairings(writers: Group, readers: Group, evidence: MatchEvidence | None = None) -> list[Pairing]:
    """Pair the announced writers and readers of one topic. `evidence` settles what announcements leave open."""
    if not (writers and readers):
        return []
    channels = _grouped((*writers, *readers), lambda endpoint: endpoint.wire_topic)
    if len(channels) > 1:  # each of ROS 2's buffer channels is a DDS topic of its own
        sides = (([e for e in same if e.kind == kind] for kind in ("writer", "reader")) for same in channels.values())
        return [pairing for own, theirs in sides for pairing in pairings(own, theirs, evidence)]
    sending = _grouped(writers, _domain)
    by_id = _grouped((group[0] for group in sending.values()), lambda writer: writer.participant.domain)
    with_server = [group[0] for domain, group in sending.items() if domain.uses_server]
    found: list[Pairing] = []
    for domain, group in _grouped(readers, _domain).items():
        leaders = chain(by_id.get(domain.id, ()), by_id.get(None, ()), with_server if domain.uses_server else ())
        if domain.id is None:
            leaders = chain.from_iterable(by_id.values())
        near = [sending[_domain(each)] for each in dict.fromkeys(leaders) if same_domain(each, group[0]) is not False]
        if near:
            found += _in_domain(list(chain.from_iterable(near)), group, evidence or MatchEvidence({}))
        else:
            found += (Pairing(far[:EXAMPLES], group, ("domain",)) for far in islice(sending.values(), EXAMPLES))
    return found
