"""SPDP and SEDP samples (RTPS 2.5, sections 8.5 and 9.6.3) as typed records."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from msgspec import Struct as Record
from msgspec.structs import replace

from . import vendors
from .parameters import PL_CDR_BE, PL_CDR_LE, Parameter, Pid, decode_parameter, split_parameters
from .primitives import ORDERS, Locator, Order
from .type_information import is_broken, type_ids

DEFAULT_LEASE = 100.0
#: The part of an OpenSplice GUID that all processes of one federation share.
FEDERATION = slice(4)
_GUID_SIZE = 16
_FRACTIONS_PER_NANOSECOND = 2**32 / 10**9
_MUST_UNDERSTAND, _VENDOR_SPECIFIC = 0x4000, 0x8000  # bits of a parameter's id
_STANDARD_PIDS = frozenset(map(int, Pid))
# Every announcement is searched for these. A plain number is much quicker to get than a member of an enum.
_GUID, _TOPIC, _TYPE, _USER_DATA = map(int, (Pid.ENDPOINT_GUID, Pid.TOPIC_NAME, Pid.TYPE_NAME, Pid.USER_DATA))
_UNICAST, _MULTICAST, _TYPE_INFORMATION = map(int, (Pid.UNICAST_LOCATOR, Pid.MULTICAST_LOCATOR, Pid.TYPE_INFORMATION))
_VENDOR_ID = int(Pid.VENDOR_ID)
_MULTICAST_PIDS: dict[int, int] = {
    Pid.UNICAST_LOCATOR: Pid.MULTICAST_LOCATOR,
    Pid.DEFAULT_UNICAST_LOCATOR: Pid.DEFAULT_MULTICAST_LOCATOR,
    Pid.METATRAFFIC_UNICAST_LOCATOR: Pid.METATRAFFIC_MULTICAST_LOCATOR,
}

RELIABILITY = {1: "best_effort", 2: "reliable", 3: "reliable"}  # 3 is the number that RTPS 2.0 gave it
DURABILITY = ("volatile", "transient_local", "transient", "persistent")
LIVELINESS = ("automatic", "manual_by_participant", "manual_by_topic")
OWNERSHIP = ("shared", "exclusive")
DESTINATION_ORDER = ("by_reception_timestamp", "by_source_timestamp")
ACCESS_SCOPE = ("instance", "topic", "group")
REPRESENTATION = ("xcdr1", "xml", "xcdr2")
HISTORY = ("keep_last", "keep_all")


class Parameters:
    """A parameter list, with each value decoded when it is asked for."""

    def __init__(self, data: bytes, order: Order, vendor: bytes) -> None:
        items, end = split_parameters(data, order)
        self._hold(items, end is not None, order, vendor)

    @classmethod
    def of(cls, items: Sequence[Parameter], whole: bool, order: Order, vendor: bytes) -> "Parameters":
        parameters = cls.__new__(cls)
        parameters._hold(items, whole, order, vendor)
        return parameters

    def _hold(self, items: Sequence[Parameter], whole: bool, order: Order, vendor: bytes) -> None:
        self.items, self.whole = items, whole
        self.order: Order = order
        self._by_pid = {item.pid: item for item in items}
        self.ids = self._by_pid.keys()
        self.vendor: bytes = vendor
        if _VENDOR_ID in self._by_pid:  # a relay's header names the relay's vendor
            self.vendor = self.get(_VENDOR_ID) or vendor

    def __contains__(self, pid: int) -> bool:
        return pid in self._by_pid

    def raw(self, pid: int) -> bytes | None:
        return item.value if (item := self._by_pid.get(pid)) else None

    def first_bytes(self, pid: int, size: int) -> bytes | None:
        """Return a value that is only bytes, such as a GUID. Most of them differ, so they are not worth caching."""
        item = self._by_pid.get(pid)
        return item.value[:size] if item and len(item.value) >= size else None

    def get(self, pid: int, default: Any = None) -> Any:
        if (item := self._by_pid.get(pid)) is None:
            return default
        decoded = decode_parameter(item, self.order, self.vendor)
        return decoded[1] if decoded else default

    def named(self, name: str) -> Any:
        """Return the value of a vendor's own parameter. Each vendor has other ids, so it is found by its name."""
        pid = _vendor_pids(self.vendor).get(name)
        return None if pid is None else self.get(pid)

    def locators(self, pid: int) -> tuple[Locator, ...]:
        """Return the locators at which something listens, in the standard's terms."""
        if pid not in self._by_pid:
            return ()
        if _MULTICAST_PIDS.get(pid) in self._by_pid:  # OpenDDS lists its groups among its unicast locators too
            groups = self.locators(_MULTICAST_PIDS[pid])
            return tuple(at for at in self._all_locators(pid) if at not in groups)
        return self._all_locators(pid)

    def _all_locators(self, pid: int) -> tuple[Locator, ...]:
        pid = int(pid)  # a plain number is quicker to compare
        return _locators(tuple([item for item in self.items if item.pid == pid]), self.order, self.vendor)


