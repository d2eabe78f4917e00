"""Finds which participant of a capture is which role of a baseline, when several are alike."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from .roles import Role, Shape

_T = TypeVar("_T")


class Seat(NamedTuple):
    """A role, and where it stands in its shape."""

    role: Role
    host: int
    process: int
    number: int


class Matching(NamedTuple):
    pairs: list[tuple[Seat, Seat]]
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
    """Pairs with an equal key, key by key; then those that share most of their traits. Also what is left of each."""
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
    for a, b in _closest(old, new, traits) if traits and old and new else ():
        if a in ours and b in theirs:
            pairs.append((ours.pop(a), theirs.pop(b)))
    return pairs, list(ours.values()), list(theirs.values())


def _closest(old: Sequence[_T], new: Sequence[_T], traits: Callable[[_T], Iterable[Hashable]]) -> list[tuple[int, int]]:
    """The indices of pairs that share a trait, by Jaccard's measure. Those with equal traits are measured once."""
    sides: list[dict[frozenset[Hashable], list[int]]] = [defaultdict(list), defaultdict(list)]
    for side, items in zip(sides, (old, new), strict=True):
        for index, item in enumerate(items):
            side[frozenset((trait, n) for trait, count in Counter(traits(item)).items() for n in range(count))].append(
                index
            )
    scored = [(len(a & b) / len(a | b), a, b) for a in sides[0] for b in sides[1] if not a.isdisjoint(b)]
    found = []
    for _, a, b in sorted(scored, key=lambda entry: -entry[0]):
        while sides[0][a] and sides[1][b]:
            found.append((sides[0][a].pop(), sides[1][b].pop()))
    return found


def _families(old: list[Role], new: list[Role]) -> dict[Hashable, Hashable]:
    """For a kind of which there are more than before: the similar kind of which there are fewer."""

    def traits(role: Role) -> list[Hashable]:
        return [*role.topics, *role.nodes]

    _, fewer, more = pair_up(old, new, [lambda role: role.kind])
    return {b.kind: a.kind for a, b in pair_up(fewer, more, [], traits)[0] if not _are_strangers(a, b)}


def _are_strangers(a: Role, b: Role) -> bool:
    """Under two names, a topic or two in common does not make them one."""
    renamed = (a.nodes or a.name) and (b.nodes or b.name) and set(a.nodes).isdisjoint(b.nodes)
    return bool(renamed) and 2 * len(a.topics & b.topics) < len(a.topics | b.topics)


def _seats(shape: Shape) -> list[list[list[Seat]]]:
    processes, seats = iter(range(1 << 30)), iter(range(1 << 30))
    return [
        [
            [Seat(role, host, number, next(seats)) for role in roles]
            for roles, number in zip(group, processes, strict=False)
        ]
        for host, group in enumerate(shape)
    ]


def match(old: Shape, new: Shape) -> Matching:
    """Hosts first, then their processes, then those processes' roles. So a role that is alike stays where it was."""
    roles = [[role for host in shape for process in host for role in process] for shape in (old, new)]
    family = _families(*roles)
    numbers: dict[Hashable, int] = {}
    marks = {
        role: [
            numbers.setdefault(key, len(numbers))
            for key in (role, (1, role.kind), (2, family.get(role.kind, role.kind)))
        ]
        for role in {*roles[0], *roles[1]}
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
        found.hosts.add((before[0][0].host, after[0][0].host))
        processes, ended, started = pair_up(before, after, of_process, traits)
        here = _flat(ended), _flat(started)
        for was, now in processes:
            found.processes.add((was[0].process, now[0].process))
            _settle(found, (was, now), of_seat, here)
        _settle(found, here, of_seat, loose)
    _settle(found, loose, of_seat, (found.gone, found.new))
    return found


def _bag(key: Callable[[_T], Hashable]) -> Callable[[list[_T]], Hashable]:
    return lambda items: frozenset(Counter(map(key, items)).items())


def _flat(lists: Iterable[list[_T]]) -> list[_T]:
    return [item for items in lists for item in items]


_Sides = tuple[list[Seat], list[Seat]]


def _settle(found: Matching, sides: _Sides, keys: Sequence[Callable[[Seat], int]], left_over: _Sides) -> None:
    pairs, gone, new = pair_up(*sides, keys)
    found.pairs.extend(pairs)
    left_over[0].extend(gone)
    left_over[1].extend(new)
