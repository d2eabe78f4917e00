"""Which writers and readers of each topic match, and why the others do not.

The work grows with the number of endpoints and not of pairs. Endpoints that are alike are compared once, and readers
are paired across a domain or a partition only if no writer is on their own side.
"""

import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain, islice, product
from typing import NamedTuple, TypeVar

from ..wire.discovery import DURATIONS
from .matching import POLICIES, MatchEvidence, same_domain
from .matching import obstacles as obstacles
from .participants import Endpoint
from .types import type_hash

#: Readers that are cut off from every writer are paired with this many of them, as examples.
EXAMPLES = 8
_DISCRETE_POLICIES = [name for name in POLICIES if name not in DURATIONS]
_WILDCARDS = re.compile(r"[*?\[\]]")

_Key = TypeVar("_Key", bound=Hashable)
Group = list[Endpoint]


class Pairing(NamedTuple):
    """Each of the writers stands to each of the readers in the same way."""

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


class _Domain(NamedTuple):
    id: int | None
    tag: str | None
    uses_server: bool


def _domain(endpoint: Endpoint) -> _Domain:
    participant = endpoint.participant
    return _Domain(
        participant.domain, participant.data.domain_tag if participant.data else None, participant.uses_server
    )


def _partitions(endpoint: Endpoint) -> tuple[str, ...] | None:
    return endpoint.qos.partitions if endpoint.qos else None


def _kind(endpoint: Endpoint) -> Hashable:
    """Return all that matching depends on, but for the partitions and the durations."""
    data = endpoint.data
    assert data
    return (
        (_domain(endpoint), endpoint.participant.stack, endpoint.entity & 0xFF, data.unknown_parameter),
        (data.type, data.type_ids, data.has_type_information, data.type_parameter, data.type_consistency),
        (type_hash(endpoint), data.compression, data.nanosecond_durations),
        data.qos and tuple([getattr(data.qos, name) for name in _DISCRETE_POLICIES]),
    )


def _duration(endpoint: Endpoint, policy: str) -> float:
    seconds: float | None = getattr(endpoint.qos, policy)
    return math.inf if seconds is None else seconds


def _split_by_duration(writers: Group, readers: Group, policy: str) -> Iterator[tuple[Group, Group]]:
    """Yield blocks in each of which every offer meets every request, or none does."""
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
    if ours.nanosecond_durations != theirs.nanosecond_durations:  # each side then has its own order of the values

        def durations(endpoint: Endpoint) -> Hashable:
            return tuple(_duration(endpoint, policy) for policy in DURATIONS)

        return product(_grouped(writers, durations).values(), _grouped(readers, durations).values())
    blocks = [(writers, readers)]
    for policy in DURATIONS:
        blocks = [part for block in blocks for part in _split_by_duration(*block, policy)]
    return blocks


class _PartitionIndex:
    """Finds the lists of partitions that hold a name, or a name that starts and ends as a pattern does."""

    def __init__(self, lists: Iterable[tuple[str, ...]]) -> None:
        self.by_name: dict[str, list[tuple[str, ...]]] = defaultdict(list)
        for names in lists:
            for name in names or ("",):
                self.by_name[name].append(names)
        self.forwards, self.backwards = sorted(self.by_name), sorted(name[::-1] for name in self.by_name)

    def candidates(self, patterns: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        for pattern in patterns or ("",):
            pieces = _WILDCARDS.split(pattern)
            if len(pieces) == 1:
                yield from self.by_name.get(pattern, ())
                continue
            heads, tails = self._starting(self.forwards, pieces[0]), self._starting(self.backwards, pieces[-1][::-1])
            names = (
                (self.forwards[i] for i in heads)
                if len(heads) < len(tails)
                else (self.backwards[i][::-1] for i in tails)
            )
            middle = "" if "[" in pattern else max(pieces, key=len)
            yield from (found for name in names if middle in name for found in self.by_name[name])

    @staticmethod
    def _starting(names: list[str], start: str) -> range:
        return range(bisect_left(names, start), bisect_left(names, start + "\U0010ffff"))


def _meetings(writers: Group, readers: Group) -> Iterator[tuple[Group, list[Group]]]:
    """Yield the readers of each list of partitions, with the groups of writers that may share a partition with them."""
    sending, receiving = _grouped(writers, _partitions), _grouped(readers, _partitions)
    if len(sending) == len(receiving) == 1:
        yield readers, [writers]
        return
    offered, requested = ([names for names in side if names is not None] for side in (sending, receiving))
    of_writers, of_readers = _PartitionIndex(offered), _PartitionIndex(requested)
    met = {names: dict.fromkeys(of_writers.candidates(names)) for names in requested}
    for names in offered:
        for candidate in of_readers.candidates(names):
            met[candidate][names] = None
    cut_short = [sending[None]] if None in sending else []
    for wanted, group in receiving.items():
        yield group, list(sending.values()) if wanted is None else [sending[names] for names in met[wanted]] + cut_short


def _paired(writers: Group, readers: Group, evidence: MatchEvidence) -> Iterator[Pairing]:
    for theirs, ours in product(_grouped(readers, _kind).values(), _grouped(writers, _kind).values()):
        for offering, requesting in _blocks(ours, theirs):
            yield Pairing(offering, requesting, evidence.settled(offering, requesting))


def _in_domain(writers: Group, readers: Group, evidence: MatchEvidence) -> Iterator[Pairing]:
    for group, candidates in _meetings(writers, readers):
        found = [pairing for ours in candidates for pairing in _paired(ours, group, evidence)]
        sharing = [pairing for pairing in found if pairing.obstacles != ("partition",)]
        if sharing:
            yield from sharing
        else:
            for ours in _grouped(writers[:EXAMPLES], _partitions).values():
                yield from _paired(ours, group, evidence)


def pairings(writers: Group, readers: Group, evidence: MatchEvidence | None = None) -> list[Pairing]:
    """Pair the announced writers and readers of one topic. `evidence` settles what announcements leave open."""
    if not (writers and readers):
        return []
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
