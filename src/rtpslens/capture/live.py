"""Sniffs interfaces through Scapy. It only ever opens listening sockets."""

import logging
import os
import socket
import struct
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from msgspec import Struct as Record

from ..common.privileges import raised_once
from ..errors import InputError
from . import pcapng
from .recorder import Recorder, Ring
from .sources import Chunks

#: RTPS on any UDP port, and what may hide it or explain its absence. Vendors wake their threads with tiny
#: datagrams. No filter can tell which TCP carries RTPS.
#: A filter that reads past a packet's end drops it, whatever its later terms say, so the magic comes last.
DEFAULT_FILTER = (
    "ip[6:2] & 0x3fff != 0 or tcp or arp or icmp or igmp or ip proto 4 or ip proto 41 or ip proto 47"
    " or udp dst port (4789 or 8472 or 6081 or 2152 or 1701 or 4754 or 37008)"
    " or udp[4:2] < 12 or udp[8:4] = 0x52545053"
    " or (ip6 and (ip6[6] != 17 or ip6[44:2] < 12 or ip6[48:4] = 0x52545053))"
)
#: VLANs, MPLS, PPPoE and 802.3, which only Ethernet has.
_WRAPPED = " or ether proto (0x8100 or 0x88a8 or 0x9100 or 0x8847 or 0x8864) or ether[12:2] <= 1500"
#: The kernel doubles it. That holds about two seconds at 100,000 frames a second.
BUFFER_BYTES = 128 << 20
SNAP_LENGTH = 262144
_POLL_SECONDS = 0.1
_BATCH = 2048
_LINUX = sys.platform == "linux"
_SOL_PACKET, _PACKET_STATISTICS, _PACKET_IGNORE_OUTGOING, _SO_RCVBUFFORCE = 263, 6, 23, 33
_ARPHRD_LOOPBACK = 772


class InterfaceInfo(Record):
    name: str
    addresses: list[str]
    mac: str | None
    up: bool | None


def _scapy() -> Any:
    logging.getLogger("scapy").setLevel(logging.ERROR)
    import scapy.layers.inet  # noqa: F401 (it loads the platform's sockets and interfaces)
    from scapy.config import conf

    return conf


def interfaces() -> list[InterfaceInfo]:
    known = _scapy().ifaces
    known.reload()
    return [
        InterfaceInfo(
            found.name, [*found.ips[4], *found.ips[6]], found.mac or None, "UP" in found.flags if _LINUX else None
        )
        for found in known.values()
    ]


def _permission_advice() -> str:
    program = Path(sys.argv[0]).resolve() if Path(sys.argv[0]).name == "rtpslens" else "rtpslens"
    return (
        f"run it as root (`sudo {program} ...`), or let tcpdump capture:"
        " `sudo tcpdump -i INTERFACE -U -w - | rtpslens analyze -`"
    )


class _Tap:
    """One listening socket."""

    def __init__(self, name: str, capture_filter: str | None) -> None:
        conf = _scapy()
        self.name, self.dropped, self.filter = name, 0 if _LINUX else None, capture_filter
        try:
            self.socket = self._listen(conf, capture_filter)
        except PermissionError as error:
            raise InputError(f"no permission to capture on {name}: {_permission_advice()}") from error
        except OSError as error:
            raise InputError(f"cannot capture on {name}: {error.strerror or error}") from error
        layer = getattr(self.socket, "LL", None) or getattr(self.socket, "cls", None)
        self.link: int = 101 if getattr(self.socket, "lvl", 2) == 3 else conf.l2types.layer2num.get(layer, 1)
        if _LINUX:
            self._tune(self.socket.ins)

    def _listen(self, conf: Any, capture_filter: str | None) -> Any:
        from scapy.error import Scapy_Exception

        # The default only saves work, and some link types or a missing libpcap rule it out.
        for self.filter in [capture_filter] if capture_filter else [DEFAULT_FILTER + _WRAPPED, DEFAULT_FILTER, None]:
            try:
                return conf.L2listen(iface=self.name, filter=self.filter)
            except Scapy_Exception as error:
                cause = error
        raise InputError(f"cannot capture on {self.name}: {cause}")

    def _tune(self, raw: socket.socket) -> None:
        raw.setblocking(False)
        try:
            raw.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, BUFFER_BYTES)
        except PermissionError:
            raw.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)
        if raw.getsockname()[3] == _ARPHRD_LOOPBACK:  # each packet passes it twice, going out and coming in
            raw.setsockopt(_SOL_PACKET, _PACKET_IGNORE_OUTGOING, 1)
        raw.getsockopt(_SOL_PACKET, _PACKET_STATISTICS, 8)  # forget what was dropped while Scapy set it up

    def drain(self) -> list[tuple[float, bytes]]:
        frames, receive = [], self.socket.recv_raw
        with suppress(BlockingIOError):
            for _ in range(_BATCH if _LINUX else 1):
                _, data, stamp = receive(SNAP_LENGTH)
                if data:
                    frames.append((stamp or time.time(), data))
        return frames

    def count_drops(self) -> int | None:
        if self.dropped is not None:
            self.dropped += struct.unpack("II", self.socket.ins.getsockopt(_SOL_PACKET, _PACKET_STATISTICS, 8))[1]
        return self.dropped


