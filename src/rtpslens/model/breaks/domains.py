"""Finds readers whose topic is written only in another domain."""

from collections.abc import Iterator

from ...wire import ros
from ..basics.participants import Endpoint, concurrent
from ..matching.pairings import Pairing
from ..observations import Observations
from .base import Break, announcements


def divided_topics(system: Observations) -> Iterator[Break]:
    for pairings in system.pairings.values():
        for pairing in pairings:
            if (
                is_divided(system, pairing)
                and pairing.writers[0].participant.domain != pairing.readers[0].participant.domain
            ):
                met = concurrent([*pairing.writers, *pairing.readers], lambda endpoint: endpoint.kind)
                writers, readers = ([each for each in met if each.kind == kind] for kind in ("writer", "reader"))
                if met and would_show_a_writer(system, writers[0], readers[0]):
                    sides = writers[0], readers[0]
                    text, since = "They are in different domains.", max(side.seen.time for side in sides)
                    yield Break("mismatch", "failed", writers, readers, text, since, None, announcements(sides))


def is_divided(system: Observations, pairing: Pairing) -> bool:
    """Whether different domains split this topic.

    Topics such as `/rosout` are in every domain, and a process that is in both domains is a bridge, so neither
    counts.
    """
    writer, reader = pairing.writers[0], pairing.readers[0]
    if pairing.obstacles != ("domain",) or reader.topic in ros.COMMON_TOPICS:
        return False
    return not system.one_process(writer.participant, reader.participant)


def would_show_a_writer(system: Observations, writer: Endpoint, reader: Endpoint) -> bool:
    """A domain or a partition keeps this reader from this writer.

    Return whether the capture would show another writer for it.
    """
    waited = min(reader.last, writer.last).time - max(reader.seen, writer.seen).time
    return waited > 0 and system.coverage.knows_all("writer", reader.participant.domain)
