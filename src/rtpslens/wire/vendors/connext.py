"""RTI Connext. Its source is closed, so these facts come from recordings of 6.1 and from Wireshark's dissector."""

from construct import Bytes, Flag, Int8ub, Int32ub, Struct

from ..primitives import TCP_V4, Guid, Locator
from .vendor import Encoding, Matching, PrefixLayout, Vendor, opaque_parameters, sample_identity

_TCP_KINDS = range(8, 12)  # TCP and TLS over IPv4, each for a LAN and for a WAN


def _standard_locator(locator: Locator) -> Locator:
    """A TCP locator keeps the TCP port in its address, behind two bytes of ones. Its own port is a logical one."""
    if locator.kind in _TCP_KINDS and locator.address[8:10] == b"\xff\xff":
        return Locator(TCP_V4, int.from_bytes(locator.address[10:12], "big"), bytes(12) + locator.address[12:])
    return locator


VENDOR = Vendor(
    b"\x01\x01",
    "Connext",
    aliases=("RTI", "RTI Connext"),
    prefix_layouts=(PrefixLayout("connext-ip", Struct("address" / Bytes(4), "pid" / Int32ub, "counter" / Int32ub), 8),),
    parameters={
        **opaque_parameters(0x8004, "TYPECODE - LOCATOR_FILTER_LIST UNICAST_LOCATOR_EX - EXPECTS_VIRTUAL_HEARTBEAT"),
        **opaque_parameters(0x8010, "TRANSPORT_INFO_LIST DIRECT_COMMUNICATION - - TOPIC_QUERY_PUBLICATION"),
        **opaque_parameters(0x8018, "ENDPOINT_SECURITY_ATTRIBUTES SAMPLE_SIGNATURE"),
        **opaque_parameters(0x8021, "COMPRESSED_TYPE_OBJECT END_COHERENT_SET END_GROUP_COHERENT_SET"),
        **opaque_parameters(0x8024, "COHERENT_SAMPLE_COUNT"),
        0x8000: ("PRODUCT_VERSION", lambda t: Int8ub[4]),
        0x8001: ("PLUGIN_PROMISCUITY", lambda t: t.u32),
        0x8002: ("VIRTUAL_GUID", lambda t: Guid),
        0x8003: ("SERVICE_KIND", lambda t: t.u32),
        0x8005: ("DISABLE_POSITIVE_ACKS", lambda t: Flag),
        0x800A: ("ROLE_NAME", lambda t: t.string),
        0x800B: ("ACK_KIND", lambda t: t.u32),
        0x800E: ("PEER_HOST_EPOCH", lambda t: t.u32),
        0x800F: ("RTI_DOMAIN_ID", lambda t: t.u32),
        0x8015: ("PROPERTY_CHANGE_EPOCH", lambda t: t.sequence_number),
        0x8016: ("REACHABILITY_LEASE_DURATION", lambda t: t.duration),
        0x8017: ("VENDOR_BUILTIN_ENDPOINT_SET", lambda t: t.u32),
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
        0x81: ("DATA_FRAG_SESSION", lambda t: Struct()),
        0x82: ("UDP_WAN_BINDING_PING", lambda t: Struct()),
    },
    entities={(0x00020082, 0x00020087): "service request", (0x00020182, 0x00020187): "locator ping"},
    stock_names=("[ENTITY]",),
    standard_locator=_standard_locator,
    matching=Matching(reads_foreign_types=False, compression=("zlib", "bzip2", "LZ4")),
    encoding_known=lambda version: version < (7,),
    encoding=Encoding(
        flags_list_end=True,
        delimits_collections=False,
        restores_alignment=False,
        xcdr1_wchar_size=4,
        xcdr1_wstring_counts_bytes=False,
    ),
    # rmw_connextdds in its extended mode, its basic mode (DDS-RPC's headers), and its mode for Cyclone.
    service_headers=((0, 0), (29, 28), (16, 16)),
)
