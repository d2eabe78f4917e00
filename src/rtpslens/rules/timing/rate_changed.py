"""A steady flow paused or changed its pace, or a sensor's publisher stalls or skips.

**On the wire.** A writer sent samples at an even pace. Then it wrote none for more than five of its periods and more
than 0.75 s, and went on; or it kept to a rate that differs by half or more, for at least 2 s. Or a ROS 2 sensor's flow
is uneven for 5 s or more, by the writer's own time stamps and with no hole in its sequence numbers: it stalls three
times or more between even runs, it skips beats of its period, or its images or scans come at no regular pace. A
sensor's flow has a type such as `Imu` or `Image`. For stalls, any best-effort topic counts too, unless it carries
commands.

**Why it matters.** An average over the capture hides it. The time at which it began leads to its cause.

**Not reported.** Flows that come in bursts, such as `/cmd_vel` or an action's feedback; start-up and shutdown; a time
in which the writer had no reader; samples that were written and lost, whose sequence numbers go on evenly.

**Severity.** Info.

**Fix.** Look at what happened in the publishing program at that time. A reliable keep-all writer also blocks while a
reader does not acknowledge.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from ...common.grouping import grouped
from ...common.units import duration
from ...common.wording import listed, sentence
from ...model import Endpoint, Evidence, System
from ...model.basics.participants import SECOND
from ...model.breaks.mute_nodes import inputs_of, is_command, is_own, is_stream, is_view
from ...model.thresholds import LEAST_REPEATS, PACE_CHANGE
from ...model.timing.cadence import Gap
from ...model.timing.measures import is_on_demand
from ...model.timing.unevenness import Unevenness, unevenness
from ..base import Check, Problem

FIX = "The writer wrote less or more, so look at what its program did at that time: its load, its input, its timer."
BLOCKED_FIX = f"{FIX} A reliable writer may also wait for room in its history while a reader does not acknowledge."
#: How many pauses or changes of pace a finding lists.
MOST_LISTED = 8
#: Parts of the names of topics that may rest between their runs, whatever their type is.
_OCCASIONAL = re.compile(r"cmd|command|setpoint|goal|target|teleop|event|trigger|feedback|detect|debug|/in/")
FIX_UNEVEN = (
    "Look in {owner}, and not at the subscriber: a callback or a `publish` that blocks, too little CPU, or a device or"
    " a link that feeds it unevenly."
)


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


def _unevenness(system: System, writer: Endpoint) -> Unevenness | None:
    """Return how a sensor's flow is uneven. Commands and events may come at any pace."""
    is_sensor = is_stream(writer) or (writer.qos is not None and not writer.is_reliable)
    if not (is_sensor and is_own(writer)) or is_command(writer) or is_on_demand(writer):
        return None
    if _OCCASIONAL.search(writer.topic or "") or not (found := unevenness(system.timing.cadences[writer])):
        return None
    if not {"stalls": True, "skips": is_stream(writer), "irregular": is_view(writer)}[found.kind]:
        return None
    if system.timing.cadences[writer].paces:
        return None
    awaited = [gap for gap in found.gaps if system.timing.is_awaited(writer, gap)]
    return replace(found, gaps=awaited) if len(awaited) >= max(LEAST_REPEATS, len(found.gaps) / 2) else None


def _uneven(system: System, writers: list[Endpoint], uneven: dict[Endpoint, Unevenness]) -> Problem:
    """Return one problem for writers of one node that are uneven in the same way."""
    first = writers[0]
    found, cadence = uneven[first], system.timing.cadences[first]
    topic, longest, pace = first.topic_name, found.gaps[0], f"about {SECOND / found.beat:,.0f} Hz"
    if found.beat > SECOND / 10:
        pace = f"{SECOND / found.beat:.1f} Hz"
    message = {
        "stalls": f"{first.owner} stalls again and again. It writes {topic} at {pace}, but stands still for"
        f" {found.share:.0%} of the time, for up to {duration(longest.length)}.",
        "skips": f"{first.owner} skips samples of {topic}. It has a beat of {pace}, but writes only"
        f" {cadence.rate:,.1f} Hz, with gaps of whole beats up to {duration(longest.length)}.",
        "irregular": f"{first.owner} writes {topic} at an irregular pace, {cadence.rate:,.1f} Hz on average, with"
        f" gaps from {duration(found.beat)} or less up to {duration(longest.length)}.",
    }[found.kind]
    message += " No sequence number is missing in the longest gaps, so the samples were not lost but never written."
    if others := [writer.topic_name or "" for writer in writers[1:]]:
        message += f" It is uneven in the same way on {listed(others, MOST_LISTED)}."
    fix = FIX_UNEVEN.format(owner=first.owner)
    inputs = set(inputs_of(first)) if first.node else set()
    if source := next((each for each in uneven if not inputs.isdisjoint(system.deliveries.get(each, ()))), None):
        fix = f"Its input {source.topic_name} is uneven too, so look at {source.owner} first."
    elif first.is_reliable and first.qos and first.qos.history == "keep_all":
        fix += " A keep-all writer also waits while a reader does not acknowledge."
    frames = [
        Evidence(longest.start.frame, f"the last sample of {topic} before the longest gap", "silence"),
        Evidence(longest.end.frame, "the first sample after it, with the next sequence number", "DATA/writerSeqNumber"),
    ]
    return Problem("info", writers, frames, message, fix, start=min(found.gaps).start.time)


def check(system: System) -> Iterator[Problem]:
    def occasion(writer: Endpoint) -> tuple[object, ...] | None:
        ends = tuple(round(gap.end.time / SECOND) for gap in _pauses(system, writer))
        return (writer.participant, writer.node, ends) if ends else None

    # The pace of a writer whose samples queue is the link's, and not its program's.
    queueing = {at.senders[0] for at in system.breaks if at.kind == "queued"}
    steady = [each for each in system.timing.cadences if system.timing.is_steady(each) and each not in queueing]
    held = {each for at in system.breaks if at.kind in ("queued", "stalled", "storm") for each in at.senders}
    free = (each for each in system.timing.cadences if each not in held and not _pauses(system, each))
    uneven = {writer: found for writer in free if (found := _unevenness(system, writer))}
    for writers in grouped(uneven, lambda writer: (writer.participant, writer.node, uneven[writer].kind)):
        yield _uneven(system, writers, uneven)
    for writers in grouped(steady, occasion):
        yield _paused(system, writers)
    for writer in steady:
        yield from _paces(system, writer)


RULE = Check("rate-changed", __doc__, check)
