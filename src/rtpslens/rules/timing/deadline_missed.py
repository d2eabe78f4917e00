"""A writer let its deadline pass without a new sample.

**On the wire.** The writer announces a deadline, and more than that lies between two samples of one instance, or
after its last, while a reader waits. Or repairs hold samples up for longer than a reader's deadline.

**Why it matters.** The application asked to be told of this, and often stops the machine when it happens.

**Not reported.** The time before the first sample, an instance that was disposed, a writer that shuts down, a gap
within a tenth of the deadline, and readers with a filter. Instances are told apart by their key hashes: for a writer
that sends none, only a gap in all its instances shows.

**Severity.** Warning.

**Fix.** Find what holds up the publishing thread, or offer a deadline that the writer can keep.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ...common.units import duration
from ...common.wording import counted, sentence
from ...model import Endpoint, Evidence, System
from ...model.basics.instances import Lapse
from ...model.basics.participants import SECOND, Moment
from ...model.breaks.base import announcements
from ...model.breaks.writers import doubt_of_silence, writer_breaks
from ...model.thresholds import DEADLINE_MARGIN
from ...model.timing.cadence import Gap
from ..base import Check, Problem

FIX = "Find what holds up the thread that publishes it, or offer a deadline that the writer can keep."
LOSS_FIX = "The writer did write in time, so cure the loss on the way, or request a longer deadline."


class _Misses(NamedTuple):
    gaps: list[Gap]
    deadlines: int


def _gap(system: System, lapse: Lapse) -> Gap:
    length = system.timing.elapsed(lapse.start, lapse.end)
    return Gap(Moment(lapse.start, lapse.start_frame), Moment(lapse.end, lapse.end_frame), length)


def _misses(system: System, writer: Endpoint, deadline: int) -> _Misses:
    timing, instances = system.timing, writer.instances
    final = timing.final_gap(writer)
    ended, lasting = timing.cadences[writer].gaps, [final] if final else []
    if instances and instances.has_keys:
        lapses = {instances.first, instances.longest, instances.latest}
        ended = [_gap(system, lapse) for lapse in lapses if lapse]
        end = final.start.time + final.length if final else timing.cadences[writer].last.time
        lasting = [_gap(system, Lapse(time, frame, end, 0)) for time, frame in instances.written.values()]

    def missed(gaps: list[Gap]) -> list[Gap]:
        return [gap for gap in gaps if gap.length > deadline * DEADLINE_MARGIN and timing.is_awaited(writer, gap)]

    ended, lasting = missed(ended), missed(lasting)
    count = sum(gap.length // deadline for gap in ended)
    if instances and ended and not timing.steps:
        count = max(count, instances.missed)
    return _Misses(sorted(ended + lasting), count + sum(gap.length // deadline for gap in lasting))


def _of_writer(system: System, writer: Endpoint, deadline: int) -> Iterator[Problem]:
    gaps, count = _misses(system, writer, deadline)
    if not gaps:
        return
    longest = max(gaps, key=lambda gap: gap.length)
    message = (
        f"{sentence(writer.label)} missed its deadline of {duration(deadline)} at least {counted(count, 'time')}."
        f" No sample came for {duration(longest.length)} from {system.seconds(longest.start.time):.1f} s."
    )
    frames = [
        *announcements([writer], "PID_DEADLINE"),
        Evidence(longest.start.frame, "the last sample before the longest gap", "silence"),
        Evidence(longest.end.frame, "the first sample after it", "frame.time_relative"),
    ]
    yield Problem(
        "warning",
        [writer],
        frames,
        message,
        LOSS_FIX if all(gap.missing for gap in gaps) else FIX,
        start=gaps[0].start.time + deadline,
        end=max(gap.end.time for gap in gaps) if all(gap.end.frame for gap in gaps) else None,
        breaks=[at for at in system.once(writer_breaks, writer) if at.kind == "ceased"],
    ).unless(doubt_of_silence(system, writer, longest))


def _of_readers(system: System, writer: Endpoint) -> Iterator[Problem]:
    for reader, delivery in system.deliveries[writer].items():
        deadline = (reader.qos.deadline or 0) * SECOND if reader.qos else 0
        if deadline and (wait := delivery.longest_wait) and wait.length > deadline * DEADLINE_MARGIN:
            message = (
                f"{sentence(reader.label)} waited {duration(wait.length)} for a repair,"
                f" and its deadline is {duration(deadline)}."
            )
            frames = [
                *announcements([reader], "PID_DEADLINE"),
                Evidence(wait.frame, "the repair that ended the longest wait", "DATA/writerSeqNumber"),
            ]
            start, end = wait.first_held, wait.last_repair
            yield Problem("warning", [writer, reader], frames, message, LOSS_FIX, start=start, end=end)


def check(system: System) -> Iterator[Problem]:
    for writer in system.timing.cadences:
        if writer.qos and (deadline := round((writer.qos.deadline or 0) * SECOND)):
            yield from _of_writer(system, writer, deadline)
            yield from _of_readers(system, writer)


RULE = Check("deadline-missed", __doc__, check, can_follow=True)
