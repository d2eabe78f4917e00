"""How ROS 2 maps its names onto DDS, and the message in which it names its nodes."""

import re
from functools import cache

from construct import Bytes, ConstructError, FixedSized, GreedyBytes, PrefixedArray, Struct
from msgspec import Struct as Record

from .primitives import ORDERS, Guid, Order, types

GRAPH_TOPIC = "ros_discovery_info"
#: Every ROS 2 node has these, so they say nothing of which node it is.
COMMON_TOPICS = (GRAPH_TOPIC, "rt/rosout", "rt/parameter_events")
#: A Gid is a GUID and 8 zeros up to Humble, and the GUID alone from Iron. The type's name is the same.
GID_SIZES = (16, 24)


class Node(Record, frozen=True):
    name: str
    """With its namespace: `/robot/planner`."""
    endpoints: tuple[bytes, ...]


class Graph(Record, frozen=True):
    """A sample of `ros_discovery_info`: the nodes that one participant carries."""

    guid_prefix: bytes
    nodes: tuple[Node, ...]
    gid_size: int | None
    """None if the sample fits both sizes."""


@cache
def graph_schema(order: Order, gid_size: int) -> Struct:
    t, gid = types(order), FixedSized(gid_size, Guid)
    gids = PrefixedArray(t.length, gid)
    node = Struct("namespace" / t.string, "name" / t.string, "readers" / gids, "writers" / gids)
    return Struct("gid" / Bytes(gid_size), "nodes" / PrefixedArray(t.length, node), "padding" / GreedyBytes)


def parse_graph(payload: bytes) -> Graph | None:
    """Decode a serialized payload with whichever Gid size consumes it."""
    if len(payload) < 4 or payload[:2] not in (b"\0\0", b"\0\1"):
        return None
    fits = []
    for size in GID_SIZES:
        try:
            info = graph_schema(ORDERS[payload[1]], size).parse(payload[4:])
        except ConstructError:
            continue
        if len(info.padding) < 4 and not any(info.gid[16:]):
            fits.append((size, info))
    if not fits:
        return None
    size, info = fits[0]
    nodes = (Node(f"{n.namespace.rstrip('/')}/{n.name}", (*n.readers, *n.writers)) for n in info.nodes)
    return Graph(info.gid[:12], tuple(nodes), size if len(fits) == 1 else None)


def ros_topic(topic: str) -> str | None:
    """`rt/a/b` is the topic `/a/b`. `rq/sRequest` and `rr/sReply` are the two halves of the service `/s`."""
    for prefix, suffix in (("rt/", ""), ("rq/", "Request"), ("rr/", "Reply")):
        if topic.startswith(prefix) and topic.endswith(suffix):
            return topic[2:].removesuffix(suffix)
    return None


def ros_type(type_name: str) -> str | None:
    """`pkg::msg::dds_::Name_` is `pkg/msg/Name`."""
    match = re.fullmatch(r"(\w+)::(\w+)::dds_::(\w+)_", type_name)
    return "/".join(match.groups()) if match else None


def user_data_fields(user_data: bytes) -> dict[str, str]:
    """ROS 2 writes `key=value;` pairs into user data: `enclave`, `typehash` and others."""
    pairs = (item.partition("=") for item in user_data.rstrip(b"\0").decode(errors="replace").split(";"))
    return {key: value for key, equals, value in pairs if equals}
