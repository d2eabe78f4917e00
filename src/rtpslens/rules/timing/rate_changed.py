"""A steady flow paused, or changed its pace.

**On the wire.** A writer sent samples at an even pace. Then it wrote none for more than five of its periods and more
than 0.75 s, and went on; or it kept to a rate that differs by half or more, for at least 2 s.

**Why it matters.** An average over the capture hides it. The time at which it began leads to its cause.

**Not reported.** Flows that come in bursts, such as `/cmd_vel` or an action's feedback; start-up and shutdown; a time
in which the writer had no reader; samples that were written and lost, whose sequence numbers go on evenly.

**Severity.** Info.

**Fix.** Look at what happened in the publishing program at that time. A reliable keep-all writer also blocks while a
reader does not acknowledge.
"""

from collections.abc import Iterator
from itertools import pairwise

from ...common.grouping import grouped
from ...common.units import duration
from ...common.wording import listed, sentence
from ...model import Endpoint, Evidence, System
from ...model.basics.participants import SECOND
from ...model.thresholds import PACE_CHANGE
from ...model.timing.cadence import Gap
from ..base import Check, Problem

FIX = "The writer wrote less or more, so look at what its program did at that time: its load, its input, its timer."
BLOCKED_FIX = f"{FIX} A reliable writer may also wait for room in its history while a reader does not acknowledge."
#: How many pauses or changes of pace a finding lists.
MOST_LISTED = 8


def _fix(writer: Endpoint) -> str:
    return BLOCKED_FIX if writer.qos and writer.qos.reliability == "reliable" else FIX


def _paused(system: System, writers: list[Endpoint]) -> Problem:
    """Return one problem for writers of one node that paused at the same times."""
    first, pauses = writers[0], _pauses(system, writers[0])
    longest = max(pauses, key=lambda gap: gap.length)

    def when(gap: Gap) -> str:
        return f"for {duration(gap.length)} at {system.seconds(gap.start.time):.1f} s"

    topics = [writer.topic_name or "" for writer in writers]
    often = f" {len(pauses)} times, the longest" if len(pauses) > 1 else ""
    message = f"{first.owner} paused {listed(topics, MOST_LISTED)}{often} {when(longest)}."
    details = [f"It paused {when(gap)}." for gap in pauses[:MOST_LISTED]] if often else []
    frames = [
        Evidence(longest.start.frame, f"the last sample of {first.topic_name} before the pause", "silence"),
        Evidence(longest.end.frame, "the first sample after it, with the next sequence number", "DATA/writerSeqNumber"),
    ]
    start, end = pauses[0].start.time, pauses[-1].end.time
    return Problem("info", writers, frames, message, _fix(first), details, start=start, end=end)


def _pauses(system: System, writer: Endpoint) -> list[Gap]:
    return [gap for gap in system.timing.pauses(writer) if not gap.missing]


def _paces(system: System, writer: Endpoint) -> Iterator[Problem]:
    paces = system.timing.cadences[writer].paces
    changes = [
        f"went from {before.rate:,.1f} Hz to {after.rate:,.1f} Hz at {system.seconds(before.end.time):.1f} s."
        for before, after in pairwise(paces)
    ]
    if not changes:
        return
    first, second, last = paces[0], paces[1], paces[-1]
    frames = [
        Evidence(first.end.frame, f"a late sample at {first.rate:,.1f} Hz", "frame.time_relative"),
        Evidence(second.start.frame, f"an early sample at {second.rate:,.1f} Hz", "frame.time_relative"),
    ]
    message, details = f"{sentence(writer.label)} {changes[0]}", [f"It {text}" for text in changes[1:MOST_LISTED]]
    end = None if last.differs(first, PACE_CHANGE) else last.start.time
    yield Problem("info", [writer], frames, message, _fix(writer), details, start=first.end.time, end=end)


def check(system: System) -> Iterator[Problem]:
    def occasion(writer: Endpoint) -> tuple[object, ...] | None:
        ends = tuple(round(gap.end.time / SECOND) for gap in _pauses(system, writer))
        return (writer.participant, writer.node, ends) if ends else None

    # The pace of a writer whose samples queue is the link's, and not its program's.
    queueing = {at.senders[0] for at in system.breaks if at.kind == "queued"}
    steady = [each for each in system.timing.cadences if system.timing.is_steady(each) and each not in queueing]
    for writers in grouped(steady, occasion):
        yield _paused(system, writers)
    for writer in steady:
        yield from _paces(system, writer)


RULE = Check("rate-changed", __doc__, check)