@lru_cache(maxsize=1024)  # a participant's endpoints mostly share theirs
def _locators(items: tuple[Parameter, ...], order: Order, vendor_id: bytes) -> tuple[Locator, ...]:
    vendor = vendors.of(vendor_id)
    decoded = filter(None, (decode_parameter(item, order, vendor_id) for item in items))
    found = (vendor.standard_locator(locator) for _, locator in decoded)
    return tuple(at for at in found if not vendor.placeholder_locator or str(at) != vendor.placeholder_locator)


@lru_cache(maxsize=64)
def _vendor_pids(vendor_id: bytes) -> dict[str, int]:
    return {name: pid for pid, (name, _) in vendors.of(vendor_id).parameters.items()}


def payload_parameters(payload: bytes, vendor: bytes) -> Parameters | None:
    """The parameters of a serialized payload. None if it is no parameter list, as when it is encrypted."""
    kind = int.from_bytes(payload[:2], "big")
    return Parameters(payload[4:], ORDERS[kind & 1], vendor) if kind in (PL_CDR_BE, PL_CDR_LE) else None


class ParticipantData(Record, frozen=True):
    """An SPDP announcement. If `whole` is false it was cut short, and an absent value proves nothing."""

    guid_prefix: bytes | None
    vendor_id: bytes
    whole: bool
    name: str | None
    version: str | None
    domain: int | None
    domain_tag: str
    lease: float | None
    discovery_unicast: tuple[Locator, ...]
    discovery_multicast: tuple[Locator, ...]
    user_unicast: tuple[Locator, ...]
    user_multicast: tuple[Locator, ...]
    user_data: bytes
    properties: dict[str, str]
    machine_id: str | None
    host_name: str | None
    pid: int | None
    program: str | None
    secured: bool
    builtin_endpoints: int
    """A bit for each built-in endpoint that it has."""
    receive_buffer: int | None
    flags: int
    """The participant's flags, whose meaning depends on the vendor."""
    is_service: bool
    """Whether the vendor's library made the participant, and not an application."""
    security_parameters: tuple[Parameter, ...]
    """The parameters of DDS Security, still serialized."""

    @property
    def version_numbers(self) -> tuple[int, ...]:
        """The version's numbers, for comparing. Empty if it announces none."""
        return tuple(map(int, re.findall(r"[0-9]{1,6}", self.version or "")[:3]))

    @property
    def unicast(self) -> tuple[Locator, ...]:
        return self.discovery_unicast + self.user_unicast


