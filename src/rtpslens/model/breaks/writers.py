"""Breaks of one writer, which all its readers share: its flow pauses or ceases, or its samples do not come whole."""

from collections.abc import Iterator

from ...common.units import duration
from ...common.wording import counted
from ...wire import ros
from ..basics.participants import SECOND, Endpoint, Evidence, Moment, Participant
from ..coverage.bystander import doubt_of_bystander
from ..delivery.load import resend_storm
from ..delivery.losses import loss_to_unknown_readers
from ..observations import Observations
from ..thresholds import LEAST_INCOMPLETE, LEAST_STOP, ONSET, STALL_TIMEOUT
from ..timing.cadence import Gap
from .announcements import probes
from .base import Break, Harm, Kind, Party
from .late_capture import unanswered_writer
from .mute_nodes import is_stream
from .pairs import pair_breaks
from .queues import queue_breaks
from .unicast_stops import stalls_near, unicast_stop


def writer_breaks(system: Observations, writer: Endpoint) -> list[Break]:
    finders = (_paused, _ceased, _incomplete, _storm) if system.deliveries.get(writer) else (_incomplete, _unknown)
    found = [at for find in (*finders, queue_breaks) for at in find(system, writer)]
    if lost := _lost_group(system, writer):
        return [lost, *(at for at in found if at.kind != "ceased")]
    return found


