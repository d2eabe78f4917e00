"""An action's server aborted a goal.

**On the wire.** The goal's result, or the action's status topic, has the status `ABORTED`. The errors that the server
sent to `/rosout` while the goal ran are quoted, if someone across the capture point subscribes to it.

**Why it matters.** The server gave the goal up. The messages arrived, so the reason lies in the server.

**Not reported.** Goals that were rejected or canceled. `rtpslens calls` lists them.

**Severity.** Info.

**Fix.** Read the server's log for that time. `rtpslens calls --values` shows the goal and its result.
"""

from collections.abc import Iterator
from shlex import quote

from ...common.units import duration
from ...common.wording import counted
from ...model import Evidence, System
from ..base import Check, Problem
from .logged import errors_between, log_evidence, quoted


def check(system: System) -> Iterator[Problem]:
    for action in system.ros.services:
        goals = action.aborted
        server = system.ros.endpoint(goals[-1].server) if goals else None
        if server is None:
            continue
        goal, outcomes = goals[-1], action.outcomes
        end = goal.end or goal.start
        message = f"{server.owner} aborted {outcomes['aborted']:,} of {counted(sum(outcomes.values()), 'goal')}"
        message += f" of {action.name}."
        client = system.ros.owner(goal.client)
        if client and goal.duration is not None:
            message += (
                f" {'The last' if len(goals) > 1 else 'It'} came from {client} and ran {duration(goal.duration)}."
            )
        logs = errors_between(system, server, goal.start.time, end.time)
        frames = [Evidence(goal.start.frame, "the goal"), Evidence(end.frame, "it is aborted"), *log_evidence(logs)]
        command = f"rtpslens calls --topic {quote(action.name)} --values"
        fix = f"Read the log of {server.owner}. `{command}` shows the result."
        details = [quoted(system, log) for log in logs]
        yield Problem("info", [server], frames, message, fix, details, start=goals[0].start.time, end=end.time)


RULE = Check("action-aborted", __doc__, check)
