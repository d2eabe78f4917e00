"""UDP and TCP conversations and IP datagrams, followed from batch to batch under Wireshark's numbering."""

from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

import numpy as np

from ... import scan
from ..batch import TABLES, Array, Batch, Rows, repeated

_SYN, _ACK = 0x02, 0x10
#: Past this many unfinished datagrams, the older half is forgotten.
_MAX_DATAGRAMS = 1 << 16


class Flow(NamedTuple):
    """One direction of a conversation. The addresses are packed, and the ports are None below UDP and TCP."""

    source: bytes
    source_port: int | None
    target: bytes
    target_port: int | None

    @property
    def reversed(self) -> "Flow":
        return Flow(self.target, self.target_port, self.source, self.source_port)


class Flows(NamedTuple):
    rows: Rows
    distinct: list[Flow]
    codes: Array
    firsts: Array
    """For each distinct flow, its first row."""


def address_spans(batch: Batch, at: Array) -> tuple[Array, Array]:
    """Return where the two addresses are in the last IP header that starts at or before each offset, and their size."""
    starts = np.sort(np.concatenate((batch.rows("ip").start, batch.rows("ipv6").start)))
    header = starts[np.searchsorted(starts, at, "right") - 1]
    is_v4 = batch.octets[header] >> 4 == 4
    return header + np.where(is_v4, 12, 8), np.where(is_v4, 8, 32)


def is_quoted(batch: Batch, rows: Rows) -> Array:
    """Whether each of these headers lies within an ICMP message."""
    if not len(batch.rows("icmp")) and not len(batch.rows("icmpv6")):
        return np.zeros(len(rows), bool)
    quotes = np.full(len(batch.all_frames), len(batch.data))
    for icmp in (batch.rows("icmp"), batch.rows("icmpv6")):
        quotes[icmp.frame[::-1]] = icmp.start[::-1]
    return rows.start > quotes[rows.frame]