def doubt_of_silence(system: Observations, writer: Endpoint, gap: Gap) -> str | None:
    """Return why the capture may lack samples of a gap. One dropped frame does not explain a long silence."""
    cadence = system.timing.cadences.get(writer)
    if cadence and gap.end.frame and not gap.missing and gap in cadence.gaps:
        return None  # the sequence numbers go on without a hole
    coverage, participant = system.coverage, writer.participant
    doubt = coverage.doubt(participant, None, gap.start.time, gap.end.time)
    if doubt is None or cadence is None or not cadence.period or writer.has_incomplete_datagrams:
        return doubt
    missing = gap.missing or max(gap.length // cadence.period - 1, 1)
    return coverage.doubt_of_answers(participant, gap.start.time, gap.end.time, missing)


def _paused(system: Observations, writer: Endpoint) -> Iterator[Break]:
    for gap in system.timing.pauses(writer):
        text = f"No sample passed for {duration(gap.length)}."
        evidence = [
            Evidence(gap.start.frame, "the sample before", "frame.time_relative"),
            Evidence(gap.end.frame, "the sample after", "frame.time_relative"),
        ]
        doubt = system.coverage.doubt(writer.participant, None, gap.start.time, gap.end.time) if gap.missing else None
        yield Break("paused", "degraded", [writer], [], text, gap.start.time, gap.end.time, evidence, doubt, gap)


def _ceased(system: Observations, writer: Endpoint) -> Iterator[Break]:
    timing = system.timing
    if ros.is_service(writer.topic):
        return
    if (gap := timing.ceased(writer, on_demand=True)) is None:
        yield from _dried_up(system, writer)
        return
    # A node sends a topic such as /cmd_vel only while it has a job to do. If it answers no call either, it hangs.
    hangs = system.once(_overdue_calls).get((writer.participant, writer.node), 0) > gap.start.time - SECOND
    cut_off = [reader for reader in system.deliveries[writer] if unicast_stop(system, writer, reader, gap.start.time)]
    cut_off = cut_off or _cut_off_readers(system, writer, gap) or _parted_readers(system, writer, gap)
    if not (hangs or cut_off or timing.is_steady(writer)):
        return
    text = f"A steady flow ceased, and no sample followed for {duration(gap.length)}."
    harm: Harm | None = "stopped"
    is_meant_to_go_on = hangs or (timing.stopped(writer) and not system.successor(writer.participant))
    if cut_off:
        text += " Other traffic between the same two hosts had stopped too."
    elif gap.length > STALL_TIMEOUT and _multicast_is_overdue(system, writer.participant, before=gap.start.time):
        cut_off = list(system.deliveries[writer])
        text += " Its participant's multicast had stopped before, so its peers may have dropped it."
    elif gap.length < LEAST_STOP or not is_meant_to_go_on:
        harm = "degraded" if gap.length > STALL_TIMEOUT else None
        text += " Its program may have had no more to send."
    evidence, doubt = [Evidence(gap.start.frame, "the last sample", "silence")], _doubt_of_end(system, writer, gap)
    yield Break("ceased", harm, [writer], cut_off, text, gap.start.time, None, evidence, doubt, gap)


def _dried_up(system: Observations, writer: Endpoint) -> Iterator[Break]:
    """Events also come at an uneven rate and then end, so only a sensor's topic was surely meant to go on."""
    if writer.participant.is_ros and (gap := system.timing.dried_up(writer)) and not gap.missing:
        text = f"A flow with an uneven rate ceased, and no sample followed for {duration(gap.length)}."
        harm: Harm | None = "stopped" if is_stream(writer) and not system.successor(writer.participant) else None
        evidence, doubt = [Evidence(gap.start.frame, "the last sample", "silence")], _doubt_of_end(system, writer, gap)
        yield Break("ceased", harm, [writer], [], text, gap.start.time, None, evidence, doubt, gap)


def _doubt_of_end(system: Observations, writer: Endpoint, gap: Gap) -> str | None:
    doubts = [
        doubt_of_bystander(system.links, writer.participant, each.participant) for each in system.deliveries[writer]
    ]
    doubt = doubt_of_silence(system, writer, gap) or (doubts[0] if all(doubts) else None)
    return doubt or _doubt_of_unicast(system, writer, gap)


def _cut_off_readers(system: Observations, writer: Endpoint, gap: Gap) -> list[Endpoint]:
    """Return the readers on hosts with which another writer's delivery began to stall as this flow ceased."""
    if writer.participant.last.time <= gap.start.time + SECOND:
        return []

    def is_cut_off(peer: Participant) -> bool:
        here, there = system.host_of.get(writer.participant), system.host_of.get(peer)
        stalls = stalls_near(system, here, there, gap.start.time, peer.lease or 0)
        return any(stall.writer_state is not writer.writer_state for stall in stalls)

    return [reader for reader in system.deliveries[writer] if is_cut_off(reader.participant)]


def _parted_readers(system: Observations, writer: Endpoint, gap: Gap) -> list[Endpoint]:
    """Return the readers with whose participants the writer's had lost touch before this flow ceased."""
    breaks = system.once(pair_breaks).cut_off.get(writer.participant, ())
    lost = {each for at, others in breaks if at.kind == "parted" and at.start <= gap.start.time for each in others}
    return [reader for reader in system.deliveries[writer] if reader.participant in lost]


def _doubt_of_unicast(system: Observations, writer: Endpoint, gap: Gap) -> str | None:
    """A writer may change from a multicast group to unicast when one of its readers leaves."""
    readers = system.deliveries[writer]
    left = [reader for reader in readers if reader.left and abs(reader.left.time - gap.start.time) < ONSET]
    staying = (reader.participant for reader in readers if reader not in left)
    if left and not any(system.coverage.path(writer.participant, each) for each in staying):
        return "a reader left at that time, and the capture shows no unicast to the others"
    return None


def _multicast_is_overdue(system: Observations, participant: Participant, before: int) -> bool:
    """Whether a participant's multicast ended before that time, and its unicast went on past its next announcement."""
    announced = max((to.last.time for to in probes(system, participant) if to.multicast), default=participant.seen.time)
    waited = system.window.between(announced, participant.last.time)
    return 0 < participant.stats.last_multicast < before and waited > participant.period + SECOND


def _lost_group(system: Observations, writer: Endpoint) -> Break | None:
    """A regular flow to a multicast group ended, and its participant has since sent only unicast, although a multicast
    announcement was due. This shows even if the capture lacks the writer's announcement.
    """
    participant, cadence, state = writer.participant, system.timing.cadences.get(writer), writer.writer_state
    last_multicast, last = participant.stats.last_multicast, participant.last
    if not (cadence and state) or last.time - last_multicast < STALL_TIMEOUT or writer.left:
        return None
    if not any(to.multicast and to.data for to in system.destinations[state]):
        return None
    peers = [peer for peer in system.named[participant] if peer.last.time > last_multicast + STALL_TIMEOUT]
    if not (
        _multicast_is_overdue(system, participant, last.time)
        and peers
        and cadence.ran_until(last_multicast, cadence.last.time)
    ):
        return None
    gap = Gap(cadence.last, Moment(last.time, 0), system.window.between(cadence.last.time, last.time))
    text = f"A flow to a multicast group ceased, and no sample followed for {duration(gap.length)}."
    text += " All other multicast of its participant stopped at that time too."
    evidence = [Evidence(gap.start.frame, "the last sample", "silence"), Evidence(last.frame, "it still sends unicast")]
    receivers: list[Party] = [*system.deliveries.get(writer, ())] or [*peers]
    doubt = doubt_of_silence(system, writer, gap)
    return Break("ceased", "stopped", [writer], receivers, text, gap.start.time, None, evidence, doubt, gap)


def _overdue_calls(system: Observations) -> dict[tuple[Participant, str | None], int]:
    """For each node, return the time of the first call that it received and has not answered."""
    since: dict[tuple[Participant, str | None], int] = {}
    for service in system.ros.services:
        for waiting in service.open_calls:
            if waiting.call.outcome == "unanswered":
                for server in waiting.acknowledgements:
                    node = server.participant, server.node
                    since[node] = min(since.get(node, waiting.call.start.time), waiting.call.start.time)
    return since


def _incomplete(system: Observations, writer: Endpoint) -> Iterator[Break]:
    pieces = system.fragmentation(writer)
    if pieces.start is None:
        return
    harm: Harm = "degraded" if writer.samples else "failed"
    span = pieces.start, pieces.end if writer.samples else None
    if pieces.incomplete_samples:
        text = f"{pieces.incomplete_samples:,} of {counted(pieces.samples, 'sample')} never came whole."
        kind: Kind = "incomplete-samples" if pieces.has_data_fragments else "incomplete-datagrams"
        yield Break(kind, harm, [writer], [], text, *span, pieces.evidence, pieces.doubt, pieces)
    is_told = pieces.incomplete_samples and not pieces.has_data_fragments
    if pieces.incomplete_datagrams >= LEAST_INCOMPLETE and not is_told and not system.coverage.filters_fragments:
        text = f"{counted(pieces.incomplete_datagrams, 'datagram')} never came whole."
        yield Break("incomplete-datagrams", None, [writer], [], text, *span, pieces.evidence[:1], pieces.doubt, pieces)


def _storm(system: Observations, writer: Endpoint) -> Iterator[Break]:
    if storm := resend_storm(writer, system.deliveries[writer].values()):
        period = storm.period
        text = f"The writer kept resending the same samples for {period.seconds} s."
        evidence = [Evidence(period.start.frame, "the storm begins"), Evidence(period.end.frame, "its last second")]
        end = None if writer.last.time - period.end.time < STALL_TIMEOUT // 2 else period.end.time
        yield Break("storm", "degraded", [writer], storm.readers, text, period.start.time, end, evidence, None, storm)


def _unknown(system: Observations, writer: Endpoint) -> Iterator[Break]:
    """Yield the breaks that show even if the capture began too late to hold the announcements of the writer's
    readers.
    """
    if (found := loss_to_unknown_readers(system, writer, system.coverage)) and not (loss := found.loss).is_few:
        text = f"At least {loss.lost:,} of {counted(loss.total, 'sample')} never reached {found.socket}."
        yield Break("lost", "degraded", [writer], [], text, loss.start, loss.end, loss.evidence, loss.doubt, found)
    if unanswered := unanswered_writer(system, writer):
        stall, receiver = unanswered.stall, unanswered.receiver
        text = f"No reader in {receiver.label} answered for {duration(stall.length)}."
        yield Break(
            "stalled", "failed", [writer], [receiver], text, stall.start, None, stall.frames, stall.doubt, unanswered
        )
