"""Each host's clock against the capture's, from the time stamps on fresh samples."""

from collections.abc import Iterable, Iterator

from msgspec import Struct as Record

from ... import scan
from ..basics.participants import SECOND, Endpoint
from ..basics.window import CaptureWindow
from ..identity.hosts import Host
from ..thresholds import LEAST_SAMPLES, STEADY_CLOCK_TIME


class Level(Record, frozen=True):
    """A time in which a writer's stamps were steadily `ahead` of the capture's clock.

    The value is too low by the shortest delay of the link.
    """

    ahead: int
    first: int
    last: int
    frame: int


class ClockStep(Record, frozen=True):
    """The capture's own clock was set forward by `size`, somewhere between `start` and `end`."""

    start: int
    end: int
    size: int


def steady_levels(writer: Endpoint) -> list[Level]:
    if writer.writer_state is None or writer.writer_state.delays is None:
        return []
    return [
        Level(-delay, first, last, frame)
        for delay, count, first, last, frame in writer.writer_state.delays.levels()
        if count >= LEAST_SAMPLES and last - first >= STEADY_CLOCK_TIME
    ]


def levels(host: Host) -> dict[Endpoint, list[Level]]:
    """Return the steady levels of each of the host's writers that has any."""
    writers = (endpoint for participant in host.participants for endpoint in participant.endpoints.values())
    return {writer: steady for writer in writers if (steady := steady_levels(writer))}


def least_offset(host: Host) -> Level | None:
    """Return the least amount by which the host's clock is ahead.

    A stamp can be old, but it cannot be from the future.
    """
    known = [steady[-1] for steady in levels(host).values()]
    for participant in host.participants:
        if (at := participant.announced) and participant.heard_directly and participant.announcement_stamp > 0:
            known.append(Level(participant.announcement_stamp - at.time, at.time, at.time, at.frame))
    return max(known, key=lambda level: level.ahead, default=None)


def _steps_of(meter: scan.WriterTiming, window: CaptureWindow) -> Iterator[ClockStep]:
    for gap in meter.gaps:
        size = gap.end - gap.start - (gap.end_stamp - gap.start_stamp)
        if size < SECOND or not 0 <= gap.start_stamp <= gap.end_stamp:
            continue
        # After an outage, samples that waited come late too, but the writer then catches up.
        stays = (meter.last - meter.stamp) - (gap.start - gap.start_stamp) > size - SECOND // 2
        if stays and gap.end - gap.start - window.between(gap.start, gap.end) > size - SECOND:
            yield ClockStep(gap.start, gap.end, size)


def capture_clock_steps(meters: Iterable[scan.WriterTiming], window: CaptureWindow) -> list[ClockStep]:
    """Find where the capture holds nothing for a time, and a writer's stamps stay behind by that time from then on."""
    steps = [step for meter in meters for step in _steps_of(meter, window)] if window.pauses else []
    distinct: list[ClockStep] = []
    for step in sorted(steps, key=lambda step: step.end - step.start):
        if all(step.end <= known.start or known.end <= step.start for known in distinct):
            distinct.append(step)
    return distinct


def elapsed(start: int, end: int, steps: Iterable[ClockStep]) -> int:
    """Return the time that really passed between two readings of the capture's clock."""
    length = end - start
    for step in steps:
        if start <= (step.start + step.end) // 2 < end:
            length -= step.size
    return max(length, 0)
