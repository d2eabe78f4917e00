"""Discovery or delivery stops at one stage, and the capture does not show why.

**On the wire.** A stage is refuted: two participants never meet, an endpoint's announcement is never acknowledged, the
writer sends the reader nothing, a steady flow ceases, or replies answer no request. No candidate cause has evidence
for it. The details say what is in order, which causes the capture rules out, and which are still possible.

**Why it matters.** That reader gets no data, whatever the reason.

**Not reported.** A break that another finding explains or describes; a path that only loses or delays samples; a stage
that the capture cannot see.

**Severity.** Warning.

**Fix.** The finding gives a check for each cause that is still possible. Most often: capture on both hosts at once, and
give both files to `analyze`.
"""

from collections.abc import Hashable, Iterator

from ...common.grouping import grouped
from ...common.wording import counted, listed
from ...model import Endpoint, System
from ...model.breaks.base import Break, name_of, participant_of
from ..base import Problem, Symptom


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    def place(at: Break) -> Hashable:
        """Breaks of one kind between the same hosts make one finding, and so do all that never meet."""
        sides = (participant_of(side[0]) for side in (at.senders, at.receivers) if side)
        return at.kind, at.kind != "never-met" and frozenset(system.host_of.get(side, side) for side in sides)

    for group in grouped(breaks, place):
        at = min(group, key=lambda each: each.start)
        sender = at.senders[0]
        what = (sender.topic_name or "A topic") if isinstance(sender, Endpoint) else "Discovery"
        what = "Unicast" if at.kind == "unicast-stopped" else what
        where = f"between {name_of(sender)} and {name_of(at.receivers[0])}" if at.receivers else f"at {name_of(sender)}"
        message = f"{what} stops {where} at {system.seconds(at.start):.1f} s. {at.text} The capture does not show why."
        topics = [each.senders[0].topic_name for each in group if isinstance(each.senders[0], Endpoint)]
        details = [f"The same goes for {counted(len(group) - 1, 'other path')}"] if len(group) > 1 else []
        details = [f"{line}, of {listed(filter(None, topics))}." if any(topics) else f"{line}." for line in details]
        subjects = [party for each in group for party in each.parties]
        yield Problem("warning", subjects, at.evidence, message, "", details, at.start, at.end, breaks=[at, *group])


# The engine gives it the fatal breaks of every kind that no other rule has described.
RULE = Symptom("path-broken", __doc__, describe, ())
