"""`-z conv` and `-z endpoints`: the frames and bytes between each two addresses, and of each one."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ...wire.primitives import ip_text
from ..batch import Batch
from ..context import Context
from ..fields.field_types import SECOND, ipv6_text
from ..fields.streams import Flow, flows, is_quoted
from ..fields.summary import moment_text
from .filtered import Filtered

LAYERS = {"eth": "Ethernet", "ip": "IPv4", "ipv6": "IPv6", "udp": "UDP", "tcp": "TCP"}
_RULE = "=" * 80
#: The headings of a table of conversations that depend on `-t`.
_TIME_TITLES = {
    **dict.fromkeys(("a", "u"), ("Size ", " Absolute Time  ", "      Start     ")),
    **dict.fromkeys(("ad", "adoy", "ud", "udoy"), ("Size ", " Absolute Date  ", "     Start      ")),
    "e": ("Bytes", "       Relative       ", "         Start        "),
}


@dataclass
class _Traffic:
    frames: int = 0
    size: int = 0
    first: int = 1 << 63
    last: int = 0

    def __add__(self, other: "_Traffic") -> "_Traffic":
        times = min(self.first, other.first), max(self.last, other.last)
        return _Traffic(self.frames + other.frames, self.size + other.size, *times)


def _address(packed: bytes) -> str:
    return packed.hex(":") if len(packed) == 6 else ip_text(packed) if len(packed) == 4 else ipv6_text(packed)


def _size(count: int) -> str:
    """Return a size as tshark prints it. A larger unit is used once the size is at least ten of that unit."""
    for power, unit in ((12, "TB"), (9, "GB"), (6, "MB"), (3, "kB")):
        if count >= 10 ** (power + 1):
            return f"{count // 10**power} {unit}"
    return f"{count} bytes"


class _FlowTable(Filtered):
    def __init__(self, layer: str, filter_text: str) -> None:
        super().__init__(filter_text)
        self.layer, self.has_ports = layer, layer in ("udp", "tcp")
        self.flows: dict[Flow, _Traffic] = defaultdict(_Traffic)
        """The flows, in the order of their first frames."""

    def add(self, batch: Batch) -> None:
        batch = self.chosen(batch)
        (rows, distinct, codes, _), frames = flows(batch, self.layer), batch.all_frames
        is_sent = ~is_quoted(batch, rows)
        codes, frame = codes[is_sent], rows.frame[is_sent]
        counts, sizes = (np.bincount(codes, weights, len(distinct)) for weights in (None, frames.length[frame]))
        first, last = np.full(len(distinct), np.iinfo(np.int64).max), np.zeros(len(distinct), np.int64)
        np.minimum.at(first, codes, batch.clock(frames)[frame])
        np.maximum.at(last, codes, batch.clock(frames)[frame])
        for flow, *totals in zip(distinct, counts, sizes, first, last, strict=True):
            if (traffic := _Traffic(*map(int, totals))).frames:
                self.flows[flow] += traffic

    def framed(self, title: str, lines: list[str]) -> str:
        head = [_RULE, f"{LAYERS[self.layer]} {title}", f"Filter:{self.filter_text or '<No Filter>'}"]
        return "\n".join([*head, *lines, _RULE, ""])


class Conversations(_FlowTable):
    def _start(self, time: int, context: Context) -> str:
        if context.time_format in ("r", "d", "dd"):
            return f"{(time - context.began) / SECOND:14.9f}"
        return (
            f"{time / SECOND:20.9f}" if context.time_format == "e" else moment_text(time // SECOND, context.time_format)
        )

    def text(self, context: Context) -> str:
        pairs: dict[Flow, tuple[_Traffic, _Traffic]] = {}
        for flow, sent in self.flows.items():
            if flow.reversed not in pairs:
                pairs[flow] = (self.flows.get(flow.reversed, _Traffic()) if flow.reversed != flow else _Traffic()), sent
        width, indent = (26, " " * 59) if self.has_ports else (20, " " * 47)
        size, time, start = _TIME_TITLES.get(context.time_format, ("Bytes", "    Relative    ", "      Start     "))
        lines = [
            f"{indent}|       <-      | |       ->      | |     Total     |{time}|   Duration   |",
            f"{indent}| Frames  {size} | | Frames  {size} | | Frames  {size} |{start}|              |",
        ]
        for flow, (back, forth) in sorted(pairs.items(), key=lambda item: -sum(way.frames for way in item[1])):
            ends = ((flow.source, flow.source_port), (flow.target, flow.target_port))
            source, target = (f"{_address(at)}:{port}" if self.has_ports else _address(at) for at, port in ends)
            total = back + forth
            amounts = "".join(f"  {way.frames:6} {_size(way.size):9}" for way in (back, forth, total))
            times = f"{self._start(total.first, context)}   {(total.last - total.first) / SECOND:12.4f}"
            lines.append(f"{source:{width}} <-> {target:{width}}{amounts}  {times}")
        return self.framed("Conversations", lines)


class Endpoints(_FlowTable):
    def text(self, context: Context) -> str:
        sent: dict[tuple[bytes, int | None], _Traffic] = defaultdict(_Traffic)
        received: dict[tuple[bytes, int | None], _Traffic] = defaultdict(_Traffic)
        for flow, traffic in self.flows.items():
            sent[flow.source, flow.source_port] += traffic
            sent.setdefault((flow.target, flow.target_port), _Traffic())
            received[flow.target, flow.target_port] += traffic
        title = "|  Port  |" if self.has_ports else ""
        lines = [f"{'':23}{title}|  Packets  | |  Bytes  | | Tx Packets | | Tx Bytes | | Rx Packets | | Rx Bytes |"]
        for address, port in sorted(sent, key=lambda end: -sent[end].frames - received[end].frames):
            out, into = sent[address, port], received[address, port]
            name = f"{_address(address):20} {port:10}" if self.has_ports else f"{_address(address):20} "
            total = f"{out.frames + into.frames:11}{out.size + into.size:14}"
            lines.append(f"{name}{total}{out.frames:11}{out.size:16}{into.frames:12}{into.size:16}   ")
        return self.framed("Endpoints", lines)
