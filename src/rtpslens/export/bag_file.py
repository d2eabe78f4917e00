"""One MCAP file, with the metadata that rosbag2 keeps in it."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any, BinaryIO, NamedTuple

from mcap.writer import CompressionType, Writer

from .. import __version__
from ..common.files import signature
from ..errors import InputError
from ..wire import Qos

#: The last version of rosbag2's metadata whose QoS is numbers. Humble reads only those, and later releases read both.
VERSION = 8
MAX_CHANNELS = 0xFFFF
_INFINITE = 2**63 - 1  # RMW_DURATION_INFINITE
_HISTORY = {"keep_last": 1, "keep_all": 2, None: 3}


class Schema(NamedTuple):
    name: str
    encoding: str = ""
    """`ros2msg` or `omgidl`, or empty if the definition is not known."""
    text: str = ""


def _duration(seconds: float | None) -> dict[str, int]:
    whole, nanoseconds = divmod(_INFINITE if seconds is None else max(round(seconds * 1e9), 0), 10**9)
    return {"sec": whole, "nsec": nanoseconds}


def _profile(qos: Qos) -> dict[str, Any]:
    """Return QoS in the numbers of rmw's enums. A policy that ROS 2 lacks becomes the nearest that it has."""
    return {
        "history": _HISTORY.get(qos.history, _HISTORY[None]),
        "depth": max(qos.depth or 0, 0),
        "reliability": 2 if qos.reliability == "best_effort" else 1,
        "durability": 2 if qos.durability == "volatile" else 1,
        "deadline": _duration(qos.deadline),
        "lifespan": _duration(qos.lifespan),
        "liveliness": 1 if qos.liveliness == "automatic" else 3,
        "liveliness_lease_duration": _duration(qos.liveliness_lease),
        "avoid_ros_namespace_conventions": False,
    }


class Bag:
    """A bag that is being written.

    `name` is the file's name, with its ending. rosbag2's metadata is YAML, so it can be written as JSON.
    """

    def __init__(self, file: BinaryIO, name: str) -> None:
        self.counts: Counter[int] = Counter()
        self._name, self._writer = name, Writer(file, compression=CompressionType.NONE)
        self._schemas: dict[Schema, int] = {}
        self._topics: dict[int, dict[str, str]] = {}
        self._start, self._end = _INFINITE, 0
        self._writer.start("ros2", f"{signature('export')} {__version__}")

    def channel(self, topic: str, schema: Schema, offers: Iterable[Qos], type_hash: str) -> int:
        if len(self._topics) == MAX_CHANNELS:
            raise InputError(f"an MCAP file holds at most {MAX_CHANNELS:,} topics; choose some with --topic")
        if schema not in self._schemas:
            self._schemas[schema] = self._writer.register_schema(schema.name, schema.encoding, schema.text.encode())
        profiles = dict.fromkeys(json.dumps(_profile(qos)) for qos in dict.fromkeys(offers))
        offered = f"[{', '.join(profiles)}]" if profiles else ""
        metadata = {"offered_qos_profiles": offered, "topic_type_hash": type_hash}
        channel: int = self._writer.register_channel(topic, "cdr", self._schemas[schema], metadata)
        self._topics[channel] = {
            "name": topic,
            "type": schema.name,
            "serialization_format": "cdr",
            "offered_qos_profiles": offered,
            "type_description_hash": type_hash,
        }
        return channel

    def put(self, channel: int, number: int, logged: int, published: int, data: bytes) -> None:
        self._writer.add_message(channel, logged, data, published, number & 0xFFFFFFFF)
        self.counts[channel] += 1
        self._start, self._end = min(self._start, logged), max(self._end, logged)

    def finish(self) -> None:
        start = min(self._start, self._end)
        extent = {
            "starting_time": {"nanoseconds_since_epoch": start},
            "duration": {"nanoseconds": self._end - start},
            "message_count": self.counts.total(),
        }
        topics = [{"topic_metadata": topic, "message_count": self.counts[each]} for each, topic in self._topics.items()]
        metadata = {
            "version": VERSION,
            "storage_identifier": "mcap",
            "relative_file_paths": [self._name],
            **extent,
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "files": [{"path": self._name, **extent}],
            "custom_data": None,
            "ros_distro": "",
        }
        self._writer.add_metadata("rosbag2", {"serialized_metadata": json.dumps(metadata)})
        self._writer.finish()  # type: ignore[no-untyped-call]