def parse_participant(parameters: Parameters) -> ParticipantData:
    """Read an SPDP announcement, or OpenSplice's description of a participant, which has parameters of that kind."""
    properties = dict(map(tuple, parameters.get(Pid.PROPERTY_LIST, ())))
    machine_id = parameters.named("MACHINE_ID")
    host_name = properties.get("__Hostname") or properties.get("dds.sys_info.hostname")
    # Fast DDS sends "name:number" up to 3.1, and its machine id from 3.2.
    if (physical := properties.get("fastdds.physical_data.host")) and physical != machine_id:
        host_name = physical.rpartition(":")[0] or physical
    version = None
    if product := parameters.named("PRODUCT_VERSION"):
        version = ".".join(map(str, product[:2])) + (chr(product[2]) if 97 <= product[2] <= 122 else f".{product[2]}")
    if (info := parameters.named("VERSION_INFO")) and "/" in info.text:
        node, version = info.text.split("/")[:2]
        host_name = host_name or node
    pid = next(filter(None, map(properties.get, _PID_PROPERTIES)), "") or str(parameters.named("PROCESS_ID"))
    program = next(filter(None, map(properties.get, _PROGRAM_PROPERTIES)), None) or parameters.named("EXECUTABLE")
    name, flags = parameters.get(Pid.ENTITY_NAME), info.flags if info else parameters.named("PARTICIPANT_FLAGS") or 0
    services = vendors.of(parameters.vendor).services
    guid = parameters.get(Pid.PARTICIPANT_GUID)
    return ParticipantData(
        guid_prefix=guid[:12] if guid else None,
        vendor_id=parameters.vendor,
        whole=parameters.whole,
        name=name or None,
        version=version,
        domain=parameters.get(Pid.DOMAIN_ID),
        domain_tag=parameters.get(Pid.DOMAIN_TAG, ""),
        lease=parameters.get(Pid.PARTICIPANT_LEASE_DURATION, DEFAULT_LEASE if parameters.whole else None),
        discovery_unicast=parameters.locators(Pid.METATRAFFIC_UNICAST_LOCATOR),
        discovery_multicast=parameters.locators(Pid.METATRAFFIC_MULTICAST_LOCATOR),
        user_unicast=parameters.locators(Pid.DEFAULT_UNICAST_LOCATOR),
        user_multicast=parameters.locators(Pid.DEFAULT_MULTICAST_LOCATOR),
        user_data=parameters.get(Pid.USER_DATA, b""),
        properties=properties,
        machine_id=machine_id or None,
        host_name=host_name or None,
        pid=int(pid) if pid.isascii() and pid.isdigit() and len(pid) <= 10 else None,
        program=program.replace("\\", "/").rpartition("/")[2] if program else None,
        secured=Pid.IDENTITY_TOKEN in parameters,
        builtin_endpoints=parameters.get(Pid.BUILTIN_ENDPOINT_SET, 0),
        receive_buffer=parameters.named("RECEIVE_BUFFER_SIZE"),
        flags=flags,
        is_service=bool(
            parameters.named("SERVICE_TYPE") or flags & services.network_flag or name in services.participant_names
        ),
        security_parameters=tuple([item for item in parameters.items if item.pid in _SECURITY_PIDS]),
    )


_SECURITY_PIDS = {Pid.IDENTITY_TOKEN, Pid.PERMISSIONS_TOKEN, Pid.PARTICIPANT_SECURITY_INFO}
_PID_PROPERTIES = ("__Pid", "fastdds.physical_data.process", "dds.sys_info.process_id")
_PROGRAM_PROPERTIES = ("__ProcessName", "dds.sys_info.executable_filepath")


class Qos(Record, frozen=True, cache_hash=True):
    """An endpoint's policies, with the wire's defaults filled in. Durations are seconds; None is infinite."""

    reliability: str
    """`best_effort` or `reliable`."""
    durability: str
    """`volatile`, `transient_local`, `transient` or `persistent`."""
    deadline: float | None
    """The longest time between two samples of an instance."""
    latency_budget: float | None
    """The delay that is acceptable."""
    liveliness: str
    """`automatic`, `manual_by_participant` or `manual_by_topic`."""
    liveliness_lease: float | None
    """The longest time between two signs that a writer is alive."""
    ownership: str
    """`shared` or `exclusive`."""
    destination_order: str
    """`by_reception_timestamp` or `by_source_timestamp`."""
    access_scope: str
    """The presentation's scope: `instance`, `topic` or `group`."""
    coherent_access: bool
    """Whether changes are presented in coherent sets."""
    ordered_access: bool
    """Whether changes are presented in their order."""
    representations: tuple[str, ...]
    """`xcdr1`, `xcdr2` or `xml`. A writer uses its first."""
    partitions: tuple[str, ...]
    """Names or patterns. Empty for the default partition."""
    lifespan: float | None
    """How long a sample stays valid."""
    disable_positive_acks: bool
    """Whether readers report only what they lack."""
    history: str | None
    """`keep_last` or `keep_all`. It is no part of matching, and not every vendor announces it."""
    depth: int | None
    """How many samples of each instance `keep_last` keeps."""


