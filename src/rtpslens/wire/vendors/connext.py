"""RTI Connext. Its source is closed, so these facts come from recordings of 6.1 and from Wireshark's dissector."""

from construct import Bytes, Flag, FormatField, GreedyBytes, If, Int8ub, Int32ub, PrefixedArray, Struct, this

from ..primitives import TCP_V4, EntityId, Guid, Locator, Types
from .vendor import Encoding, Matching, PrefixLayout, Vendor, sample_identity

_TCP_KINDS = range(8, 12)  # TCP and TLS over IPv4, each for a LAN and for a WAN


def _standard_locator(locator: Locator) -> Locator:
    """A TCP locator keeps the TCP port in its address, behind two bytes of ones. Its own port is a logical one."""
    if locator.kind in _TCP_KINDS and locator.address[8:10] == b"\xff\xff":
        return Locator(TCP_V4, int.from_bytes(locator.address[10:12], "big"), bytes(12) + locator.address[12:])
    return locator


def _channels(t: Types) -> Struct:
    """The channels of a writer that sends each sample to the locators whose filter it passes."""
    locator = Struct("kind" / t.u32, "address" / Bytes(12), "ipv4" / Int32ub, "port" / t.u32)
    channel = Struct("locators" / PrefixedArray(t.length, locator), "expression" / t.string)
    return Struct("count" / t.i32, "filter_name" / If(this.count, t.string), "channel" / channel[this.count])


def _signature(t: Types) -> Struct:
    return Struct("epoch" / FormatField(t.order, "q"), "nonce" / t.u32, "length" / t.u32, "signature" / GreedyBytes)


def _fragment_of_session(t: Types) -> Struct:
    return Struct(
        *("extra_flags" / t.u16, "octets_to_inline_qos" / t.u16, "reader_id" / EntityId, "writer_id" / EntityId),
        *("sn" / t.sequence_number, "virtual_sn" / t.sequence_number),
        *("first_fragment" / t.u32, "fragments" / t.u16, "fragment_size" / t.u16, "sample_size" / t.u32),
        "payload" / GreedyBytes,
    )


def _binding_ping(t: Types) -> Struct:
    """The Real-Time WAN transport sends this to open a NAT's binding."""
    is_long = this._params.flags & 0x02
    return Struct("port" / t.u32, "address" / If(is_long, Bytes(16)), "uuid" / If(is_long == 0, Bytes(9)))


VENDOR = Vendor(
    b"\x01\x01",
    "Connext",
    aliases=("RTI", "RTI Connext"),
    prefix_layouts=(PrefixLayout("connext-ip", Struct("address" / Bytes(4), "pid" / Int32ub, "counter" / Int32ub), 8),),
    parameters={
        0x8000: ("PRODUCT_VERSION", lambda t: Int8ub[4]),
        0x8001: ("PLUGIN_PROMISCUITY", lambda t: t.u32),
        0x8002: ("VIRTUAL_GUID", lambda t: Guid),
        0x8003: ("SERVICE_KIND", lambda t: t.u32),
        0x8004: ("TYPECODE", lambda t: GreedyBytes),
        0x8005: ("DISABLE_POSITIVE_ACKS", lambda t: Flag),
        0x8006: ("LOCATOR_FILTER_LIST", _channels),
        0x8007: (
            "UNICAST_LOCATOR_EX",
            lambda t: Struct("locator" / t.locator, "encapsulations" / PrefixedArray(t.u32, t.u16)),
        ),
        0x8009: ("EXPECTS_VIRTUAL_HEARTBEAT", lambda t: Flag),
        0x800A: ("ROLE_NAME", lambda t: t.string),
        0x800B: ("ACK_KIND", lambda t: t.u32),
        0x800E: ("PEER_HOST_EPOCH", lambda t: t.u32),
        0x800F: ("RTI_DOMAIN_ID", lambda t: t.u32),
        0x8010: (
            "TRANSPORT_INFO_LIST",
            lambda t: PrefixedArray(t.u32, Struct("class_id" / t.i32, "message_size_max" / t.i32)),
        ),
        0x8011: ("DIRECT_COMMUNICATION", lambda t: Flag),
        0x8014: ("TOPIC_QUERY_PUBLICATION", lambda t: Struct("enable" / Flag, "sessions" / t.length)),
        0x8015: ("PROPERTY_CHANGE_EPOCH", lambda t: FormatField(t.order, "q")),
        0x8016: ("REACHABILITY_LEASE_DURATION", lambda t: t.duration),
        0x8017: ("VENDOR_BUILTIN_ENDPOINT_SET", lambda t: t.u32),
        0x8018: ("ENDPOINT_SECURITY_ATTRIBUTES", lambda t: t.u32),
        0x8019: ("SAMPLE_SIGNATURE", _signature),
        0x8021: ("COMPRESSED_TYPE_OBJECT", lambda t: GreedyBytes),
        0x8022: ("END_COHERENT_SET", lambda t: t.sequence_number),
        0x8023: ("END_GROUP_COHERENT_SET", lambda t: t.sequence_number),
        0x8024: ("COHERENT_SAMPLE_COUNT", lambda t: t.u32),
    },
    inline_parameters={
        0x800F: ("RELATED_SAMPLE_IDENTITY", sample_identity),
        0x8010: ("RELATED_READER_GUID", lambda t: Guid),
        0x8011: ("SOURCE_GUID", lambda t: Guid),
        0x8012: ("RELATED_SOURCE_GUID", lambda t: Guid),
        0x8013: ("TOPIC_QUERY_GUID", lambda t: Guid),
    },
    submessages={
        0x80: ("RTI_CRC", lambda t: Struct("message_length" / t.u32, "checksum" / Bytes(4))),
        0x81: ("DATA_FRAG_SESSION", _fragment_of_session),
        0x82: ("UDP_WAN_BINDING_PING", _binding_ping),
    },
    entities={(0x00020082, 0x00020087): "service request", (0x00020182, 0x00020187): "locator ping"},
    stock_names=("[ENTITY]",),
    standard_locator=_standard_locator,
    matching=Matching(reads_foreign_types=False, has_xtypes_1_2=False, compression=("zlib", "bzip2", "LZ4")),
    waits_for_group_order=lambda version: (6,) <= version < (7,),
    encoding_known=lambda version: version < (7,),
    encoding=Encoding(
        pads_member_lengths=True,
        delimits_collections=False,
        restores_alignment=False,
        xcdr1_wchar_size=4,
        xcdr1_wstring_counts_bytes=False,
    ),
    # rmw_connextdds in its extended mode, its basic mode (DDS-RPC's headers), and its mode for Cyclone.
    service_headers=((0, 0), (29, 28), (16, 16)),
)
