"""The report as typed records. `analyze --format json` is these, field for field.

A value that the capture does not show is None. Times are seconds since the capture began. A field that is added later
has a default, so that a stored report still decodes.
"""

import re
from collections.abc import Iterator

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
_ROWS_AT_ONCE = 100
_UNSAFE = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xaa-\xae]|\xe2\x81[\xa6-\xa9]")


class File(Record):
    """One of the captures that were read."""

    name: str
    """The file's name, as it was given."""
    frames: int
    """How many frames were read from the file."""
    clock_offset: float
    """Seconds added to the file's first time to put it on the first file's clock."""
    problem: str | None
    """Why the file could not be read to its end."""


class Malformed(Record):
    """The packets that are malformed in one way."""

    reason: str
    """What is wrong with them."""
    count: int
    """How many there are."""
    frames: list[int]
    """The first few frames that are malformed in this way."""
    files: list[str] | None
    """With several files, the one that each frame is in."""


class Recording(Record):
    """When rtpslens's own recorder ran, in seconds since the first frame."""

    began: float
    """When the recorder began to listen. This is 0 or less."""
    ended: float
    """When the recorder stopped listening."""
    stopped: float | None
    """When `--run` began to stop its command, or the processes that the command left behind."""
    ended_itself: bool
    """Whether the command of `--run` exited before it was told to stop."""


class Capture(Record):
    """The capture itself."""

    frames: int
    """All frames, whatever they hold."""
    rtps_messages: int
    """RTPS messages after reassembly, without copies and without what ICMP quotes."""
    submessages: dict[str, int]
    """How many submessages of each kind those messages hold, by the spec's names."""
    start: float | None
    """The time of the first frame, in seconds since 1970."""
    duration: float
    """Seconds from the first frame to the last."""
    contents: dict[str, int]
    """How many frames hold each kind of content."""
    copies: int
    """Frames that repeat a transmission, as a mirror port or a second interface does."""
    truncated: int
    """Frames cut by the snap length."""
    dropped: int | None
    """Frames that the kernel or the interface dropped."""
    malformed: int
    """How many packets are malformed."""
    malformed_packets: list[Malformed]
    """Those packets, by reason."""
    files: list[File]
    """The captures that were read."""
    notes: list[str]
    """What a reader of the report should know about the capture."""
    recording: Recording | None = None
    """When the recorder ran. None unless the files are one whole recording by rtpslens."""
    clock_speed: float | None = None
    """Under ROS 2's simulated time: the seconds that `/clock` advances in a real second."""


class Host(Record):
    """One real machine.

    Its participants are grouped by all the evidence in the capture, and not only by their prefixes.
    """

    id: str
    """An id such as `h1`. Participants and processes refer to the host by it."""
    label: str
    """How messages name the host."""
    names: list[str]
    """The host names that its participants announce."""
    addresses: list[str]
    """The host's IP addresses, with the most certain first."""
    machine_ids: list[str]
    """The machine ids that its participants announce."""
    host_ids: list[str]
    """The Fast DDS host ids that are seen on this host, as on the wire."""
    evidence: list[str]
    """Why the participants are taken to be in this one process."""


class Process(Record):
    """One real process.

    Its participants are grouped by all the evidence in the capture, and not only by their prefixes.
    """

    id: str
    """An id such as `p1`. Participants refer to the process by it."""
    label: str
    """How messages name the process."""
    host: str
    """Its host's `id`."""
    pid: int | None
    """The whole pid, where it is announced."""
    pid_low16: int | None
    """The 16 bits of the pid that a GUID prefix holds."""
    program: str | None
    """The program's name, where it is announced."""
    evidence: list[str]
    """Why the participants are taken to be in this one process."""


class Participant(Record):
    """A participant, from its first packet to its end.

    A GUID prefix that comes back after its end, or that two participants use at once, has one record for each use.
    """

    guid_prefix: str
    """The GUID prefix, as 24 hex digits."""
    life: int
    """Which use of the prefix this is: 1 for the first, 2 for the second, and so on."""
    name: str | None
    """The name that the participant announces."""
    ros_nodes: list[str] | None
    """Every ROS 2 node that the participant has ever carried."""
    vendor_id: str
    """The vendor id, as 4 hex digits."""
    vendor: str
    """The vendor's name."""
    version: str | None
    """The vendor's version, where it is announced."""
    domain: int | None
    """The domain id, as announced or from the ports."""
    domain_tag: str | None
    """The domain tag, if it has one."""
    host: str | None
    """Its host's `id`."""
    process: str | None
    """Its process's `id`."""
    layout: str
    """The vendor's layout that the prefix follows, or `configured`, `secured` or `opaque`."""
    host_id: str | None
    """Fast DDS's host id, as on the wire."""
    machine_id: str | None
    """The machine id that it announces."""
    pid: int | None
    """The whole pid, where it is announced."""
    pid_low16: int | None
    """The 16 bits of the pid that the prefix holds."""
    random: str | None
    """The random bytes of a generated prefix."""
    participant_id: int | None
    """The id in a generated Fast DDS prefix."""
    reuse_counter: int | None
    """How often the process had used that participant id before."""
    port_index: int | None
    """The index of its discovery unicast port. This is not the participant id."""
    locators: dict[str, list[str]] | None
    """The locators that it announces, by kind."""
    lease: float | None
    """Its lease in seconds. None if it is infinite."""
    state: str | None
    """At the end of the capture: `alive`, `disposed` or `expired`."""
    first_seen: float
    """When it first appeared."""
    last_seen: float
    """When it last showed a sign of life."""
    first_frame: int
    """The frame in which it first appeared."""
    messages: int
    """The RTPS messages that it sent."""
    is_tool: bool
    """Whether it is a command-line tool, which comes and goes."""
    title: str = ""
    """Its first ROS 2 node, else its own name, else its program. Empty if it has none of those."""
    replaces: str | None = None
    """If this participant is a restart of another: the prefix of the earlier one."""


