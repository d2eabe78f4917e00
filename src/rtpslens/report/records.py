"""The report as typed records. `analyze --format json` is these, field for field.

A value that the capture does not show is None. Times are seconds since the capture began. A field that is added later
has a default, so that a stored report still decodes.
"""

import re

import msgspec
from msgspec import Struct as Record

from ..rules import Severity
from ..wire import Qos
from .ros_records import Log, Node, NodeEvent, Service, Transform
from .timing import Bandwidth, Event, Measures
from .topic_records import Pair as Pair
from .topic_records import Step as Step
from .topic_records import Topic as Topic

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
    title: str = ""
    """Its first ROS 2 node, else its own name, else its program. Empty if it has none of those."""
    replaces: str | None = None
    """The prefix of the participant whose restart this is."""

    @property
    def stack(self) -> str:
        return f"{self.vendor} {self.version or ''}".strip()

    @property
    def use(self) -> str:
        """Its participant id, and how often the process had used that before."""
        if self.participant_id is None:
            return ""
        return f"id {self.participant_id}" + (f", reuse {self.reuse_counter}" if self.reuse_counter else "")


class Endpoint(Measures):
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
    removed: bool
    content_filter: str | None = None
    """The expression, with `…` for each value in it."""
    ownership_strength: int | None = None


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
    start: float | None = None
    """When the trouble began."""
    end: float | None = None
    """When the trouble ended. None if it lasts."""
    proofs: list[str] = []
    """What each of `frames` proves."""
    lowered_from: Severity | None = None
    """The severity that the finding would have, if the capture could be trusted there."""
    doubt: str | None = None
    """Why the capture cannot prove the finding."""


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
    bandwidth: list[Bandwidth] = []
    events: list[Event] = []
    nodes: list[Node] = []
    services: list[Service] = []
    transforms: list[Transform] = []
    logs: list[Log] = []
    node_events: list[NodeEvent] = []

    def to_json(self) -> str:
        return to_json(self)


def to_json(value: object) -> str:
    """JSON leaves the C1 controls and the marks that reorder text as they are, and a terminal would obey them."""
    encoded = msgspec.json.format(msgspec.json.encode(value))
    return _UNSAFE.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), encoded).decode()
