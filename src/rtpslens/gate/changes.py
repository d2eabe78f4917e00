"""Names what differs between two topologies, in the user's terms: one line for each change, the gravest first."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter

from ..common.grouping import grouped
from ..common.wording import listed
from .change import Change, Weight
from .definitions import Definition, changed_types
from .endpoint_changes import (
    Owned,
    changed_endpoints,
    gone_endpoints,
    new_endpoints,
    owned_by,
    renamed_endpoints,
    same_endpoints,
)
from .matching import Matching, Pair, Seat, match
from .roles import Labeller, Role, Shape, labels, roles_in


def changes(
    old: Shape, new: Shape, old_types: Iterable[Definition] = (), new_types: Iterable[Definition] = ()
) -> list[Change]:
    matching, label = match(old, new), labels([*roles_in(old), *roles_in(new)])
    found = [*_of_members(matching, label), *_of_places(matching, label)]
    found += [Change("type", text, Weight.TYPE) for text in dict.fromkeys(changed_types(old_types, new_types))]
    found += _of_domains(matching.pairs, label)
    for pair in matching.pairs:
        found += _of_role(pair.old.role, pair.new.role, label(pair.old.role))
    counted = [
        Change(change.kind, f"{change.message} ({count} of them)", change.weight) if count > 1 else change
        for change, count in Counter(found).items()
    ]
    return sorted(counted, key=lambda change: (-change.weight, change.message))


def _of_domains(pairs: list[Pair], label: Labeller) -> Iterator[Change]:
    """Yield one change for each group that moved to another domain together.

    If a whole domain moved, all its participants still find each other.
    """
    known = [pair for pair in pairs if None not in (pair.old.role.domain, pair.new.role.domain)]
    sizes = Counter(pair.old.role.domain for pair in known)
    for movers in grouped(known, lambda pair: (pair.old.role.domain, pair.new.role.domain)):
        before, after = movers[0].old.role.domain, movers[0].new.role.domain
        if before == after:
            continue
        if len(movers) == sizes[before] > 1:
            yield Change("participant", f"everyone moved from domain {before} to domain {after}", Weight.WHOLE_DOMAIN)
        else:
            who = listed(sorted(label(pair.old.role) for pair in movers))
            yield Change("participant", f"{who} moved from domain {before} to domain {after}", Weight.DOMAIN)


def _of_role(old: Role, new: Role, who: str) -> Iterator[Change]:
    def said(text: str, weight: Weight = Weight.IDENTITY) -> Change:
        return Change("participant", f"{who} {text}", weight)

    if not old.nodes and not new.nodes and old.name != new.name:
        yield said(f"is now named {new.name}" if new.name else "no longer has a name")
    if old.vendor != new.vendor:
        yield said(f"changed from {old.vendor} to {new.vendor}")
    if old.domain_tag != new.domain_tag:
        yield said(f'changed its domain tag from "{old.domain_tag}" to "{new.domain_tag}"', Weight.DOMAIN)
    if old.id_reused != new.id_reused:
        yield said("now reuses its participant id" if new.id_reused else "no longer reuses its participant id")
    if old.restarted != new.restarted:
        yield said("now restarts during the run" if new.restarted else "no longer restarts during the run")


class _Side:
    """The nodes and the endpoints that one topology has, and that the matching role of the other lacks."""

    def __init__(self, unmatched: Iterable[Seat]) -> None:
        self.nodes: dict[str, list[Role]] = defaultdict(list)
        self.endpoints: list[Owned] = []
        for seat in unmatched:
            if seat.role.nodes:
                self.add(seat, (), owned_by(seat))

    def add(self, seat: Seat, kept_nodes: Iterable[str], endpoints: list[Owned]) -> None:
        for node in sorted(set(seat.role.nodes).difference(kept_nodes)):
            self.nodes[node].append(seat.role)
        self.endpoints += endpoints

    def take_endpoints(self, nodes: set[str]) -> list[Owned]:
        """Remove and return the endpoints that are, or may be, those of these nodes."""
        taken = [owned for owned in self.endpoints if owned.may_be_of(nodes)]
        self.endpoints = [owned for owned in self.endpoints if not owned.may_be_of(nodes)]
        return taken


def _of_members(matching: Matching, label: Labeller) -> Iterator[Change]:
    """Yield the changes of participants, nodes and endpoints.

    The endpoints of a node that came or went are part of that node's change.
    """
    for seat in matching.gone:
        if not seat.role.nodes:
            yield Change("participant", f"{label(seat.role)} is gone", Weight.PARTICIPANT_GONE)
    for seat in matching.new:
        if not seat.role.nodes and not seat.role.anonymous:  # nothing tells one more anonymous one from a tool
            yield Change("participant", f"{label(seat.role)} is new", Weight.PARTICIPANT_NEW)
    old, new = _Side(matching.gone), _Side(matching.new)
    pairs: list[tuple[Owned, Owned]] = []
    everywhere = _nodes_in_both(matching)
    for before, after in matching.pairs:
        if before.role != after.role:
            names = _renamed_nodes(before.role, after.role, everywhere)
            for was, now in names.items():
                yield Change("participant", f"the node {was} is now named {now}", Weight.IDENTITY)
            same, gone, come = same_endpoints(owned_by(before), owned_by(after))
            renamed, gone, come = renamed_endpoints(gone, come)
            shown = before.role.nodes and after.role.nodes  # a capture may not show the nodes, which is no change
            old.add(before, (*after.role.nodes, *names) if shown else before.role.nodes, gone)
            new.add(after, (*before.role.nodes, *names.values()) if shown else after.role.nodes, come)
            pairs += same + renamed
    moved = {node for node in old.nodes if len(old.nodes[node]) == len(new.nodes.get(node, ()))}
    same, gone, come = same_endpoints(old.take_endpoints(moved), new.take_endpoints(moved))
    old.endpoints += gone
    new.endpoints += come
    for node in moved:
        yield _moved(node, old.nodes.pop(node)[0], new.nodes.pop(node)[0])
    yield from _of_nodes(old, "is gone", Weight.PARTICIPANT_GONE)
    yield from _of_nodes(new, "is new", Weight.PARTICIPANT_NEW)
    yield from gone_endpoints(old.endpoints, label)
    yield from new_endpoints(new.endpoints, label)
    yield from changed_endpoints(pairs + same, label)


def _nodes_in_both(matching: Matching) -> set[str]:
    before = {node for seat in (*matching.gone, *(pair.old for pair in matching.pairs)) for node in seat.role.nodes}
    after = {node for seat in (*matching.new, *(pair.new for pair in matching.pairs)) for node in seat.role.nodes}
    return before & after


def _renamed_nodes(old: Role, new: Role, kept: set[str]) -> dict[str, str]:
    """Find renamed nodes: a role lost one node and gained another, and still has as many endpoints of each type."""
    lost, gained = (sorted(set(role.nodes) - kept) for role in (old, new))
    before, after = (Counter((endpoint.kind, endpoint.type) for endpoint in role.endpoints) for role in (old, new))
    return {lost[0]: gained[0]} if len(lost) == len(gained) == 1 and before == after else {}


def _moved(node: str, old: Role, new: Role) -> Change:
    left, joined = ([other for other in role.nodes if other != node] for role in (old, new))
    return Change("process", f"{node} {_sharing(left, joined, 'shares a process') or 'moved'}", Weight.PLACE)


def _of_nodes(side: _Side, predicate: str, weight: Weight) -> Iterator[Change]:
    """Yield a change for each of the side's nodes, which names the node's endpoints in place of lines of their own."""
    endpoints: dict[str, list[str]] = defaultdict(list)
    for owned in side.take_endpoints(set(side.nodes)):
        node = owned.node or next(node for node in owned.seat.role.nodes if node in side.nodes)
        endpoints[node].append(f"the {owned.label}")
    for node, roles in side.nodes.items():
        along = f", with {listed(endpoints[node])}" if endpoints[node] else ""
        yield from [Change("participant", f"the node {node} {predicate}{along}", weight)] * len(roles)


def _sharing(left: list[str], joined: list[str], verb: str) -> str:
    sides = (("no longer", left), ("now", joined))
    return ", and ".join(f"{when} {verb} with {listed(sorted(others))}" for when, others in sides if others)


def _of_places(matching: Matching, label: Labeller) -> Iterator[Change]:
    yield from _moves(matching.pairs, "host", attrgetter("host"), matching.hosts, label)
    yield from _moves(matching.pairs, "process", attrgetter("process"), matching.processes, label)


def _moves(
    pairs: list[Pair], noun: str, place: Callable[[Seat], int], same: set[tuple[int, int]], label: Labeller
) -> Iterator[Change]:
    """Yield one change for each group that moved together. A move to another host implies a move to another process."""
    groups: dict[tuple[int, int], list[Pair]] = defaultdict(list)
    from_place: dict[int, set[tuple[int, int]]] = defaultdict(set)
    to_place: dict[int, set[tuple[int, int]]] = defaultdict(set)
    for pair in pairs:
        origin, target = move = place(pair.old), place(pair.new)
        groups[move].append(pair)
        from_place[origin].add(move)
        to_place[target].add(move)
    for move in sorted(groups.keys() - same):
        (origin, target), movers = move, groups[move]
        from_place[origin].remove(move)
        to_place[target].remove(move)
        stayed = (pair for other in from_place[origin] for pair in groups[other])
        left = [label(pair.old.role) for pair in stayed if noun == "host" or pair.new.host == movers[0].new.host]
        joined = [label(pair.old.role) for other in to_place[target] for pair in groups[other]]
        if text := _sharing(left, joined, f"shares a {noun}" if len(movers) == 1 else f"share a {noun}"):
            yield Change(noun, f"{listed(sorted(label(pair.old.role) for pair in movers))} {text}", Weight.PLACE)
