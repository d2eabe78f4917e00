"""The stage at which a writer sends samples a reader's way, and goes on sending them."""

from collections.abc import Iterator

from ... import scan
from ...common.units import duration
from ...wire import ros
from ..basics.participants import SECOND, Evidence, Moment
from ..breaks.base import Break
from ..breaks.presence import presence_breaks
from ..breaks.unicast_stops import unicast_stop
from ..breaks.writers import writer_breaks
from ..delivery.losses import is_selective
from ..observations import Observations
from ..thresholds import ANSWER_TIMEOUT, DISCOVERY_TIMEOUT, LEAST_REPEATS, LEAST_SAMPLES, LEAST_STOP, STALL_TIMEOUT
from .path import SAME_HOST, UNSEEN, Path


def judge(system: Observations, path: Path) -> None:
    writer, reader, delivery, state = path.writer, path.reader, path.delivery, path.writer.writer_state
    first, last = (delivery.first_data, delivery.last_data) if delivery else (None, None)
    if delivery and first and state and (state.complete.count or delivery.is_sampled):
        path.proofs["send"] = first.frame
    elif delivery and delivery.is_sampled and (confirmation := delivery.confirmation):
        path.proofs["send"] = confirmation.frame
    else:
        path.hidden = _why_hidden(system, path)
    if delivery and first and (delivery.is_sampled or not delivery.may_use_shared_memory):
        since, until = max(first.time, reader.seen.time), reader.last.time + reader.participant.period
        gaps = (at for at in system.once(writer_breaks, writer) if at.stage == "send")
        path.breaks += [gap.inherited() for gap in gaps if since <= gap.start < until]
    if last:
        path.breaks += list(_ended_by_death(system, path, last))
    stop = unicast_stop(system, writer, reader, last.time if last else None)
    if not stop and path.is_match and reader.is_reliable and not (delivery and delivery.proxy):
        stop = unicast_stop(system, reader, writer, None)  # the reader has no way to ask for anything
    if stop:
        path.breaks.append(stop.inherited())
    if path.is_match and not path.troubles and _is_in_sight(system, path):
        if not (delivery and (delivery.destinations or delivery.is_answered)):
            _no_greeting(system, path)
        if not path.troubles:
            _passed_over(system, path)
    elif delivery and delivery.proxy and not (path.troubles or delivery.destinations or delivery.is_local):
        _calls_in_vain(system, path, delivery.proxy)


def _is_in_sight(system: Observations, path: Path) -> bool:
    """Whether what the writer sends to the reader would be in packets that the capture can hold."""
    writer, reader, delivery = path.writer, path.reader, path.delivery
    if delivery and delivery.proxy and not delivery.may_use_shared_memory:  # the reader's own packets are there
        return True
    return system.remote(writer.participant, reader.participant) or system.coverage.sees_all_samples(writer, reader)


def _ended_by_death(system: Observations, path: Path, last: Moment) -> Iterator[Break]:
    """A flow need not be steady to have stopped, if one of its participants fell silent in the middle of it."""
    for side, other in ((path.writer, path.reader), (path.reader, path.writer)):
        absences = system.once(presence_breaks, side.participant)
        if not absences or path.troubles or path.writer.removed or side.removed:
            continue
        cadence, at = system.timing.cadences.get(path.writer), absences[-1]
        if not cadence or cadence.samples < LEAST_SAMPLES or at.end or ros.is_stock(path.writer.topic or ""):
            continue
        was_sending = at.start - last.time <= max(2 * cadence.period, SECOND)
        is_missed = other.last.time > at.start + LEAST_STOP or system.once(presence_breaks, other.participant)
        if was_sending and other.seen.time < at.start and is_missed:
            yield at.inherited()


def _calls_in_vain(system: Observations, path: Path, proxy: scan.ReaderProxy) -> None:
    """In a capture that began late, the reader's requests for a HEARTBEAT show that it matches the writer."""
    waited = system.window.between(proxy.first, min(proxy.last, path.writer.last.time))
    if proxy.answered or proxy.count < LEAST_REPEATS or waited < ANSWER_TIMEOUT:
        return
    doubt = system.coverage.doubt_of_answers(path.writer.participant, proxy.first, proxy.last, proxy.count)
    if waited < DISCOVERY_TIMEOUT or not system.coverage.path(path.writer.participant, path.reader.participant):
        doubt = doubt or "the capture lacks their announcements"
    text = "The reader calls for a HEARTBEAT, and the writer sends it nothing."
    evidence = [
        Evidence(proxy.first_frame, "the reader's first call"),
        Evidence(proxy.last_frame, "its last call", "silence"),
    ]
    path.add_break("not-sent", "failed", text, proxy.first, None, evidence, doubt)


