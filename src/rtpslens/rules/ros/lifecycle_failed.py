"""A lifecycle node did not complete a transition.

**On the wire.** The node answers `change_state` with `success` false, or its `transition_event` shows that it left a
state such as `configuring` for a state that was not its goal.

**Why it matters.** A node that is not active publishes nothing, though its publishers may exist and match.

**Not reported.** A transition that nobody asks for across the capture point, and whose events nobody subscribes to.

**Severity.** Warning. Info if the same transition succeeded later.

**Fix.** Read the node's log for that time. A node also refuses a transition that its present state does not have.
"""

from collections.abc import Iterator
from shlex import quote

from ...common.grouping import grouped
from ...common.wording import counted
from ...model import Evidence, System
from ...model.basics.participants import SECOND
from ..base import Check, Problem
from .logged import errors_between, log_evidence, quoted


def check(system: System) -> Iterator[Problem]:
    transitions = (change for change in system.ros.changes if change.kind == "lifecycle")
    for tries in grouped(transitions, lambda change: (change.node, change.witness.domain, change.name)):
        failures = [change for change in tries if not change.succeeded]
        witness = system.ros.endpoint(failures[0].witness) if failures else None
        if witness is None:
            continue
        first, last = failures[0], tries[-1]
        caller = system.ros.owner(first.request.writer) if first.request else None
        message = f"{first.node} failed to {first.name}" + (f" when {caller} asked it to" if caller else "")
        message += f", {counted(len(failures), 'time')}." if len(failures) > 1 else "."
        if last.succeeded:
            message += " A later try succeeded."
        began = first.request.at.time if first.request else first.at.time - SECOND
        logs = errors_between(system, witness, began, first.at.time)
        frames = [Evidence(first.request.at.frame, "the request")] if first.request else []
        frames += [Evidence(first.at.frame, "the node reports the failure"), *log_evidence(logs)]
        fix = f"Read the log of {first.node} for that time. `ros2 lifecycle get {quote(first.node)}` shows its state."
        yield Problem(
            "info" if last.succeeded else "warning",
            [witness],
            frames,
            message,
            fix,
            details=[quoted(system, log) for log in logs],
            start=first.at.time,
            end=last.at.time if last.succeeded else None,
        )


RULE = Check("lifecycle-failed", __doc__, check)
