"""Builds what our participant says: its announcements, its goodbye, and its requests."""

import time
from collections.abc import Iterable, Mapping
from ipaddress import ip_address
from typing import Any

from construct import Bytes, Const, Flag, Int32ul, Int64ul, Prefixed, PrefixedArray, Struct

from ..wire import (
    Encapsulation,
    EndpointData,
    Locator,
    ParameterList,
    Pid,
    encode_parameter,
    entities,
    ros,
    tool,
    vendors,
)
from ..wire.parameters import PL_CDR_LE
from ..wire.primitives import UDP_V4, UDP_V6, Aligned, Guid, types
from ..wire.submessages import HAS_DATA, HAS_KEY, INLINE_QOS, LITTLE_ENDIAN, Kind, Submessage, build_message

#: VENDORID_UNKNOWN. No vendor's extensions apply to our participant.
VENDOR_ID = bytes(2)
#: A Discovery Server takes only clients that have the vendor id of Fast DDS, whose extension it is.
CLIENT_VENDOR_ID = vendors.FAST_DDS
#: The properties that make a Discovery Server tell a client of every participant and endpoint.
_SUPER_CLIENT = [("PARTICIPANT_TYPE", "SUPER_CLIENT"), ("DS_VERSION", "2.0")]
#: Fast DDS's own id for RELATED_SAMPLE_IDENTITY, which all of its versions read.
_SAMPLE_IDENTITY = 0x800F
_ANNOUNCERS = (entities.SPDP_WRITER, entities.PUBLICATIONS_WRITER, entities.SUBSCRIPTIONS_WRITER)
#: The size of a type's identifier: its kind and its hash.
TYPE_ID_SIZE = 15
#: If rtpslens is killed, the others forget our participant after this long.
_LEASE_SECONDS = 10.0
#: The announcers and detectors of SPDP and SEDP, and TypeLookup's writer of requests and reader of replies.
_BUILTIN_ENDPOINTS = 0b111111 | 1 << 12 | 1 << 15
_DISPOSED_AND_UNREGISTERED = 3
_CDR_LE, _CDR2_LE = 1, 7
_RELIABLE = {"kind": 2, "max_blocking_time": 0.1}
_VOLATILE, _TRANSIENT_LOCAL = 0, 1

#: TypeLookup_Request with a call of getTypes (XTypes 1.3, section 7.6.3.3), in XCDR2. Each `Prefixed` is a DHEADER.
_TYPE_IDS = Prefixed(Int32ul, PrefixedArray(Int32ul, Bytes(TYPE_ID_SIZE)))
_ARGUMENTS = Prefixed(Int32ul, Struct("member_header" / Const(0x5C536065, Int32ul), "type_ids" / _TYPE_IDS))
_LOOKUP_REQUEST = Struct(
    "writer" / Guid,
    "sn" / types("<").sequence_number,
    "instance_name" / types("<").string,
    "call" / Aligned(4, Prefixed(Int32ul, Struct("get_types" / Const(0x018252D3, Int32ul), "arguments" / _ARGUMENTS))),
)
#: What rmw_cyclonedds expects before a request.
_SERVICE_HEADER = Struct("client" / Bytes(8), "number" / Int64ul)
#: type_description_interfaces/srv/GetTypeDescription_Request.
_DESCRIPTION_REQUEST = Struct(
    "type_name" / types("<").string,
    "type_hash" / types("<").string,
    "include_type_sources" / Const(False, Flag),
)

STATIC_TRANSFORMS = "rt/tf_static"
#: The topics of which we want what was written before we came.
_LATCHED = (ros.GRAPH_TOPIC, STATIC_TRANSFORMS)


def submessage(kind: Kind, flags: int = 0, **fields: Any) -> Submessage:
    """Make a little-endian submessage. Its entity ids are given as numbers."""
    ids = {name: fields[name].to_bytes(4, "big") for name in ("reader_id", "writer_id") if name in fields}
    return Submessage(kind, flags | LITTLE_ENDIAN, fields | ids)


def _identified(prefix: bytes, sent: Submessage) -> Submessage:
    """Make an announcement name its origin. A Discovery Server passes it on, and drops one that does not."""
    if sent.kind != Kind.DATA or int.from_bytes(sent.fields["writer_id"], "big") not in _ANNOUNCERS:
        return sent
    origin = {"guid": prefix + sent.fields["writer_id"], "sn": sent.fields["sn"]}
    qos = [*sent.fields.get("inline_qos", ()), encode_parameter(_SAMPLE_IDENTITY, origin, vendor=CLIENT_VENDOR_ID)]
    return Submessage(sent.kind, sent.flags | INLINE_QOS, sent.fields | {"inline_qos": qos})


def message(prefix: bytes, submessages: Iterable[Submessage], to: bytes | None = None) -> bytes:
    """Build a message for the participant with the prefix `to`, or for all who receive it.

    Our `prefix` starts with our vendor id.
    """
    if prefix.startswith(CLIENT_VENDOR_ID):
        submessages = [_identified(prefix, each) for each in submessages]
    head = submessage(Kind.INFO_DST, guid_prefix=to) if to else submessage(Kind.INFO_TS, timestamp=time.time_ns())
    return build_message(prefix, prefix[:2], [head, *submessages])


