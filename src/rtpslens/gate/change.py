"""One difference between two topologies."""

from enum import IntEnum

from msgspec import Struct as Record


class Weight(IntEnum):
    """How grave each sort of change is."""

    PARTICIPANT_GONE = 100
    DOMAIN = 95
    ENDPOINT_GONE = 85
    TYPE = 80
    QOS = 70
    BEHAVIOUR = 60
    PARTICIPANT_NEW = 50
    ENDPOINT_NEW = 45
    PLACE = 40
    WHOLE_DOMAIN = 30


class Change(Record, frozen=True):
    kind: str
    """`participant`, `endpoint`, `type`, `qos`, `host` or `process`. `rtpslens diff` has more."""
    message: str
    weight: int
    """From 0 to 100. The gravest change has the most."""
