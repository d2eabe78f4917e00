"""One difference between two runs of a system."""

from enum import IntEnum

from msgspec import Struct as Record


class Weight(IntEnum):
    """How severe each kind of change is."""

    PARTICIPANT_GONE = 100
    RUN_ENDED = 98
    NODE_ENDED = 97
    DOMAIN = 95
    ENDPOINT_GONE = 85
    TYPE = 80
    QOS = 70
    STATE = 69
    FLOW = 68
    CALL = 67
    IDENTITY = 60
    PARTICIPANT_NEW = 50
    ENDPOINT_NEW = 45
    PLACE = 40
    WHOLE_DOMAIN = 30


class Change(Record, frozen=True):
    kind: str
    """Of structure: `participant`, `endpoint`, `type`, `qos`, `host` or `process`. Of behaviour: `run`, `node`,
    `state`, `flow`, `rate` or `call`. `rtpslens diff` has more."""
    message: str
    weight: int
    """From 0 to 100. A more severe change has a higher weight."""
    undecided: bool = False
    """Whether the capture fails to show if the system still behaves as it did."""
    subject: str = ""
    """For a change of behaviour: the node, the topic or the service. Its message may differ between two snapshots."""

    @property
    def text(self) -> str:
        return f"undecided: {self.message}" if self.undecided else self.message