def _met(system: Observations, path: Path) -> int | None:
    """When each participant had acknowledged the other's endpoint."""
    theirs = system.contacts.learnt(path.reader.participant, path.writer)
    ours = system.contacts.learnt(path.writer.participant, path.reader)
    return None if theirs is None or ours is None else max(theirs, ours)


def _no_greeting(system: Observations, path: Path) -> None:
    """A writer has sent nothing at all to a reliable reader, although each knows of the other."""
    writer, reader = path.writer, path.reader
    if not reader.is_reliable or (met := _met(system, path)) is None:
        return
    if min(writer.last, reader.last).time - met < ANSWER_TIMEOUT:
        return
    is_calling = path.delivery and path.delivery.proxy
    is_news = system.contacts.was_told(reader.participant, writer) or system.contacts.was_told(
        writer.participant, reader
    )
    is_repeat = any(side.announced and side.announced.time > met for side in (writer, reader))
    if not is_calling and (is_repeat or not is_news):
        return  # they met before the capture began, and a writer with nothing new has no more to say
    is_on_the_wire = path.delivery and not path.delivery.is_sampled  # what the sampler missed does not matter then
    doubt = system.coverage.doubt(
        writer.participant, None if is_on_the_wire else reader.participant, met, met + ANSWER_TIMEOUT
    )
    # With one host id, Fast DDS sends all user traffic into shared memory, and that explains its absence.
    is_same_host_id = writer.participant.decoded.host_id == reader.participant.decoded.host_id is not None
    may_be_filtered = "ARP" not in system.window.contents  # a filter on ports would have dropped ARP too
    if may_be_filtered and not (
        is_same_host_id or system.coverage.sees_user_traffic(writer.participant, reader.participant)
    ):
        doubt = doubt or "the capture holds no user traffic between their hosts, as with a filter on ports"
    text = "Each knows of the other, and their announcements match, yet they exchange nothing."
    evidence = [
        Evidence((side.announced or side.seen).frame, f"announces the {side.kind}") for side in (writer, reader)
    ]
    if path.delivery and path.delivery.proxy:
        text = "The reader calls for a HEARTBEAT, and the writer, which knows of it, sends it nothing."
        evidence.append(Evidence(path.delivery.proxy.last_frame, "the reader's last call", "silence"))
    path.add_break("not-sent", "failed", text, met, None, evidence, doubt)


def _passed_over(system: Observations, path: Path) -> None:
    """The writer goes on sending to others, and not to this reader, which is still there."""
    writer, reader, state = path.writer, path.reader, path.writer.writer_state
    last = path.delivery and path.delivery.last_data
    if state is None or state.samples < LEAST_SAMPLES or (last and state.last - last.time < STALL_TIMEOUT):
        return
    since, until = last.time if last else _met(system, path), reader.last.time - SECOND
    if since is None or state.timing is None or is_selective(reader):
        return
    skipped = [
        Moment(time, frame) for time, frame, _, _ in state.timing.points() if since + SECOND // 10 < time < until
    ]
    if len(skipped) < LEAST_SAMPLES or system.window.between(skipped[0].time, skipped[-1].time) < STALL_TIMEOUT:
        return
    proxy = path.delivery and path.delivery.proxy
    if proxy and proxy.last > since + SECOND:  # its answers tell more
        return
    if any(to.multicast and to.last_data > since + SECOND for to in system.destinations[state]):
        return
    text = f"The writer sends to others, and has sent this reader nothing for {duration(skipped[-1].time - since)}."
    evidence = [Evidence(last.frame, "the last sample for this reader", "silence")] if last else []
    evidence.append(Evidence(skipped[-1].frame, "a later sample for another", "DATA/writerSeqNumber"))
    doubt = system.coverage.doubt_of_answers(writer.participant, since, until, len(skipped))
    path.add_break("not-sent", "failed", text, since, None, evidence, doubt)


def _why_hidden(system: Observations, path: Path) -> str | None:
    """Why a path on which the capture holds no whole sample may have carried some."""
    writer, reader, delivery = path.writer.participant, path.reader.participant, path.delivery
    is_in_sight = system.coverage.sees_all_samples(path.writer, path.reader)
    is_local = delivery.may_use_shared_memory if delivery else not system.remote(writer, reader)
    if is_local and not is_in_sight:
        is_idle = not path.writer.samples and system.coverage.would_sample(path.writer, path.reader)
        return None if is_idle else SAME_HOST
    if delivery and (delivery.has_data or (delivery.confirmation and not is_selective(path.reader))):
        return "The capture holds no whole sample, although some were sent."
    if doubt := system.coverage.doubt(writer, reader):
        return f"The capture holds no sample, but {doubt}."
    if system.coverage.lacks_datagrams(writer):
        return "The capture holds no sample, but datagrams from the writer's host never came whole."
    return None if delivery or is_in_sight or system.coverage.path(writer, reader) else UNSEEN
