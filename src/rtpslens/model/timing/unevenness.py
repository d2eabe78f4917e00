"""Whether a writer itself wrote at an uneven pace, and in which way. Durations are nanoseconds."""

from typing import Literal

from msgspec import Struct as Record

from ... import scan
from ..basics.participants import SECOND
from ..thresholds import LEAST_REPEATS, ON_TIME, PAUSE_PERIODS, REGULAR_SHARE, STALL_TIMEOUT
from .cadence import Cadence, Gap

#: Fewer samples show no pattern.
LEAST_INTERVALS = 20
#: Samples that follow each other more closely are one batch, and have no pace.
LEAST_BEAT = SECOND // 1000
#: A busy host holds any program up for less than this.
LEAST_STALL = SECOND // 5
#: Stalls take at least this share of a flow's time, and so do the runs between them.
STALLED_SHARE = 0.1
#: A flow skips if this share of its time is in gaps of several beats, and nearly all in gaps of whole beats.
SKIPPED_SHARE, WHOLE_BEATS_SHARE = 0.3, 0.85
MOST_SKIPPED = 8
#: The long gaps of an irregular flow are this many times its short ones.
IRREGULAR = 4
#: If the capture shows a smaller share of the writer's numbers in their turn, the others make gaps of their own.
SEEN_SHARE = 0.9


class Unevenness(Record, frozen=True):
    kind: Literal["stalls", "skips", "irregular"]
    beat: int
    """The time between two samples while the writer keeps up."""
    gaps: list[Gap]
    """Some of the longest gaps, the longest first. No sequence number is missing in them."""
    share: float
    """The share of the flow's time that is spent in long gaps."""


def _is_the_writers(gap: scan.SampleGap) -> bool:
    """Whether the writer's own stamps are as far apart as the two samples, so that the way did not make the gap."""
    has_stamps = min(gap.start_stamp, gap.end_stamp) >= 0
    return has_stamps and not gap.missing and ON_TIME * (gap.end_stamp - gap.start_stamp) > gap.end - gap.start


def unevenness(cadence: Cadence) -> Unevenness | None:
    meter, intervals, span = cadence.meter, cadence.meter.intervals, cadence.span
    if intervals.count < LEAST_INTERVALS or span < STALL_TIMEOUT or span != cadence.last.time - cadence.first.time:
        return None
    usual, short = intervals.quantile(0.5), intervals.quantile(0.2)
    if usual < LEAST_BEAT or intervals.most < 1.75 * short:
        return None
    own = {gap.start for gap in meter.gaps if _is_the_writers(gap)}

    def longer_than(least: float) -> tuple[list[Gap], float]:
        gaps = [gap for gap in cadence.gaps if gap.length > least]
        kept = [gap for gap in gaps if gap.start.time in own]
        is_proved = len(kept) >= max(LEAST_REPEATS, REGULAR_SHARE * len(gaps))
        return kept, intervals.sum_between(least, 2 * span) / span if is_proved else 0

    gaps, share = longer_than(max(PAUSE_PERIODS * usual, LEAST_STALL))
    on_time = intervals.sum_between(usual / ON_TIME, usual * ON_TIME) / span
    if share >= STALLED_SHARE and on_time >= max(REGULAR_SHARE * (1 - share), STALLED_SHARE):
        return Unevenness("stalls", usual, gaps, share)
    (_, _, _, first_sn), *_ = meter.points()
    if short < LEAST_BEAT or intervals.count < SEEN_SHARE * (meter.last_sn - first_sn):
        return None
    gaps, share = longer_than(1.75 * short)
    if share < SKIPPED_SHARE:
        return None
    beats = [intervals.sum_between((n - 0.25) * short, (n + 0.25) * short) for n in range(1, MOST_SKIPPED + 1)]
    if sum(beats) >= WHOLE_BEATS_SHARE * span:
        return Unevenness("skips", short, gaps, share)
    is_irregular = intervals.quantile(0.9) > IRREGULAR * short and not cadence.is_steady
    return Unevenness("irregular", short, gaps, share) if is_irregular else None
