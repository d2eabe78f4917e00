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

from ...common.units import duration
from ...common.wording import counted, sentence
from ...model import Endpoint, System
from ...model.timing_cadence import PACE_CHANGE
from ..base import Evidence, Problem

FIX = "The writer wrote less or more, so look at what its program did at that time: its load, its input, its timer."
BLOCKED_FIX = f"{FIX} A reliable writer may also wait for room in its history while a reader does not acknowledge."
#: How many pauses or changes of pace a finding lists.
MOST_LISTED = 8


def _fix(writer: Endpoint) -> str:
    return BLOCKED_FIX if writer.qos and writer.qos.reliability == "reliable" else FIX


def _pauses(system: System, writer: Endpoint) -> Iterator[Problem]:
    if not (pauses := [gap for gap in system.timing.pauses(writer) if not gap.missing]):
        return
    longest = max(pauses, key=lambda gap: gap.length)
    times = [f"for {duration(gap.length)} at {system.seconds(gap.start.time):.1f} s" for gap in (longest, *pauses)]
    message, details = f"{sentence(writer.label)} paused {times[0]}.", []
    if len(pauses) > 1:
        message = f"{sentence(writer.label)} paused {counted(len(pauses), 'time')}, the longest {times[0]}."
        details = [f"It paused {when}." for when in times[1 : MOST_LISTED + 1]]
    frames = [
        Evidence(longest.start.frame, "the last sample before the pause"),
        Evidence(longest.end.frame, "the first sample after it, with the next sequence number"),
    ]
    start, end = pauses[0].start.time, pauses[-1].end.time
    yield Problem("info", [writer], frames, message, _fix(writer), details, start=start, end=end)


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
        Evidence(first.end.frame, f"a late sample at {first.rate:,.1f} Hz"),
        Evidence(second.start.frame, f"an early sample at {second.rate:,.1f} Hz"),
    ]
    message, details = f"{sentence(writer.label)} {changes[0]}", [f"It {text}" for text in changes[1:MOST_LISTED]]
    end = None if last.differs(first, PACE_CHANGE) else last.start.time
    yield Problem("info", [writer], frames, message, _fix(writer), details, start=first.end.time, end=end)


def check(system: System) -> Iterator[Problem]:
    for writer in filter(system.timing.is_steady, system.timing.cadences):
        yield from _pauses(system, writer)
        yield from _paces(system, writer)
