"""The instances of keyed topics, and the state of each at the end (DDS 1.4, section 2.2.2.5.1.3)."""

from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Struct as Record

from ..model import Endpoint
from ..model.discovery.topology import Roster
from ..payload.keys import identity_of
from ..payload.text import inline
from ..wire import Parameters, Pid, entities
from ..wire.primitives import ORDERS
from .samples import DecodedSample

_DISPOSED = 1  # the bit of PID_STATUS_INFO


class Instance(Record):
    topic: str | None
    key: dict[str, Any] | None
    key_hash: str | None
    label: str
    first: int
    last: int
    """The times of the first and the last sample, on the capture's clock."""
    samples: int = 0
    is_disposed: bool = False
    writers: dict[Endpoint | None, bool] = {}
    """For each writer, whether it still has the instance registered."""

    def state(self, roster: Roster) -> Literal["alive", "disposed", "no writers"]:
        def is_running(writer: Endpoint | None) -> bool:
            owner = roster.by_stats.get(writer.participant.stats) if writer else None
            return not (writer and writer.removed) and not (owner and owner.state in ("disposed", "expired"))

        if self.is_disposed:
            return "disposed"
        has_writer = any(is_registered and is_running(writer) for writer, is_registered in self.writers.items())
        return "alive" if has_writer else "no writers"


def instances_in(samples: Iterable[DecodedSample]) -> list[Instance]:
    """Return the instances, sorted by topic and then by their first sample.

    An instance whose key cannot be decoded is named by its hash.
    """
    found: dict[tuple[object, ...], Instance] = {}
    for entry in samples:
        sample, talk, key_hash = entry.sample, entry.sample.conversation, entry.sample.qos.key_hash
        if not entities.is_keyed(talk.writer_id) or not (entry.key or key_hash):
            continue
        hashed = key_hash.hex() if key_hash else None
        domain = (
            talk.writer_participant.data.domain if talk.writer_participant and talk.writer_participant.data else None
        )
        identity = talk.topic or talk.writer_guid, domain, identity_of(entry.key) if entry.key else hashed
        if identity not in found:
            label = inline(entry.key, entry.key_type) if entry.key and entry.key_type else f"hash {hashed}"
            found[identity] = Instance(talk.topic, entry.key, hashed, label, sample.time, sample.time)
        instance, kind = found[identity], sample.qos.kind
        instance.last, instance.writers[talk.endpoint] = sample.time, kind != "unregister"
        if kind == "write":
            instance.samples, instance.is_disposed = instance.samples + 1, False
        elif Parameters(sample.qos.content, ORDERS[sample.qos.little], b"").get(Pid.STATUS_INFO, 0) & _DISPOSED:
            instance.is_disposed = True
    return sorted(found.values(), key=lambda instance: instance.topic or "")
