"""The facts in which DDS implementations differ. Each default is what the specifications say."""

from collections.abc import Callable
from typing import Literal, TypeAlias

from construct import Construct, GreedyBytes, Struct
from msgspec import Struct as Record

from ..primitives import Guid, Locator, Types

#: The name and the schema of a vendor's own parameters or submessages, by their id.
Layouts: TypeAlias = dict[int, tuple[str, Callable[[Types], Construct]]]
Version: TypeAlias = tuple[int, ...]


class PrefixLayout(Record, frozen=True):
    """One way in which a vendor generates a GUID prefix."""

    name: str
    schema: Struct
    process_bytes: int | None = None
    """How many leading bytes the participants of one process share."""
    shared_by: str = "one process"
    """Who shares those bytes, in words."""


class Matching(Record, frozen=True):
    """How a vendor decides whether a writer and a reader match."""

    untested_policies: frozenset[str] = frozenset({"disable_positive_acks"})
    """The fields of `Qos` that the vendor does not compare."""
    any_representation: bool = False
    """Whether any of the writer's data representations may match, and not only its first."""
    wildcards: str = "*?["
    """The characters that make a partition name a pattern."""
    patterns_match_patterns: bool = False
    patterns_match_default: Callable[[Version], bool] = lambda version: True
    """Whether a pattern such as `*` matches an endpoint that names no partition. An unknown version is `()`."""
    types: Literal["assignable", "equal"] = "assignable"
    """What the vendor requires of two types when both endpoints describe theirs."""
    reads_foreign_types: bool = True
    """Whether the vendor uses other vendors' type information. If not, it compares only the names of their types."""
    compares_keys: bool = True
    """Whether a key member must be a key in both types. If not, it is enough that both types have the member."""
    compares_ids_of_names: bool = True
    """Two members of mutable types that have one name must have one id."""
    tests_highest_key_values: bool = True
    """The reader's enum must have every value of a key, even those above its own highest."""
    has_xtypes_1_2: bool = True
    """It wants equal ids for members that are paired by position, and equal types where a final one is nested."""
    refuses_flawed_types: Callable[[Version], bool] = lambda version: False
    """Whether it refuses a TypeObject that breaks a rule on flags, although it could be read."""
    drops_broken_type_information: bool = False
    """It ignores an announcement whose type information is not XCDR2."""
    misreads_infinite: bool = False
    """The versions that announce type information take a peer's spelt-out infinite duration for a finite one."""
    reverses_liveliness_lease: bool = False
    """Where the kinds of liveliness are equal, it wants the writer's lease to be at least the reader's."""
    equal_policies: frozenset[str] = frozenset()
    """Fields of `Qos` that it wants equal, where the standard lets the writer offer more."""
    compression: tuple[str, ...] = ()
    """The algorithms, by bit, with which it can compress payloads. A reader must take the writer's."""
    forces_type_validation: bool = True
    """Whether the vendor honours a reader's demand that the writer describe its type."""
    drops_unknown_parameters: bool = True
    """Whether the vendor ignores an announcement that has an unknown parameter with the must-understand bit."""


class Encoding(Record, frozen=True):
    """Where a vendor's payloads depart from XTypes 1.3, section 7.4."""

    delimits_collections: bool = True
    """In XCDR2, a DHEADER stands before a collection whose elements are not primitive."""
    enums_are_primitive: bool = False
    """Whether enums and bitmasks count as primitive for `delimits_collections`."""
    restores_alignment: bool = True
    """In XCDR1, alignment counts from the old origin again after an optional or a mutable member."""
    pads_member_lengths: bool = False
    """In XCDR1, the length of a mutable type's member takes in the padding behind it."""
    reads_padded_member_lengths: bool = True
    may_align_from_header: bool = False
    """In XCDR1, some of its versions count alignment from the encapsulation header, and not from behind it."""
    xcdr1_wchar_size: int = 2
    xcdr1_wstring_counts_bytes: bool = True
    xcdr2_wstring_counts_bytes: bool = True


class Ports(Record, frozen=True):
    """The ports that a vendor uses besides those of the standard mapping."""

    in_each_domain: dict[int, str] = {}
    """What each of these ports is for, by its offset from the domain's first port."""
    servers: dict[int, str] = {}
    """The protocol of each default port of its discovery server, which is the same in every domain."""
    below_base: int = 0
    """How many ports below the base it hands to readers that ask for a port of their own."""
    kernel_may_pick_udp: bool = True
    picked_port_is_shared: bool = False
    """When the kernel picks, one port serves both discovery and user data."""
    how_to_fix: str = "configure fixed unicast ports"
    """What to change so that the kernel picks no port."""


