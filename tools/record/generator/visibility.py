"""Decides whether the packets show that a pair is dead. It searches the capture's bytes, without rtpslens."""

import re
import socket
import struct
from collections.abc import Iterator
from ipaddress import ip_address
from typing import NamedTuple

from .accounts import DOMAIN_PORTS, NO_SERVER
from .kinds import KINDS
from .oracle import Pair
from .records import Truth

#: Milliseconds. Cyclone's lease is 10 s, and Fast DDS announces itself three times in that time.
SILENCE = 10_500
#: What was under way when a pair died has passed by then.
SETTLED = 2500
_LINK_HEADER_SIZES = {1: 14, 101: 0, 113: 16, 276: 20}  # Ethernet, raw IP, and Linux's two cooked headers
_SECTION, _INTERFACE, _PACKET = b"\n\r\r\n", 1, 6  # blocks of pcapng
_ICMP = 1


class Packet(NamedTuple):
    time: int
    destination: str | None
    """An IPv4 address."""
    data: bytes


def _frames(pcap: bytes) -> Iterator[tuple[float, bytes]]:
    """Yield the time and the network layer of each frame, from tcpdump's pcap or from rtpslens's pcapng."""
    if not pcap.startswith(_SECTION):
        at, link_header = 24, _LINK_HEADER_SIZES[struct.unpack_from("<I", pcap, 20)[0]]
        while at < len(pcap):
            seconds, microseconds, size = struct.unpack_from("<III", pcap, at)
            yield seconds + microseconds / 1e6, pcap[at + 16 + link_header : at + 16 + size]
            at += 16 + size
        return
    at, link_headers = 0, []
    while at < len(pcap):
        kind, length, first = struct.unpack_from("<III", pcap, at)
        if kind == _INTERFACE:
            link_headers.append(_LINK_HEADER_SIZES[first & 0xFFFF])
        elif kind == _PACKET:
            high, low, size = struct.unpack_from("<III", pcap, at + 12)
            yield (high << 32 | low) / 1e9, pcap[at + 28 + link_headers[first] : at + 28 + size]
        at += length


def read_packets(pcap: bytes, truth: Truth) -> list[Packet]:
    """Return the frames of one of our own captures, except ICMP, which quotes other packets."""
    packets = []
    for seconds, data in _frames(pcap):
        ipv4 = data[0] >> 4 == 4
        if not ipv4 or data[9] != _ICMP:
            time = round((seconds - truth.origin) * 1000)
            packets.append(Packet(time, socket.inet_ntoa(data[16:20]) if ipv4 else None, data))
    return packets


class Evidence:
    """What a capture holds of one pair."""

    def __init__(self, pair: Pair, truth: Truth, packets: list[Packet]) -> None:
        self._packets = packets
        self.end = max(packets[-1].time if packets else 0, truth.end * truth.system.sniffed)  # it records its end
        writer, reader = (bytes.fromhex(side.guids[-1]) for side in (pair.writer, pair.reader))
        # PID_ENDPOINT_GUID, as an endpoint's announcement has it.
        self.announced = all(self._find(re.escape(b"\x5a\x00\x10\x00" + guid)) for guid in (writer, reader))
        self.writer_heard, self.reader_heard = ([p.time for p, _ in self._find(_sent_by(g))] for g in (writer, reader))
        elsewhere = {address for host, address in truth.addresses.items() if host != pair.reader.program.host}
        label = pair.writer.endpoint.label.encode()
        marks, replies = self._find(b"@%s@(\\d+);" % label), self._find(b"@re:%s@(\\d+);" % label)
        answered = {mark[1] for _, mark in replies}
        #: When each request passed whose reply never did.
        self.open_calls = [packet.time for packet, mark in marks if mark[1] not in answered]
        #: When each sample first passed, unless it was for another host.
        self.samples = sorted({mark[0]: p.time for p, mark in marks[::-1] if p.destination not in elsewhere}.values())
        heartbeat = b"\x07[\x01\x05]\x1c\x00....%s" % re.escape(writer[12:])  # one that wants an answer
        self.heartbeats = [p.time for p, _ in self._find(_sent_by(writer) + b".*?" + heartbeat)]
        acknack = b"\x06...%s\0\0\0\0(....)" % re.escape(reader[12:] + writer[12:])
        found = self._find(_sent_by(reader) + b".*?" + re.escape(writer[:12]) + b".*?" + acknack)
        self.acknacks = [(packet.time, int.from_bytes(match[1], "little")) for packet, match in found]

    def _find(self, pattern: bytes) -> list[tuple[Packet, re.Match[bytes]]]:
        search = re.compile(pattern, re.DOTALL).search
        return [(packet, match) for packet in self._packets if (match := search(packet.data))]


