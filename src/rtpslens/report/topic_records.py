"""The report's records of topics."""

from msgspec import Struct as Record

from ..wire import ros
from .timing import Measures


class Pair(Record):
    """Writers and readers in which every pair matches, or every pair fails to match for the same reasons."""

    writers: list[str]
    """The writers' GUIDs."""
    readers: list[str]
    """The readers' GUIDs."""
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
    """When it ended; null if it lasts to the end of the capture."""
    text: str
    """What happened."""
    doubt: str | None
    """Why the capture cannot prove it, if it cannot."""
    status: str | None = None
    """What it does to the path: `degraded`, `stopped` or `failed`."""


class Path(Record):
    """The way from these writers to these readers.

    If a writer and a reader are together in two rows, the row with fewer endpoints applies to them.
    """

    writers: list[str]
    """The writers' GUIDs."""
    readers: list[str]
    """The readers' GUIDs."""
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
    """The topic's name, as on the wire."""
    ros_name: str | None
    """The topic's name, as ROS 2 shows it."""
    types: list[str]
    """The type names that its endpoints announce."""
    domains: list[int]
    """The topic's domain. There are several if a Discovery Server joins them."""
    writers: list[str]
    """The writers' GUIDs."""
    readers: list[str]
    """The readers' GUIDs."""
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
    """How many samples were lost.

    For each writer, the reader that lost the most is counted. Null if the capture itself may have lost them.
    """
    resends: int
    """DATA and DATA_FRAG submessages that were sent to the same destination again, or that a reader had asked for."""
    traffic: list[int]
    """Bytes of samples in each `traffic_interval` seconds."""
    traffic_interval: float | None
    """The seconds that each entry of `traffic` and `rates` covers."""
    status: str
    """The status of the last of `steps`."""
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
        """The name to show.

        A service's request and reply have the same ROS 2 name, so they keep their names on the wire.
        """
        return self.name if self.is_service else self.ros_name or self.name
