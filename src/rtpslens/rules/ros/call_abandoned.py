"""A client shut down, or was destroyed, while its call was still open.

**On the wire.** A request has no reply, its client leaves cleanly, and the server runs on. If the client's node runs on
too, it has given the call up.

**Why it matters.** The server's work is lost, and rmw_fastrtps logs that the client will not receive the response.
In older distributions, that error ends the server.

**Not reported.** A system that shuts down as a whole. A call that is overdue: that is `service-unanswered`.

**Severity.** Warning.

**Fix.** Let the client wait for the reply before it exits, or give the call a longer timeout.
"""

from collections.abc import Iterator

from ...common.units import duration
from ...model import Evidence, System
from ...model.breaks.mute_nodes import endpoints_beside
from ...model.thresholds import ANSWER_TIMEOUT
from ...wire import ros
from ..base import Check, Problem

FIX = "Let the client wait for the reply before it exits, or give the call a longer timeout."
FIX_GAVE_UP = "Give the call a longer timeout, or find why {} takes so long. For long work, use an action."


def check(system: System) -> Iterator[Problem]:
    for service in system.ros.services:
        for waiting in service.open_calls:
            client, left, start = waiting.client, waiting.client.left, waiting.call.start
            if not left or waiting.is_overdue or not waiting.is_watched:
                continue
            servers = (each for each in service.servers if each.seen <= start)
            if server := next((each for each in servers if each.last.time > left.time + ANSWER_TIMEOUT), None):
                lives_on = client.participant.last.time > left.time + ANSWER_TIMEOUT and any(
                    not each.left for each in endpoints_beside(client) if each.topic != ros.GRAPH_TOPIC
                )
                did, fix = ("destroyed its client", FIX_GAVE_UP.format(server.owner)) if lives_on else ("left", FIX)
                message = f"{client.owner} {did} {duration(left.time - start.time)} after it had called {service.name},"
                message += f" before {server.owner} had replied."
                message += " The node runs on, so it gave the call up, as after a timeout." if lives_on else ""
                frames = [Evidence(start.frame, "the request"), Evidence(left.frame, "the client leaves")]
                yield Problem("warning", [client, server], frames, message, fix, start=start.time).unless(waiting.doubt)
                break


RULE = Check("call-abandoned", __doc__, check)
