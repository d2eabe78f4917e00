"""How ROS 2 maps its names onto DDS, and what its middlewares put before a service's messages."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal

from . import vendors

GRAPH_TOPIC = "ros_discovery_info"
LOG_TOPIC = "rt/rosout"
PARAMETER_TOPIC = "rt/parameter_events"
CLOCK_TOPIC = "rt/clock"
TF_TOPIC = "rt/tf"
STATIC_TF_TOPIC = "rt/tf_static"
TF_TYPE = "tf2_msgs/msg/TFMessage"
#: The types of a velocity command, as they are on the wire.
VELOCITY_TYPES = frozenset(("geometry_msgs::msg::dds_::Twist_", "geometry_msgs::msg::dds_::TwistStamped_"))
TYPE_DESCRIPTION_REPLY = "type_description_interfaces/srv/GetTypeDescription_Response"
#: Every ROS 2 node has these, so they say nothing of which node it is.
COMMON_TOPICS = (GRAPH_TOPIC, LOG_TOPIC, PARAMETER_TOPIC)
#: The services that rclcpp and rclpy give a node.
STOCK_SERVICES = frozenset(
    (
        *("describe_parameters", "get_parameter_types", "get_parameters", "list_parameters", "set_parameters"),
        *("set_parameters_atomically", "get_type_description", "get_logger_levels", "set_logger_levels"),
    )
)
#: The services and the topic that rcl_lifecycle gives a managed node.
LIFECYCLE_NAMES = frozenset(
    (
        *("change_state", "get_state", "get_available_states", "get_available_transitions", "get_transition_graph"),
        "transition_event",
    )
)
#: The programs of ROS 2's command line.
TOOL_PROGRAMS = ("ros2", "_ros2_daemon")
#: The header of rmw_cyclonedds, which rmw_connextdds can imitate: 8 bytes for the client and 8 for a number.
SHORT_SERVICE_HEADER = 16
#: A GUID and a sequence number, with which the headers of DDS-RPC's basic mapping start.
RPC_IDENTITY_SIZE = 24
_BYTE_ORDERS: tuple[Literal["little", "big"], ...] = ("little", "big")
ACTION_PARTS = ("send_goal", "cancel_goal", "get_result", "feedback", "status")
#: A Gid is a GUID and 8 zeros up to Humble, and the GUID alone from Iron. The type's name is the same.
GID_SIZES = (16, 24)
_BUFFER_CHANNEL = re.compile(r"(rt/.+)/_buf(?:_cpu|/[0-9a-f]+)")


@lru_cache(maxsize=16384)
def plain_topic(topic: str) -> str:
    """From Lyrical on, rmw_fastrtps also carries a topic on the channels `TOPIC/_buf_cpu` and `TOPIC/_buf/GID`."""
    channel = _BUFFER_CHANNEL.fullmatch(topic)
    return channel[1] if channel else topic


def graph_prefix(payload: bytes) -> bytes:
    """The GUID prefix of the participant that a sample of `ros_discovery_info` is about."""
    return payload[4:16]


def is_request(topic: str | None) -> bool:
    return topic is not None and topic.startswith("rq/") and topic.endswith("Request")


def is_reply(topic: str | None) -> bool:
    return topic is not None and topic.startswith("rr/") and topic.endswith("Reply")


def is_service(topic: str | None) -> bool:
    """Whether a topic is one half of a service."""
    return is_request(topic) or is_reply(topic)


def service_topics(service: str) -> tuple[str, str]:
    """The topics of a service's requests and of its replies."""
    return f"rq{service}Request", f"rr{service}Reply"


@lru_cache(maxsize=16384)
def action_name(topic: str | None) -> str | None:
    """The action whose part a topic is. An action is three services and two topics under `NAME/_action/`."""
    name, found, part = (ros_topic(topic or "") or "").rpartition("/_action/")
    return name if found and part in ACTION_PARTS else None


def topic_names(topic: str | None) -> tuple[str | None, ...]:
    """Every name by which a user may ask for a topic: the wire's, ROS 2's, and its action's."""
    topic = topic and plain_topic(topic)
    return topic, ros_topic(topic or ""), action_name(topic)


def stock_service_node(topic: str | None) -> str | None:
    """The node that offers a service, if it is one that the client libraries give each node under its own name."""
    return _node_before(STOCK_SERVICES, topic) if is_service(topic) else None


