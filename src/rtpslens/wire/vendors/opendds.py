"""OpenDDS. Its matching is in `DCPS_Utils.cpp` and `Sedp::match_continue`."""

from construct import Bytes, Const, Flag, Int16ub, Struct

from ..primitives import Guid
from .vendor import Encoding, Matching, Ports, PrefixLayout, Vendor, opaque_parameters

_ID = b"\x01\x03"
#: The bit of PARTICIPANT_FLAGS that every version from 3.15 on sets.
_DIRECTED_HEARTBEAT = 0x2

VENDOR = Vendor(
    _ID,
    "OpenDDS",
    prefix_layouts=(
        PrefixLayout(
            "opendds", Struct("vendor" / Const(_ID), "mac" / Bytes(6), "pid_low16" / Int16ub, "counter" / Int16ub), 10
        ),
    ),
    parameters={
        0xB001: ("OPENDDS_LOCATOR", lambda t: Struct("transport" / t.string, "data" / t.octets)),
        0xB002: ("ASSOCIATED_WRITER", lambda t: Guid),
        **opaque_parameters(0xB003, "ICE_GENERAL ICE_CANDIDATE"),
        0xB005: ("PARTICIPANT_FLAGS", lambda t: t.u32),
        0xB006: ("RELAY_APPLICATION_PARTICIPANT", lambda t: Flag),
        0xB007: ("SPDP_USER_TAG", lambda t: t.u32),
    },
    submessages={0xB1: ("USER_TAG", lambda t: Struct("tag" / t.u32))},
    placeholder_locator="udp/127.0.0.1:12345",  # each endpoint announces its real locators
    nanosecond_durations=True,
    standard_durations_flag=0x8,
    version_by_flags=lambda flags: None if flags & _DIRECTED_HEARTBEAT else (3, 14),
    only_announcements_renew_lease=True,
    numbers_announcements=True,
    offers_one_when_empty=True,
    matching=Matching(
        untested_policies=frozenset({"destination_order", "disable_positive_acks"}), any_representation=True
    ),
    encoding=Encoding(may_align_from_header=True),  # before 3.14, unless DCPSRTISerialization was set
    ports=Ports(
        in_each_domain={2: "OpenDDS's SEDP multicast"},
        how_to_fix="from 3.29 set SedpPortMode and PortMode to probe; before that, put ports in SedpLocalAddress and"
        " local_address",
    ),
)
