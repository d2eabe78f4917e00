"""Finds the writers whose samples wait on the way out: in a queue that stays full, or in a `write` that blocks."""

from msgspec import Struct as Record

from ... import scan
from ...common.units import duration
from ...common.wording import counted
from ..basics.participants import SECOND, Endpoint, Evidence, Moment
from ..basics.spans import extent
from ..coverage.links import sources_of
from ..observations import Observations
from ..thresholds import (
    BLOCK_RELEASE,
    DISCOVERY_TIMEOUT,
    FULL_LINK_SHARE,
    LEAST_BLOCK,
    LEAST_PACE,
    LEAST_QUEUE,
    LEAST_SAMPLES,
    OVERFLOW_SHARE,
    PAUSE_PERIODS,
    QUEUE_RISES,
    REPAIRED_SHARE,
)
from ..timing.cadence import Cadence
from ..timing.clocks import least_offset
from .base import Break

#: The most that one UDP datagram can hold.
LARGEST_DATAGRAM = 65507


class Queue(Record, frozen=True):
    """A time in which a writer's samples passed as fast as their way out let them."""

    bytes_a_second: float
    rate: float
    overflows: bool = False
    """The queue drops what it has no room for. The two rates are then what was sent, and not what got through."""


class Blocks(Record, frozen=True):
    """The times at which a writer's flow stood still for seconds, and was then let go."""

    count: int
    longest: int


def queue_breaks(system: Observations, writer: Endpoint) -> list[Break]:
    cadence, state = system.timing.cadences.get(writer), writer.writer_state
    if cadence is None or state is None or state.seen.count < LEAST_SAMPLES:
        return []
    at = (
        _blocked(system, writer, state)
        or _overflow(system, writer, state, cadence)
        or _backlog(system, writer, state)
        or _spread(system, writer, state, cadence)
    )
    return [at] if at else []


def _sample_size(system: Observations, state: scan.WriterState) -> float:
    """The mean size of the samples. Those that never came whole count too."""
    sent = [to for to in system.destinations[state] if to.sent]
    return state.size / state.samples if state.samples else max((to.size / to.sent.count for to in sent), default=0)


def _overflow(system: Observations, writer: Endpoint, state: scan.WriterState, cadence: Cadence) -> Break | None:
    """Samples are lost, and nearly all the others come over two periods later than the host's quickest packets."""
    first_sn, end_sn = extent(state.seen.spans())
    written, host = end_sn - first_sn, system.host_of.get(writer.participant)
    if written - state.complete.count < OVERFLOW_SHARE * written or cadence.span < LEAST_PACE or host is None:
        return None
    if (clock := least_offset(host)) is None or not state.timing.delays.count or state.timing.early:
        return None
    lag = state.timing.delays.quantile(0.1) + clock.ahead
    if not max(LEAST_QUEUE, 2 * cadence.span / written) < lag < DISCOVERY_TIMEOUT or state.resends:
        return None
    rate = written * SECOND / cadence.span
    text = f"Its samples wait about {duration(lag)} in a queue, and {1 - state.complete.count / written:.0%} are lost."
    evidence = [
        Evidence(cadence.last.frame, "a sample that comes long after its time stamp"),
        Evidence(clock.frame, "a packet of that host that did not wait"),
    ]
    queue = Queue(rate * _sample_size(system, state), rate, overflows=True)
    return Break("queued", "degraded", [writer], [], text, cadence.first.time, None, evidence, None, queue)


def _longest_backlog(state: scan.WriterState) -> scan.Backlog | None:
    run: scan.Backlog = max(state.timing.backlog, state.timing.longest_backlog, key=lambda run: run.length())
    if run.rises < QUEUE_RISES or run.samples < LEAST_SAMPLES or run.length() < LEAST_PACE:
        return None
    is_one_step = any(
        run.first - SECOND < start < run.first + SECOND for _, _, start, _, _ in state.delays.levels()[1:]
    )
    return None if is_one_step else run


def _waits_alone(system: Observations, writer: Endpoint, run: scan.Backlog) -> bool:
    """Whether other flows left the writer's host meanwhile, and none of them waited. A link's queue delays them all."""
    host = system.host_of.get(writer.participant)
    others = [
        other.writer_state
        for other, flow in system.timing.cadences.items()
        if other is not writer and system.host_of.get(other.participant) is host and other.writer_state
        if flow.samples >= LEAST_SAMPLES and flow.first.time < run.last and run.first < flow.last.time
    ]
    return bool(others) and not any(map(_longest_backlog, others))


