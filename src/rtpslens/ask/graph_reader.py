"""Subscribes to ROS 2's graph with a reader that does not describe its type.

Such a reader matches by name in every distribution, and announces nothing that the Fast DDS 2 of Humble cannot parse.
Cyclone's Python binding always describes a type, so this calls Cyclone's C API. It is the only use of the binding's
private names, and with the layout of the descriptor, the reason why the binding's version has an upper bound.
"""

import ctypes
from typing import Any

from cyclonedds.core import DDSException
from cyclonedds.internal import load_cyclonedds

from ..wire import ros

_TYPE_NAME = b"rmw_dds_common::msg::dds_::ParticipantEntitiesInfo_"
#: A struct of one octet (dds_opcodes.h). Cyclone ignores what follows it, and the graph is read from the capture.
_OPERATIONS = (ctypes.c_uint32 * 3)(0x01010000, 0, 0)
_RELIABLE, _TRANSIENT_LOCAL = 1, 1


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


def _checked(handle: int) -> int:
    if handle < 0:
        raise DDSException(handle, f"Occurred when subscribing to {ros.GRAPH_TOPIC}")
    return handle


def subscribe_to_graph(participant: Any) -> None:
    """The reader lasts as long as the participant."""
    library, owner = load_cyclonedds(), participant._ref
    descriptor = _TopicDescriptor(
        size=1, alignment=1, type_name=_TYPE_NAME, operation_count=2, operations=_OPERATIONS, xml=b""
    )
    topic = _checked(library.dds_create_topic(owner, ctypes.byref(descriptor), ros.GRAPH_TOPIC.encode(), None, None))
    library.dds_create_qos.restype = ctypes.c_void_p
    qos = ctypes.c_void_p(library.dds_create_qos())
    try:
        library.dds_qset_reliability(qos, _RELIABLE, ctypes.c_int64(0))
        library.dds_qset_durability(qos, _TRANSIENT_LOCAL)
        _checked(library.dds_create_reader(owner, topic, qos, None))
    finally:
        library.dds_delete_qos(qos)
