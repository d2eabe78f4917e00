"""Our participant's ROS 2 endpoints: a reader of the graph, and clients of `get_type_description`.

They do not describe their types. So they match by name in every distribution, and announce nothing that the Fast DDS 2
of Humble cannot parse. Cyclone's Python binding always describes a type, so this module calls Cyclone's C API. It has
the only uses of the binding's private names, which with the descriptor's layout is why its version has an upper bound.
"""

import ctypes
from functools import cache
from typing import Any

from cyclonedds.core import DDSException
from cyclonedds.internal import load_cyclonedds

from ..wire import ros
from .messages import DescriptionService

_GRAPH_TYPE = "rmw_dds_common::msg::dds_::ParticipantEntitiesInfo_"
_SERVICE_TYPE = "type_description_interfaces::srv::dds_::GetTypeDescription_{}_"
_RELIABLE, _VOLATILE, _TRANSIENT_LOCAL, _KEEP_ALL = 1, 0, 1, 1
#: The instruction that serializes a member of each type (dds_opcodes.h).
_OPCODES: dict[type, int] = {ctypes.c_uint8: 0x01010000, ctypes.c_uint64: 0x01040000, ctypes.c_char_p: 0x01050000}


class _Unread(ctypes.Structure):
    """Stands for any sample. Cyclone ignores what follows the first octet, and the sample is read from the capture."""

    _fields_ = (("first", ctypes.c_uint8),)


class _Request(ctypes.Structure):
    _fields_ = (("type_name", ctypes.c_char_p), ("type_hash", ctypes.c_char_p), ("include_sources", ctypes.c_uint8))


class _RequestWithHeader(ctypes.Structure):
    """A request as rmw_cyclonedds wants it."""

    _fields_ = (("client", ctypes.c_uint64), ("number", ctypes.c_uint64), *_Request._fields_)


class _TopicDescriptor(ctypes.Structure):
    """`dds_topic_descriptor_t`. The members after these stay zero."""

    _fields_ = (
        ("size", ctypes.c_uint32),
        ("alignment", ctypes.c_uint32),
        ("flags", ctypes.c_uint32),
        ("key_count", ctypes.c_uint32),
        ("type_name", ctypes.c_char_p),
        ("keys", ctypes.c_void_p),
        ("operation_count", ctypes.c_uint32),
        ("operations", ctypes.POINTER(ctypes.c_uint32)),
        ("xml", ctypes.c_char_p),
        ("type_information_and_more", ctypes.c_void_p * 8),
    )


@cache
def _library() -> Any:
    library = load_cyclonedds()
    library.dds_create_qos.restype = ctypes.c_void_p
    return library


def _checked(handle: int, topic: str) -> int:
    if handle < 0:
        raise DDSException(handle, f"Occurred on the topic {topic}")
    return handle


def _endpoint(
    create: Any, participant: Any, topic: str, type_name: str, layout: type[ctypes.Structure], durability: int
) -> int:
    """Make a reliable reader or writer, which lasts as long as the participant. `create` is the C function for it."""
    library, members = _library(), layout._fields_
    words = [word for name, kind, *_ in members for word in (_OPCODES[kind], getattr(layout, name).offset)]
    descriptor = _TopicDescriptor(
        size=ctypes.sizeof(layout),
        alignment=ctypes.alignment(layout),
        type_name=type_name.encode(),
        operation_count=len(members) + 1,
        operations=(ctypes.c_uint32 * (len(words) + 1))(*words),  # a zero ends them
        xml=b"",
    )
    owner = participant._ref
    handle = _checked(library.dds_create_topic(owner, ctypes.byref(descriptor), topic.encode(), None, None), topic)
    qos = ctypes.c_void_p(library.dds_create_qos())
    try:
        library.dds_qset_reliability(qos, _RELIABLE, ctypes.c_int64(10**9))
        library.dds_qset_durability(qos, durability)
        library.dds_qset_history(qos, _KEEP_ALL, 1)
        return _checked(create(owner, handle, qos, None), topic)
    finally:
        library.dds_delete_qos(qos)


def subscribe_to_graph(participant: Any) -> None:
    _endpoint(_library().dds_create_reader, participant, ros.GRAPH_TOPIC, _GRAPH_TYPE, _Unread, _TRANSIENT_LOCAL)


class DescriptionClient:
    """A client of one node's `get_type_description` service."""

    def __init__(self, participant: Any, service: DescriptionService) -> None:
        self._service, self._layout = service, _RequestWithHeader if service.has_header else _Request
        requests, replies = ros.service_topics(service.name)
        new_reader, new_writer = _library().dds_create_reader, _library().dds_create_writer
        _endpoint(new_reader, participant, replies, _SERVICE_TYPE.format("Response"), _Unread, _VOLATILE)
        request_type = _SERVICE_TYPE.format("Request")
        self._writer = _endpoint(new_writer, participant, requests, request_type, self._layout, _VOLATILE)

    def call(self) -> None:
        for number, (type_hash, name) in enumerate(self._service.types.items(), 1):
            header = (self._writer, number) if self._service.has_header else ()
            request = self._layout(*header, name.encode(), type_hash.encode())
            _checked(_library().dds_write(self._writer, ctypes.byref(request)), self._service.name)