def lifecycle_node(topic: str | None) -> str | None:
    """The managed node that a service or a topic of the lifecycle belongs to."""
    return _node_before(LIFECYCLE_NAMES, topic)


@lru_cache(maxsize=16384)
def _node_before(endings: frozenset[str], topic: str | None) -> str | None:
    node, _, last = (ros_topic(topic or "") or "").rpartition("/")
    return node if node and last in endings else None


@lru_cache(maxsize=16384)
def is_stock(topic: str | None) -> bool:
    """Whether a topic is one that nodes have without asking for it, or one half of such a service."""
    return bool(topic in COMMON_TOPICS or stock_service_node(topic) or lifecycle_node(topic))


@lru_cache(maxsize=16384)
def is_stock_name(name: str) -> bool:
    """Whether a ROS 2 name is that of a stock topic or service."""
    return is_stock(f"rt{name}") or is_stock(service_topics(name)[0])


def is_hidden_node(name: str) -> bool:
    """ROS 2 hides nodes whose names start with `_`, as those of the `ros2` command do. Launch has a node too."""
    return name.rpartition("/")[2].startswith(("_", "launch_ros_"))


@lru_cache(maxsize=64)
def _header_sizes(vendor_id: bytes, of_requests: bool) -> list[int]:
    return [request if of_requests else reply for request, reply in vendors.of(vendor_id).service_headers]


def service_header_size(
    topic: str | None, vendor_id: bytes, guid: bytes, sn: int, payload: bytes, has_related: bool
) -> int:
    """How many bytes a writer's middleware put between the encapsulation header and a request or a reply.

    A header starts with the request's identity, which the reply repeats. Without one, inline QoS relates the two.
    """
    if not is_service(topic):
        return 0
    sizes = _header_sizes(vendor_id, is_request(topic))
    if len(sizes) == 1:
        return sizes[0]
    if has_related:
        return 0
    body, longest = payload[4:], max(sizes)
    if is_reply(topic):  # DDS-RPC's header has a writer's GUID, then the high word of a sequence number
        return longest if body[15:20] in (b"\x02\0\0\0\0", b"\x03\0\0\0\0") else SHORT_SERVICE_HEADER
    if body[:16] == guid:
        return longest
    # The short header has half a GUID or a handle, then the request's number, which is also its writer's.
    words = {int.from_bytes(body[at : at + 4], order) for at in (8, 12) for order in _BYTE_ORDERS}
    has_number = len(body) > SHORT_SERVICE_HEADER and {0, sn} <= words
    return SHORT_SERVICE_HEADER if has_number and any(body[:4]) and any(body[4:8]) else 0


def request_identity(payload: bytes, header_size: int) -> bytes:
    """The part of a service header that is the same in a request and in its reply."""
    return payload[4 : 4 + min(header_size, RPC_IDENTITY_SIZE)]


@lru_cache(maxsize=16384)
def ros_topic(topic: str) -> str | None:
    """`rt/a/b` is the topic `/a/b`. `rq/sRequest` and `rr/sReply` are the two halves of the service `/s`."""
    for prefix, suffix in (("rt/", ""), ("rq/", "Request"), ("rr/", "Reply")):
        if topic.startswith(prefix) and topic.endswith(suffix):
            return topic[2:].removesuffix(suffix)
    return None


@lru_cache(maxsize=4096)
def ros_type(type_name: str) -> str | None:
    """`pkg::msg::dds_::Name_` is `pkg/msg/Name`."""
    match = re.fullmatch(r"(\w+)::(\w+)::dds_::(\w+)_", type_name)
    return "/".join(match.groups()) if match else None


@lru_cache(maxsize=4096)
def user_data_fields(user_data: bytes) -> Mapping[str, str]:
    """ROS 2 writes `key=value;` pairs into user data: `enclave`, `typehash` and others."""
    pairs = (item.partition("=") for item in user_data.rstrip(b"\0").decode(errors="replace").split(";"))
    return {key: value for key, equals, value in pairs if equals}


def type_hash(user_data: bytes) -> str | None:
    """Return ROS 2's hash of an endpoint's message definition, if it is of the first version and is set."""
    value = user_data_fields(user_data).get("typehash", "")
    return value if value.startswith("RIHS01_") and value[7:].strip("0") else None
