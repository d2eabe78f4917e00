"""What numbers are called. A filter can use these names, so they are Wireshark's where it has one."""

from collections.abc import Iterable
from typing import NamedTuple

from ...wire import Kind, Pid, discovery, extensions, vendors

KINDS = {kind.value: kind.name for kind in Kind} | extensions.CONNEXT_KINDS
PIDS = {pid.value: f"PID_{pid.name}" for pid in Pid}
VENDORS = {int.from_bytes(vendor, "big"): name for vendor, name in vendors.NAMES.items()}


class BuiltIn(NamedTuple):
    """A built-in writer."""

    name: str
    topic: str
    letter: str
    """What the packet list puts after DATA."""


_BUILT_IN = {
    0x000100C2: ("BUILTIN_PARTICIPANT", "DCPSParticipant", "p"),
    0x000002C2: ("BUILTIN_TOPIC", "DCPSTopic", "t"),
    0x000003C2: ("BUILTIN_PUBLICATIONS", "DCPSPublication", "w"),
    0x000004C2: ("BUILTIN_SUBSCRIPTIONS", "DCPSSubscription", "r"),
    0x000200C2: ("P2P_BUILTIN_PARTICIPANT_MESSAGE", "DCPSParticipantMessage", "m"),
    0x000201C3: ("P2P_BUILTIN_PARTICIPANT_STATELESS", "DCPSParticipantStatelessMessage", "s"),
    0xFF0101C2: ("SPDP_RELIABLE_BUILTIN_PARTICIPANT_SECURE", "DCPSParticipantsSecure", "P"),
    0xFF0003C2: ("SEDP_BUILTIN_PUBLICATIONS_SECURE", "DCPSPublicationsSecure", "W"),
    0xFF0004C2: ("SEDP_BUILTIN_SUBSCRIPTIONS_SECURE", "DCPSSubscriptionsSecure", "R"),
    0xFF0200C2: ("P2P_BUILTIN_PARTICIPANT_MESSAGE_SECURE", "DCPSParticipantMessageSecure", "M"),
    0xFF0202C3: ("P2P_BUILTIN_PARTICIPANT_VOLATILE_SECURE", "DCPSParticipantVolatileMessageSecure", "V"),
    0x000300C3: ("TL_SVC_REQ", "TypeLookupRequest", ""),
    0x000301C3: ("TL_SVC_REPLY", "TypeLookupReply", ""),
    0x00020082: ("RTI_BUILTIN_SERVICE_REQUEST", "ServiceRequest", ""),
    0x00020182: ("RTI_BUILTIN_LOCATOR_PING", "LocatorPing", ""),
    0x00010082: ("RTI_BUILTIN_PARTICIPANT_BOOTSTRAP", "DCPSParticipantBootstrap", "Pb"),
    0x00010182: ("RTI_BUILTIN_PARTICIPANT_CONFIG", "DCPSParticipantConfig", "Pc"),
    0xFF010182: ("RTI_BUILTIN_PARTICIPANT_CONFIG_SECURE", "DCPSParticipantConfigSecure", "sPc"),
}
BUILT_IN = {writer: BuiltIn(*names) for writer, names in _BUILT_IN.items()}
ENTITIES = {
    0: "ENTITYID_UNKNOWN",
    0x000001C1: "ENTITYID_PARTICIPANT",
    **{writer: f"ENTITYID_{known.name}_WRITER" for writer, known in BUILT_IN.items()},
    **{writer + (1 if writer & 1 else 5): f"ENTITYID_{known.name}_READER" for writer, known in BUILT_IN.items()},
}
_ROLES = {1: "participant", 2: "writer (with key)", 3: "writer (no key)", 4: "reader (no key)", 7: "reader (with key)"}
ENTITY_KINDS = {
    top | kind: f"{owner} {role}"
    for top, owner in ((0, "Application-defined"), (0x80, "RTI Built-in"), (0xC0, "Built-in"))
    for kind, role in _ROLES.items()
}
NATURES = dict(
    enumerate(("UNICAST_METATRAFFIC", "MULTICAST_USERTRAFFIC", "MULTICAST_METATRAFFIC", "UNICAST_USERTRAFFIC"))
)
ENCAPSULATIONS = {
    kind + little: f"{name}_{'LE' if little else 'BE'}"
    for kind, name in ((0, "CDR"), (2, "PL_CDR"), (6, "CDR2"), (8, "D_CDR2"), (10, "PL_CDR2"))
    for little in (0, 1)
}
COMPRESSIONS = {0: "NONE", 1: "ZLIB", 2: "BZIP2", 4: "LZ4"}
ACKNACK_ANALYSES = {1: "Preemptive ACKNACK", 2: "Expecting sample", 3: "Lost samples"}
CONNEXT_SHARED_MEMORY, CONNEXT_WAN, CONNEXT_UDP_V4_TEST = 0x01000000, 0x01000001, 0x01001001
_LOCATOR_KINDS = {1: "UDPV4", 2: "UDPV6", 6: "DTLS", 8: "TCPV4_LAN", 9: "TCPV4_WAN", 10: "TLSV4_LAN", 11: "TLSV4_WAN"}
_LOCATOR_KINDS |= {CONNEXT_SHARED_MEMORY: "SHMEM", CONNEXT_WAN: "UDPV4_WAN", CONNEXT_UDP_V4_TEST: "TUDPV4"}


