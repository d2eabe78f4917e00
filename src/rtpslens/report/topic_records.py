"""The report's records of topics."""

from msgspec import Struct as Record

from ..wire import ros
from .timing import Measures


class Pair(Record):
    """Each of these writers stands to each of these readers in the same way."""

    writers: list[str]
    """Their GUIDs."""
    readers: list[str]
    """Their GUIDs."""
    match: bool | None
    """Whether they match, as their two vendors judge it."""
    obstacles: list[str]
    """Any of `domain`, `partition`, `type`, `type-id`, `key` and `qos`."""


class Step(Record):
    """One step of the walk that shows where a topic's data stops."""

    stage: str
    """`discovery`, `match` or `delivery`."""
    status: str
    """`ok`, `degraded`, `stopped`, `failed`, `unknown`, `no writer`, `no reader`, `no match` or `idle`."""
    text: str
    """What the capture shows of this step."""
    frames: list[int] = []
    """The frames that show it."""
    files: list[str] | None = None
    """With several files: the one that each frame is in."""


class Trouble(Record):
    """A span of time in which a stage of a path did not hold."""

    stage: str
    """One of the path's `stages`."""
    start: float
    """When it began."""
    end: float | None
    """When it ended; null if it lasts."""
    text: str
    """What happened."""
    doubt: str | None
    """Why the capture cannot prove it, if it cannot."""
    status: str | None = None
    """What it does to the path: `degraded`, `stopped` or `failed`."""


class Path(Record):
    """The way from these writers to these readers. A pair in two rows belongs to the one with fewer endpoints."""

    writers: list[str]
    """Their GUIDs."""
    readers: list[str]
    """Their GUIDs."""
    status: str
    """`ok`, `degraded`, `stopped`, `failed`, `unknown` or `idle`."""
    stage: str | None
    """The stage of the trouble that gives the path its status."""
    since: float | None
    """When that trouble began."""
    stages: dict[str, str]
    """For `announce`, `reach`, `endpoints`, `match`, `send` and `receive`: `proved`, `refuted` or `unknown`."""
    troubles: list[Trouble]
    """Every span of time in which a stage did not hold."""


class Topic(Measures):
    """The writers and readers of one name in one domain."""

    name: str
    """As on the wire."""
    ros_name: str | None
    """As ROS 2 shows it."""
    types: list[str]
    """The type names that its endpoints announce."""
    domains: list[int]
    """Its domain. A Discovery Server can join several."""
    writers: list[str]
    """Their GUIDs."""
    readers: list[str]
    """Their GUIDs."""
    pairs: list[Pair]
    """Which of its writers and readers match."""
    samples: int
    """The distinct, complete samples that the capture holds."""
    bytes: int
    """The size of those samples."""
    bandwidth: float | None
    """Bytes of samples a second."""
    sample_size: int | None
    """The mean size of a sample."""
    lost: int | None
    """For each writer, the samples that its worst-off reader never got; null if the capture may have lost them."""
    resends: int
    """DATA and DATA_FRAG submessages that went to one place again, or that a reader had asked for since they left."""
    traffic: list[int]
    """Bytes of samples in each `traffic_interval` seconds."""
    traffic_interval: float | None
    """The seconds that each entry of `traffic` and `rates` covers."""
    status: str
    """That of the last step."""
    steps: list[Step]
    """The walk from discovery to delivery, up to the first step that is not ok."""
    paths: list[Path] = []
    """How far the data gets from each writer to each reader."""
    rates: list[float] = []
    """Samples a second in each `traffic_interval` seconds."""

    @property
    def is_service(self) -> bool:
        return ros.is_service(self.name)

    @property
    def title(self) -> str:
        """A service's request and reply have one ROS 2 name, so they keep those of the wire."""
        return self.name if self.is_service else self.ros_name or self.name
