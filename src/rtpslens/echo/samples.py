"""Each sample of a capture once, decoded, as `rtpslens echo` lists them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from msgspec import Struct as Record

from ..model import Endpoint
from ..model.matching.types import writer_type
from ..packets.batch import Batch
from ..packets.context import Memo
from ..packets.fields.members import key_in
from ..packets.fields.names import Conversation
from ..packets.fields.samples import Sample, Wanted, distinct_samples, only_passing, samples_in
from ..payload.cdr import Misfit
from ..payload.library import WriterType
from ..payload.types import Type

Choice = Callable[[Batch], Batch]
#: The values of so few samples stay in the processor's cache until they are printed.
_SAMPLES_AT_ONCE = 64
_UNANNOUNCED = "its writer's announcement is not in the capture"


class DecodedSample(Record):
    sample: Sample
    frame: int
    type: Type | None = None
    key_type: Type | None = None
    key: dict[str, Any] | None = None
    value: dict[str, Any] | None = None
    problem: str | None = None
    """Why a sample has no value."""


def _learn_keys(batch: Batch, wanted: Wanted, types: Mapping[Endpoint | None, WriterType | None]) -> None:
    """A dispose may carry only a hash, whose key is in a sample that the filter passes over."""

    def is_keyed(talk: Conversation) -> bool:
        return wanted(talk) and bool((known := types[talk.endpoint]) and known.keys)

    for sample in samples_in(batch, is_keyed):
        known = types[sample.conversation.endpoint]
        if known and known.keys and not known.keys.knows(sample.qos.key_hash):
            with suppress(Misfit):
                key_in(sample, known)


def decoded_samples(
    batches: Iterable[Batch], wanted: Wanted, choose: Choice | None, for_json: bool, with_values: bool = True
) -> Iterator[list[DecodedSample]]:
    """Yield the new samples, a few at a time, with disposes and unregisters. `choose` is a filter."""
    seen: dict[Any, Any] = {}
    for whole in batches:
        batch, library, numbers = whole, whole.context.types, whole.all_frames.number.tolist()
        types = Memo(partial(writer_type, library=library))
        if choose:
            _learn_keys(whole, wanted, types)
            batch = only_passing(whole, choose, wanted)
        samples = distinct_samples([batch], wanted, keys=True, seen=seen)
        while decoded := [DecodedSample(each, numbers[each.row]) for each in islice(samples, _SAMPLES_AT_ONCE)]:
            for entry in decoded:
                talk = entry.sample.conversation
                try:
                    _decode(entry, types[talk.endpoint], for_json, with_values)
                except Misfit as misfit:
                    entry.problem = str(misfit)
                    library.problems.setdefault(talk.topic or "a topic with no name", entry.problem)
            yield decoded


def _decode(entry: DecodedSample, known: WriterType | None, for_json: bool, with_values: bool) -> None:
    sample = entry.sample
    if known is None:
        raise Misfit(_UNANNOUNCED)
    if sample.has_data and with_values:
        entry.value = known.decode(sample.payload, True, sample.header_size, for_json)
        entry.type = known.definitions[0].type
    else:
        entry.key = key_in(sample, known)
    if keys := known.keys:
        entry.key_type = keys.type
        if entry.value is not None:
            entry.key = keys.of_value(entry.value, sample.qos.key_hash)
