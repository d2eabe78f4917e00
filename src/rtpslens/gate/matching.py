"""Finds which participant of a capture is which role of a baseline, when several are alike."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import count
from typing import NamedTuple, TypeVar

from .roles import Role, Shape, roles_in

_T = TypeVar("_T")
#: Of the items that have a trait, so many are tried. A trait that more have tells nothing, and would cost their square.
MOST_CANDIDATES = 32


class Seat(NamedTuple):
    """A role, with the numbers of its host and its process in its shape."""

    role: Role
    host: int
    process: int


class Pair(NamedTuple):
    old: Seat
    new: Seat


class Matching(NamedTuple):
    pairs: list[Pair]
    gone: list[Seat]
    new: list[Seat]
    #: The (old, new) hosts and processes that were taken to be the same.
    hosts: set[tuple[int, int]]
    processes: set[tuple[int, int]]


def pair_up(
    old: Sequence[_T],
    new: Sequence[_T],
    keys: Iterable[Callable[[_T], Hashable]],
    traits: Callable[[_T], Iterable[Hashable]] | None = None,
) -> tuple[list[tuple[_T, _T]], list[_T], list[_T]]:
    """Pair the items that have an equal key, trying each key in turn.

    Then pair those that share the most traits. Also return the unpaired items of each side.
    """
    pairs: list[tuple[_T, _T]] = []
    for key in keys:
        if not old or not new:
            break
        waiting: dict[Hashable, list[_T]] = defaultdict(list)
        for item in reversed(old):
            waiting[key(item)].append(item)
        rest = []
        for item in new:
            if alike := waiting.get(key(item)):
                pairs.append((alike.pop(), item))
            else:
                rest.append(item)
        old, new = [item for items in waiting.values() for item in items], rest
    ours, theirs = dict(enumerate(old)), dict(enumerate(new))
    if traits and old and new:
        pairs += [(ours.pop(a), theirs.pop(b)) for a, b in _closest(old, new, traits)]
    return pairs, list(ours.values()), list(theirs.values())


def _by_traits(items: Sequence[_T], traits: Callable[[_T], Iterable[Hashable]]) -> dict[frozenset[Hashable], list[int]]:
    """Group the items' indices by their traits. A trait that an item has twice counts twice."""
    groups: dict[frozenset[Hashable], list[int]] = defaultdict(list)
    for index, item in enumerate(items):
        groups[frozenset((trait, n) for trait, times in Counter(traits(item)).items() for n in range(times))].append(
            index
        )
    return groups


def _closest(old: Sequence[_T], new: Sequence[_T], traits: Callable[[_T], Iterable[Hashable]]) -> list[tuple[int, int]]:
    """Return the indices of pairs that share a trait, the most alike first by Jaccard's measure."""
    ours, theirs = _by_traits(old, traits), _by_traits(new, traits)
    holders: dict[Hashable, list[frozenset[Hashable]]] = defaultdict(list)
    for b in theirs:
        for trait in b:
            holders[trait].append(b)
    order = {b: number for number, b in enumerate(theirs)}
    candidates = []
    for a in ours:
        near = {b for trait in a for b in holders[trait][:MOST_CANDIDATES]}
        candidates += [(a, b) for b in sorted(near, key=order.__getitem__)]

    def likeness(candidate: tuple[frozenset[Hashable], frozenset[Hashable]]) -> float:
        a, b = candidate
        return len(a & b) / len(a | b)

    found = []
    for a, b in sorted(candidates, key=likeness, reverse=True):
        while ours[a] and theirs[b]:
            found.append((ours[a].pop(), theirs[b].pop()))
    return found


def _families(old: list[Role], new: list[Role]) -> dict[Hashable, Hashable]:
    """Map each kind of role of which there are more than before to the similar kind of which there are fewer."""

    def traits(role: Role) -> list[Hashable]:
        return [*role.topics, *role.nodes]

    _, fewer, more = pair_up(old, new, [lambda role: role.kind])
    similar, _, _ = pair_up(fewer, more, [], traits)
    return {b.kind: a.kind for a, b in similar if not _are_strangers(a, b)}


def _are_strangers(a: Role, b: Role) -> bool:
    """Whether two roles have different names and less than half their topics in common."""
    renamed = a.is_named and b.is_named and set(a.nodes).isdisjoint(b.nodes)
    return renamed and 2 * len(a.topics & b.topics) < len(a.topics | b.topics)


def _seats(shape: Shape) -> list[list[list[Seat]]]:
    numbers = count()
    return [
        [[Seat(role, host, number) for role in roles] for roles, number in zip(processes, numbers, strict=False)]
        for host, processes in enumerate(shape)
    ]


def match(old: Shape, new: Shape) -> Matching:
    """Match the hosts, then their processes, then the roles in those processes.

    Of several equal roles, each then stays in its place.
    """
    family = _families(roles_in(old), roles_in(new))
    # Each role has three marks, from the closest likeness to the loosest: itself, its kind, and its kind's family.
    numbers: dict[Hashable, int] = {}
    marks = {
        role: [
            numbers.setdefault(key, len(numbers))
            for key in (role, ("kind", role.kind), ("family", family.get(role.kind, role.kind)))
        ]
        for role in {*roles_in(old), *roles_in(new)}
    }
    of_seat: list[Callable[[Seat], int]] = [lambda seat, n=n: marks[seat.role][n] for n in range(3)]  # type: ignore[misc]
    of_process = [_bag(key) for key in of_seat]
    of_host = [_bag(key) for key in of_process]

    def traits(seats: Iterable[Seat]) -> list[int]:
        return [mark for seat in seats for mark in marks[seat.role]]

    found = Matching([], [], [], set(), set())
    hosts, gone, come = pair_up(_seats(old), _seats(new), of_host, lambda host: traits(_flat(host)))
    loose = _flat(_flat(gone)), _flat(_flat(come))
    for before, after in hosts:
        found.hosts.add((_flat(before)[0].host, _flat(after)[0].host))
        processes, ended, started = pair_up(before, after, of_process, traits)
        here = _flat(ended), _flat(started)
        for was, now in processes:
            found.processes.add((was[0].process, now[0].process))
            _settle(found, (was, now), of_seat, here)
        _settle(found, here, of_seat, loose)
    _settle(found, loose, of_seat, (found.gone, found.new))
    return found


def _bag(key: Callable[[_T], Hashable]) -> Callable[[list[_T]], Hashable]:
    """Return a key for a list that is equal for lists with the same keys in any order."""
    return lambda items: frozenset(Counter(map(key, items)).items())


def _flat(lists: Iterable[list[_T]]) -> list[_T]:
    return [item for items in lists for item in items]


_Sides = tuple[list[Seat], list[Seat]]


def _settle(found: Matching, sides: _Sides, keys: Sequence[Callable[[Seat], int]], left_over: _Sides) -> None:
    """Pair the old and the new seats of one place. The unpaired ones are tried again in the next wider place."""
    pairs, gone, new = pair_up(*sides, keys)
    found.pairs.extend(Pair(*pair) for pair in pairs)
    for rest, unmatched in zip(left_over, (gone, new), strict=True):
        rest.extend(unmatched)