def _numbered(names: Iterable[str], pattern: str = "{}", first: int = 0) -> dict[int, str]:
    return {value: pattern.format(name.upper()) for value, name in enumerate(names, first)}


#: The names of the values of each field, by its name after `rtps.`.
VALUES: dict[str, dict[int, str]] = {
    "param.id": PIDS,
    "locator.kind": {kind: f"LOCATOR_KIND_{name}" for kind, name in _LOCATOR_KINDS.items()},
    "reliability_kind": _numbered(("best_effort", "reliable"), "{}_RELIABILITY_QOS", 1),
    "durability": _numbered(discovery.DURABILITY, "{}_DURABILITY_QOS"),
    "liveliness.kind": _numbered(discovery.LIVELINESS, "{}_LIVELINESS_QOS"),
    "ownership": _numbered(discovery.OWNERSHIP, "{}_OWNERSHIP_QOS"),
    "destination_order": _numbered(discovery.DESTINATION_ORDER, "{}_DESTINATIONORDER_QOS"),
    "presentation.access_scope": _numbered(discovery.ACCESS_SCOPE, "{}_PRESENTATION_QOS"),
    "history.kind": _numbered(discovery.HISTORY, "{}_HISTORY_QOS"),
    "durability_service.history_kind": _numbered(discovery.HISTORY, "{}_HISTORY_QOS"),
    "param.data_representation": _numbered(("XCDR", "XML", "XCDR2"), "{}_DATA_REPRESENTATION"),
    "param.status_info": {1: "disposed", 2: "unregistered", 3: "unregistered and disposed"},
    "param.type_consistency_kind": _numbered(("disallow", "allow"), "{}_TYPE_COERCION"),
    "param.service_kind": _numbered(("no", "persistence"), "{}_SERVICE_QOS"),
    "param.acknowledgment_kind": _numbered(
        ("protocol", "application_auto", "application_ordered", "application_explicit"), "{}_ACKNOWLEDGMENT"
    ),
    "secure.data_header.transformation_kind": _numbered(
        ("NONE", "AES128_GMAC", "AES128_GCM", "AES256_GMAC", "AES256_GCM")
    ),
    "encapsulation_id": ENCAPSULATIONS,
    "encapsulation_kind": _numbered(
        ("unknown", "automatic_liveliness_update", "manual_liveliness_update"), "PARTICIPANT_MESSAGE_DATA_KIND_{}"
    ),
    "srm.service_id": _numbered(
        ("unknown", "topic_query", "locator_reachability", "instance_state"), "RTI_SERVICE_REQUEST_ID_{}"
    ),
}
#: Wireshark gives the value of any other parameter as `rtps.parameter_data`.
PIDS_THAT_WIRESHARK_READS = frozenset(
    {
        *range(0x02, 0x37),
        *range(0x40, 0x4A),
        *range(0x50, 0x5B),
        *range(0x60, 0x64),
        0x70,
        0x71,
        0x73,
        *range(0x8022, 0x8025),
    }
    - {0x09, 0x0A, 0x0F, 0x14, 0x42, 0x54}
)


def _pairs(subjects: str, first: str, second: str) -> str:
    return " ".join(f"{subject}_{first} {subject}_{second}" for subject in subjects.split())