class Services(Record, frozen=True):
    """The participants and topics that a vendor adds to an application's."""

    types: tuple[str, ...] = ()
    """How the type names of its own topics start."""
    participant_names: tuple[str, ...] = ()
    """The usual names of its own participants. Not all of them announce a service type."""
    network_flag: int = 0
    """The bit in a participant's flags that marks the service which sends for all the other participants."""
    endpoint_id_flag: int = 0
    """The bit by which a participant promises an ENDPOINT_GID for each endpoint that it did not make up itself."""
    shutdown_time: int = 0
    """For how many seconds its services may outlive the last application. They then end with no disposal."""


class Vendor(Record, frozen=True):
    """A DDS implementation."""

    id: bytes
    name: str
    aliases: tuple[str, ...] = ()

    prefix_layouts: tuple[PrefixLayout, ...] = ()
    """The vendor's layouts of GUID prefixes, in the order in which to try them."""
    instance_for_each_domain: bool = False
    """Whether a process picks new leading bytes for each domain, and packs that domain's participants into one
    message.
    """
    parameters: Layouts = {}
    inline_parameters: Layouts = {}
    """Ids that mean something else in inline QoS than in discovery data."""
    submessages: Layouts = {}
    entities: dict[tuple[int, int | None], str] = {}
    """What its own built-in writers and readers are for, by their entity ids."""
    stock_names: tuple[str, ...] = ()
    """The names that it gives a participant when the user gives none."""

    version_by_flags: Callable[[int], Version | None] = lambda flags: None
    """The latest version that a participant with these flags can have, if it announces none."""

    standard_locator: Callable[[Locator], Locator] = lambda locator: locator
    """Rewrites a locator of one of its own kinds with the kinds that `Locator` knows."""
    placeholder_locator: str | None = None
    """A default locator that it announces only because one is required. Nothing listens there."""
    nanosecond_durations: bool = False
    """The second word of a duration in QoS counts nanoseconds, where RTPS counts 2**-32 seconds."""
    standard_durations_flag: int = 0
    """The bit of its PARTICIPANT_FLAGS by which a participant says that it writes durations as RTPS does."""

    announcement_period: int = 30
    """The default number of seconds between two SPDP announcements, at the most."""
    only_announcements_renew_lease: bool = False
    """Whether the vendor renews a peer's lease only on SPDP announcements, and not on other messages."""
    sends_info_dst: bool = True
    """Whether the vendor's ACKNACKs name the participant that they are for."""

    numbers_announcements: bool = False
    """Each SPDP announcement has the next sequence number, so number 1 shows that the participant has just started."""
    offers_one_when_empty: bool = False
    """In a HEARTBEAT that has no INFO_DST and wants an answer, a writer that has written nothing offers number 1."""
    announces_no_endpoints: bool = True
    """A discovery writer with nothing to announce says so in a HEARTBEAT."""
    sends_group_order: bool = True
    """With a presentation scope of group, its writers tell each sample's place in the group."""
    waits_for_group_order: Callable[[Version], bool] = lambda version: False
    """With that scope and ordered access, its readers give the application no sample that lacks its place."""
    listens_only_at_own_locators: bool = False
    """A reader that announces locators of its own takes no sample that comes to its participant's default port."""
    needs_serialized_keys: bool = False
    """Its readers drop a dispose or an unregister that has only the digest of its key."""

    services: Services = Services()
    ports: Ports = Ports()
    matching: Matching = Matching()
    encoding: Encoding = Encoding()
    encoding_known: Callable[[Version], bool] = lambda version: False
    """Whether `encoding` was seen or read in the source for a version, and is not only assumed."""
    service_headers: tuple[tuple[int, int], ...] = ((0, 0),)
    """The sizes of what its ROS 2 middleware may put before a request and before a response, the default first."""


def opaque_parameters(first: int, names: str) -> Layouts:
    """Describe parameters with consecutive ids, whose values stay bytes. A dash skips an id."""
    return {pid: (name, lambda t: GreedyBytes) for pid, name in enumerate(names.split(), first) if name != "-"}


def sample_identity(t: Types) -> Struct:
    return Struct("guid" / Guid, "sn" / t.sequence_number)
