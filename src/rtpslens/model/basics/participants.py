"""Participants and their endpoints. Times are nanoseconds on the capture's clock."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from operator import attrgetter, itemgetter
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, TypeVar

from msgspec import Struct as Record
from msgspec.structs import replace

from ... import scan
from ...payload.announced.catalogue import Catalogue
from ...wire import EndpointData, Locator, ParticipantData, Prefix, Qos, entities, prefixes, ros, security, vendors
from .instances import InstanceTimes
from .node_table import NodeTable

SECOND = 10**9
#: Packets that left together can arrive this far apart, so a shorter overlap does not show two things at once.
OVERLAP = SECOND // 2
#: Shared by the copies of participants that have no endpoints, to save memory. Nothing is put in it.
_NO_NODES = NodeTable()
_NOTHING: Mapping[Any, Any] = MappingProxyType({})

State = Literal["alive", "disposed", "expired"]


class Moment(NamedTuple):
    time: int
    frame: int


class Evidence(NamedTuple):
    """A cited frame and what it proves, as a phrase such as "the reader's last ACKNACK"."""

    frame: int
    proves: str
    field: str = ""
    """The field that shows it, by its name in a display filter or in the packet's tree, such as `PID_DEADLINE`.

    Of several names with spaces between them, the first that the frame has counts. `ACKNACK/bitmapBase` looks only
    in that kind of submessage. `silence` means that the proof is what does not follow the frame.
    """


class RestartEvidence(Record, frozen=True):
    """Why a known prefix was taken for a new participant, and the frames that show it."""

    cause: Literal["disposed", "process", "locators", "numbers"]
    frames: tuple[int, ...]


class Endpoint(Record, eq=False):
    """A writer or a reader. It has no `data` if the capture shows only its traffic."""

    participant: "Participant"
    entity: int
    kind: str
    seen: Moment
    announced: Moment | None = None
    removed: Moment | None = None
    # `describe` sets these five.
    data: EndpointData | None = None
    topic: str | None = None
    """The name on the wire, without the ending of a ROS 2 buffer channel."""
    topic_name: str | None = None
    """The topic's name as its users know it: the ROS 2 name, if it has one."""
    qos: Qos | None = None
    is_reliable: bool = False
    """Whether the endpoint is announced as reliable."""
    reviser: "Participant | None" = None
    """The participant that sent the latest announcement or disposal of this endpoint."""
    revision: int = 0
    """The sequence number of that sample."""
    first_sn: int = 0
    """The sequence number with which the endpoint's own participant first announced it."""
    is_replayed: bool = False
    """Whether the endpoint was announced before the capture began, and our recorder repeated that announcement."""
    writer_state: scan.WriterState | None = None
    instances: InstanceTimes | None = None
    first_sample: tuple[int, bytes] | None = None
    """The frame and the payload of a writer's first sample.

    It is kept only when nothing else can check the writer's type.
    """
    sends_digests: bool = False
    """Its samples prove that its key hashes are MD5 digests, from which no key can be read."""
    channels: Sequence["Endpoint"] = ()
    """In a snapshot, if its ROS 2 publisher or subscription uses several endpoints: all of them, the busiest first."""

    _hex: str = ""

    def __repr__(self) -> str:
        return f"<{self.label}>"

    def describe(self, data: EndpointData | None) -> None:
        """Take the values of an announcement."""
        if data:
            self.data, self.qos = data, data.qos
            self.topic = topic = data.topic and ros.plain_topic(data.topic)
            self.topic_name = topic and (ros.ros_topic(topic) or topic)
            self.is_reliable = data.qos is not None and data.qos.reliability == "reliable"

    def copy(self, participant: "Participant") -> "Endpoint":
        return replace(self, participant=participant, instances=self.instances and self.instances.copy())

    @property
    def hex(self) -> str:
        """The GUID as the report writes it. A large report has it many times, as one object."""
        if not self._hex:
            self._hex = f"{self.participant.prefix.hex()}{self.entity:08x}"
        return self._hex

    @property
    def guid(self) -> bytes:
        return entities.guid_of(self.participant.prefix, self.entity)

    @property
    def last(self) -> Moment:
        return self.removed or self.participant.last

    @property
    def left(self) -> Moment | None:
        """When the endpoint was deleted, or its participant was shut down cleanly."""
        return self.removed or self.participant.disposed

    @property
    def has_traffic(self) -> bool:
        """Whether this is a writer that sent something, or to which a reader sent something."""
        return self.writer_state is not None

    @property
    def samples(self) -> int:
        """How many distinct and complete samples of this writer the capture holds."""
        return self.writer_state.samples if self.writer_state else 0

    @property
    def has_incomplete_datagrams(self) -> bool:
        return bool(self.writer_state and self.writer_state.incomplete_datagrams)

    @property
    def label(self) -> str:
        return f"the {self.kind} of {self.topic_name or f'entity {self.entity:08x}'} in {self.owner}"

    @property
    def owner(self) -> str:
        return self.node or self.participant.label

    @property
    def node(self) -> str | None:
        return self.participant.ros.node_of(self.entity)

    def together(self, other: "Endpoint") -> bool:
        if (self.removed and self.removed.time <= other.seen.time) or (
            other.removed and other.removed.time <= self.seen.time
        ):
            return False
        return self.participant.together(other.participant)

    @property
    def wire_topic(self) -> str | None:
        return self.data.topic if self.data else None

    @property
    def is_buffer_channel(self) -> bool:
        return self.topic != self.wire_topic

    @property
    def type(self) -> str | None:
        return self.data.type if self.data else None