#: The fields of `Qos` that are durations and take part in matching.
DURATIONS = ("deadline", "latency_budget", "liveliness_lease")


class TypeConsistency(Record, frozen=True):
    """What a reader asks of a writer's type (XTypes 1.3, section 7.6.3.4)."""

    allows_coercion: bool = True
    ignores_sequence_bounds: bool = True
    ignores_string_bounds: bool = True
    ignores_member_names: bool = False
    prevents_widening: bool = False
    forces_validation: bool = False


class TypeParameter(Record, frozen=True):
    """A parameter that describes a type, still serialized."""

    name: str
    value: bytes
    order: Order


class EndpointData(Record, frozen=True, gc=False):
    """A SEDP announcement, but for its GUID.

    `qos` is None if it was cut short, since an absent policy then proves nothing.
    """

    topic: str | None
    type: str | None
    qos: Qos | None
    unicast: tuple[Locator, ...]
    multicast: tuple[Locator, ...]
    user_data: bytes
    type_ids: frozenset[bytes]
    """The minimal and the complete hash of its type, if it announces them."""
    has_type_information: bool
    has_broken_type_information: bool
    type_parameter: TypeParameter | None
    type_consistency: TypeConsistency
    compression: int
    """Connext's mask of the algorithms that a writer uses or a reader takes."""
    nanosecond_durations: bool
    """Whether the endpoint's durations were written in nanoseconds instead of fractions of a second.

    `qos` has the true values.
    """
    unknown_parameter: int | None
    """The id of a parameter that receivers must understand, and that no specification defines."""
    content_filter: str | None
    """A reader's filter expression. Its literals can be secrets."""
    ownership_strength: int | None
    sample_limit: int | None
    """How many samples its history can hold, if it announces a resource limit."""
    data_sharing: frozenset[bytes]
    """Fast DDS passes samples through shared memory between endpoints that have one of these ids in common."""
    filtered: bool
    """Whether this is a reader with a content filter or a time filter, which is not sent every sample."""
    is_stock: bool
    """Whether the vendor's library made the endpoint, and not an application."""
    federation: bytes
    """For OpenSplice, the start of its GUID, which names the group of processes that it belongs to. Else empty."""
    parameter_ids: frozenset[int]
    """The settings that it spells out. Any other policy has its default."""


def _named(names: tuple[str, ...], value: int) -> str:
    return names[value] if value < len(names) else str(value)


def as_nanoseconds(seconds: float) -> float:
    """Return what a duration means if its second word, which was read as a fraction, counts nanoseconds."""
    if seconds == math.inf:
        return seconds
    whole, fraction = divmod(seconds, 1)
    return round(whole + fraction * _FRACTIONS_PER_NANOSECOND, 8)


def as_fraction(seconds: float) -> float:
    """Return the value that a peer gets if it reads a duration's nanoseconds as a fraction of a second."""
    whole, fraction = divmod(seconds, 1)
    return whole + fraction / _FRACTIONS_PER_NANOSECOND


def _qos(parameters: Parameters, is_writer: bool, nanoseconds: bool) -> Qos:
    def duration(seconds: float) -> float | None:
        if seconds == math.inf:
            return None
        # A second word of 10**9 or more cannot be nanoseconds, whoever wrote it.
        return as_nanoseconds(seconds) if nanoseconds and seconds % 1 * _FRACTIONS_PER_NANOSECOND < 1 else seconds

    get = parameters.get
    reliability, liveliness = get(Pid.RELIABILITY), get(Pid.LIVELINESS)
    presentation, history = get(Pid.PRESENTATION), get(Pid.HISTORY)
    kind = reliability.kind if reliability else 2 if is_writer else 1
    return Qos(
        reliability=RELIABILITY.get(kind, str(kind)),
        durability=_named(DURABILITY, get(Pid.DURABILITY, 0)),
        deadline=duration(get(Pid.DEADLINE, math.inf)),
        latency_budget=duration(get(Pid.LATENCY_BUDGET, 0.0)),
        liveliness=_named(LIVELINESS, liveliness.kind if liveliness else 0),
        liveliness_lease=duration(liveliness.lease_duration) if liveliness else None,
        ownership=_named(OWNERSHIP, get(Pid.OWNERSHIP, 0)),
        destination_order=_named(DESTINATION_ORDER, get(Pid.DESTINATION_ORDER, 0)),
        access_scope=_named(ACCESS_SCOPE, presentation.access_scope if presentation else 0),
        coherent_access=bool(presentation and presentation.coherent_access),
        ordered_access=bool(presentation and presentation.ordered_access),
        representations=tuple(_named(REPRESENTATION, value) for value in get(Pid.DATA_REPRESENTATION) or (0,)),
        partitions=tuple(get(Pid.PARTITION, ())),
        lifespan=duration(get(Pid.LIFESPAN, math.inf)),
        disable_positive_acks=bool(get(0x8005)),
        history=_named(HISTORY, history.kind) if history else None,
        depth=history.depth if history and history.kind == 0 else None,
    )


