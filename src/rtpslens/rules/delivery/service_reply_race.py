"""A service was called before the way back for its reply was discovered, and no reply came.

**On the wire.** A client's first request on `rq/` is sent before the server has acknowledged the client's `rr/`
reader, or the client the server's `rr/` writer. The server sends that client no reply in the 2 s or more that follow.

**Why it matters.** The first call hangs, or the server logs that its response timed out.

**Not reported.** A slow server whose endpoints were discovered in time, shared memory, a capture that ends first.

**Severity.** Warning.

**Fix.** Wait for the service before the first call, retry with a timeout, or stagger the launch.
"""

from collections.abc import Iterator

from ...common.units import duration
from ...model import System
from ...model.deliveries import Delivery
from ...model.participants import SECOND
from ..base import Problem, first_frames

#: rmw waits 100 ms for the reply's reader to match, and then gives the reply up.
REPLY_TIMEOUT = 2 * SECOND
FIX = "Wait for the service before the first call, and retry with a timeout."


def check(system: System) -> Iterator[Problem]:
    for writer, deliveries in list(system.deliveries.items()):
        if (writer.topic or "").startswith("rq/") and writer.writer_state and writer.writer_state.complete.has(1):
            yield from filter(None, (_race(system, request) for request in deliveries.values() if request.has_data))


def _race(system: System, request: Delivery) -> Problem | None:
    client, server, writer_state = request.writer.participant, request.reader.participant, request.writer.writer_state
    assert writer_state and request.writer.topic
    topic = f"rr/{request.writer.topic[3:].removesuffix('Request')}Reply"
    readers, writers = client.readers(topic), server.by_topic.get(("writer", topic))
    if not readers or not writers or not system.remote(client, server):
        return None
    replies = system.deliveries[writers[0]]
    if any(reader in replies and replies[reader].has_data for reader in readers):
        return None
    learnt = system.contacts.learnt(server, readers[0]), system.contacts.learnt(client, writers[0])
    ended = min(
        system.window.until(client), *(participant.last.time + participant.period for participant in (client, server))
    )
    if (
        None in learnt
        or (late := max(filter(None, learnt)) - writer_state.first) <= 0
        or ended - writer_state.first < REPLY_TIMEOUT
    ):
        return None
    message = f"{request.writer.owner} called {request.writer.topic_name} {duration(late)} before it and"
    message += f" {request.reader.owner} had discovered the way for the reply, and no reply was sent."
    frames = [writer_state.first_frame, *first_frames((readers[0], writers[0]))]
    return Problem("warning", [request.writer, writers[0]], frames, message, FIX, is_symptom=True).unless(
        system.coverage.flaw
    )
