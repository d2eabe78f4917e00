"""Another writer took over an instance with exclusive ownership.

**On the wire.** Two writers with exclusive ownership write one instance to one reader. The stronger one leaves, loses
its liveliness or misses its deadline while the weaker one keeps writing. Or the stronger one starts after the weaker
one.

**Why it matters.** Readers take only the owner's samples, so a standby is now in control, and nothing else shows it.

**Not reported.** Writers of different instances or of equal strength, and writers that begin or end together.

**Severity.** Info.

**Fix.** None, if the hand-over was planned. Otherwise find why the stronger writer stopped.
"""

from collections.abc import Iterator
from itertools import pairwise

from ...common.grouping import grouped
from ...model import Endpoint, Evidence, System
from ...model.basics.participants import SECOND, Moment
from ...model.breaks.base import announcements
from ...model.thresholds import DEADLINE_MARGIN, OWNERS_TOGETHER
from ..base import Check, Problem

FIX = "If the hand-over was not planned, find why the stronger writer stopped or began late."


def _strength(writer: Endpoint) -> int:
    return (writer.data.ownership_strength or 0) if writer.data else 0


def _compete(system: System, a: Endpoint, b: Endpoint) -> bool:
    """Whether two writers write one instance to one reader, as far as their key hashes show."""
    ours, theirs = (writer.instances.written if writer.instances else {} for writer in (a, b))
    if ours and theirs and ours.keys().isdisjoint(theirs):
        return False
    return not system.deliveries[a].keys().isdisjoint(system.deliveries[b])


def _losses(system: System, writer: Endpoint) -> Iterator[tuple[Moment, int, str]]:
    """Yield each way in which a writer gave up its instances: its last sign, when readers noticed, and why."""
    timing, qos = system.timing, writer.qos
    if writer.removed or writer.participant.disposed:
        yield writer.last, writer.last.time, "left"
    elif writer.participant.state == "expired":
        yield writer.last, writer.last.time + (writer.participant.lease or 0), "let its participant's lease expire"
    if qos and qos.liveliness_lease:
        for gap in timing.unasserted(writer):
            yield gap.start, gap.start.time + round(qos.liveliness_lease * SECOND), "lost its liveliness"
    if qos and qos.deadline:
        for late in (*timing.cadences[writer].gaps, timing.final_gap(writer)):
            if late and late.length > qos.deadline * SECOND * DEADLINE_MARGIN:
                yield late.start, late.start.time + round(qos.deadline * SECOND), "missed its deadline"


def _changes(system: System, strong: Endpoint, weak: Endpoint) -> Iterator[Problem]:
    began, standby = system.timing.cadences[strong].first, system.timing.cadences[weak]

    def problem(old: Endpoint, new: Endpoint, time: int, why: str, evidence: Evidence) -> Problem:
        message = (
            f"At {system.seconds(time):.1f} s, {new.owner} took over {new.topic_name} from {old.owner}, {why}."
            f" Their strengths are {_strength(new)} and {_strength(old)}."
        )
        frames = [*announcements([old, new], "PID_OWNERSHIP_STRENGTH"), evidence]
        return Problem("info", [old, new], frames, message, FIX, start=time, end=time)

    if standby.first.time + OWNERS_TOGETHER < began.time < standby.last.time:
        yield problem(
            weak, strong, began.time, "which is weaker", Evidence(began.frame, "the new owner's first sample")
        )
    if loss := min(_losses(system, strong), default=None):
        last, noticed, why = loss
        if standby.last.time > noticed + OWNERS_TOGETHER:
            time = max(noticed, standby.first.time)
            yield problem(
                strong, weak, time, f"which {why}", Evidence(last.frame, "the old owner's last sign", "silence")
            )


def check(system: System) -> Iterator[Problem]:
    exclusive = (writer for writer in system.timing.cadences if writer.qos and writer.qos.ownership == "exclusive")
    for writers in grouped(exclusive, lambda writer: (writer.topic, writer.participant.domain)):
        for strong, weak in pairwise(sorted(writers, key=_strength, reverse=True)):
            if _strength(strong) > _strength(weak) and _compete(system, strong, weak):
                yield from _changes(system, strong, weak)


RULE = Check("owner-changed", __doc__, check)
