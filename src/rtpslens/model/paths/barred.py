"""Finds the participants that shared memory keeps apart, where the capture lacks the endpoints that would show it."""

from collections.abc import Hashable, Iterator
from functools import cache

from ...common.grouping import grouped
from ..basics.host_state import READING_DELAY, HostProcess
from ..basics.participants import Participant
from ..breaks.base import LOCATORS, Break, announcements
from ..breaks.shared_memory import Barrier, barrier, shm_owners
from ..observations import Observations
from .topics import Paths


def barred_participants(system: Observations, paths: Paths) -> Iterator[Break]:
    if not (owners := system.once(shm_owners)):
        return
    knows = system.coverage.knows
    known = {each for each in owners if knows("writer", each) and knows("reader", each)}
    barred = (path for path in paths.all if any(at.kind == "shm-barred" for at in path.breaks))
    told = {frozenset((path.writer.participant, path.reader.participant)) for path in barred}

    @cache
    def suspects(domain: int | None, files: Hashable, is_known: bool) -> list[Participant]:
        """Senders that are alike share this search. With no `files`, the sender's segment is gone."""
        return [
            each
            for each, process in owners.items()
            if each.domain == domain and not (is_known and each in known)
            if files is None or _files(process) != files
        ]

    for sender, process in owners.items():
        barriers = {
            receiver: found
            for receiver in suspects(sender.domain, _files(process), sender in known)
            if frozenset((sender, receiver)) not in told and (found := system.once(barrier, sender, receiver))
            if not _passes(paths, sender, receiver, found)
        }
        for same in grouped(barriers.items(), lambda item: item[1].kind):
            receivers, found = [receiver for receiver, _ in same], same[0][1]
            text = "Their samples would go through shared memory that they do not share."
            evidence = announcements([sender, receivers[0]], LOCATORS)
            yield Break("shm-barred", "failed", [sender], receivers, text, found.since, None, evidence, None, found)


def _files(process: HostProcess) -> Hashable:
    """Return the folder and the user of a process's files, unless it has lost its segment."""
    return (process.shm.folder, process.shm.user) if process.shm and not process.shm.has_lost_segment else None


def _passes(paths: Paths, sender: Participant, receiver: Participant, found: Barrier) -> bool:
    """Whether a reader has acknowledged a sample in spite of the barrier."""
    deliveries = (path.delivery for path in paths.between.get((sender, receiver), ()))
    return any(
        each and each.confirmation and each.confirmation.time > found.since + READING_DELAY for each in deliveries
    )