class Endpoint(Measures):
    """A writer or a reader."""

    guid: str
    """The endpoint's GUID, as 32 hex digits."""
    life: int
    """The `life` of the endpoint's participant."""
    kind: str
    """`writer` or `reader`."""
    topic: str | None
    """The topic's name, as on the wire."""
    type: str | None
    """The type's name, as on the wire."""
    ros_topic: str | None
    """The ROS 2 name of the topic or service."""
    ros_type: str | None
    """The ROS 2 name of the type."""
    ros_node: str | None
    """The ROS 2 node that owns the endpoint."""
    qos: Qos | None
    """The endpoint's QoS policies. A policy that it does not announce has the protocol's default."""
    samples: int | None
    """A writer's distinct, complete samples in the capture. None for a reader."""
    bytes: int | None
    """The size of those samples."""
    removed: bool
    """Whether its participant announced its deletion."""
    content_filter: str | None = None
    """A content filter's expression, with `…` for each value in it."""
    ownership_strength: int | None = None
    """A writer's ownership strength."""


class Verdict(Record):
    """A place where Fast DDS's own test disagrees with the evidence."""

    relation: str
    """`host` or `process`."""
    test: str
    """The name of Fast DDS's test."""
    same: bool
    """Whether the test says that they share the host or the process. The evidence says the opposite."""
    subjects: list[str]
    """The prefixes concerned."""
    message: str
    """The disagreement in a sentence."""


class Finding(Record):
    """Something that a rule found."""

    rule: str
    """The rule's name."""
    severity: Severity
    """`error`, `warning` or `info`."""
    subjects: list[str]
    """The prefixes or endpoint GUIDs that the finding is about."""
    frames: list[int]
    """A few frames that prove it, numbered as Wireshark does."""
    files: list[str] | None
    """With several files: the one that each frame is in."""
    message: str
    """What is wrong."""
    fix: str
    """What to do about it."""
    details: list[str]
    """More facts, a sentence each."""
    effects: list[str]
    """The problems that follow from this finding. They are not reported as findings of their own."""
    start: float | None = None
    """When the trouble began."""
    end: float | None = None
    """When the trouble ended. None if it lasts to the end of the capture."""
    proofs: list[str] = []
    """What each of `frames` proves."""
    lowered_from: Severity | None = None
    """The severity that the finding would have, if the capture could be trusted there."""
    doubt: str | None = None
    """Why the capture cannot prove the finding."""
    fields: list[str] = []
    """For each of `frames`, the field that shows the proof: `silence` if it is what does not follow, or empty."""


class Report(Record):
    """The whole report."""

    schema: int
    """The version of this format."""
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
    return json_bytes(value).decode()


def json_bytes(value: object) -> bytes:
    """Encode as JSON in UTF-8, escaping also the C1 controls and the marks that reorder text: a terminal obeys them."""
    encoded = msgspec.json.encode(value)
    if _UNSAFE.search(encoded.translate(None, bytes(range(0x7F)))):  # much quicker than a search of all of it
        encoded = _UNSAFE.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), encoded)
    return msgspec.json.format(encoded)


def json_parts(value: object) -> Iterator[bytes | memoryview]:
    """Yield the bytes of `json_bytes` in parts, so that the JSON of a large report is never all in memory."""
    if not isinstance(value, Report):
        yield json_bytes(value)
        return
    for place, (name, held) in enumerate(msgspec.structs.asdict(value).items()):
        yield b",\n" if place else b"{\n"
        if not isinstance(held, list) or not held:
            yield json_bytes({name: held}).removeprefix(b"{\n").removesuffix(b"\n}")
            continue
        for start in range(0, len(held), _ROWS_AT_ONCE):
            yield b",\n" if start else b'  "%s": [\n' % name.encode()
            rows = [held[start : start + _ROWS_AT_ONCE]]  # the outer list gives the rows their indentation
            yield memoryview(json_bytes(rows))[len(b"[\n  [\n") : -len(b"\n  ]\n]")]
        yield b"\n  ]"
    yield b"\n}"
