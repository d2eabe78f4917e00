"""One MCAP file, laid out as rosbag2 writes it, through rosbags."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import copymode
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

from rosbags import interfaces
from rosbags.interfaces import Connection, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.rosbag2.storage_mcap import McapWriter, Schema, write_schema
from rosbags.typesys.store import Typestore

from ..errors import InputError
from ..wire import Qos

#: The last whose QoS is numbers. Humble reads only those, and later releases read both.
VERSION = 8
#: Stands for no definition. An empty text is that of a type with no members.
UNDEFINED = "?"
_MESSAGE = struct.Struct("<BQHIQQ")
_CHUNK_BYTES = 1 << 20
_MOST_CHANNELS = 0xFFFF
_INFINITE = 2**63 - 1  # RMW_DURATION_INFINITE


def _duration(seconds: float | None) -> QosTime:
    return QosTime(*divmod(_INFINITE if seconds is None else max(round(seconds * 1e9), 0), 10**9))


def offered(qos: Qos) -> interfaces.Qos:
    """A policy that ROS 2 lacks becomes the nearest that it has."""
    return interfaces.Qos(
        QosHistory.__members__.get(str(qos.history).upper(), QosHistory.UNKNOWN),
        max(qos.depth or 0, 0),
        QosReliability.BEST_EFFORT if qos.reliability == "best_effort" else QosReliability.RELIABLE,
        QosDurability.VOLATILE if qos.durability == "volatile" else QosDurability.TRANSIENT_LOCAL,
        _duration(qos.deadline),
        _duration(qos.lifespan),
        QosLiveliness.AUTOMATIC if qos.liveliness == "automatic" else QosLiveliness.MANUAL_BY_TOPIC,
        _duration(qos.liveliness_lease),
        avoid_ros_namespace_conventions=False,
    )


def definition(store: Typestore, name: str) -> str:
    """The text of a `ros2msg` schema. It can name only messages, so the part of an action is written as one."""
    scratch, (constants, members) = Typestore(), store.fielddefs[name]
    scratch.fielddefs = {known.replace("/action/", "/msg/"): parts for known, parts in store.fielddefs.items()}
    renamed: list[Any] = [
        (member, (kind, detail.replace("/action/", "/msg/") if isinstance(detail, str) else detail))
        for member, (kind, detail) in members
    ]
    scratch.fielddefs[name] = constants, renamed
    return scratch.generate_msgdef(name, ros_version=2)[0]


class _Storage(McapWriter):
    """rosbags' own has no way to give a message its number and its time of sending, or a type no definition."""

    def add_msgtype(self, connection: Connection) -> None:
        text = connection.msgdef.data
        encoding, text = ("", "") if text == UNDEFINED else ("ros2msg", text)
        self.schemas.append(Schema(len(self.schemas) + 1, connection.msgtype, encoding, text))
        write_schema(self.chunk.bio, self.schemas[-1])

    def put(self, channel: int, number: int, logged: int, published: int, data: bytes) -> None:
        chunk = self.chunk
        if logged < chunk.message_start_time:
            chunk.message_start_time, self.message_start_time = logged, min(logged, self.message_start_time)
        if logged > chunk.message_end_time:
            chunk.message_end_time, self.message_end_time = logged, max(logged, self.message_end_time)
        self.channel_stats[channel] += 1
        chunk.msgs[channel].append((logged, at := chunk.bio.tell()))
        chunk.bio.write(
            _MESSAGE.pack(5, _MESSAGE.size - 9 + len(data), channel, number & 0xFFFFFFFF, logged, published)
        )
        if at + chunk.bio.write(data) > _CHUNK_BYTES:
            self.close_chunk()


class Bag(Writer):
    STORAGE_PLUGINS: ClassVar[Any] = {StoragePlugin.MCAP: _Storage}  # type: ignore[misc]
    storage: _Storage

    def channel(self, topic: str, name: str, text: str, profiles: list[interfaces.Qos], type_hash: str) -> int:
        if len(self.connections) == _MOST_CHANNELS:
            raise InputError(f"an MCAP file holds at most {_MOST_CHANNELS:,} topics; choose some with --topic")
        added = self.add_connection(topic, name, msgdef=text, rihs01="-", offered_qos_profiles=profiles)
        self.connections[-1] = added._replace(digest=type_hash)  # rosbags wants one, and Humble announces none
        return added.id

    def close(self) -> None:
        storage = self.storage
        storage.message_start_time = min(storage.message_start_time, storage.message_end_time)
        self.counts, self.min_timestamp = storage.channel_stats, storage.message_start_time
        self.max_timestamp = storage.message_end_time
        super().close()


@contextmanager
def bag_at(draft: Path, name: str) -> Iterator[Bag]:
    """rosbags makes a folder. Its MCAP file holds all that the rest says, and takes the place of `draft`."""
    if not draft.is_file():
        raise InputError(f"cannot write {draft}: a bag must be a plain file")
    with TemporaryDirectory(".tmp", ".bag.", draft.parent) as folder:
        bag = Bag(Path(folder, name), version=VERSION, storage_plugin=StoragePlugin.MCAP)  # type: ignore[arg-type]
        with bag:
            made = bag.storage.path
            yield bag
        copymode(draft, made)
        made.replace(draft)
