"""Makes a long capture of a short one, by repeating a steady part of it with later numbers and time stamps.

It reads Ethernet, IPv4 and little-endian RTPS, and does not mend UDP's checksums.
"""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator

from recordings import Frame

_RTPS_AT, _DATA, _HEARTBEAT, _ACKNACK, _GAP, _INFO_DST = 42, 0x15, 0x07, 0x06, 0x08, 0x0E
#: For each kind of submessage: where its writer's id stands, and the low halves of its sequence numbers.
_LAYOUTS = {_DATA: (12, (20,)), _HEARTBEAT: (8, (16, 24)), _ACKNACK: (8, (16,)), _GAP: (8, (16, 24))}
_WORD = struct.Struct("<I")
#: No counter of HEARTBEATs or ACKNACKs grows by this much in one turn.
_COUNTS = 10_000


def _numbers(data: bytes) -> Iterator[tuple[int, bytes, list[int], int]]:
    """Yield each submessage's kind, its writer's GUID, the places of its sequence numbers, and where it ends."""
    sender = target = data[_RTPS_AT + 8 : _RTPS_AT + 20]
    at = _RTPS_AT + 20 if data[_RTPS_AT : _RTPS_AT + 4] == b"RTPS" else len(data)
    while at + 16 <= len(data):
        kind, end = data[at], at + 4 + int.from_bytes(data[at + 2 : at + 4], "little")
        if kind == _INFO_DST:
            target = data[at + 4 : at + 16]
        elif kind in _LAYOUTS and at + 28 <= len(data):
            writer, places = _LAYOUTS[kind]
            guid = (target if kind == _ACKNACK else sender) + data[at + writer : at + writer + 4]
            yield kind, guid, [at + place for place in places], end
        at = end


def stretched(frames: list[Frame], start: int, end: int, turns: int) -> Iterator[Frame]:
    """Yield the frames, with those between two seconds of the capture repeated `turns` more times."""
    origin, length = frames[0].time, end - start
    steady = [frame for frame in frames if start <= frame.time - origin < end]
    sent: dict[bytes, list[int]] = defaultdict(list)
    for frame in steady:
        for kind, writer, places, _ in _numbers(frame.data):
            if kind == _DATA and writer[-1] < 0xC0:
                sent[writer] += _WORD.unpack_from(frame.data, places[0])
    written = {writer: max(numbers) - min(numbers) + 1 for writer, numbers in sent.items()}
    this_era = re.compile(re.escape(_WORD.pack(int(origin))[2:]))

    def steps(frame: Frame) -> list[tuple[int, int]]:
        """Return the places of the words that grow, and by how much in each turn."""
        words = (found.start() - 2 for found in this_era.finditer(frame.data, _RTPS_AT))
        found = [(at, length) for at in words if abs(_WORD.unpack_from(frame.data, at)[0] - frame.time) < 2]
        for kind, writer, places, until in _numbers(frame.data):
            if writer in written:
                found += [(at, written[writer]) for at in places]
            if kind in (_HEARTBEAT, _ACKNACK) and until <= len(frame.data):
                found.append((until - 4, _COUNTS))
        return found

    def later(frame: Frame, growing: list[tuple[int, int]], turn: int) -> Frame:
        data = bytearray(frame.data)
        for at, step in growing:
            _WORD.pack_into(data, at, _WORD.unpack_from(data, at)[0] + step * turn)
        return Frame(frame.time + length * turn, bytes(data))

    repeated = [(frame, steps(frame)) for frame in steady]
    last = [later(frame, steps(frame), turns) for frame in frames if frame.time - origin >= end]
    yield from (frame for frame in frames if frame.time - origin < end)
    for turn in range(1, turns + 1):
        yield from (later(frame, growing, turn) for frame, growing in repeated)
    yield from last
