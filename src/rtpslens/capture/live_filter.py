"""Capture filters: the default, and the BPF program by which one Linux socket serves several interfaces."""

import ctypes
import socket
import struct
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from ..errors import InputError
from ..wire.submessages import MAGICS
from ..wire.tunnels import TUNNELS

ETHERNET, RAW_IP = 1, 101
ARPHRD_ETHER, ARPHRD_LOOPBACK = 1, 772
SNAP_LENGTH = 262144
#: Link types by Linux's hardware type. Tunnels, PPP and modems have no link header.
_LINK_TYPES = {ARPHRD_ETHER: ETHERNET, ARPHRD_LOOPBACK: ETHERNET, 801: 105, 802: 119, 803: 127}

# Classic BPF (linux/filter.h). A load from these offsets gives what the kernel knows of the packet.
_LOAD, _JUMP, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x05, 0x15, 0x06
_PACKET_TYPE, _INTERFACE_INDEX, _HARDWARE_TYPE = 0xFFFFF004, 0xFFFFF008, 0xFFFFF01C
_PACKET_OUTGOING, _SO_ATTACH_FILTER = 4, 26


class _Instruction(NamedTuple):
    code: int
    if_true: int
    if_false: int
    value: int


_ACCEPT, _REJECT = _Instruction(_RETURN, 0, 0, SNAP_LENGTH), _Instruction(_RETURN, 0, 0, 0)


def link_type_of(hardware_type: int) -> int:
    return _LINK_TYPES.get(hardware_type, RAW_IP)


def default_filter(link_type: int) -> str:
    """RTPS on any UDP port, and what may hide it or explain its absence.

    Vendors wake their threads with tiny datagrams, and no filter can tell which TCP carries RTPS. A filter that reads
    past a packet's end drops it, whatever its later terms say, so the magic comes after the test of the length.
    """

    def has_magic(place: str) -> str:
        return " or ".join(f"{place} = 0x{magic.hex()}" for magic in MAGICS)

    terms = [
        "ip[6:2] & 0x3fff != 0 or tcp or arp or icmp or igmp or ip proto 4 or ip proto 41 or ip proto 47",
        f"udp dst port ({' or '.join(map(str, TUNNELS))})",
        f"udp[4:2] < 12 or {has_magic('udp[8:4]')}",
        f"(ip6 and (ip6[6] != 17 or ip6[44:2] < 12 or {has_magic('ip6[48:4]')}))",
    ]
    if link_type == ETHERNET:  # VLANs, MPLS, PPPoE and 802.3
        terms.append("ether proto (0x8100 or 0x88a8 or 0x9100 or 0x8847 or 0x8864) or ether[12:2] <= 1500")
    return " or ".join(terms)


def _compiled(expression: str, link_type: int) -> list[_Instruction]:
    from scapy.arch.common import compile_filter
    from scapy.error import Scapy_Exception

    try:
        program = compile_filter(expression, linktype=link_type)
    except (ImportError, Scapy_Exception) as error:
        raise InputError(f"cannot use the capture filter {expression!r}: {error}") from error
    instructions = [_Instruction(it.code, it.jt, it.jf, it.k & 0xFFFFFFFF) for it in program.bf_insns[: program.bf_len]]
    # Scapy's snap length is less than loopback's largest frame.
    return [_ACCEPT if it.code == _RETURN and it.value else it for it in instructions]


def _program(expression: str | None, link_type: int) -> list[_Instruction]:
    if expression:
        return _compiled(expression, link_type)
    with suppress(InputError):  # the default only saves work, and needs libpcap
        return _compiled(default_filter(link_type), link_type)
    return [_ACCEPT]


def _when(field: int, value: int, program: list[_Instruction]) -> list[_Instruction]:
    test = [_Instruction(_LOAD, 0, 0, field), _Instruction(_JUMP_IF_EQUAL, 1, 0, value)]
    return [*test, _Instruction(_JUMP, 0, 0, len(program)), *program]


def filter_named(raw: socket.socket, expression: str | None, hardware_types: dict[int, int]) -> None:
    """Pass what the filter passes on the interfaces of these indices, and nothing of any other."""
    program: list[_Instruction] = []
    for index, hardware_type in hardware_types.items():
        program += _when(_INTERFACE_INDEX, index, _program(expression, link_type_of(hardware_type)))
    _attach(raw, [*program, _REJECT])


def filter_any(raw: socket.socket, expression: str | None, present: Iterable[int]) -> None:
    """Pass what the filter passes on every interface, also on one that is added later."""
    program: list[_Instruction] = []
    for hardware_type in {ARPHRD_ETHER, ARPHRD_LOOPBACK, *present} & _LINK_TYPES.keys():
        program += _when(_HARDWARE_TYPE, hardware_type, _program(expression, link_type_of(hardware_type)))
    try:
        program += _program(expression, RAW_IP)
    except InputError:  # the filter asks for Ethernet's fields
        program.append(_REJECT)
    _attach(raw, program)


def _attach(raw: socket.socket, program: list[_Instruction]) -> None:
    # Each packet passes loopback twice, going out and coming in.
    program = _when(_HARDWARE_TYPE, ARPHRD_LOOPBACK, _when(_PACKET_TYPE, _PACKET_OUTGOING, [_REJECT])) + program
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *instruction) for instruction in program))
    try:
        raw.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, struct.pack("HP", len(program), ctypes.addressof(code)))
    except OSError as error:
        raise InputError(f"the kernel refuses the capture filter: {error.strerror}") from error
