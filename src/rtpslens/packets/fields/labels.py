"""What numbers are called. A filter can use these names, so they are Wireshark's where it has one."""

from ...wire import Kind, Pid, discovery, extensions, vendors

KINDS = {kind.value: kind.name for kind in Kind} | extensions.CONNEXT_KINDS
PIDS = {pid.value: f"PID_{pid.name}" for pid in Pid}
VENDORS = {int.from_bytes(vendor, "big"): name for vendor, name in vendors.NAMES.items()}

#: Built-in writers: the name of their entity id, their topic, and the letter that the packet list gives their data.
BUILT_IN = {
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
}
ENTITIES = {
    0: "ENTITYID_UNKNOWN",
    0x000001C1: "ENTITYID_PARTICIPANT",
    **{writer: f"ENTITYID_{names[0]}_WRITER" for writer, names in BUILT_IN.items()},
    **{writer + (1 if writer & 1 else 5): f"ENTITYID_{names[0]}_READER" for writer, names in BUILT_IN.items()},
}
_ROLES = {1: "participant", 2: "writer (with key)", 3: "writer (no key)", 4: "reader (no key)", 7: "reader (with key)"}
ENTITY_KINDS = {
    top | kind: f"{owner} {role}"
    for top, owner in ((0, "Application-defined"), (0xC0, "Built-in"))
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
CONNEXT_SHARED_MEMORY = 0x01000000
LOCATOR_KINDS = {1: "LOCATOR_KIND_UDPV4", 2: "LOCATOR_KIND_UDPV6", CONNEXT_SHARED_MEMORY: "LOCATOR_KIND_SHMEM"}


def _policy(names: tuple[str, ...], policy: str, first: int = 0) -> dict[int, str]:
    return {value: f"{name.upper()}_{policy}_QOS" for value, name in enumerate(names, first)}


RELIABILITY = _policy(("best_effort", "reliable"), "RELIABILITY", 1)
DURABILITY = _policy(discovery.DURABILITY, "DURABILITY")
LIVELINESS = _policy(discovery.LIVELINESS, "LIVELINESS")
OWNERSHIP = _policy(discovery.OWNERSHIP, "OWNERSHIP")
DESTINATION_ORDER = _policy(discovery.DESTINATION_ORDER, "DESTINATIONORDER")
ACCESS_SCOPE = _policy(discovery.ACCESS_SCOPE, "PRESENTATION")
HISTORY = _policy(discovery.HISTORY, "HISTORY")
REPRESENTATION = dict(enumerate(name.upper() for name in discovery.REPRESENTATION))
STATUS = {1: "disposed", 2: "unregistered", 3: "unregistered and disposed"}
TRANSFORMATIONS = dict(enumerate(("NONE", "AES128_GMAC", "AES128_GCM", "AES256_GMAC", "AES256_GCM")))
