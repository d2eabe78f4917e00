"""Decodes the samples of `ros_discovery_info`."""

from functools import cache

from msgspec import Struct as Record

from ...payload.cdr import Misfit
from ...payload.decoder import ROS_ENCODING, Decoder
from ...payload.ros.interfaces import Text, parse_message
from ...payload.types import Struct


@cache
def _decoder(gid_size: int) -> Decoder:
    """A decoder of `ParticipantEntitiesInfo` that splits each Gid into its GUID's prefix, entity id and padding."""
    padding = f"\nuint8[{gid_size - 16}] padding" if gid_size > 16 else ""
    texts = {
        "Gid": f"uint8[12] prefix\nuint8[4] entity{padding}",
        "Node": "string namespace\nstring name\nGid[] readers\nGid[] writers",
        "Participant": "Gid gid\nNode[] nodes",
    }

    def named(name: str) -> Struct:
        return parse_message(Text(texts[name.rpartition("/")[2]]), name, named)

    return Decoder(named("rmw_dds_common/msg/Participant"), ROS_ENCODING)


_ENTITY = {"entity": True}
_WANTED = {"nodes": {"namespace": True, "name": True, "readers": _ENTITY, "writers": _ENTITY}}


class ListedNode(Record, frozen=True):
    name: str
    """The node's name with its namespace, such as `/robot/planner`."""
    entities: list[bytes]


def listed_nodes(payload: bytes, gid_size: int) -> list[ListedNode] | None:
    """The nodes in a sample of `ros_discovery_info`, or None if it does not fit this size of Gid."""
    try:
        nodes = _decoder(gid_size).decode(payload, _WANTED)["nodes"]
    except Misfit:
        return None
    return [
        ListedNode(
            f"{node['namespace'].rstrip('/')}/{node['name']}",
            [gid["entity"] for gid in node["readers"] + node["writers"]],
        )
        for node in nodes
    ]
