"""A service was called before the way back for its reply was discovered, and no reply came.

**On the wire.** A request on `rq/` is sent before the server has acknowledged or addressed the client's `rr/`
reader, or the client the server's `rr/` writer. No reply to that request comes in the 2 s or more that follow. Each
call is judged, so a retry that works does not hide it. In shared memory, the sign is that the server still asks for
the reader's announcement after the call, or leaves the reader's calls for a HEARTBEAT unanswered. The server's
`failed to send response` on `/rosout` shows it too.

**Why it matters.** The first call hangs, or the server logs that its response timed out.

**Not reported.** A slow server whose endpoints were discovered in time, or a capture that ends first. Two nodes that
share a process, or that use shared memory which was not sampled.

**Severity.** Warning.

**Fix.** Give the call a timeout and try again, or stagger the launch. Waiting for the service is not enough: the client
cannot see whether the server has discovered it.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.units import duration
from ...common.wording import counted
from ...model import System
from ...model.breaks.base import announcements
from ..base import Cause, Problem
from .logged import log_evidence, quoted

FIX = "Wait for the service before the first call. That is not always enough, so also retry with a timeout."


def check(system: System) -> Iterator[Problem]:
    raced = (at for at in system.breaks if at.kind == "no-reply" and at.detail.race)
    for group in grouped(raced, lambda at: at.senders[0]):
        at, race, client = group[0], group[0].detail.race, group[0].detail.waiting.client
        lead = "" if race.log else f" {duration(race.lead)}"
        message = f"{client.owner} called {at.detail.service.name}{lead} before it and"
        message += f" {race.server.owner} had discovered the way for the reply, and no reply was sent."
        if len(group) > 1:
            message += f" The same happened to {counted(len(group) - 1, 'more call')}."
        frames, end = [*at.evidence, *announcements((race.reply_reader, race.reply_writer))], at.start + race.lead
        logs = [race.log] if race.log else []
        frames += log_evidence(logs)
        details, subjects = [quoted(system, log) for log in logs], [client, race.reply_writer]
        problem = Problem("warning", subjects, frames, message, FIX, details, at.start, end, breaks=group)
        yield problem.unless(at.doubt or system.coverage.doubt(race.server.participant, None, None, end))


RULE = Cause("service-reply-race", __doc__, check, ("no-reply",))
