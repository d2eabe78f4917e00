"""A lifecycle node is not active, so it publishes nothing.

**On the wire.** The node offers `change_state`, and sends no sample. Its last transition, or its answer to `get_state`,
which `--ask-nodes` calls, leaves it unconfigured or inactive for 5 s or more. Or it has just started, and nobody has a
client of its `change_state`. Or it has no such client and no topic of its own, while a topic in its namespace lacks a
publisher.

**Why it matters.** Its publishers drop every message until the node is activated. Many nodes make them only when they
are configured.

**Not reported.** A node that sends samples, or that is shut down soon after. A transition that failed, which is
`lifecycle-failed`. A node whose manager's calls the capture does not show.

**Severity.** Warning if its state is known and a reader waits for it. Otherwise info.

**Fix.** Configure and activate it: with `ros2 lifecycle set`, in its launch file, or in its lifecycle manager.
"""

from collections.abc import Iterator
from shlex import quote

from ...common.wording import listed
from ...model import Evidence, System
from ...model.breaks.base import Kind, announcements
from ...model.breaks.mute_nodes import is_output
from ...model.contrasts.lifecycles import ManagedNode, managed_nodes
from ...model.thresholds import ONSET, STALL_TIMEOUT
from ..base import Cause, Problem

KINDS: tuple[Kind, ...] = ("mute", "ceased")


def check(system: System) -> Iterator[Problem]:
    for node in managed_nodes(system):
        server, state = node.server, node.state
        since = state.at.time if state else server.seen.time
        if node.has_failed or server.last.time - since < STALL_TIMEOUT:
            continue
        outputs = [each for each in server.participant.endpoints.values() if each.node == node.name and is_output(each)]
        if any(cadence.last.time > since + ONSET for cadence in system.timing.cadences_of(outputs)):
            continue
        if state and state.name in ("unconfigured", "inactive"):
            message = f"The lifecycle node {node.name} is {state.name} since {system.seconds(since):.1f} s,"
            message += " and its publishers drop every message." if outputs else " and has made no publisher."
            message += _awaited(node)
            frames = [Evidence(state.at.frame, state.proof)]
            fix = _fix(node, is_configured=state.name == "inactive")
            # A node that was never active has been mute since before its state showed.
            breaks = [at for at in system.breaks if at.kind in KINDS and at.senders[0] in outputs]
            details = [at.text for at in breaks]
            yield Problem("warning", [server, *outputs], frames, message, fix, details, since, breaks=breaks)
        elif node.awaited_by:
            message = f"The lifecycle node {node.name} seems to be unconfigured: it has no topic of its own, and nobody"
            message += f" has a client of its `change_state`.{_awaited(node)}"
            frames = announcements([server, *node.awaited_by[:3]])
            problem = Problem("info", [server], frames, message, _fix(node, False))
            yield problem.unless("the capture does not show its state, which `ros2 lifecycle get` prints")
        elif state is None and node.is_unmanaged:
            message = f"Nobody has asked the lifecycle node {node.name} to activate, and it sends nothing."
            problem = Problem("info", [server, *outputs], announcements([server]), message, _fix(node, False))
            yield problem.unless("a node can activate itself")


def _awaited(node: ManagedNode) -> str:
    topics = dict.fromkeys(each.topic_name or "" for each in node.awaited_by)
    return f" In its namespace, nobody publishes {listed(topics)}." if topics else ""


def _fix(node: ManagedNode, is_configured: bool) -> str:
    steps = ("activate",) if is_configured else ("configure", "activate")
    commands = " and ".join(f"`ros2 lifecycle set {quote(node.name)} {step}`" for step in steps)
    fix = f"If it should publish, run {commands}. To make that last, have its launch file or lifecycle manager do so."
    return fix if is_configured else f"{fix} If they already try, check that they use the node's full name."


RULE = Cause("lifecycle-inactive", __doc__, check, KINDS)
