"""eProsima Fast DDS. Its matching is in `EDP::valid_matching`."""

from construct import Bytes, Const, Flag, FormatField, Int8ub, Int16ul, PrefixedArray, Struct

from ..primitives import Guid, Types
from .vendor import Encoding, Matching, Ports, PrefixLayout, Vendor, Version, opaque_parameters, sample_identity

_ID = b"\x01\x0f"


def _statistics(t: Types) -> Struct:
    u64 = FormatField(t.order, "Q")
    return Struct("destination" / t.locator, "time" / t.time, "messages" / u64, "bytes" / u64, "bytes_high" / t.u16)


def _patterns_match_default(version: Version) -> bool:
    """The fix came with 2.14.6, 3.2.3 and 3.3.1. No 2.x announces its version, and all but the last lack the fix."""
    return version >= (3, 3, 1) or (3, 2, 3) <= version < (3, 3)


VENDOR = Vendor(
    _ID,
    "Fast DDS",
    aliases=("Fast RTPS", "eProsima"),
    prefix_layouts=(
        # Before 2.0.3 and 2.1.1, `random` is the pid's high half. The counter is 0 before 2.6.8 and in 2.7 to 2.10.1.
        PrefixLayout(
            "fast-dds",
            Struct(
                "vendor" / Const(_ID),
                "host_id" / Bytes(2),
                "pid_low16" / Int16ul,
                "random" / Bytes(2),
                "participant_id" / Int16ul,
                "reuse_counter" / Int16ul,
            ),
            process_bytes=8,
        ),
    ),
    parameters={
        0x8000: ("PRODUCT_VERSION", lambda t: Int8ub[4]),
        0x8002: ("PERSISTENCE_GUID", lambda t: Guid),
        0x8003: ("MACHINE_ID", lambda t: t.string),
        0x8005: ("DISABLE_POSITIVE_ACKS", lambda t: Flag),
        0x8006: ("DATA_SHARING", lambda t: PrefixedArray(t.u32, Bytes(8))),
        0x8007: ("NETWORK_CONFIGURATION", lambda t: t.u32),
        0x800F: ("RELATED_SAMPLE_IDENTITY", sample_identity),
        **opaque_parameters(0x8010, "ENDPOINT_QOS"),
        **opaque_parameters(0x8100, "WRITER_DATA_LIFECYCLE PUBLISH_MODE RELIABLE_WRITER WRITER_RESOURCE_LIMITS"),
        **opaque_parameters(0x8200, "READER_DATA_LIFECYCLE RELIABLE_READER READER_RESOURCE_LIMITS"),
        **opaque_parameters(0x8300, "WIRE_PROTOCOL_CONFIG"),
        **opaque_parameters(0x8400, "RPC_MORE_REPLIES"),
    },
    submessages={0x80: ("STATISTICS", _statistics)},
    entities={(0x00030073, 0x00030074): "Discovery Server virtual", (0x004000D2, None): "monitor service"},
    stock_names=("RTPSParticipant",),
    announcement_period=3,
    listens_only_at_own_locators=True,
    matching=Matching(
        untested_policies=frozenset(
            {"latency_budget", "destination_order", "access_scope", "coherent_access", "ordered_access"}
        ),
        patterns_match_patterns=True,
        patterns_match_default=_patterns_match_default,
        types="equal",
        reads_foreign_types=False,
        forces_type_validation=False,
        drops_unknown_parameters=False,
    ),
    encoding=Encoding(
        enums_are_primitive=True,
        reads_padded_member_lengths=False,
        xcdr1_wstring_counts_bytes=False,
        xcdr2_wstring_counts_bytes=False,
    ),
    encoding_known=lambda version: version >= (3,),
    ports=Ports(
        in_each_domain={2: "a Fast DDS Discovery Server that was started for the domain, from 3.2"},
        servers={11811: "UDP", 42100: "TCP"},
        below_base=400,
        kernel_may_pick_udp=False,
        how_to_fix="use a TCP transport_descriptor with listening_ports, in place of LARGE_DATA",
    ),
)