class Participant:
    """A participant from its first packet to its end.

    If a GUID prefix comes back after its end, or two participants use it at once, there is one `Participant` for
    each use.
    """

    # A capture can hold tens of thousands, and each System copies them.
    __slots__ = (
        "_by_topic", "_label", "_last", "announced", "announcement_sn", "announcement_stamp", "clock", "data",
        "decoded", "default_period", "description", "disposal_stamp", "disposed", "domain", "domain_group", "endpoints",
        "handshakes", "heard_directly", "is_new", "lease", "locators", "offers_shared_memory", "port_index", "prefix",
        "restart", "reverted", "ros", "seen", "source_addresses", "state", "stats", "stock_endpoints", "types",
        "uses_server", "vendor_id",
    )  # fmt: skip

    def __init__(
        self,
        stats: scan.ParticipantStats,
        vendor_id: bytes,
        seen: Moment,
        restart: RestartEvidence | None = None,
        types: Catalogue | None = None,
    ) -> None:
        self.stats, self.vendor_id, self.seen, self.restart = stats, vendor_id, seen, restart
        self.types = types or Catalogue()
        """The types that the capture describes, which all its participants share."""
        self.prefix: bytes = stats.prefix
        self.decoded: Prefix = prefixes.decode_prefix(self.prefix, vendor_id)
        self.data: ParticipantData | None = None
        self.description: ParticipantData | None = None
        """OpenSplice's own description of the participant, which it sends outside SPDP. `data` includes its values."""
        self.announced: Moment | None = None
        self.announcement_sn = self.announcement_stamp = -1
        self.heard_directly = False
        """Whether the participant announced itself.

        If not, only a Discovery Server or a relay passed its announcement on.
        """
        self.locators: tuple[Locator, ...] = ()
        """Every unicast locator that the participant has announced."""
        self.offers_shared_memory = False
        self.reverted: Sequence[Moment] = ()
        """The announcements in which the participant went back to locators that it had stopped announcing."""
        self.source_addresses: list[scan.SourceAddress] = []
        self.endpoints: dict[int, Endpoint] = {}
        self.ros = NodeTable()
        self.handshakes: Mapping[tuple[bytes, str], tuple[security.Handshake, Moment]] = _NOTHING
        """The participant's first DDS Security handshake message of each kind to each peer's prefix."""
        self.disposed: Moment | None = None
        self.disposal_stamp = -1
        self.lease: int | None = None
        """The announced lease, or None if it is not known or never ends."""
        self.default_period = self._default_period()
        """The vendor's time between announcements."""
        self.uses_server = False
        # Only the copy in a `System` has these.
        self.state: State | None = None
        self.is_new = False
        """Whether the capture saw the participant start."""
        self.domain: int | None = None
        self.domain_group: int | None = None
        """If the participant's domain is not known: a number that it shares with all participants that exchange
        endpoints with it.
        """
        self.stock_endpoints: Mapping[int, Endpoint] = _NOTHING
        """The vendor's own endpoints. They are left out of `endpoints`, so that they are neither listed nor judged."""
        self.port_index: int | None = None
        self.clock = 0
        self._last: Moment | None = None
        self._label = ""
        self._by_topic: dict[tuple[str, str | None], list[Endpoint]] | None = None

    def copy(self) -> "Participant":
        """Return a copy, with copies of its endpoints, that later announcements leave as it is."""
        other = Participant.__new__(Participant)
        for name in self.__slots__:
            setattr(other, name, getattr(self, name))
        other.source_addresses, other._by_topic = self.source_addresses.copy(), None
        other.handshakes = dict(self.handshakes) or _NOTHING
        other._last, other._label = self.last, ""
        other.endpoints = {entity: endpoint.copy(other) for entity, endpoint in self.endpoints.items()}
        if stock := [entity for entity, endpoint in self.endpoints.items() if endpoint.data and endpoint.data.is_stock]:
            other.stock_endpoints = {entity: other.endpoints.pop(entity) for entity in stock}
        other.ros = self.ros.copy(_NOTHING) if self.endpoints or self.ros.has_graph else _NO_NODES
        return other

    def announce(self, data: ParticipantData, at: Moment) -> None:
        if data.whole or not self.has_whole_announcement:
            self.data, self.vendor_id = data, data.vendor_id
            self.decoded = prefixes.announced_prefix(self.prefix, data)
            self.lease = int(data.lease * SECOND) if data.lease and 0 < data.lease < 2**31 else None
            self.default_period, self.uses_server = self._default_period(), self.role not in (None, "SIMPLE")
            if self.description:
                self.describe(self.description)
        self.announced = self.announced or at
        self.locators = tuple(dict.fromkeys((*self.locators, *data.unicast)))
        self.offers_shared_memory = self.vendor_id == vendors.FAST_DDS and any(
            map(prefixes.shared_memory_host_id, self.locators)
        )
        if self.lease is not None:
            self.stats.lease = self.lease

    def note_handshake(self, message: security.Handshake, at: Moment) -> None:
        self.handshakes = known = self.handshakes if isinstance(self.handshakes, dict) else {}
        known.setdefault((message.destination, message.kind), (message, at))

    def describe(self, description: ParticipantData) -> None:
        """Add what SPDP does not carry. The description may come before the announcement or after it."""
        self.description = description
        if self.data:
            self.data = replace(
                self.data,
                name=description.name,
                pid=description.pid,
                program=description.program,
                is_service=self.data.is_service or description.is_service,
            )

    @property
    def all_endpoints(self) -> dict[int, Endpoint]:
        """The application's endpoints, and the vendor's own."""
        return {**self.endpoints, **self.stock_endpoints}

    @property
    def last(self) -> Moment:
        """The last sign of life of the participant. Packets that follow its disposal do not count."""
        return self._last or self.disposed or max(self.seen, Moment(self.stats.last, self.stats.last_frame))

    @property
    def name(self) -> str | None:
        return self.data.name if self.data else None

    @property
    def own_name(self) -> str | None:
        """A name that says which program this is.

        ROS 2 announces the enclave as the name, and many nodes share that, so it does not count.
        """
        if self.data is None or self.data.is_service:
            return None
        enclave = ros.user_data_fields(self.data.user_data).get("enclave")
        if self.name and self.name.startswith(f"{self.data.program} <"):  # OpenSplice's default: the program and pid
            return None
        return None if self.name in ("/", *vendors.of(self.vendor_id).stock_names, enclave) else self.name

    @property
    def is_service(self) -> bool:
        """Whether the participant is only a service of the vendor.

        With OpenSplice's SquashParticipants, such a service holds the applications' endpoints.
        """
        return not self.endpoints and bool(self.stock_endpoints or (self.data and self.data.is_service))

    @property
    def nodes(self) -> list[str]:
        """Every ROS 2 node that the participant has ever carried. Its last list, at shutdown, is empty."""
        return self.ros.names

    @property
    def by_topic(self) -> dict[tuple[str, str | None], list[Endpoint]]:
        """In a snapshot: the participant's endpoints, by their kind and their topic."""
        if self._by_topic is None:
            self._by_topic = {}
            for endpoint in self.endpoints.values():
                self._by_topic.setdefault((endpoint.kind, endpoint.topic), []).append(endpoint)
        return self._by_topic

    def readers(self, topic: str | None) -> list[Endpoint]:
        return self.by_topic.get(("reader", topic), [])

    @property
    def is_ros(self) -> bool:
        return bool(
            self.ros.has_graph or self.nodes or (self.data and "enclave" in ros.user_data_fields(self.data.user_data))
        )

    @property
    def has_whole_announcement(self) -> bool:
        """Whether the capture holds an announcement of this participant that the snap length did not cut."""
        return self.data is not None and self.data.whole

    @property
    def is_secured(self) -> bool:
        return bool(self.data and self.data.secured)

    @property
    def pid(self) -> int | None:
        return (self.data.pid if self.data else None) or self.decoded.pid

    @property
    def pid_low16(self) -> int | None:
        return self.decoded.pid_low16

    @property
    def machine_id(self) -> str | None:
        return self.data.machine_id if self.data else None

    @property
    def role(self) -> str | None:
        """Fast DDS's part in discovery: SIMPLE, CLIENT, SUPER_CLIENT, SERVER or BACKUP."""
        return self.data.properties.get("PARTICIPANT_TYPE") if self.data else None

    @property
    def is_server(self) -> bool:
        return self.role in ("SERVER", "BACKUP") or self.prefix[3:] == b"_EPROSIMA"

    @property
    def is_tool(self) -> bool:
        """Whether this is a short-lived tool, such as the `ros2` command or its daemon.

        ROS 2 hides nodes whose names start with `_`.
        """
        if self.nodes:
            return all(node.rpartition("/")[2].startswith(("_", "launch_ros_")) for node in self.nodes)
        named = any("/_ros2cli_" in (endpoint.topic or "") for endpoint in self.endpoints.values())
        return named or bool(self.data and self.data.program in ("ros2", "_ros2_daemon"))

    @property
    def stack(self) -> str:
        version = self.data.version if self.data else None
        return f"{vendors.name(self.vendor_id)} {version or ''}".strip()

    @property
    def title(self) -> str:
        """The participant's first ROS 2 node, else its own name, else its program. Empty if it has none of those."""
        if self.is_service:
            return self.name or "service"
        names = self.nodes or [self.own_name or (self.data and self.data.program) or ""]
        return f"{names[0]} +{len(names) - 1}" if len(names) > 1 else names[0]

    @property
    def hex(self) -> str:
        """The GUID prefix as the report writes it."""
        return self.prefix.hex()

    @property
    def label(self) -> str:
        """How messages name the participant."""
        if not (self._label and self._last):  # only a snapshot's cannot change
            self._label = f"{title} ({self.prefix.hex()})" if (title := self.title) else self.prefix.hex()
        return self._label

    def together(self, other: "Participant") -> bool:
        """Whether both participants were alive at the same time.

        A participant counts as alive between two of its announcements.
        """
        return self.clock == other.clock and self.seen.time <= other.alive_until and other.seen.time <= self.alive_until

    @property
    def alive_until(self) -> int:
        """The time of the participant's last sign of life, plus one announcement period if it is still alive."""
        return self.last.time + (self.period if self.state == "alive" else 0)

    @property
    def period(self) -> int:
        """The longest time for which the participant may stay silent while it is healthy."""
        return max(self.stats.period, self.default_period)

    def _default_period(self) -> int:
        usual = vendors.of(self.vendor_id).announcement_period * SECOND
        return min(usual, (self.lease or usual) * 4 // 5)

    def precedes(self, other: "Participant") -> bool:
        return self.clock == other.clock and self.seen < other.seen and self.last.time <= other.seen.time + OVERLAP


_Timed = TypeVar("_Timed", Participant, Endpoint)


def _alive_until(member: Participant | Endpoint) -> int:
    if isinstance(member, Participant):
        return member.alive_until
    return min(member.last.time, member.participant.alive_until) if member.removed else member.participant.alive_until


def is_client(participant: Participant) -> bool:
    """Whether a participant finds its peers through a Discovery Server."""
    return participant.role in ("CLIENT", "SUPER_CLIENT")


def concurrent(members: Iterable[_Timed], side: Callable[[_Timed], Hashable]) -> list[_Timed]:
    """Return the participants or endpoints that were alive at the same time as one of another side.

    For example, the sides can be writers and readers. To save time, each is compared with only two of other sides:
    the earlier one that lasted longest, and the next one to start.
    """
    by_clock: dict[int, list[_Timed]] = defaultdict(list)
    for member in sorted(members, key=attrgetter("seen")):
        by_clock[member.participant.clock if isinstance(member, Endpoint) else member.clock].append(member)
    found: dict[_Timed, None] = {}
    for ordered in by_clock.values():
        longest: dict[Hashable, tuple[int, _Timed]] = {}  # of the two sides that lasted longest so far
        run: list[_Timed] = []  # the latest members, all of one side
        for member in ordered:
            own, rivals = side(member), []
            if run and side(run[0]) != own:
                rivals, run = run, []
            rivals += [rival for key, (_, rival) in longest.items() if key != own]
            met: list[_Timed] = [rival for rival in rivals if rival.together(member)]
            if met:
                found.update(dict.fromkeys(met))
                found[member] = None
            run.append(member)
            longest[own] = max(longest.get(own, (0, member)), (_alive_until(member), member), key=itemgetter(0))
            if len(longest) > 2:
                del longest[min(longest, key=lambda key: longest[key][0])]
    return sorted(found, key=attrgetter("seen"))
