"""The complete samples in batches of frames, as the scanner's sample stream lists them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from msgspec import Struct as Record

from ... import scan
from ...wire import entities, ros
from ..batch import Array, Batch, Rows, remembered
from ..context import Context
from .names import Conversation, conversations

Wanted: TypeAlias = Callable[[Conversation], bool]
_NO_QOS = scan.InlineQos()
#: How many time stamps of a publisher's samples are kept, to know a copy on another of its channels.
_RECENT_STAMPS = 256


class Sample(Record, gc=False):
    conversation: Conversation
    """The sample's writer. It has `writer_guid`, `topic`, `type` and `endpoint`, which has the QoS."""
    sn: int
    time: int
    """The time of the frame that completed the sample, in nanoseconds since 1970."""
    source_time: int | None
    """The writer's own time stamp, from INFO_TS."""
    payload: bytes
    """The serialized sample, with its encapsulation header."""
    row: int
    at: int
    size: int
    """`row`, `at` and `size` say where the payload is in the batch.

    For an assembled sample, they point at its last fragment or its DATA_BATCH.
    """
    has_data: bool
    """Whether the payload is a value. If not, it is the key, or empty."""
    qos: scan.InlineQos
    """Has `kind`, `key_hash` and `related`."""

    @property
    def header_size(self) -> int:
        """The size of what ROS 2's middleware put between the encapsulation header and a request or a reply."""
        talk = self.conversation
        if not ros.is_service(topic := talk.topic) or talk.writer_participant is None:
            return 0
        vendor_id, has_related = talk.writer_participant.vendor_id, self.qos.related is not None
        return ros.service_header_size(topic, vendor_id, talk.writer_guid or b"", self.sn, self.payload, has_related)

    @property
    def message(self) -> bytes:
        """The payload without that header. Its members stay aligned only if `header_size` is a multiple of 8."""
        size = self.header_size
        return self.payload[:4] + self.payload[4 + size :] if size else self.payload


@remembered
def _conversations_of_samples(batch: Batch) -> tuple[Rows, list[Conversation], Array]:
    submessages, distinct, codes = conversations(batch)
    rows = batch.rows("samples")
    return rows, distinct, codes[np.searchsorted(submessages.start, rows.submessage)]


def _listed(batch: Batch, wanted: Wanted | None, keys: bool) -> tuple[Rows, list[Conversation], Array]:
    """The rows of the wanted samples, the batch's distinct conversations, and which of them each sample is in."""
    rows, distinct, codes = _conversations_of_samples(batch)
    chosen = np.ones(len(rows), bool) if keys else rows.has_data != 0
    if wanted:
        present = np.flatnonzero(np.bincount(codes, minlength=len(distinct))).tolist()
        is_wanted = np.zeros(len(distinct), bool)
        is_wanted[present] = [wanted(distinct[code]) for code in present]
        chosen &= is_wanted[codes]
    if batch.picked_samples is not None:
        chosen &= batch.picked_samples[rows.index]
    return rows.where(chosen), distinct, codes[chosen]


def _samples(batch: Batch, rows: Rows, distinct: list[Conversation], codes: Array) -> list[Sample]:
    """A DATA with no data that neither disposes nor unregisters is left out. It ends a coherent set, or registers."""
    data, found = batch.data, []
    times = batch.clock(batch.all_frames)[rows.frame].tolist()
    places = rows.each(*scan.TABLES["samples"])
    for place, code, time in zip(places, codes.tolist(), times, strict=True):
        row, submessage, qos_at, start, end, sn, stamp, has_data, assembled = place
        payload, inline_qos = (data[start:end], data[qos_at:start]) if assembled < 0 else batch.assembled[assembled]
        qos = scan.InlineQos(inline_qos, data[submessage + 1] & 1 == 1) if inline_qos else _NO_QOS
        if not has_data and qos.kind == "write":
            continue
        source_time = stamp if stamp >= 0 else None
        found.append(
            Sample(distinct[code], sn, time, source_time, payload, row, start, end - start, has_data != 0, qos)
        )
    return found


def samples_in(batch: Batch, wanted: Wanted | None = None, keys: bool = False) -> list[Sample]:
    """Return the samples in order, including resends and built-in writers' samples.

    With `keys`, disposes and unregisters are included too.
    """
    return _samples(batch, *_listed(batch, wanted, keys))


def only_passing(whole: Batch, choose: Callable[[Batch], Batch], wanted: Wanted) -> Batch:
    """Return the same frames, in which only the wanted samples count that pass a filter.

    A filter judges frames, so it is run for the first sample of each frame, then for the second, and so on.
    """
    rows, _, _ = _listed(whole, wanted, keys=True)
    places = np.arange(len(rows)) - np.searchsorted(rows.frame, rows.frame)
    passing = np.zeros(whole.rows("samples").index.max(initial=-1) + 1, bool)
    for place in range(places.max(initial=-1) + 1):
        judged, picked = rows.where(places == place), np.zeros_like(passing)
        picked[judged.index] = True
        passing[judged.index] = whole.mask(choose(_with_samples(whole, picked)).frames.frame)[judged.frame]
    return _with_samples(whole, passing)


def _with_samples(whole: Batch, picked: Array) -> Batch:
    narrowed = copy(whole)
    narrowed.picked_samples, narrowed.memo = picked, {_conversations_of_samples: _conversations_of_samples(whole)}
    return narrowed


def distinct_samples(
    batches: Iterable[Batch],
    wanted: Wanted | None = None,
    keys: bool = False,
    seen: dict[object, Any] | None = None,
) -> Iterator[Sample]:
    """Each complete sample of the applications' writers, once. The reader needs `names` and `samples`.

    A caller that gives one batch at a time passes the same `seen` with each.
    """
    seen = {} if seen is None else seen

    def is_wanted(context: Context, talk: Conversation) -> bool:
        if not entities.is_user(talk.writer_id) or (wanted is not None and not wanted(talk)):
            return False
        is_reply = ros.is_reply(talk.topic)  # the calls that `--ask` makes are not the applications'
        return not context.is_asker(talk.reader_guid if is_reply else talk.writer_guid)

    def seen_of(talk: Conversation) -> scan.SequenceNumberSet:
        writer = talk.writer_guid, talk.writer_participant and talk.writer_participant.stats
        numbers: scan.SequenceNumberSet = seen.get(writer) or seen.setdefault(writer, scan.SequenceNumberSet())
        return numbers

    def is_first_copy(sample: Sample) -> bool:
        """A ROS 2 publisher writes a sample to each of its buffer channels, with one time stamp."""
        writer = sample.conversation.endpoint
        if not (writer and writer.is_buffer_channel and sample.source_time):
            return True
        stamps = seen.setdefault((writer.participant.stats, writer.topic), deque(maxlen=_RECENT_STAMPS))
        is_first = sample.source_time not in stamps
        stamps.append(sample.source_time)
        return is_first

    for batch in batches:
        rows, distinct, codes = _listed(batch, partial(is_wanted, batch.context), keys)
        each_code = codes.tolist()
        numbers = {code: seen_of(distinct[code]) for code in set(each_code)}
        is_new = np.array([numbers[code].add(sn) for code, sn in zip(each_code, rows.sn.tolist(), strict=True)], bool)
        samples = _samples(batch, rows.where(is_new), distinct, codes[is_new])
        has_channels = any(talk.endpoint and talk.endpoint.is_buffer_channel for talk in distinct)
        yield from filter(is_first_copy, samples) if has_channels else samples
