"""Names what differs between a baseline and a capture, in the user's terms."""

from collections.abc import Callable, Iterator

from msgspec import Struct as Record

from ..common.wording import listed
from ..rules.base import grouped
from ..rules.match.qos_incompatible import qos_text
from ..wire import ros
from .matching import Matching, Seat, match, pair_up
from .roles import DEFAULT_QOS, EndpointSpec, Role, Shape, labels

_Label = Callable[[Role], str]
#: Their values say which policy is meant.
_SELF_EVIDENT = ("reliability", "durability")


class Change(Record, frozen=True, order=True):
    kind: str
    """`participant`, `endpoint`, `qos`, `host` or `process`."""
    message: str


def changes(old: Shape, new: Shape) -> list[Change]:
    matching = match(old, new)
    label = labels(role for shape in (old, new) for host in shape for process in host for role in process)
    found = [Change("participant", f"{label(seat.role)} is gone") for seat in matching.gone]
    # Nothing tells one more anonymous ROS 2 participant from a tool.
    found += [Change("participant", f"{label(s.role)} is new") for s in matching.new if not s.role.anonymous]
    for before, after in matching.pairs:
        if before.role != after.role:
            found += _of_role(before.role, after.role, label(before.role))
    found += _of_places(matching, label)
    counted = grouped(sorted(found), lambda change: change)
    return [Change(c[0].kind, c[0].message + f" ({len(c)} of them)" * (len(c) > 1)) for c in counted]


def _of_role(old: Role, new: Role, who: str) -> Iterator[Change]:
    def said(text: str) -> Change:
        return Change("participant", f"{who} {text}")

    if old.nodes and new.nodes:  # without `ros_discovery_info`, a capture does not show them
        yield from (said(f"no longer has the node {node}") for node in set(old.nodes) - set(new.nodes))
        yield from (said(f"now has the node {node}") for node in set(new.nodes) - set(old.nodes))
    elif not old.nodes and not new.nodes and old.name != new.name:
        yield said(f"is now named {new.name}" if new.name else "no longer has a name")
    if old.vendor != new.vendor:
        yield said(f"changed from {old.vendor} to {new.vendor}")
    if old.domain != new.domain and None not in (old.domain, new.domain):
        yield said(f"moved from domain {old.domain} to domain {new.domain}")
    if old.domain_tag != new.domain_tag:
        yield said(f'changed its domain tag from "{old.domain_tag}" to "{new.domain_tag}"')
    if old.id_reused != new.id_reused:
        yield said("now reuses its participant id" if new.id_reused else "no longer reuses its participant id")
    if old.restarted != new.restarted:
        yield said("now restarts during the run" if new.restarted else "no longer restarts during the run")
    pairs, gone, come = pair_up(old.endpoints, new.endpoints, [lambda port: port, lambda port: (port.kind, port.topic)])
    owner = f" (in {who})" if old.nodes or old.name else ""
    yield from (Change("endpoint", f"the {port.label} is gone{owner}") for port in gone)
    yield from (Change("endpoint", f"there is a new {port.label}{owner}") for port in come)
    for before, after in pairs:
        yield from _of_port(before, after, owner) if before != after else ()


def _of_port(old: EndpointSpec, new: EndpointSpec, owner: str) -> Iterator[Change]:
    if old.type != new.type:
        types = [ros.ros_type(port.type) or port.type for port in (old, new)]
        yield Change("endpoint", f"the {old.label} changed its type from {types[0]} to {types[1]}{owner}")
    before, after = DEFAULT_QOS | dict(old.qos), DEFAULT_QOS | dict(new.qos)
    for name in DEFAULT_QOS if old.qos and new.qos else ():  # there is none if the announcement was cut short
        if before[name] != after[name]:
            what = "" if name in _SELF_EVIDENT else f" its {name.replace('_', ' ')}"
            values = [
                "unannounced" if v is None and name in ("history", "depth") else qos_text(v)
                for v in (before[name], after[name])
            ]
            yield Change("qos", f"the {old.label} changed{what} from {values[0]} to {values[1]}{owner}")


def _of_places(matching: Matching, label: _Label) -> Iterator[Change]:
    """One change for each group that moved together. Leaving a host says that it left its process too."""
    for place, same in (("host", matching.hosts), ("process", matching.processes)):

        def move(pair: tuple[Seat, Seat], place: str = place) -> tuple[int, int]:
            return getattr(pair[0], place), getattr(pair[1], place)

        groups = {move(group[0]): group for group in grouped(matching.pairs, move)}
        origins = {keys[0][0]: keys for keys in grouped(groups, lambda key: key[0])}
        targets = {keys[0][1]: keys for keys in grouped(groups, lambda key: key[1])}
        told: set[tuple[int, int]] = set()
        for key in sorted(groups.keys() - same):
            told.add(key)
            movers = groups[key]
            left = [p for other in origins[key[0]] if other not in told for p in groups[other]]
            left = [pair for pair in left if place == "host" or pair[1].host == movers[0][1].host]
            joined = [p for other in targets[key[1]] if other not in told for p in groups[other]]
            verb = "shares" if len(movers) == 1 else "share"
            parts = [
                f"{when} {verb} a {place} with {listed(sorted(label(p[0].role) for p in others))}"
                for when, others in (("no longer", left), ("now", joined))
                if others
            ]
            if parts:
                yield Change(place, f"{listed(sorted(label(pair[0].role) for pair in movers))} {', and '.join(parts)}")
