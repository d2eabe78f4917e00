"""What the capturing host shows of the samples for a reader that runs on it, past the point where packets are seen."""

from ...common.wording import counted
from ...wire import ros
from ..basics.host_state import READING_DELAY, HostSocket
from ..basics.participants import SECOND, Evidence, Moment, Participant
from ..breaks.base import LOCATORS, announcements
from ..breaks.presence import presence_breaks, unread_port_breaks
from ..breaks.shared_memory import Overrun, asks_often, barrier, overrun, shm_owners
from ..delivery.deliveries import Delivery
from ..observations import Observations
from ..thresholds import FEW_SHARE, FILLING_SHARE, LEAST_SAMPLES
from .path import Path


def judge(system: Observations, path: Path, delivery: Delivery) -> None:
    if delivery.is_sampled and (first := delivery.first_data):
        for at in system.once(unread_port_breaks, path.reader.participant):
            if at.end is None or first.time < at.end:
                path.breaks.append(at.inherited())
        state = path.writer.writer_state
        if not _overwritten(system, path, delivery, first) and state and state.data_fragments:
            _over_segment(system, path, delivery, first)
    elif not delivery.proxy:  # a reliable reader's own requests tell more
        _overflowed(system, path, delivery)


def _overwritten(system: Observations, path: Path, delivery: Delivery, first: Moment) -> bool:
    """Add a break if the sampler saw a best-effort reader lose more than a few messages, and return whether it did."""
    writer, receiver = path.writer, path.reader.participant
    counts = system.window.host_state(receiver).overwritten
    if not counts or path.reader.is_reliable or not writer.writer_state:
        return False
    if system.once(presence_breaks, receiver) or system.once(unread_port_breaks, receiver):
        return False
    for to in delivery.destinations:
        lost = counts.get((to.port, writer.participant.pid_low16, writer.entity))
        if lost and lost.growth >= max(LEAST_SAMPLES, FEW_SHARE * to.data):
            process, last = system.host_process(writer.participant), delivery.last_data or first
            found = Overrun(writer.writer_state.largest, process.segment_size if process else None, lost.growth)
            text = f"The writer wrote over at least {counted(lost.growth, 'message')} that the reader had not taken."
            end = lost.until if lost.until < last.time - READING_DELAY else None
            evidence = [Evidence(first.frame, "a sample in shared memory")]
            path.add_break("over-segment", "degraded", text, max(lost.since, first.time), end, evidence, detail=found)
            return True
    return False


def _over_segment(system: Observations, path: Path, delivery: Delivery, first: Moment) -> None:
    """A reliable reader asks for the pieces that were written over. A best-effort one can lose them unseen."""
    found, proxy = system.once(overrun, path.writer), delivery.proxy
    if not found or (path.reader.is_reliable and not asks_often(proxy)):
        return
    evidence = [Evidence(first.frame, "a piece of a sample", "DATA_FRAG/sampleSize")]
    if proxy and path.reader.is_reliable:
        evidence.append(Evidence(proxy.request_frame, "a request for what the reader did not get"))
    path.hides_loss = not path.reader.is_reliable
    text = "The writer's samples are larger than its segment of shared memory."
    path.add_break("over-segment", None, text, first.time, None, evidence, detail=found)


def judge_shared_memory(system: Observations, path: Path) -> None:
    writer, reader, delivery = path.writer, path.reader, path.delivery
    if not (system.once(shm_owners) and path.is_match) or (
        ros.is_stock(writer.topic) and writer.topic != ros.GRAPH_TOPIC
    ):
        return
    found = system.once(barrier, writer.participant, reader.participant)
    if not found or all(side.data and side.data.data_sharing for side in (writer, reader)):
        return
    last = delivery.last_data if delivery else None
    if delivery and delivery.is_sampled and found.kind == "other-user":
        last = delivery.confirmation  # root can send to any port, whose owner then cannot open the message
    # A reader lets go of a removed segment within a few seconds.
    has_left = any(side.left and side.left.time < found.since for side in (writer, reader))
    if has_left or (last and (found.kind != "segment-removed" or last.time > found.since + READING_DELAY)):
        return
    start = last.time if last and abs(found.since - last.time) <= READING_DELAY else found.since
    text = "Their samples go through shared memory that they do not share."
    evidence = announcements([writer.participant, reader.participant], LOCATORS)
    path.add_break("shm-barred", "stopped" if last else "failed", text, start, None, evidence, detail=found)


def _overflowed(system: Observations, path: Path, delivery: Delivery) -> None:
    """The reader's socket dropped datagrams of this writer's.

    It dropped more than all other writers sent to it, or it got little else than this writer's bursts of fragments.
    """
    reader, last = path.reader.participant, delivery.last_data
    process = system.host_process(reader)
    if process is None or last is None:
        return
    for socket in process.overflowing_sockets:
        own = sum(to.data + to.heartbeats for to in delivery.destinations if to.port == socket.port)
        lost = socket.drops.growth - (system.once(_submessages_to, reader, socket.port) - own)
        if own and socket.drops.since < last.time and (lost > 0 or _fills(system, delivery, socket)):
            text = f"The reader's socket dropped at least {counted(min(lost, own), 'datagram')} of this writer's."
            if lost <= 0:
                text = f"The reader's socket dropped {socket.drops.growth:,} datagrams, and gets little but this topic."
            end = socket.drops.until if socket.drops.until < last.time - 2 * SECOND else None
            evidence = [Evidence(last.frame, "a sample for that socket")]
            path.add_break("overflowed", "degraded", text, socket.drops.since, end, evidence)


def _fills(system: Observations, delivery: Delivery, socket: HostSocket) -> bool:
    state = delivery.writer.writer_state
    if not (state and state.data_fragments and socket.drops.growth >= LEAST_SAMPLES):
        return False
    own = sum(to.size for to in delivery.destinations if to.port == socket.port)
    return own >= FILLING_SHARE * system.once(_bytes_to, socket.port)


def _bytes_to(system: Observations, port: int) -> int:
    return sum(to.size for to in system.flow_tracker.registry.destinations if to.port == port)


def _submessages_to(system: Observations, receiver: Participant, port: int) -> int:
    """Return a bound on the datagrams that came to a port: those of all writers, and its own writers' ACKNACKs."""
    from_writers = (to.data + to.heartbeats for to in system.flow_tracker.registry.destinations if to.port == port)
    own_writers = (writer.writer_state for writer in receiver.endpoints.values() if writer.writer_state)
    return sum(from_writers) + sum(proxy.count for state in own_writers for proxy in system.proxies[state])
