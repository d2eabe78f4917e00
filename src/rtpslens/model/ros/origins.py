"""Who sent what the trackers of ROS 2's topics collect, in a form that outlasts a snapshot of the model."""

from msgspec import Struct as Record

from ... import scan
from ...wire import PortMapping, ros
from ..basics.asker import is_asker
from ..basics.participants import Endpoint, Participant

_DEFAULT_PORTS = PortMapping()


def announced_domain(participant: Participant) -> int | None:
    """Tells domains apart while the capture is still being read. Fast DDS 2 shows its domain only by its ports."""
    data = participant.data
    if data is None or data.domain is not None:
        return data.domain if data else None
    domains = (_DEFAULT_PORTS.unicast_domain(at.port, user=True) for at in data.user_unicast if at.is_udp)
    return next(domains, None)


class Origin(Record, frozen=True):
    """A writer, as it was when it first sent a sample."""

    stats: scan.ParticipantStats
    entity: int
    topic: str
    type: str | None
    domain: int | None
    is_asker: bool
    """Whether the writer belongs to the participant of `--ask`."""

    @classmethod
    def of(cls, writer: Endpoint) -> "Origin":
        participant, topic = writer.participant, writer.topic or ""
        domain = announced_domain(participant)
        return cls(participant.stats, writer.entity, topic, writer.type, domain, is_asker(participant))

    @property
    def name(self) -> str:
        """The ROS 2 name of its topic or service."""
        return ros.ros_topic(self.topic) or self.topic