def _type_parameter(parameters: Parameters) -> TypeParameter | None:
    for pid, name in _type_pids(parameters.vendor):
        if pid in parameters.ids and (value := parameters.raw(pid)):
            return TypeParameter(name, value, parameters.order)
    return None


@lru_cache(maxsize=64)
def _type_pids(vendor_id: bytes) -> list[tuple[int, str]]:
    """The parameters in which a vendor may describe a type, the preferred one first."""
    pids = _vendor_pids(vendor_id) | {"TYPE_OBJECT": Pid.TYPE_OBJECT.value}
    return [(pids[name], name) for name in ("COMPRESSED_TYPE_OBJECT", "TYPE_OBJECT", "TYPECODE") if name in pids]


def _type_consistency(policy: Any) -> TypeConsistency:
    if policy is None:
        return TypeConsistency()
    return TypeConsistency(
        allows_coercion=bool(policy.kind),
        ignores_sequence_bounds=bool(policy.ignore_sequence_bounds),
        ignores_string_bounds=bool(policy.ignore_string_bounds),
        ignores_member_names=bool(policy.ignore_member_names),
        prevents_widening=bool(policy.prevent_type_widening),
        forces_validation=bool(policy.force_type_validation),
    )


def _compression(parameters: Parameters) -> int:
    """Connext appends its mask to the list of data representations."""
    if not vendors.of(parameters.vendor).matching.compression or Pid.DATA_REPRESENTATION not in parameters:
        return 0
    start = 4 + (len(parameters.get(Pid.DATA_REPRESENTATION, ())) + 1) // 2 * 4
    mask = (parameters.raw(Pid.DATA_REPRESENTATION) or b"")[start : start + 4]
    return int.from_bytes(mask, "little" if parameters.order == "<" else "big")


def _is_stock(parameters: Parameters, participant: ParticipantData | None) -> bool:
    """Besides its own topics, OpenSplice makes up a reader for each transient topic, to fill its own store."""
    services = vendors.of(parameters.vendor).services
    if not services.types:
        return False
    promises_id = participant is not None and participant.flags & services.endpoint_id_flag
    is_made_up = promises_id and parameters.whole and parameters.named("ENDPOINT_GID") is None
    return bool(is_made_up or parameters.get(Pid.TYPE_NAME, "").startswith(services.types))


def _sample_limit(limits: Any) -> int | None:
    """Return the lowest limit on samples. A value that is not positive means no limit."""
    counts = (limits.max_samples, limits.max_samples_per_instance) if limits else ()
    return min((count for count in counts if count > 0), default=None)


def parse_endpoint(parameters: Parameters, is_writer: bool, participant: ParticipantData | None = None) -> EndpointData:
    """`participant` is the announcement of the endpoint's owner, which can say how durations are written."""
    order, vendor, flags = parameters.order, parameters.vendor, participant.flags if participant else 0
    setting_pids, type_information = _setting_pids(vendor), parameters.raw(_TYPE_INFORMATION)
    settings = tuple([item for item in parameters.items if item.pid in setting_pids])
    data = replace(
        _from_settings(settings, tuple(parameters.ids), parameters.whole, order, vendor, is_writer, flags),
        topic=parameters.get(_TOPIC),
        type=parameters.get(_TYPE),
        unicast=parameters.locators(_UNICAST),
        multicast=parameters.locators(_MULTICAST),
        user_data=parameters.get(_USER_DATA, b""),
        type_ids=type_ids(type_information or b"", order),
        has_type_information=type_information is not None,
        has_broken_type_information=type_information is not None and is_broken(type_information, order),
        type_parameter=_type_parameter(parameters),
        is_stock=_is_stock(parameters, participant),
        federation=(endpoint_guid(parameters) or b"")[FEDERATION] if vendor == vendors.OPENSPLICE else b"",
    )
    return _one_of_its_kind(data)


