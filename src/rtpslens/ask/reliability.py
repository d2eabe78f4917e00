"""The reliable protocol of RTPS (version 2.5, section 8.4), as far as a short visit needs it. It opens no socket."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from ..wire.primitives import MAX_SET_BITS, NumberSet
from ..wire.submessages import FINAL, HAS_DATA, Kind, Submessage
from .messages import submessage

#: A writer sends this many bytes of samples and then waits for an acknowledgement. They fit one Ethernet frame.
WINDOW_BYTES = 1000
#: The bytes that a GAP and the header of a DATA add to a sample.
_OVERHEAD = 56
#: Receivers ignore a HEARTBEAT, ACKNACK or NACK_FRAG whose count is not higher than the one before.
_counts = count(1)


def _number_set(base: int, members: list[int]) -> NumberSet:
    return NumberSet(base, members[-1] - base + 1 if members else 0, tuple(members))


class Reader:
    """What one of our readers has received from one remote writer."""

    def __init__(self, reader: int, writer: int) -> None:
        self._ids = {"reader_id": reader, "writer_id": writer}
        self.is_matched = False
        """The writer has sent a HEARTBEAT, so it knows this reader."""
        self.is_due = False
        """The writer should be sent `acknowledgement`."""
        self._next, self._last = 1, 0
        self._ahead: set[int] = set()
        """The numbers above `_next` that have come or will never come."""
        self._partial: dict[int, tuple[int, dict[int, bytes]]] = {}
        """For each sample that has come in part: how many fragments it has, and those that have come."""

    @property
    def is_waiting(self) -> bool:
        return not self.is_matched or self._next <= self._last

    def receive(self, received: Submessage) -> bytes | None:
        """Take in a submessage of the writer. Return the payload of a new sample that it completes."""
        fields, payload = received.fields, None
        if received.kind == Kind.HEARTBEAT:
            self.is_matched, self._last = True, max(self._last, fields["last_sn"])
            self._next = max(self._next, fields["first_sn"])
            self.is_due |= not received.flags & FINAL or self._next <= self._last
        elif received.kind == Kind.GAP:
            start, rest = fields["gap_start"], fields["gap_list"]
            if start <= self._next:
                self._next = max(self._next, rest.base)
            self._ahead.update(range(start, rest.base)[:MAX_SET_BITS], rest.members)
        elif received.kind in (Kind.DATA, Kind.DATA_FRAG) and self._lacks(fields["sn"]):
            payload = fields["payload"] if received.kind == Kind.DATA else self._reassemble(fields)
            if payload is not None:
                self._ahead.add(fields["sn"])
                self._partial.pop(fields["sn"], None)
        while self._next in self._ahead:
            self._ahead.remove(self._next)
            self._next += 1
        return payload

    def _lacks(self, sn: int) -> bool:
        return sn >= self._next and sn not in self._ahead

    def _reassemble(self, fields: dict[str, Any]) -> bytes | None:
        if not (size := fields["fragment_size"]):
            return None
        total, fragments = self._partial.setdefault(fields["sn"], (-(-fields["sample_size"] // size), {}))
        starts = range(0, len(fields["payload"]), size)[: fields["fragments"]]
        for number, start in enumerate(starts, fields["first_fragment"]):
            if 1 <= number <= total:
                fragments[number] = fields["payload"][start : start + size]
        return b"".join(fragments[number] for number in sorted(fragments)) if len(fragments) == total else None

    def acknowledgement(self) -> Iterator[Submessage]:
        """Yield an ACKNACK, and a NACK_FRAG for each of the first samples that have come in part."""
        self.is_due = False
        missing = list(filter(self._lacks, range(self._next, self._last + 1)[:MAX_SET_BITS]))
        state = _number_set(self._next, [sn for sn in missing if sn not in self._partial])
        flags = 0 if self.is_waiting else FINAL
        yield submessage(Kind.ACKNACK, flags, **self._ids, state=state, count=next(_counts))
        for sn in [sn for sn in missing if sn in self._partial][:16]:
            total, fragments = self._partial[sn]
            first = next(number for number in count(1) if number not in fragments)
            numbers = [number for number in range(first, total + 1)[:MAX_SET_BITS] if number not in fragments]
            yield submessage(Kind.NACK_FRAG, **self._ids, sn=sn, state=_number_set(first, numbers), count=next(_counts))


class Writer:
    """What one of our writers has for the readers at one address. It skips, by GAPs, what it has only for others."""

    def __init__(self, writer: int, reader: int) -> None:
        self._ids = {"reader_id": reader, "writer_id": writer}
        self.is_due = False
        """The readers should be sent `window`."""
        self._acknowledged = self._sent = 0
        self._unacknowledged: dict[int, bytes] = {}

    @property
    def is_waiting(self) -> bool:
        return bool(self._unacknowledged)

    def write(self, sn: int, payload: bytes) -> None:
        self.is_due |= not self._unacknowledged
        self._unacknowledged[sn] = payload

    def receive(self, acknack: Submessage) -> None:
        """An ACKNACK that acknowledges nothing new is not answered at once, or the two could go on without a pause."""
        done = [sn for sn in self._unacknowledged if sn < acknack.fields["state"].base and sn <= self._sent]
        for sn in done:
            del self._unacknowledged[sn]
            self._acknowledged, self.is_due = sn, self.is_waiting

    def window(self) -> Iterator[Submessage]:
        """Yield the first unacknowledged samples, and a HEARTBEAT that asks for their acknowledgement."""
        self.is_due, last, size = False, self._acknowledged, 0
        if not last:  # a volatile reader of Cyclone skips all that the first HEARTBEAT offers, and any DATA before it
            yield self._heartbeat(0, FINAL)
        for sn, payload in self._unacknowledged.items():
            if size and size + len(payload) > WINDOW_BYTES:
                break
            if sn > last + 1:
                yield submessage(Kind.GAP, **self._ids, gap_start=last + 1, gap_list=NumberSet(sn))
            yield submessage(Kind.DATA, HAS_DATA, **self._ids, sn=sn, payload=payload)
            last, size = sn, size + len(payload) + _OVERHEAD
        self._sent = max(self._sent, last)
        yield self._heartbeat(last, 0)

    def _heartbeat(self, last: int, flags: int) -> Submessage:
        return submessage(Kind.HEARTBEAT, flags, **self._ids, first_sn=1, last_sn=last, count=next(_counts))
