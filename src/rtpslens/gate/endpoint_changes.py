"""Names what became of the endpoints. A service or an action counts as one thing, and so do the two ends of a topic."""

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator
from typing import NamedTuple

from ..common.grouping import grouped
from ..common.wording import listed
from ..rules.match.qos_incompatible import qos_text
from ..wire import ros
from .change import Change, Weight
from .matching import Seat, pair_up
from .roles import DEFAULT_QOS, EndpointSpec, Labeller, Value

#: The values of these policies say which policy is meant.
_SELF_EVIDENT = ("reliability", "durability")


class Owned(NamedTuple):
    """An endpoint, and its role's place in a topology."""

    spec: EndpointSpec
    seat: Seat

    @property
    def node(self) -> str | None:
        nodes = self.seat.role.nodes
        return self.spec.node or (nodes[0] if len(nodes) == 1 else None)

    @property
    def label(self) -> str:
        return f"{self.spec.part} of {self.spec.name}"

    def owner(self, label: Labeller) -> str | None:
        role = self.seat.role
        if self.node or not role.is_named:
            return self.node
        return f"the process of {label(role)}" if role.nodes else label(role)

    def may_be_of(self, nodes: Container[str]) -> bool:
        return self.node in nodes if self.node else any(node in nodes for node in self.seat.role.nodes)


def owned_by(seat: Seat) -> list[Owned]:
    return [Owned(spec, seat) for spec in seat.role.endpoints]


def same_endpoints(old: list[Owned], new: list[Owned]) -> tuple[list[tuple[Owned, Owned]], list[Owned], list[Owned]]:
    """Pair the old and new endpoints of one topic, within one node if possible.

    Also return the unpaired ones of each side.
    """
    return pair_up(
        old,
        new,
        [
            lambda owned: (owned.spec, owned.node),
            lambda owned: owned.spec,
            lambda owned: (owned.spec.kind, owned.spec.topic),
        ],
    )


def renamed_endpoints(
    gone: list[Owned], new: list[Owned]
) -> tuple[list[tuple[Owned, Owned]], list[Owned], list[Owned]]:
    """Pair endpoints of one node that differ only in their topic, where no other could be meant."""

    def likeness(owned: Owned) -> Hashable:
        return owned.spec.kind, owned.spec.type, owned.spec.qos

    before, after = Counter(map(likeness, gone)), Counter(map(likeness, new))
    clear = {key for key, count in before.items() if count == after[key] == 1}
    owners = {likeness(owned): owned.node for owned in gone}
    clear -= {likeness(owned) for owned in new if owned.node and owners.get(likeness(owned)) not in (None, owned.node)}
    return pair_up(gone, new, [lambda owned: likeness(owned) if likeness(owned) in clear else owned.spec])


def _type_name(spec: EndpointSpec) -> str:
    """Return the type's name as its users know it. A service's request and reply have the same name."""
    name = ros.ros_type(spec.type) or spec.type
    return name.removesuffix("_Request").removesuffix("_Response") if ros.is_service(spec.topic) else name


def _policy_text(name: str, value: Value) -> str:
    return "unannounced" if value is None and name in ("history", "depth") else qos_text(value)


def _differences(old: EndpointSpec, new: EndpointSpec) -> Iterator[tuple[str, Weight, str]]:
    """Yield the kind, the weight and the predicate of each way in which an endpoint changed."""
    if old.topic != new.topic:
        yield "endpoint", Weight.ENDPOINT_GONE, f"moved to {new.name}"
    if old.type != new.type:
        yield "endpoint", Weight.TYPE, f"changed its type from {_type_name(old)} to {_type_name(new)}"
    if not (old.qos and new.qos):  # an announcement that was cut short shows none
        return
    before, after = DEFAULT_QOS | dict(old.qos), DEFAULT_QOS | dict(new.qos)
    for name in DEFAULT_QOS:
        if before[name] != after[name]:
            what = "" if name in _SELF_EVIDENT else f" its {name.replace('_', ' ')}"
            values = f"from {_policy_text(name, before[name])} to {_policy_text(name, after[name])}"
            yield "qos", Weight.QOS, f"changed{what} {values}"


def _parts(endpoints: Iterable[Owned], label: Labeller) -> Iterator[tuple[EndpointSpec, str]]:
    """Yield one endpoint for each group that looks the same to a user, with words that say whose they are and how
    many.
    """
    for alike in grouped(endpoints, lambda owned: (owned.label, owned.owner(label))):
        first, owner = alike[0], alike[0].owner(label)
        count = sum(owned.spec.topic == first.spec.topic for owned in alike)
        yield first.spec, (f" (in {owner})" if owner else "") + (f" ({count} of them)" if count > 1 else "")


def gone_endpoints(endpoints: Iterable[Owned], label: Labeller) -> Iterator[Change]:
    for spec, whose in _parts(endpoints, label):
        yield Change("endpoint", f"the {spec.part} of {spec.name} is gone{whose}", Weight.ENDPOINT_GONE)


def new_endpoints(endpoints: Iterable[Owned], label: Labeller) -> Iterator[Change]:
    for spec, whose in _parts(endpoints, label):
        yield Change("endpoint", f"there is a new {spec.part} of {spec.name}{whose}", Weight.ENDPOINT_NEW)


def changed_endpoints(pairs: Iterable[tuple[Owned, Owned]], label: Labeller) -> Iterator[Change]:
    """Yield one change for all the endpoints of a topic that changed alike."""
    alike: dict[tuple[str, str, Weight, str], list[Owned]] = defaultdict(list)
    for old, new in pairs:
        if old.spec != new.spec:
            for kind, weight, predicate in _differences(old.spec, new.spec):
                alike[old.spec.name, kind, weight, predicate].append(old if old.node else new)
    for (name, kind, weight, predicate), endpoints in alike.items():
        parts = sorted(((spec.part, whose) for spec, whose in _parts(endpoints, label)), reverse=True)
        (part, whose), *others = parts
        subjects = listed((f"the {part}{whose}" for part, whose in parts), 4)
        message = f"{name} {predicate}: {subjects}" if others else f"the {part} of {name} {predicate}{whose}"
        yield Change(kind, message, weight)