@lru_cache(maxsize=256)
def _one_of_its_kind(data: EndpointData) -> EndpointData:
    """Return one object for equal announcements, to save memory. Every ROS 2 node has some of those."""
    return data


def endpoint_guid(parameters: Parameters) -> bytes | None:
    """Return the GUID of the endpoint that an announcement is about."""
    return parameters.first_bytes(_GUID, _GUID_SIZE) or parameters.first_bytes(Pid.KEY_HASH, _GUID_SIZE)


@lru_cache(maxsize=64)
def _setting_pids(vendor_id: bytes) -> set[int | None]:
    """The ids of the parameters that `_from_settings` reads."""
    names = (
        "RELIABILITY DURABILITY DEADLINE LATENCY_BUDGET LIVELINESS OWNERSHIP HISTORY DESTINATION_ORDER PRESENTATION"
        " DATA_REPRESENTATION PARTITION LIFESPAN TYPE_CONSISTENCY CONTENT_FILTER_PROPERTY OWNERSHIP_STRENGTH"
        " RESOURCE_LIMITS TIME_BASED_FILTER"
    )
    return {*(Pid[name].value for name in names.split()), 0x8005, _vendor_pids(vendor_id).get("DATA_SHARING")}


@lru_cache(maxsize=1024)  # a system has few distinct settings
def _from_settings(
    settings: tuple[Parameter, ...],
    ids: tuple[int, ...],
    whole: bool,
    order: Order,
    vendor_id: bytes,
    is_writer: bool,
    participant_flags: int,
) -> EndpointData:
    """Read the part of an announcement that many endpoints have in common. `ids` are those of all its parameters."""
    parameters, vendor = Parameters.of(settings, whole, order, vendor_id), vendors.of(vendor_id)
    nanoseconds = vendor.nanosecond_durations and not participant_flags & vendor.standard_durations_flag
    content_filter = parameters.get(Pid.CONTENT_FILTER_PROPERTY)
    unknown = (pid for pid in ids if _MUST_UNDERSTAND <= pid < _VENDOR_SPECIFIC and pid not in _STANDARD_PIDS)
    return EndpointData(
        topic=None,
        type=None,
        qos=_qos(parameters, is_writer, nanoseconds) if whole else None,
        unicast=(),
        multicast=(),
        user_data=b"",
        type_ids=frozenset(),
        has_type_information=False,
        has_broken_type_information=False,
        type_parameter=None,
        type_consistency=_type_consistency(parameters.get(Pid.TYPE_CONSISTENCY)),
        compression=_compression(parameters),
        nanosecond_durations=nanoseconds,
        unknown_parameter=min(unknown, default=None),
        content_filter=content_filter.expression if content_filter else None,
        ownership_strength=parameters.get(Pid.OWNERSHIP_STRENGTH),
        sample_limit=_sample_limit(parameters.get(Pid.RESOURCE_LIMITS)) if not is_writer else None,
        data_sharing=frozenset(parameters.named("DATA_SHARING") or ()),
        filtered=Pid.CONTENT_FILTER_PROPERTY in parameters or bool(parameters.get(Pid.TIME_BASED_FILTER)),
        is_stock=False,
        federation=b"",
        parameter_ids=frozenset(ids),
    )


def serialized_key(payload: Parameters | None) -> bytes | None:
    """Return the GUID that a disposal is about, if it is in the payload and not in a key hash. Cyclone sends it so."""
    if payload is None:
        return None
    return payload.first_bytes(_GUID, _GUID_SIZE) or payload.first_bytes(Pid.PARTICIPANT_GUID, _GUID_SIZE)
