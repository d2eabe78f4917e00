"""Decides what `--ask-nodes` asks of each ROS 2 node, and when. Only a node whose executor runs can answer."""

from collections.abc import Iterator

from msgspec import Struct as Record

from ..model import Endpoint, Participant
from ..model.ros.nodes import Node, nodes_of
from ..wire import ros, vendors
from . import messages
from .wanted_types import ServiceCall, service_call

#: How long a node is given to answer, or to become active.
WAITING_SECONDS = 10.0
#: Nodes that keep starting do not keep a visit going for longer than this.
LATEST_SECONDS = 30.0
#: The pause before a lifecycle node that is not active is asked again.
AGAIN_SECONDS = 2.0
_ACTIVE = 3
#: Services that change nothing and run none of a node's own code: their names, types and requests. The first that a
#: node has is called. An empty request is one byte, the list of parameters is empty, and no type has a hash of zeros.
HARMLESS_CALLS = (
    ("get_state", "lifecycle_msgs/srv/GetState_Request", bytes(1)),
    ("get_parameters", "rcl_interfaces/srv/GetParameters_Request", bytes(4)),
    (
        "get_type_description",
        "type_description_interfaces/srv/GetTypeDescription_Request",
        messages.description_request("", "RIHS01_" + "0" * 64),
    ),
)


def _needs_executor(endpoint: Endpoint) -> bool:
    if endpoint.kind == "reader" and ros.is_read_apart(endpoint.topic):
        return False
    return bool(ros.lifecycle_node(endpoint.topic)) or not ros.is_stock(endpoint.topic)


def _can_be_called(participant: Participant) -> bool:
    """The form of a request is known for these two RMWs. A micro-ROS device's participant names no enclave."""
    is_ros = participant.data is not None and "enclave" in ros.user_data_fields(participant.data.user_data)
    return is_ros and participant.vendor_id in (vendors.FAST_DDS, vendors.CYCLONE)


def _harmless_call(node: Node) -> ServiceCall | None:
    for name, request_type, members in HARMLESS_CALLS:
        call = service_call(node.participant, f"{node.name}/{name}", members)
        if call and ros.ros_type(call.request_reader.type or "") == request_type:
            return call
    return None


class _Asked(Record):
    call: ServiceCall
    first: float
    last: float
    is_answered: bool = False
    is_settled: bool = False
    """The answer leaves nothing to ask again."""


class NodeCalls:
    """The calls of one visit."""

    def __init__(self, began: float) -> None:
        self._latest = began + LATEST_SECONDS
        self._by_node: dict[tuple[bytes, str], _Asked] = {}
        self._by_writer: dict[bytes, _Asked] = {}

    def due(self, participant: Participant, now: float) -> Iterator[ServiceCall]:
        """Yield a call for each new node that has work for an executor, and for each that is not yet active."""
        for node in nodes_of(participant) if _can_be_called(participant) else ():
            if asked := self._by_node.get((participant.prefix, node.name)):
                if asked.is_answered and self._is_open(asked, now) and now > asked.last + AGAIN_SECONDS:
                    asked.last, asked.is_answered = now, False
                    yield asked.call
            elif not node.is_tool and any(map(_needs_executor, node.endpoints)) and (call := _harmless_call(node)):
                asked = self._by_writer[call.reply_writer.guid] = _Asked(call, now, now)
                self._by_node[participant.prefix, node.name] = asked
                yield call

    def take_reply(self, writer: Endpoint, members: bytes) -> None:
        if asked := self._by_writer.get(writer.guid):
            asked.is_answered = True
            asked.is_settled = not ros.lifecycle_node(writer.topic) or members.startswith(bytes([_ACTIVE]))

    def is_waiting(self, now: float) -> bool:
        return now < self._latest and any(self._is_open(asked, now) for asked in self._by_node.values())

    @staticmethod
    def _is_open(asked: _Asked, now: float) -> bool:
        has_left = asked.call.reply_writer.removed or asked.call.reply_writer.participant.disposed
        return not (asked.is_settled or has_left) and now < asked.first + WAITING_SECONDS
