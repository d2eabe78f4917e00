"""Holds frames back while `--ask` may still learn how to decode their samples."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from ..ask.asker import LISTENING_SECONDS
from ..model import Participant
from ..model.basics.asker import is_asker
from ..model.matching.types import writer_type
from ..model.ros.origins import announced_domain
from ..packets.batch import Batch
from ..packets.fields.names import Conversation
from ..packets.fields.samples import Wanted, samples_in
from ..wire import entities

#: Past this many bytes, the oldest frames are printed as they are.
MOST_HELD_BYTES = 256 << 20


def held_for_types(batches: Iterable[Batch], wanted: Wanted) -> Iterator[Batch]:
    """Yield the batches in order. Each is held back until its wanted samples have a type, or can no longer get one."""
    held: deque[Batch] = deque()
    size = 0
    for batch in batches:
        held.append(batch)
        size += len(batch.data)
        age = (int(batch.clock(batch.all_frames)[-1]) - batch.context.began) / 1e9
        while held and (size > MOST_HELD_BYTES or age > LISTENING_SECONDS or not _awaits_type(held[0], wanted)):
            size -= len(held[0].data)
            yield held.popleft()
    yield from held


def _awaits_type(batch: Batch, wanted: Wanted) -> bool:
    context = batch.context
    assert context.analysis
    finished_visits = [each for each in context.analysis.tracker.participants if each.disposed and is_asker(each)]

    def awaits(talk: Conversation) -> bool:
        if not entities.is_user(talk.writer_id) or (talk.endpoint and not wanted(talk)):
            return False
        known = writer_type(talk.endpoint, context.types)
        return not (known and known.definition) and _may_yet_answer(talk.writer_participant, finished_visits)

    # A batch remembers the names that it has looked up, so a copy is asked.
    return bool(samples_in(batch.only(np.ones(len(batch.all_frames), bool)), awaits, keys=True))


def _may_yet_answer(participant: Participant | None, finished_visits: list[Participant]) -> bool:
    if participant is None or participant.announced is None:
        return True
    if participant.disposed or participant.is_secured or participant.uses_server:
        return False
    domain = announced_domain(participant)
    visits = (visit for visit in finished_visits if domain in (None, announced_domain(visit)))
    return not any(visit.last > participant.announced for visit in visits)
