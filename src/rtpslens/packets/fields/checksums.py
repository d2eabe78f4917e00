"""The checksums of IP, UDP, TCP, ICMP and IGMP. As in Wireshark, the first three are verified only on request."""

import numpy as np

from ..batch import Array, Batch, Column, Rows, column_of, objects, remembered
from .field_types import NUMBER
from .notes import note
from .registry import define
from .streams import address_spans

_BAD, _GOOD, _UNVERIFIED, _ABSENT, _ILLEGAL = range(5)
_STATUSES = dict(enumerate(("Bad", "Good", "Unverified", "Not present", "Illegal")))
_PROTOCOLS = {"udp": 17, "tcp": 6}


def _expected(batch: Batch, layer: str, rows: Rows, offset: int) -> Array:
    """A ones' complement sum of 16-bit words is the remainder of all the bytes, as one number, by 0xFFFF."""
    sizes = (batch.numbers(rows.start, 1) & 15) * 4 if layer == "ip" else rows.end - rows.start
    sums = []
    for start, size in zip(rows.start.tolist(), sizes.tolist(), strict=True):
        content = batch.data[start : start + size]
        sums.append(int.from_bytes(content[:offset] + content[offset + 2 :] + bytes(size % 2), "big") % 0xFFFF)
    total = np.array(sums, np.int64)
    if layer in _PROTOCOLS:
        addresses = batch.slices(*address_spans(batch, rows.start))
        total += sizes + _PROTOCOLS[layer] + np.array([int.from_bytes(pair, "big") % 0xFFFF for pair in addresses], int)
    return -total % 0xFFFF


def checksum(layer: str, offset: int, note_name: str, severity: str, protocol: str) -> None:
    """Define a layer's `checksum.status`, and its note on a bad one."""

    @remembered
    def judged(batch: Batch) -> tuple[Rows, Array, Array]:
        rows = batch.rows(layer)
        rows = rows.where(rows.start + offset + 2 <= rows.end)
        given = batch.numbers(rows.start + offset, 2)
        status, expected = np.full(len(rows), _UNVERIFIED), np.zeros(len(rows), np.int64)
        if batch.context.preferences.get(f"{layer}.check_checksum", layer in ("icmp", "igmp")):
            frames = batch.all_frames
            is_whole = (rows.end - rows.start == rows.size) & (frames.end - frames.start == frames.length)[rows.frame]
            is_whole |= layer == "ip"
            expected[is_whole] = _expected(batch, layer, rows.where(is_whole), offset)
            status[is_whole] = np.where(given % 0xFFFF == expected, _GOOD, _BAD)[is_whole]
        if layer == "udp" and not given.all():
            _, size = address_spans(batch, rows.start)
            status[given == 0] = np.where(size == 8, _ABSENT, _ILLEGAL)[given == 0]
        return rows, status, expected

    def statuses(batch: Batch) -> Column:
        rows, status, _ = judged(batch)
        return column_of(rows.frame, rows.start + offset + 1, 0, status)

    def with_status(batch: Batch, wanted: int) -> Column:
        column = statuses(batch)
        return column.where(column.values == wanted)

    def bad(batch: Batch) -> Column:
        _, status, expected = judged(batch)
        texts = [f"Bad checksum [should be 0x{value:04x}]" for value in expected[status == _BAD].tolist()]
        return with_status(batch, _BAD)._replace(values=objects(texts))

    def illegal(batch: Batch) -> Column:
        column = with_status(batch, _ILLEGAL)
        return column._replace(values=np.full(len(column.at), "Illegal checksum value (0)", object))

    define(f"{layer}.checksum.status", NUMBER, "Checksum Status", names=_STATUSES).place(1, statuses, hidden=True)
    note(note_name, severity, "Checksum", protocol, "A checksum is wrong").place(1, bad)
    if layer == "udp":
        note("udp.checksum.zero", "Error", "Checksum", protocol, "UDP over IPv6 has no checksum").place(1, illegal)
