"""Whole samples: those that came in one DATA, and those put together from DATA_FRAG."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .. import scan
from ..wire import Kind, entities, extensions, submessages, vendors
from .batch import HAS_BYTES, Array, Batch, Rows
from .fields import framing
from .fields.data import data_number
from .fields.names import Conversation, conversations

if TYPE_CHECKING:
    from ..model import Participant

#: The bytes held for unfinished samples. Past it, the oldest is given up.
MAX_UNFINISHED = 256 << 20
#: A sample none of whose fragments has come for this long is given up.
REASSEMBLY_TIMEOUT = 30 * 10**9
_OVERHEAD = 128  # of keeping one fragment

_Writer = tuple[bytes | None, "Participant | None"]


class Sample(NamedTuple):
    conversation: Conversation
    """Has `writer_guid`, `topic`, `type` and `endpoint`, which has the QoS."""
    sn: int
    time: int
    """Of the frame that completed it, in nanoseconds since 1970."""
    source_time: int | None
    """The writer's own, from INFO_TS."""
    payload: bytes
    """With its encapsulation header."""
    row: int
    at: int
    size: int
    """These three place the payload, or its last fragment, in the batch."""

    @property
    def message(self) -> bytes:
        """The payload as a ROS 2 bag holds it: without the header that Cyclone DDS gives a service's messages."""
        participant, topic = self.conversation.writer_participant, self.conversation.topic or ""
        if participant and participant.vendor_id == vendors.CYCLONE and topic.startswith(("rq/", "rr/")):
            return self.payload[:4] + self.payload[4 + extensions.CYCLONE_SERVICE_HEADER :]
        return self.payload


class _Unfinished:
    def __init__(self, size: int, step: int) -> None:
        self.size, self.step, self.time, self.held = size, step, 0, 0
        self.stamp: int | None = None
        self.fragments: dict[int, bytes] = {}


def _stamps(batch: Batch, at: Array, message: Array) -> list[int | None]:
    """The time stamp in force at each place. INFO_SRC, an invalidating INFO_TS and a new message end it."""
    rows, stamps = batch.parts(Kind.INFO_TS, Kind.INFO_SRC), framing.TIMESTAMP.column(batch)
    if not len(stamps.at):
        return [None] * len(at)
    latest, stamp = np.searchsorted(rows.start, at) - 1, np.searchsorted(stamps.at, at) - 1
    holds = (stamp >= 0) & (stamps.at[stamp] > rows.start[latest]) & (rows.message[latest] == message)
    return [time if held else None for time, held in zip(stamps.values[stamp].tolist(), holds.tolist(), strict=True)]


def _carriers(batch: Batch, kind: int) -> tuple[Rows, list[Conversation], list[int], list[int | None]]:
    rows, distinct, codes = conversations(batch)
    has_data = (
        rows.flags & submessages.HAS_DATA > 0 if kind == Kind.DATA else rows.flags & submessages.FRAGMENT_IS_KEY == 0
    )
    wanted = (
        (rows.kind == kind) & has_data & (rows.state & HAS_BYTES > 0) & (batch.all_messages.quoted[rows.message] == 0)
    )
    rows = rows.where(wanted)
    numbers = data_number(batch, rows, "sn", 8).tolist()
    return rows, [distinct[code] for code in codes[wanted].tolist()], numbers, _stamps(batch, rows.start, rows.message)


class Assembler:
    """Each sample is put together once, in the frame that brings the last of its fragments."""

    def __init__(self) -> None:
        self.unfinished: dict[tuple[_Writer, int], _Unfinished] = {}
        self.done: dict[_Writer, scan.SequenceNumberSet] = {}
        self.held = 0

    def feed(self, batch: Batch) -> None:
        if not len(batch.parts(Kind.DATA_FRAG)):
            return
        rows, talks, numbers, stamps = _carriers(batch, Kind.DATA_FRAG)
        layout = (("first_fragment", 4), ("fragments", 2), ("fragment_size", 2), ("sample_size", 4))
        shapes = zip(*(data_number(batch, rows, *field).tolist() for field in layout), strict=True)
        times = batch.all_frames.time[rows.frame].tolist()
        for (start, at, end), talk, sn, stamp, time, (first, count, step, size) in zip(
            rows.each("start", "payload", "end"), talks, numbers, stamps, times, shapes, strict=True
        ):
            writer = talk.writer_guid, talk.writer_participant
            done = self.done.get(writer) or self.done.setdefault(writer, scan.SequenceNumberSet())
            if not (first and step and 0 <= sn < 1 << 62) or sn in done:
                continue
            sample = self._drop((writer, sn))
            if sample is None or (sample.size, sample.step) != (size, step):
                sample = _Unfinished(size, step)
            sample.time, sample.stamp = time, sample.stamp or stamp
            for number in range(first, first + min(count, -(-(end - at) // step))):
                length, place = min(step, size - (number - 1) * step), at + (number - first) * step
                if length > 0 and place + length <= end and number not in sample.fragments:
                    sample.fragments[number] = batch.data[place : place + length]
                    sample.held += length + _OVERHEAD
            if sample.fragments and len(sample.fragments) == -(-size // step):
                done.add(sn)
                batch.assembled[start] = b"".join(part for _, part in sorted(sample.fragments.items())), sample.stamp
            elif sample.fragments:
                self.unfinished[writer, sn] = sample
                self.held += sample.held
        while self.unfinished and times:
            key, oldest = next(iter(self.unfinished.items()))
            if self.held <= MAX_UNFINISHED and times[-1] - oldest.time <= REASSEMBLY_TIMEOUT:
                break
            self._drop(key)

    def _drop(self, key: tuple[_Writer, int]) -> _Unfinished | None:
        sample = self.unfinished.pop(key, None)
        self.held -= sample.held if sample else 0
        return sample


def samples_in(batch: Batch) -> list[Sample]:
    """In order, with resends and with built-in writers' samples."""
    found = []
    for kind in (Kind.DATA, Kind.DATA_FRAG) if batch.assembled else (Kind.DATA,):
        rows, talks, numbers, stamps = _carriers(batch, kind)
        times = batch.clock(batch.all_frames)[rows.frame].tolist()
        places = rows.each("frame", "start", "payload", "end")
        for (row, start, at, end), talk, sn, stamp, time in zip(places, talks, numbers, stamps, times, strict=True):
            whole = (batch.data[at:end], stamp) if kind == Kind.DATA else batch.assembled.get(start)
            if whole:
                found.append(Sample(talk, sn, time, whole[1], whole[0], row, at, end - at))
    return sorted(found, key=lambda sample: sample.at) if batch.assembled else found


def distinct_samples(batches: Iterable[Batch]) -> Iterator[Sample]:
    """Each whole sample of the applications' writers, once. The reader needs `names` and `samples`."""
    seen: dict[_Writer, scan.SequenceNumberSet] = {}
    for batch in batches:
        for sample in samples_in(batch):
            talk = sample.conversation
            if entities.is_user(talk.writer_id) and 0 <= sample.sn < 1 << 62:
                writer = talk.writer_guid, talk.writer_participant
                if (seen.get(writer) or seen.setdefault(writer, scan.SequenceNumberSet())).add(sample.sn):
                    yield sample
