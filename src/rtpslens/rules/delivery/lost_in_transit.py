"""Packets leave one host's capture, and never reach the other's.

**On the wire.** Two captures ran at the same time in different places. One holds a writer's samples for a reader, and
from some time on the other holds none of them. Or one holds a participant's announcements, and the other, which was
made beside a participant of that domain, holds nothing of it at all.

**Why it matters.** Both programs and the receiver's own firewall are ruled out: a capture sees packets before that
firewall does. Something between the two capture points drops them.

**Not reported.** Packets that were sent while only one capture ran; packets that the other capture's kernel may have
dropped; a reliable reader that has the samples anyway; a capture that sees only one direction. Scattered losses are
`sample-loss`.

**Severity.** Error for samples. Warning for announcements, since captures that share no packet are taken to have run
at the same time only by their clocks.

**Fix.** Look at the switches, access points, routers and tunnels between the hosts, and capture halfway to see in which
half the packets are lost.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import listed
from ...model import Participant, System
from ...model.breaks.base import Break
from ...model.delivery.transit import Transit
from ..base import Problem, Symptom
from ..explanations import in_order

_FIX = (
    "Something between the two capture points drops them: look at the switches, access points, routers and tunnels on"
    " the way, and at their filters. A capture from halfway narrows it down."
)


def _where(system: System, transit: Transit) -> str:
    since = system.seconds(transit.start)
    return f"left {transit.upstream} from {since:.1f} s on, and never reached {transit.downstream}."


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    stopped = (at for at in breaks if at.kind == "lost-in-transit")
    for group in grouped(stopped, lambda at: (at.detail.transit.upstream, at.detail.transit.downstream, at.doubt)):
        at, paths = min(group, key=lambda each: each.start), [each.detail for each in group]
        message = f"The samples of {listed(path.writer.topic_name or path.writer.label for path in paths)}"
        message += f" for {listed(path.reader.owner for path in paths)} {_where(system, at.detail.transit)}"
        subjects = [party for each in group for party in each.parties]
        problem = Problem("error", subjects, at.evidence, message, _FIX, in_order(system, at), at.start, breaks=group)
        yield problem.unless(at.doubt)
    unheard = {at: found for at in breaks if at.kind == "never-met" and (found := unheard_announcements(system, at))}
    for group in grouped(
        unheard, lambda at: frozenset(system.host_of.get(each) for each in (at.detail.a, at.detail.b))
    ):
        (sender, listener, transit), *_ = unheard[group[0]]
        message = f"The announcements of {sender.label} {_where(system, transit)}"
        message += f" So {listener.label} on {system.place_of(listener)} never heard of it."
        details = ["The two captures are taken to have run at the same time, as their clocks say."]
        subjects = [party for at in group for party in at.parties]
        problem = Problem("warning", subjects, transit.evidence, message, _FIX, details, transit.start, breaks=group)
        yield problem.unless(transit.doubt)


def _unheard(system: System) -> list[tuple[Participant, Participant, Transit]]:
    return list(system.transits.of_announcements())


def unheard_announcements(system: System, at: Break) -> list[tuple[Participant, Participant, Transit]]:
    """Return the announcements of one side of a break that never reached the other side's capture."""
    return [each for each in system.once(_unheard) if each[0] in at.parties and each[1] in at.parties]


RULE = Symptom("lost-in-transit", __doc__, describe, ("never-met", "lost-in-transit"))
