"""The report as typed records. `analyze --format json` is these, field for field.

A value that the capture does not show is None. Times are seconds since the capture began.
"""

import re

import msgspec
from msgspec import Struct as Record

from ..rules import Severity
from ..wire import Qos

SCHEMA = 1
_UNSAFE = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xaa-\xae]|\xe2\x81[\xa6-\xa9]")


class File(Record):
    name: str
    frames: int
    clock_offset: float
    """Seconds added to its times to put it on the first file's clock."""
    problem: str | None
    """Why it could not be read to its end."""


class Malformed(Record):
    reason: str
    count: int
    frames: list[int]
    files: list[str] | None


class Capture(Record):
    frames: int
    rtps_messages: int
    submessages: dict[str, int]
    start: float | None
    """Seconds since 1970."""
    duration: float
    contents: dict[str, int]
    """Frames by what they hold."""
    copies: int
    truncated: int
    """Frames cut by the snap length."""
    dropped: int | None
    """Frames that the kernel or the interface dropped."""
    malformed: int
    malformed_packets: list[Malformed]
    files: list[File]
    notes: list[str]


class Host(Record):
    id: str
    label: str
    names: list[str]
    addresses: list[str]
    machine_ids: list[str]
    host_ids: list[str]
    evidence: list[str]


class Process(Record):
    id: str
    label: str
    host: str
    pid: int | None
    pid_low16: int | None
    program: str | None
    evidence: list[str]


class Participant(Record):
    guid_prefix: str
    life: int
    """1, unless an earlier row has the same prefix."""
    name: str | None
    ros_nodes: list[str] | None
    vendor_id: str
    vendor: str
    version: str | None
    domain: int | None
    domain_tag: str | None
    host: str | None
    process: str | None
    layout: str
    """Which vendor's recipe made the prefix; or `configured`, `secured` or `opaque`."""
    host_id: str | None
    machine_id: str | None
    pid: int | None
    pid_low16: int | None
    random: str | None
    participant_id: int | None
    reuse_counter: int | None
    port_index: int | None
    locators: dict[str, list[str]] | None
    lease: float | None
    """Also None if it is infinite."""
    state: str | None
    first_seen: float
    last_seen: float
    first_frame: int
    messages: int
    is_tool: bool

    @property
    def title(self) -> str:
        """Its first ROS 2 node, else its name, else nothing."""
        nodes = self.ros_nodes or []
        return nodes[0] + (f" +{len(nodes) - 1}" if len(nodes) > 1 else "") if nodes else self.name or ""

    @property
    def stack(self) -> str:
        return f"{self.vendor} {self.version or ''}".strip()

    @property
    def use(self) -> str:
        """Its participant id, and how often the process had used that before."""
        if self.participant_id is None:
            return ""
        return f"id {self.participant_id}" + (f", reuse {self.reuse_counter}" if self.reuse_counter else "")


class Endpoint(Record):
    guid: str
    life: int
    """Its participant's."""
    kind: str
    topic: str | None
    type: str | None
    ros_topic: str | None
    ros_type: str | None
    ros_node: str | None
    qos: Qos | None
    samples: int | None
    """None for a reader."""
    bytes: int | None
    rate: float | None
    """Samples a second, from the first to the last."""
    removed: bool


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


class Topic(Record):
    name: str
    ros_name: str | None
    types: list[str]
    domains: list[int]
    writers: list[str]
    readers: list[str]
    pairs: list[Pair]
    samples: int
    bytes: int
    rate: float | None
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

    @property
    def is_service(self) -> bool:
        return self.name.startswith(("rq/", "rr/"))

    @property
    def title(self) -> str:
        """A service's request and reply have one ROS 2 name, so they keep those of the wire."""
        return self.name if self.is_service else self.ros_name or self.name


class Verdict(Record):
    """A place where Fast DDS's own test disagrees with the evidence."""

    relation: str
    test: str
    same: bool
    subjects: list[str]
    message: str


class Finding(Record):
    rule: str
    severity: Severity
    subjects: list[str]
    frames: list[int]
    files: list[str] | None
    """With several files: the one that each frame is in."""
    message: str
    fix: str
    details: list[str]
    effects: list[str]
    """What follows from it, and so is not reported on its own."""


class Report(Record):
    schema: int
    capture: Capture
    hosts: list[Host]
    processes: list[Process]
    participants: list[Participant]
    endpoints: list[Endpoint]
    topics: list[Topic]
    fast_dds_verdicts: list[Verdict]
    findings: list[Finding]

    def to_json(self) -> str:
        return to_json(self)


def to_json(value: object) -> str:
    """JSON leaves the C1 controls and the marks that reorder text as they are, and a terminal would obey them."""
    encoded = msgspec.json.format(msgspec.json.encode(value))
    return _UNSAFE.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), encoded).decode()