def _mask(prefix: str, names: str, valid: str) -> str:
    """Name the bits of a mask of DDS Security, whose highest bit says that it is valid."""
    bits = [f"security.info.{prefix}{name}" for name in names.split()]
    return " ".join([*bits, *["."] * (31 - len(bits)), f"security.info.{valid}"])


#: The bits of fields that are flags, as `values.flags` takes them.
FLAGS = {
    "param.status_info": "undisposed unregistered - - - - - -",
    "param.builtin_endpoint_set": " ".join(
        (
            _pairs("participant publication subscription participant_proxy participant_state", "announcer", "detector"),
            "participant_message_datawriter participant_message_datareader - . . .",
            _pairs("secure_publication secure_subscription secure_participant_message", "writer", "reader"),
            _pairs("participant_stateless_message secure_participant_volatile_message", "writer", "reader"),
            _pairs("participant_secure", "writer", "reader"),
        )
    ),
    "param.vendor_builtin_endpoint_set": _pairs(
        "service_request locator_ping secure_service_request", "writer", "reader"
    )
    + " cloud_discovery_service_announcer",
    "param.compression_id_mask": "compression_id_zlib compression_id_bzip2 compression_id_lz4",
    "param.endpoint_security_attributes": _mask(
        "",
        "read_protected write_protected discovery_protected submessage_protected"
        " payload_protected key_protected liveliness_protected",
        "valid",
    ),
    "param.participant_security_attributes": _mask(
        "participant_", "rtps_protected discovery_protected liveliness_protected", "participant_mask_valid"
    ),
    "param.plugin_participant_security_attributes": _mask(
        "plugin_participant_",
        "rtps_encrypted discovery_encrypted liveliness_encrypted"
        " rtps_origin_encrypted discovery_origin_encrypted liveliness_origin_encrypted",
        "plugin_participant_mask_valid",
    ),
}
SAMPLE_FLAGS = "timestamp_present inline_qos offsetsn_present data_present invalid_sample serialize_key" + " -" * 10
#: The flags of each submessage, from the bit above its endianness. The bits above these are reserved.
SUBMESSAGE_FLAGS: dict[int, str] = {
    **{kind: "" for kind in KINDS if kind != Kind.HEADER_EXTENSION},
    **dict.fromkeys((Kind.DATA, extensions.DATA_SESSION), "inline_qos data_present data.serialized_key"),
    **dict.fromkeys((Kind.ACKNACK, extensions.ACKNACK_BATCH, extensions.ACKNACK_SESSION), "final"),
    **dict.fromkeys((Kind.HEARTBEAT, extensions.HEARTBEAT_BATCH, extensions.HEARTBEAT_SESSION), "final liveliness"),
    **dict.fromkeys((Kind.INFO_REPLY, Kind.INFO_REPLY_IP4), "multicast"),
    Kind.DATA_FRAG: "inline_qos data_frag.serialized_key",
    Kind.INFO_TS: "timestamp",
    Kind.SEC_BODY: "multisubmessage",
    extensions.DATA_BATCH: "inline_qos",
    extensions.HEARTBEAT_VIRTUAL: "multiple_virtual_guids multiple_writers no_virtual_guids",
}
#: For Connext's submessages among the vendors' own: the field of their flags, and its bits.
CONNEXT_FLAGS = {
    0x80: ("sm.flags", "endianness - - - - - - -"),
    0x81: ("sm.flags", "endianness inline_qos data_frag.serialized_key - - - - -"),
    0x82: ("flag.udpv4_wan_binding_ping", " ".join(f"udpv4_wan_binding_ping.{bit}" for bit in "elb") + " - - - - -"),
}
FLAG_LABELS = {
    "endianness": "Endianness bit",
    "inline_qos": "Inline QoS",
    "data_present": "Data present",
    "final": "Final flag",
    "liveliness": "Liveliness flag",
    "timestamp": "Invalidate flag",
    "undisposed": "Disposed",
}
#: Wireshark notes a submessage that is shorter than this.
LEAST_LENGTHS: dict[int, int] = {
    Kind.ACKNACK: 20,
    Kind.HEARTBEAT: 28,
    Kind.GAP: 24,
    Kind.NACK_FRAG: 24,
    Kind.HEARTBEAT_FRAG: 24,
    Kind.DATA: 20,
    Kind.DATA_FRAG: 36,
    Kind.INFO_TS: 8,
    Kind.INFO_SRC: 20,
    Kind.INFO_DST: 12,
}