@lru_cache(maxsize=4096)
def _flow(addresses: bytes, ports: int, layer: str) -> Flow:
    source_port, target_port = divmod(ports, 1 << 16) if layer in ("udp", "tcp") else (None, None)
    flow = Flow(addresses[: len(addresses) // 2], source_port, addresses[len(addresses) // 2 :], target_port)
    return flow.reversed if layer == "eth" else flow


def flows(batch: Batch, layer: str) -> Flows:
    """Group the headers of `eth`, `ip`, `ipv6`, `udp` or `tcp` by their addresses and ports."""
    if (flows, layer) not in batch.memo:
        rows = batch.rows(layer)
        at, size = (rows.start, np.full(len(rows), 12)) if layer == "eth" else address_spans(batch, rows.start)
        ports = batch.numbers(rows.start, 4) if layer in ("udp", "tcp") else np.zeros(len(rows), np.int64)
        firsts, codes = batch.distinct_spans(at, size, ports)
        addresses = batch.slices(at[firsts], size[firsts]).tolist()
        distinct = list(map(_flow, addresses, ports[firsts].tolist(), repeat(layer)))
        batch.memo[flows, layer] = Flows(rows, distinct, codes, firsts)
    return batch.memo[flows, layer]  # type: ignore[no-any-return]


class _Conversation:
    __slots__ = ("bases", "first", "index", "latest")

    def __init__(self, index: int, time: int) -> None:
        self.index, self.first, self.latest = index, time, time
        self.bases: dict[Flow, int] = {}
        """What TCP's relative sequence numbers count from, in each direction."""


class StreamTracker:
    """Adds the tables `udp_streams`, `tcp_streams` and `ip_fragments` to each batch of one reading."""

    def __init__(self) -> None:
        self._conversations: dict[str, dict[Flow, _Conversation]] = {"udp": {}, "tcp": {}}
        self._datagrams: dict[tuple[int, int], list[tuple[int, int]]] = {}
        """By its latest frame, the offset and the frame number of each fragment of a datagram."""

    def feed(self, batch: Batch) -> None:
        for layer in self._conversations:
            if len(batch.rows(layer)):
                _add_table(batch, f"{layer}_streams", self._streams(batch, layer))
        self._fragments(batch)

    def _streams(self, batch: Batch, layer: str) -> dict[str, Array]:
        (rows, distinct, codes, firsts), known = flows(batch, layer), self._conversations[layer]
        times = batch.clock(batch.all_frames)[rows.frame]
        found = [
            known.get(flow) or known.get(flow.reversed) or known.setdefault(flow, _Conversation(len(known), time))
            for flow, time in zip(distinct, times[firsts].tolist(), strict=True)
        ]
        stream, first, previous = np.array([(each.index, each.first, each.latest) for each in found])[codes].T
        sent = (~is_quoted(batch, rows)).nonzero()[0]
        order = sent[stream[sent].argsort(kind="stable")]
        goes_on = stream[order][1:] == stream[order][:-1]
        previous[order[1:][goes_on]] = times[order[:-1][goes_on]]
        lasts = order[np.append(~goes_on, True)[: len(order)]]
        for code, time in zip(codes[lasts].tolist(), times[lasts].tolist(), strict=True):
            found[code].latest = time
        columns = {"frame": rows.frame, "start": rows.start, "end": rows.end, "stream": stream}
        columns |= {"since_first": times - first, "since_previous": times - previous}
        if layer == "tcp":
            for each, flow, start, end in zip(found, distinct, rows.start[firsts], rows.end[firsts], strict=True):
                _note_bases(each, flow, batch.data[start:end])
            bases = [
                (each.bases[flow], each.bases.get(flow.reversed, 0)) for each, flow in zip(found, distinct, strict=True)
            ]
            columns["base"], columns["other_base"] = np.array(bases)[codes].T
        return columns

    def _fragments(self, batch: Batch) -> None:
        rows = fragment_headers(batch)
        frames, found = batch.all_frames, []
        columns = (getattr(frames, name)[rows.frame].tolist() for name in ("file", "number", "follows", "unfinished"))
        for (row, offset), file, number, follows, unfinished in zip(
            rows.each("frame", "offset"), *columns, strict=True
        ):
            pieces = self._datagrams.pop(scan.split_frame(follows), [])
            pieces.append((offset, number))
            if unfinished:
                self._datagrams[file, number] = pieces
            elif follows:
                found.append((row, [number for _, number in sorted(pieces)]))
        if len(self._datagrams) > _MAX_DATAGRAMS:
            self._datagrams = dict(list(self._datagrams.items())[_MAX_DATAGRAMS // 2 :])
        if found:
            index, _ = repeated(np.array([len(numbers) for _, numbers in found]))
            numbers = np.array([number for _, numbers in found for number in numbers])
            _add_table(batch, "ip_fragments", {"frame": np.array([row for row, _ in found])[index], "number": numbers})


def _note_bases(conversation: _Conversation, flow: Flow, header: bytes) -> None:
    """Without the handshake, the first byte that is seen in each direction is number 1."""
    flags = int.from_bytes(header[13:14], "big")
    bases = conversation.bases
    bases.setdefault(flow, int.from_bytes(header[4:8], "big") - (not flags & _SYN))
    if flags & _ACK:
        bases.setdefault(flow.reversed, int.from_bytes(header[8:12], "big") - 1)


def fragment_headers(batch: Batch) -> Rows:
    """Return the IP headers of fragments, with each one's `offset`, and where its `payload` starts."""
    v4, v6 = batch.rows("ip"), batch.rows("ipv6")
    v4 = v4.where(batch.numbers(v4.start + 6, 2) & 0x3FFF > 0)
    v6 = v6.where((batch.octets[v6.start + 6] == 44) & (v6.start + 48 <= v6.end))
    columns = {name: (getattr(v4, name), getattr(v6, name)) for name in ("frame", "start", "end")}
    columns["offset"] = (batch.numbers(v4.start + 6, 2) & 0x1FFF) * 8, batch.numbers(v6.start + 42, 2) & 0xFFF8
    columns["payload"] = v4.start + (batch.numbers(v4.start, 1) & 15) * 4, v6.start + 48
    rows = Rows(len(v4) + len(v6), lambda name: np.concatenate(columns[name]))
    return rows.sorted_by(rows.start)


def _add_table(batch: Batch, name: str, columns: dict[str, Array]) -> None:
    batch.tables[name] = np.column_stack([columns[column] for column in TABLES[name]]).astype("<i8").tobytes()
