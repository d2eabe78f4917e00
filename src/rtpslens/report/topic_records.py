"""The report's records of topics."""

from msgspec import Struct as Record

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
    """`ok`, `failed`, `unknown`, `no writer`, `no reader`, `no match` or `idle`."""
    text: str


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
    rates: list[float] = []
    """Samples a second in each `traffic_interval` seconds."""

    @property
    def is_service(self) -> bool:
        return self.name.startswith(("rq/", "rr/"))

    @property
    def title(self) -> str:
        """A service's request and reply have one ROS 2 name, so they keep those of the wire."""
        return self.name if self.is_service else self.ros_name or self.name
