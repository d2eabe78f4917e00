"""Readers that stop acknowledging just where their announced resource limit is reached."""

from collections.abc import Iterator

from msgspec import Struct as Record

from ..basics.participants import SECOND, Endpoint
from ..breaks.base import Break
from ..paths.path import Path
from ..system import System


class FullReader(Record, frozen=True):
    reader: Endpoint
    limit: int
    stall: Break


def full_readers(system: System) -> Iterator[FullReader]:
    for at in system.breaks:
        if at.kind != "stalled" or at.end or not isinstance(path := at.detail, Path):
            continue
        reader, proxy = path.reader, path.delivery and path.delivery.proxy
        if not (proxy and proxy.received and reader.qos and reader.qos.history == "keep_all"):
            continue
        limit = reader.data and reader.data.sample_limit
        # It may also acknowledge the one sample that it is waiting to store.
        if limit and 0 <= proxy.received.count - limit <= 1 and reader.participant.last.time > at.start + SECOND:
            yield FullReader(reader, limit, at)
