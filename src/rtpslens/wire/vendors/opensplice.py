"""ADLINK OpenSplice, whose DDSI2 service speaks RTPS. Its matching is in `q_qosmatch.c`.

Cyclone DDS descends from that service, and keeps its parameters and submessages.
"""

from construct import Bytes, Flag, GreedyBytes, Int32ub, Struct

from ..primitives import EntityId, Guid
from .vendor import Matching, Ports, PrefixLayout, Services, Vendor, opaque_parameters

#: The writer that gives each participant's name, program and pid. It sends only to other OpenSplice participants.
CM_PARTICIPANT_WRITER = 0x00000142

VENDOR = Vendor(
    b"\x01\x02",
    "OpenSplice",
    prefix_layouts=(
        PrefixLayout(
            "opensplice",
            Struct("system_id" / Bytes(4), "local_id" / Int32ub, "serial" / Int32ub),
            process_bytes=4,
            shared_by="one process, or one federation of processes that share memory",
        ),
    ),
    instance_for_each_domain=True,
    parameters={
        **opaque_parameters(0x8000, "VENDOR_BUILTIN_ENDPOINT_SET WRITER_INFO - - - SYNCHRONOUS_ENDPOINT"),
        **opaque_parameters(0x800D, "WATCHDOG_SCHEDULING LISTENER_SCHEDULING"),
        **opaque_parameters(0x8010, "READER_LIFESPAN SHARE - LAN_ID ENDPOINT_GID GROUP_GID END_OF_TRANSACTION"),
        **opaque_parameters(0x8017, "PARTICIPANT_CERT_NAME LAN_CERT_NAME"),
        0x8002: (
            "READER_DATA_LIFECYCLE",
            lambda t: Struct("no_writer_delay" / t.duration, "disposed_delay" / t.duration),
        ),
        0x8003: ("WRITER_DATA_LIFECYCLE", lambda t: Flag),
        0x8004: ("ADLINK_ENDPOINT_GUID", lambda t: Guid),
        0x8007: (
            "VERSION_INFO",
            lambda t: Struct("version" / t.u32, "flags" / t.u32, "unused" / Bytes(12), "text" / t.string),
        ),
        0x8008: ("NODE_NAME", lambda t: t.string),
        0x8009: ("EXECUTABLE", lambda t: t.string),
        0x800A: ("PROCESS_ID", lambda t: t.u32),
        0x800B: ("SERVICE_TYPE", lambda t: t.u32),
        0x800C: ("ENTITY_FACTORY", lambda t: Flag),
        0x800F: ("SUBSCRIPTION_KEYS", lambda t: Struct("is_used" / Flag, "names" / t.strings)),
        0x8012: ("TYPE_DESCRIPTION", lambda t: t.string),
        0xC006: ("RELAXED_QOS_MATCHING", lambda t: GreedyBytes),
    },
    submessages={
        0x80: ("INFO_CONTAINER", lambda t: Struct()),
        0x81: ("MSG_LEN", lambda t: Struct("message_length" / t.u32)),
        0x82: ("ENTITY_ID", lambda t: Struct("entity_id" / EntityId)),
    },
    entities={
        (CM_PARTICIPANT_WRITER, 0x00000147): "CM participant",
        (0x00000242, 0x00000247): "CM publisher",
        (0x00000342, 0x00000347): "CM subscriber",
    },
    services=Services(
        types=(
            *("kernelModule::", "q_osplserModule::", "NetworkingBridge::ServiceStatus"),
            *("durabilityModule2::", "DDS::DurabilityState", "DDS::HistoricalData"),
        ),
        participant_names=("Built-in participant", "splicedaemon", "ddsi2", "durability"),
        network_flag=0x10,
        endpoint_id_flag=0x02,
        shutdown_time=10,  # the default of Domain/ServiceTerminatePeriod
    ),
    matching=Matching(wildcards="*?", reads_foreign_types=False, forces_type_validation=False),
    ports=Ports(
        picked_port_is_shared=True,
        how_to_fix="set Discovery/ParticipantIndex to auto or a number, and Compatibility/ManySocketsMode to false",
    ),
)