def _payload(encapsulation: int, body: bytes) -> bytes:
    padding = -len(body) % 4
    header: bytes = Encapsulation.build({"kind": encapsulation, "options": padding})
    return header + body + bytes(padding)


def _parameter_payload(values: Mapping[Pid, object]) -> bytes:
    """Parameters whose value is None are left out."""
    parameters = [encode_parameter(pid, value) for pid, value in values.items() if value is not None]
    return _payload(PL_CDR_LE, ParameterList("<").build(parameters))


def announcement(prefix: bytes, domain: int, domain_tag: str, address: str, port: int) -> Submessage:
    """Our participant's SPDP announcement. It lists no multicast locator, so all answers come by unicast."""
    packed = ip_address(address).packed
    locator = Locator(UDP_V4 if len(packed) == 4 else UDP_V6, port, packed.rjust(16, b"\0"))
    values = {
        Pid.PROTOCOL_VERSION: b"\x02\x03",
        Pid.VENDOR_ID: prefix[:2],
        Pid.PARTICIPANT_GUID: entities.guid_of(prefix, entities.PARTICIPANT),
        Pid.DOMAIN_ID: domain,
        Pid.DOMAIN_TAG: domain_tag or None,
        Pid.BUILTIN_ENDPOINT_SET: _BUILTIN_ENDPOINTS,
        Pid.METATRAFFIC_UNICAST_LOCATOR: locator,
        Pid.DEFAULT_UNICAST_LOCATOR: locator,
        Pid.PARTICIPANT_LEASE_DURATION: _LEASE_SECONDS,
        Pid.USER_DATA: tool.USER_DATA,
        Pid.PROPERTY_LIST: _SUPER_CLIENT if prefix.startswith(CLIENT_VENDOR_ID) else None,
    }
    return submessage(Kind.DATA, HAS_DATA, writer_id=entities.SPDP_WRITER, sn=1, payload=_parameter_payload(values))


def goodbye(prefix: bytes) -> Submessage:
    """The disposal of our participant. Some vendors read its GUID from the key hash, and others from the payload."""
    guid = entities.guid_of(prefix, entities.PARTICIPANT)
    qos = [encode_parameter(Pid.KEY_HASH, guid), encode_parameter(Pid.STATUS_INFO, _DISPOSED_AND_UNREGISTERED)]
    key = _parameter_payload({Pid.PARTICIPANT_GUID: guid})
    return submessage(
        Kind.DATA, INLINE_QOS | HAS_KEY, writer_id=entities.SPDP_WRITER, sn=2, inline_qos=qos, payload=key
    )


def endpoint_announcement(prefix: bytes, entity: int, counterpart: EndpointData) -> bytes:
    """The SEDP sample of a reliable endpoint of ours that matches a ROS 2 node's `counterpart`.

    It repeats the counterpart's type hash, without which rmw_cyclonedds logs a warning. It has no type information, so
    it matches by name in every distribution, and holds nothing that the Fast DDS 2 of Humble cannot parse.
    """
    type_hash = ros.user_data_fields(counterpart.user_data).get("typehash")
    values = {
        Pid.ENDPOINT_GUID: entities.guid_of(prefix, entity),
        Pid.KEY_HASH: entities.guid_of(prefix, entity),
        Pid.PARTICIPANT_GUID: entities.guid_of(prefix, entities.PARTICIPANT),
        Pid.TOPIC_NAME: counterpart.topic,
        Pid.TYPE_NAME: counterpart.type,
        Pid.RELIABILITY: _RELIABLE,
        Pid.DURABILITY: _TRANSIENT_LOCAL if counterpart.topic in _LATCHED else _VOLATILE,
        Pid.USER_DATA: f"typehash={type_hash};".encode() if type_hash else None,
    }
    return _parameter_payload(values)


def lookup_request(writer: bytes, sn: int, server: bytes, type_id: bytes) -> bytes:
    """A request to the TypeLookup service of the participant with the prefix `server`. Fast DDS ignores any other's."""
    name = f"dds.builtin.TOS.{entities.guid_of(server, entities.PARTICIPANT).hex()}"
    request = {"writer": writer, "sn": sn, "instance_name": name, "call": {"arguments": {"type_ids": [type_id]}}}
    return _payload(_CDR2_LE, _LOOKUP_REQUEST.build(request))


def description_request(type_name: str, type_hash: str) -> bytes:
    """The members of a request to a ROS 2 node's `get_type_description` service."""
    members: bytes = _DESCRIPTION_REQUEST.build({"type_name": type_name, "type_hash": type_hash})
    return members


def service_request(writer: bytes, sn: int, has_header: bool, members: bytes) -> bytes:
    """A request to a ROS 2 service."""
    header = _SERVICE_HEADER.build({"client": writer[8:], "number": sn}) if has_header else b""
    return _payload(_CDR_LE, header + members)
