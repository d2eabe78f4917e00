"""Asks Fast DDS 3 for its types, by the TypeLookup service (XTypes 1.3, section 7.6.3.3).

Fast DDS answers only a request that names it, and Cyclone names a participant only when an endpoint of its own might
match. So the requests come from this participant, which has nothing but the service's client and greets one peer.
"""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address

from construct import Bytes, Const, Int32ul, Prefixed, PrefixedArray, Struct

from ..payload.announced.descriptions import Description
from ..payload.announced.xtypes import identifier_bytes
from ..payload.announced.xtypes_layouts import COMPLETE
from ..payload.cdr import Misfit
from ..wire import entities, submessages, tool
from ..wire.parameters import ParameterList, Pid, encode_parameter
from ..wire.primitives import UDP_V4, UDP_V6, Aligned, Guid, Locator, types
from ..wire.submessages import Kind, Submessage
from ..wire.type_information import LOOKUP_REPLY_WRITERS, LOOKUP_REQUEST_WRITERS
from .messages import TypeSource, Visit

#: The size of a type's identifier: its kind and its hash.
IDENTIFIER_SIZE = 15
ANSWER_SECONDS = 1.0
_LEASE_SECONDS = 20.0
#: The participant's announcer and detector, the writer of requests and the reader of replies.
_BUILTIN_ENDPOINTS = 1 << 0 | 1 << 1 | 1 << 12 | 1 << 15
_PARTICIPANT, _REQUEST_READER = bytes.fromhex("000001c1"), bytes.fromhex("000300c4")
_SPDP_WRITER, _REQUEST_WRITER, _REPLY_WRITER = (
    entity.to_bytes(4, "big") for entity in (entities.SPDP_WRITER, LOOKUP_REQUEST_WRITERS[0], LOOKUP_REPLY_WRITERS[0])
)
_UNKNOWN_VENDOR, _VERSION, _PL_CDR_LE, _GONE = bytes(2), b"\x02\x03", b"\x00\x03\x00\x00", 3

#: TypeLookup_Request with a call of getTypes, in little-endian XCDR2. Each `Prefixed` is a DHEADER.
_TYPE_IDS = Prefixed(Int32ul, PrefixedArray(Int32ul, Bytes(IDENTIFIER_SIZE)))
_ARGUMENTS = Prefixed(Int32ul, Struct("member_header" / Const(0x5C536065, Int32ul), "type_ids" / _TYPE_IDS))
_REQUEST = Struct(
    "encapsulation" / Const(b"\x00\x07\x00\x01"),
    "writer" / Guid,
    "sn" / types("<").sequence_number,
    "instance_name" / types("<").string,
    "call" / Aligned(4, Prefixed(Int32ul, Struct("get_types" / Const(0x018252D3, Int32ul), "arguments" / _ARGUMENTS))),
    "padding" / Const(b"\0"),
)


def _complete_types_in(decoded: object) -> Iterator[bytes]:
    """Yield the identifier of each complete type that a decoded reply mentions."""
    if isinstance(decoded, dict) and decoded.get("_d") == COMPLETE and "hash" in decoded:
        yield from filter(None, [identifier_bytes(decoded)])
    elif isinstance(decoded, dict | list):
        for part in decoded.values() if isinstance(decoded, dict) else decoded:
            yield from _complete_types_in(part)


class TypeClient:
    def __init__(self, visit: Visit, source: TypeSource, local_address: str) -> None:
        self._visit, self._source, self._address = visit, source, ip_address(local_address)
        self._prefix, self._requests = _UNKNOWN_VENDOR + os.urandom(10), 0
        self._socket = socket.socket(
            socket.AF_INET if self._address.version == 4 else socket.AF_INET6, socket.SOCK_DGRAM
        )
        self._socket.bind((local_address, 0))

    def _send(self, writer: bytes, sn: int, flags: int, **fields: object) -> None:
        data = Submessage(Kind.DATA, submessages.LITTLE_ENDIAN | flags, {"writer_id": writer, "sn": sn, **fields})
        message = submessages.build_message(self._prefix, _UNKNOWN_VENDOR, [data])
        with suppress(OSError):  # then no answer comes
            self._socket.sendto(message, (self._source.peer.address, self._source.peer.port))

    def _received(self) -> Iterator[Submessage]:
        """Yield what the peer sends, for as long as an answer may take."""
        deadline = time.monotonic() + ANSWER_SECONDS
        with suppress(OSError):
            while (remaining := deadline - time.monotonic()) > 0:
                self._socket.settimeout(remaining)
                with suppress(ValueError):
                    message = submessages.parse_message(self._socket.recv(0xFFFF))
                    if message.guid_prefix == self._source.prefix:
                        yield from message.submessages

    def greet(self) -> bool:
        """Announce this participant, and return whether the peer's reply writer has matched it."""
        kind = UDP_V4 if self._address.version == 4 else UDP_V6
        locator = Locator(kind, self._socket.getsockname()[1], self._address.packed.rjust(16, b"\0"))
        values = {
            Pid.PROTOCOL_VERSION: _VERSION,
            Pid.VENDOR_ID: _UNKNOWN_VENDOR,
            Pid.PARTICIPANT_GUID: self._prefix + _PARTICIPANT,
            Pid.DOMAIN_ID: self._visit.domain,
            Pid.BUILTIN_ENDPOINT_SET: _BUILTIN_ENDPOINTS,
            Pid.METATRAFFIC_UNICAST_LOCATOR: locator,
            Pid.DEFAULT_UNICAST_LOCATOR: locator,
            Pid.PARTICIPANT_LEASE_DURATION: _LEASE_SECONDS,
            Pid.USER_DATA: tool.USER_DATA,
        }
        parameters = ParameterList("<").build([encode_parameter(pid, value) for pid, value in values.items()])
        self._send(_SPDP_WRITER, 1, submessages.HAS_DATA, payload=_PL_CDR_LE + parameters)
        return any(each.fields.get("writer_id") in (_REPLY_WRITER, _REQUEST_WRITER) for each in self._received())

    def fetch(self, type_id: bytes) -> set[bytes]:
        """Ask for one type. Return it and the types that it uses, or nothing if it is not given."""
        self._requests += 1
        request = {
            "writer": self._prefix + _REQUEST_WRITER,
            "sn": self._requests,
            "instance_name": f"dds.builtin.TOS.{(self._source.prefix + _PARTICIPANT).hex()}",
            "call": {"arguments": {"type_ids": [type_id]}},
        }
        payload = _REQUEST.build(request)
        self._send(_REQUEST_WRITER, self._requests, submessages.HAS_DATA, reader_id=_REQUEST_READER, payload=payload)
        for submessage in self._received():
            if submessage.kind == Kind.DATA and submessage.fields["writer_id"] == _REPLY_WRITER:
                with suppress(Misfit):
                    reply = Description("TypeLookup reply", submessage.fields["payload"], 0).decode()
                    if type_id in (mentioned := set(_complete_types_in(reply))):
                        return mentioned
        return set()

    def close(self) -> None:
        """Leave the domain."""
        gone = {Pid.KEY_HASH: self._prefix + _PARTICIPANT, Pid.STATUS_INFO: _GONE}
        inline_qos = [encode_parameter(pid, value) for pid, value in gone.items()]
        self._send(_SPDP_WRITER, 2, submessages.INLINE_QOS, inline_qos=inline_qos)
        self._socket.close()
