"""A system without what changes from run to run: its participants by role, within processes, within hosts."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field

from msgspec import Struct as Record

from ..wire import Qos, ros

Value = str | bool | int | float | tuple[str, ...] | None

#: The policies that a baseline holds, with the wire's defaults, which it leaves out.
DEFAULT_QOS: dict[str, Value] = dict.fromkeys(Qos.__struct_fields__) | {
    "latency_budget": 0.0,
    "liveliness": "automatic",
    "ownership": "shared",
    "destination_order": "by_reception_timestamp",
    "access_scope": "instance",
    "coherent_access": False,
    "ordered_access": False,
    "representations": ("xcdr1",),
    "partitions": (),
    "disable_positive_acks": False,
}


@dataclass(frozen=True)
class EndpointSpec:
    """An endpoint. `qos` holds the policies that are not the default, in the order of `Qos`."""

    kind: str
    topic: str
    type: str
    qos: tuple[tuple[str, Value], ...]
    node: str | None = field(default=None, compare=False)
    """The endpoint's node. Not every capture shows it, so it is used only in messages, and never counts as a change."""

    @property
    def label(self) -> str:
        """How accepted findings name the endpoint."""
        half = (
            "the requests of " if ros.is_request(self.topic) else "the replies of " if ros.is_reply(self.topic) else ""
        )
        return f"{self.kind} of {half}{ros.ros_topic(self.topic) or self.topic}"

    @property
    def name(self) -> str:
        """The topic, the service or the action, as its users know it."""
        return ros.action_name(self.topic) or ros.ros_topic(self.topic) or self.topic

    @property
    def is_serving(self) -> bool:
        """Whether the endpoint reads requests, or writes anything other than requests."""
        return (self.kind == "reader") == ros.is_request(self.topic)

    @property
    def part(self) -> str:
        """What the endpoint is to a user.

        All endpoints of one server of a service or an action are one part, and so are those of one client.
        """
        side = "server" if self.is_serving else "client"
        return f"action {side}" if ros.action_name(self.topic) else side if ros.is_service(self.topic) else self.kind

    @property
    def is_stock(self) -> bool:
        """Whether ROS 2 creates this endpoint for every node.

        A client of another node's parameters is the user's own.
        """
        is_own_logger = self.topic == ros.LOG_TOPIC and self.kind == "reader"
        return ros.is_stock(self.topic) and not is_own_logger and (self.is_serving or self.topic in ros.COMMON_TOPICS)


class Role(Record, frozen=True, cache_hash=True):
    """A participant, or several that followed one another."""

    nodes: tuple[str, ...]
    name: str | None
    vendor: str
    domain: int | None
    domain_tag: str
    id_reused: bool
    restarted: bool
    anonymous: bool
    """A ROS 2 participant whose nodes and endpoints the capture does not show, so it may be a tool."""
    endpoints: tuple[EndpointSpec, ...]

    @property
    def own_endpoints(self) -> list[EndpointSpec]:
        """The endpoints that can tell this role from others."""
        return [endpoint for endpoint in self.endpoints if endpoint.topic not in ros.COMMON_TOPICS]

    @property
    def topics(self) -> frozenset[tuple[str, str]]:
        return frozenset((endpoint.kind, endpoint.topic) for endpoint in self.own_endpoints)

    @property
    def kind(self) -> Hashable:
        """What the role is known by: its ROS 2 nodes, else its name, else its endpoints."""
        return self.nodes or self.name or self.topics

    @property
    def is_named(self) -> bool:
        return bool(self.nodes or self.name)


#: Hosts, their processes, and the roles in those.
Shape = list[list[list[Role]]]
Labeller = Callable[[Role], str]


def roles_in(shape: Shape) -> list[Role]:
    return [role for host in shape for process in host for role in process]


def labels(roles: Iterable[Role]) -> Labeller:
    """Return a function that names a role.

    A role with no name is named after an endpoint that no other kind of role has.
    """
    users = Counter(topic for topics in {role.kind: role.topics for role in roles}.values() for topic in topics)

    def rank(endpoint: EndpointSpec) -> tuple[bool, bool, str]:
        return users[endpoint.kind, endpoint.topic] > 1, endpoint.kind != "writer", endpoint.topic

    def label(role: Role) -> str:
        if role.is_named:
            return role.name or min(role.nodes, key=lambda node: ("*" in node, node))
        endpoint = min(role.own_endpoints, key=rank, default=None)
        return f"the {endpoint.label}" if endpoint else f"a {role.vendor} participant with no known endpoints"

    return label


def endpoint_label(endpoint: EndpointSpec, role: Role, label: Labeller) -> str:
    return f"the {endpoint.label} in {label(role)}" if role.is_named else f"the {endpoint.label}"


def sorted_endpoints(endpoints: Iterable[EndpointSpec]) -> tuple[EndpointSpec, ...]:
    return tuple(sorted(endpoints, key=lambda e: (e.topic, e.kind, e.type, str(e.qos), e.node or "")))
