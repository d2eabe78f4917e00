"""A service was called before the way back for its reply was discovered, and no reply came.

**On the wire.** A request on `rq/` is sent before the server has acknowledged or addressed the client's `rr/`
reader, or the client the server's `rr/` writer. No reply to that request comes in the 2 s or more that follow. Each
call is judged, so a retry that works does not hide it.

**Why it matters.** The first call hangs, or the server logs that its response timed out.

**Not reported.** A slow server whose endpoints were discovered in time, shared memory, a capture that ends first.

**Severity.** Warning.

**Fix.** Wait for the service before the first call, retry with a timeout, or stagger the launch.
"""

from collections.abc import Iterator

from ...common.units import duration
from ...common.wording import counted
from ...model import System
from ...model.contrasts.races import race_of
from ..base import Evidence, Problem, announcements, grouped

FIX = "Wait for the service before the first call, and retry with a timeout."


def check(system: System) -> Iterator[Problem]:
    for service in system.ros.services:
        found = (race for waiting in service.open_calls if (race := race_of(system, service, waiting)))
        for races in grouped(found, lambda race: race.waiting.client):
            race = races[0]
            client, start = race.waiting.client, race.waiting.call.start
            message = f"{client.owner} called {service.name} {duration(race.lead)} before it and {race.server.owner}"
            message += " had discovered the way for the reply, and no reply was sent."
            if len(races) > 1:
                message += f" The same befell {counted(len(races) - 1, 'more call')}."
            frames = [Evidence(start.frame, "the request"), *announcements((race.reply_reader, race.reply_writer))]
            subjects, end = [client, race.reply_writer], start.time + race.lead
            problem = Problem("warning", subjects, frames, message, FIX, start=start.time, end=end, is_symptom=True)
            doubt = system.coverage.doubt(race.server.participant, client.participant, None, end)
            yield problem.unless(race.waiting.doubt or doubt)
