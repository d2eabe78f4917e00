"""Decides what `--ask-nodes` asks of each ROS 2 node, and when. Only a node whose executor runs can answer."""

from collections.abc import Iterator

from msgspec import Struct as Record

from ..model import Endpoint, Participant
from ..model.ros.nodes import Node, nodes_of
from ..wire import ros, vendors
from . import messages
from .wanted_types import ServiceCall, service_call

#: For how long the nodes are called: the first, or the second if another domain waits for its visit.
CALLING_SECONDS, HURRIED_SECONDS = 30.0, 11.0
#: The least time between two calls of one node.
AGAIN_SECONDS = 1.0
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
    last: float
    is_answered: bool = False


class NodeCalls:
    """The calls of one visit. A node is called again only once it has answered, so calls never pile up in it."""

    def __init__(self) -> None:
        self._by_node: dict[tuple[bytes, str], _Asked] = {}
        self._by_writer: dict[bytes, _Asked] = {}
        self._first: float | None = None

    def due(self, participant: Participant, now: float) -> Iterator[ServiceCall]:
        """Yield a call for each node whose turn it is."""
        for node in nodes_of(participant) if _can_be_called(participant) else ():
            if asked := self._by_node.get((participant.prefix, node.name)):
                if asked.is_answered and now >= asked.last + AGAIN_SECONDS and not asked.call.request_reader.left:
                    asked.last, asked.is_answered = now, False
                    yield asked.call
            elif not node.is_tool and (call := _harmless_call(node)):
                self._by_node[participant.prefix, node.name] = self._by_writer[call.reply_writer.guid] = _Asked(
                    call, now
                )
                self._first = self._first or now
                yield call

    def take_reply(self, writer: Endpoint) -> None:
        if asked := self._by_writer.get(writer.guid):
            asked.is_answered = True

    def end(self, is_hurried: bool) -> float | None:
        """When to stop calling, or None if there is no node to call."""
        if self._first is None or all(each.call.request_reader.left for each in self._by_node.values()):
            return None
        return self._first + (HURRIED_SECONDS if is_hurried else CALLING_SECONDS)