def _backlog(system: Observations, writer: Endpoint, state: scan.WriterState) -> Break | None:
    """The delay grew from sample to sample, and stayed. A clock that is set, or a new route, adds it in one step."""
    if (run := _longest_backlog(state)) is None:
        return None
    # A sample that was lost before the capture point is late too, and so is a writer that waits for its repairs.
    asked = max((proxy.asked.count for proxy in system.proxies[state] if proxy.asked is not None), default=0)
    if asked >= REPAIRED_SHARE * state.seen.count and _waits_alone(system, writer, run):
        return None
    rate = (run.samples - 1) * SECOND / run.length()
    text = f"Its samples queued for {duration(run.length())}, and came up to {duration(run.most)} later than before."
    evidence = [
        Evidence(run.first_frame, "the samples begin to fall behind their time stamps"),
        Evidence(run.most_frame, f"a sample that comes {duration(run.most)} later than the quickest did"),
    ]
    end = None if run.last == state.timing.last else run.last
    overflows = state.complete.count < (1 - OVERFLOW_SHARE) * state.seen.count
    queue = Queue(rate * _sample_size(system, state), rate, overflows)
    return Break("queued", "degraded", [writer], [], text, run.first, end, evidence, None, queue)


def _spread(system: Observations, writer: Endpoint, state: scan.WriterState, cadence: Cadence) -> Break | None:
    """Even the quickest sample's fragments fill the time until the next sample. A late capture shows this too."""
    if not (state.quickest_size and cadence.rate) or cadence.span < LEAST_PACE:
        return None
    if state.sampled and all(each.is_sampled for each in system.deliveries.get(writer, {}).values()):
        return None  # shared memory is no link, and a piece that the sampler missed may be seen only as it is resent
    sent = max((to for to in system.destinations[state] if to.sent), key=lambda to: to.data, default=None)
    if sent is None or state.resent_size > REPAIRED_SHARE * state.size:  # a repair makes a sample slow too
        return None
    # The time counts from the end of the first datagram. All pieces but the last have one size.
    pieces = round(sent.data / sent.sent.count)
    first = min(LARGEST_DATAGRAM, state.quickest_size / max(pieces - 1, 1))
    if (rest := state.quickest_size - first) < state.quickest_size / 10:
        return None
    bytes_a_second = cadence.rate * _sample_size(system, state)
    if bytes_a_second * state.quickest_time / SECOND < FULL_LINK_SHARE * rest:
        return None
    text = "The fragments of each sample take until the next sample begins."
    evidence = [Evidence(state.quickest_frame, "the end of the sample whose fragments came quickest")]
    queue = Queue(bytes_a_second, cadence.rate)
    return Break("queued", "degraded", [writer], [], text, cadence.first.time, None, evidence, None, queue)


def _blocked(system: Observations, writer: Endpoint, state: scan.WriterState) -> Break | None:
    """The flow stood still again and again, and something shows that the writer had a sample to send meanwhile."""
    meter = state.timing
    gaps = [gap for gap in meter.gaps if gap.end - gap.start >= LEAST_BLOCK and not gap.missing]
    if len(gaps) < 2:
        return None
    own = sources_of(writer.participant)
    errors = (error for errors in system.links.icmp_errors.values() for error in errors)
    releases = [t for e in errors if e.reason == "no route" and e.reporter in own for t in (e.first.time, e.last)]
    comes_in_bursts = meter.intervals.quantile(0.5) * PAUSE_PERIODS < LEAST_BLOCK
    # A reliable writer also waits for acknowledgements, and sends late what an outage has held back.
    is_acknowledged = not any(proxy.requests for proxy in system.proxies[state])

    def proof(gap: scan.SampleGap) -> str | None:
        if comes_in_bursts and any(abs(gap.end - time) < BLOCK_RELEASE for time in releases):
            return "the flow goes on just as its host gives up on an address"
        waited = (gap.end - gap.end_stamp) - (gap.start - gap.start_stamp)
        if is_acknowledged and min(gap.start_stamp, gap.end_stamp) >= 0 and 2 * waited > gap.end - gap.start:
            return f"a sample that left {duration(waited)} after it was written"
        return None

    if not (evidence := [Evidence(gap.end_frame, why) for gap in gaps if (why := proof(gap))]):
        return None
    blocks = Blocks(len(gaps), max(gap.end - gap.start for gap in gaps))
    start, last = min(Moment(gap.start, gap.start_frame) for gap in gaps), max(gap.end for gap in gaps)
    text = f"The writer was held up {counted(blocks.count, 'time')}, for up to {duration(blocks.longest)}."
    evidence = [Evidence(start.frame, "the last sample before it is first held up"), *evidence[:2]]
    end = last if meter.last - last > blocks.longest else None
    return Break("queued", "degraded", [writer], [], text, start.time, end, evidence, None, blocks)