def _sent_by(guid: bytes) -> bytes:
    return b"RTPS\x02..." + re.escape(guid[:12])


def why_hidden(pair: Pair, truth: Truth, packets: list[Packet]) -> str | None:
    """Return why the packets do not show that this pair is dead, or None if they do."""
    system, seen = truth.system, Evidence(pair, truth, packets)
    programs = pair.writer.program, pair.reader.program
    offers_enough = pair.writer.endpoint.qos["reliable"] >= pair.reader.endpoint.qos["reliable"]
    accounts = [
        KINDS[mutation.kind].account
        for mutation in system.mutations
        if mutation.program in (program.name for program in programs)
        and mutation.label in (None, pair.writer.endpoint.label)
        and not (mutation.kind.endswith("/reliable") and offers_enough)
    ]
    if NO_SERVER in accounts:
        return "a client that has no server sends nothing, like one that is never used"
    if pair.reader.endpoint.topic != pair.writer.endpoint.topic:
        return _why_renaming_hidden(pair, truth, seen)
    if pair.last_taken is None and seen.announced and any(account.announced for account in accounts):
        return None
    if not (pair.written or pair.writer.endpoint.is_service):
        return "every write failed, so it looks like an idle writer"
    hosts = {program.host for program in programs}
    may_share_memory = len(hosts) == 1 and all(program.stack != "cyclone" for program in programs)
    on_their_host = system.capture_host in hosts
    if may_share_memory and on_their_host and system.sniffed:
        if (seen.announced or not system.late) and any(KINDS[m.kind].account.in_host_state for m in system.mutations):
            return None
    elif may_share_memory and not seen.samples:
        return "shared memory"
    if not (
        on_their_host and system.capture_any if len(hosts) == 1 else on_their_host or system.capture_host == "switch"
    ):
        return "their traffic does not pass the capture point"
    if (
        pair.writer.endpoint.is_service
        and seen.announced
        and any(at < seen.end - 2 * SETTLED for at in seen.open_calls)
    ):
        return None
    if pair.last_taken is not None or seen.announced or may_share_memory:
        return _why_delivery_hidden(pair, seen)
    if system.late:
        asks_in_vain = len(seen.acknacks) > 3 and len({number for _, number in seen.acknacks}) == 1 and seen.samples
        return None if asks_in_vain else "dead before the capture began"
    if any(account.isolates for account in accounts):
        return "kept apart by a setting that is meant for that"
    if DOMAIN_PORTS in accounts and any(program.stack == "fastdds" for program in programs):
        return "Fast DDS 2.9 announces no domain, so other ports look like another domain"
    if len(hosts) > 1 and not (system.capture_any or _holds_unicast(packets)):
        return "the capture holds only multicast, as one on a third host would"
    return None if seen.writer_heard and seen.reader_heard else "one of the two is never heard"


def _holds_unicast(packets: list[Packet]) -> bool:
    return any(each.destination and not ip_address(each.destination).is_multicast for each in packets)


def _why_renaming_hidden(pair: Pair, truth: Truth, seen: Evidence) -> str | None:
    """Two names look like a slip only if neither has a partner."""
    if not seen.announced:
        return "the names differ, and the capture lacks an announcement"
    endpoints = [endpoint for program in truth.system.programs for endpoint in program.endpoints]
    if any(e.role == "reader" and e.topic == pair.writer.endpoint.topic for e in endpoints):
        return "the names differ, and the writer has another reader"
    return None


def _why_delivery_hidden(pair: Pair, seen: Evidence) -> str | None:
    died = max(pair.last_taken or 0, 0) + SETTLED
    before, after = [at for at in seen.samples if at < died], [at for at in seen.samples if at >= died]
    if seen.end < died + SETTLED:
        return "the capture holds nothing from after it died"
    if len(before) >= 4 and not after:
        return None  # a steady flow ceased
    if pair.last_taken is not None and seen.reader_heard and seen.reader_heard[-1] < seen.end - SILENCE:
        return None
    if not pair.reader.endpoint.qos["reliable"]:
        return "best effort, lost past the capture point" if after else "best effort, and it looks like an idle writer"
    acknowledged = [number for at, number in seen.acknacks if at >= died or not pair.writer.endpoint.rate]
    # The first two are the reader's call, and its answer to the first HEARTBEAT.
    has_moved_on = pair.last_taken is None and len({number for _, number in seen.acknacks}) > 3
    if len(set(acknowledged)) > 1 or has_moved_on:
        return "the reader acknowledges what its program never gets"
    if pair.last_taken is not None and sum(at >= died for at in seen.heartbeats) < 2:
        return "the writer asks for no acknowledgement"
    return None if seen.announced or seen.acknacks else "nothing shows that the reader is reliable"