class Live(Chunks):
    """Traffic from interfaces, from now until `duration` seconds or `count` frames have passed, or `stop`.

    `write` saves the very bytes that are analysed, so the file gives the same report. `idle` is called between batches.
    """

    def __init__(
        self,
        names: Sequence[str],
        *,
        duration: float | None = None,
        count: int | None = None,
        capture_filter: str | None = None,
        write: "str | os.PathLike[str] | None" = None,
        ring: Ring | None = None,
    ) -> None:
        super().__init__(", ".join(names), self._blocks())
        self.idle: Callable[[], None] = lambda: None
        self._left = count or sys.maxsize
        known = {found.name: found.up for found in interfaces()}
        if "any" in names and "any" not in known:
            names = [name for name, up in known.items() if up]
        with ExitStack() as stack:
            self._taps = []
            with raised_once():
                for name in dict.fromkeys(names):
                    if name not in known:
                        raise InputError(f"there is no interface {name!r}; this machine has {', '.join(known)}")
                    if known[name] is False:
                        raise InputError(f"the interface {name} is down")
                    self._taps.append(_Tap(name, capture_filter))
                    stack.callback(self._taps[-1].socket.close)
            self._header = pcapng.section() + b"".join(pcapng.interface(t.link, t.name, t.filter) for t in self._taps)
            self._recorder = stack.enter_context(closing(Recorder(Path(write), self._header, ring))) if write else None
            self._stack = stack.pop_all()
        self._deadline = time.monotonic() + duration if duration else float("inf")

    def stop(self) -> None:
        """Safe to call from a signal handler or another thread. Frames that the kernel already holds are kept."""
        self._deadline = 0

    def close(self) -> None:
        self._stack.close()

    def _blocks(self) -> Iterator[bytes]:
        yield self._header
        listening, ended = dict(enumerate(self._taps)), float("inf")
        while self._left and listening:
            if time.monotonic() >= self._deadline:
                ended = min(ended, time.time())
            sockets = [tap.socket for tap in listening.values()]
            ready = sockets[0].select(sockets, _POLL_SECONDS if ended == float("inf") else 0)
            frames: list[tuple[float, int, bytes]] = []
            for index, tap in list(listening.items()):
                try:
                    frames += [
                        (t, index, data) for t, data in (tap.drain() if tap.socket in ready else ()) if t <= ended
                    ]
                except OSError as error:
                    self.problem = f"stopped early: {tap.name}: {error.strerror}"
                    del listening[index]
            if not frames and ended != float("inf"):
                break
            if len(self._taps) > 1:
                frames.sort(key=lambda frame: frame[0])
            del frames[self._left :]
            self._left -= len(frames)
            yield self._saved(b"".join([pcapng.packet(index, int(t * 1e9), data) for t, index, data in frames]))
            self.idle()
        drops = {index: tap.count_drops() for index, tap in enumerate(self._taps)}
        yield self._saved(b"".join(pcapng.statistics(i, time.time_ns(), n) for i, n in drops.items() if n is not None))

    def _saved(self, blocks: bytes) -> bytes:
        """A failed write ends the capture."""
        if self._recorder:
            try:
                self._recorder.write(blocks)
            except OSError as error:
                self.problem = f"stopped early: cannot write {self._recorder.name}: {error.strerror}"
                self._recorder, self._left = None, 0
        return blocks
