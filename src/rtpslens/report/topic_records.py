"""The report's records of topics."""

from msgspec import Struct as Record

from ..wire import ros
from .timing import Measures


class Pair(Record):
    """Each of these writers stands to each of these readers in the same way."""

    writers: list[str]
    readers: list[str]
    match: bool | None
    obstacles: list[str]
    """Any of `domain`, `partition`, `type`, `type-id`, `key` and `qos`."""


class Step(Record):
    stage: str
    """`discovery`, `match` or `delivery`."""
    status: str
    """`ok`, `degraded`, `stopped`, `failed`, `unknown`, `no writer`, `no reader`, `no match` or `idle`."""
    text: str
    frames: list[int] = []
    """The frames that show it."""
    files: list[str] | None = None
    """With several files: the one that each frame is in."""


class Trouble(Record):
    """A span of time in which a stage of a path did not hold."""

    stage: str
    start: float
    end: float | None
    """None if it lasts."""
    text: str
    doubt: str | None
    """Why the capture cannot prove it."""


class Path(Record):
    """The way from these writers to these readers. A pair that is in two rows belongs to the one with a single writer."""

    writers: list[str]
    readers: list[str]
    status: str
    """`ok`, `degraded`, `stopped`, `failed`, `unknown` or `idle`."""
    stage: str | None
    """The stage of the trouble that gives it that status."""
    since: float | None
    stages: dict[str, str]
    """For `announce`, `reach`, `endpoints`, `match`, `send` and `receive`: `proved`, `refuted` or `unknown`."""
    troubles: list[Trouble]


class Topic(Measures):
    name: str
    ros_name: str | None
    types: list[str]
    domains: list[int]
    writers: list[str]
    readers: list[str]
    pairs: list[Pair]
    samples: int
    bytes: int
    bandwidth: float | None
    """Bytes of samples a second."""
    sample_size: int | None
    """The mean."""
    lost: int | None
    resends: int
    traffic: list[int]
    """Bytes of samples in each `traffic_interval` seconds."""
    traffic_interval: float | None
    status: str
    """That of the last step."""
    steps: list[Step]
    paths: list[Path] = []
    rates: list[float] = []
    """Samples a second in each `traffic_interval` seconds."""

    @property
    def is_service(self) -> bool:
        return ros.is_service(self.name)

    @property
    def title(self) -> str:
        """A service's request and reply have one ROS 2 name, so they keep those of the wire."""
        return self.name if self.is_service else self.ros_name or self.name
