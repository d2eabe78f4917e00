"""Records each DATA and DATA_FRAG against its writer and its destination."""

import cython
from cython import longlong as i64

if not cython.compiled:
    from ..containers.ranges import Ranges
    from ..limits import EVIDENCE, FOREVER, MAX_RANGES
    from ..packet import Packet, Submessage
    from ..rtps.batched_samples import FIRST_SAMPLE_SN_AT
    from ..rtps.messages import sequence_number
    from .meters import Delays, Histogram
    from .per_second import PerSecond
    from .state import SourceAddress, WriterDestination, WriterState
    from .timing_updates import time_data

#: A destination that has this many jumps keeps the longer half.
MAX_JUMPS = cython.declare(cython.const[i64], 128)


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=False)
def note_data(
    packet: Packet,
    submessage: Submessage,
    source: SourceAddress,
    destination: WriterDestination,
    writer_state: WriterState,
) -> i64:
    sn: i64 = submessage.sn
    previous: i64 = destination.last_data
    previous_frame: i64 = destination.last_data_frame
    if not destination.data:
        destination.first_data, destination.first_data_frame = packet.time, packet.frame
    destination.data += 1
    destination.size += submessage.size
    if packet.time >= previous:
        destination.last_data, destination.last_data_frame = packet.time, packet.frame
    if packet.fragments and packet.frame != writer_state.fragmented_frame:
        note_fragmented(packet, writer_state)
    if writer_state.asked is not None and writer_state.repaired is not None and writer_state.asked.has(sn):
        writer_state.repaired.add(sn, sn + 1)
    if destination.place_source is not source or destination.place_reader != submessage.reader:
        destination.place = writer_state.history.place(packet, submessage)
        destination.place_source, destination.place_reader = source, submessage.reader
    resent: i64 = 0
    if writer_state.history.is_resend(submessage, destination.place):
        resent, writer_state.resend_frame = submessage.size, writer_state.resend_frame or packet.frame
        writer_state.resends += 1
        writer_state.resent_size += resent
    is_fresh: cython.bint = sn >= writer_state.seen.end
    leaves_unfinished: cython.bint = is_fresh and writer_state.complete.end < writer_state.seen.end
    if leaves_unfinished and len(writer_state.unfinished_frames) < EVIDENCE:
        writer_state.unfinished_frames = (*writer_state.unfinished_frames, packet.frame)
    time_data(packet, submessage, writer_state)
    writer_state.seen.add(sn, sn + 1)
    if writer_state.entity & 0xC0:  # built in, or a vendor's own
        return 0
    if destination.sent is None:
        destination.sent, destination.jumps = Ranges(), []
        if writer_state.resent is None:
            writer_state.resent, writer_state.delays, writer_state.traffic = PerSecond(), Delays(), Histogram()
    elif sn > destination.sent.end:
        note_jump(packet, destination, previous, previous_frame, sn - destination.sent.end)
    if submessage.batched:
        note_batch(submessage, destination, writer_state)
    destination.sent.add(sn, sn + 1)
    if writer_state.reliable:
        writer_state.resent.add(packet.time, packet.frame, resent, submessage.size)
    if is_fresh and not resent and submessage.stamp >= 0:
        writer_state.delays.add(packet.time, packet.frame, submessage.stamp)
    return 0


@cython.cfunc
def note_batch(submessage: Submessage, destination: WriterDestination, writer_state: WriterState) -> i64:
    """Note where the batches on both sides of a hole begin, which tells how many samples the hole stands for."""
    sn: i64 = submessage.sn
    first: i64 = max(sequence_number(submessage.data, submessage.start + FIRST_SAMPLE_SN_AT, submessage.little), 0)
    end: i64 = min(first, FOREVER) + submessage.batched
    if writer_state.batch_starts is None:
        writer_state.batch_starts = {sn: first}
    if sn != destination.sent.end and len(writer_state.batch_starts) < MAX_RANGES:
        writer_state.batch_starts.update({sn: first, sn + 1: end})
        if destination.next_sample:
            writer_state.batch_starts[destination.sent.end] = destination.next_sample
    if sn >= destination.sent.end:
        destination.next_sample = end
    if sn >= writer_state.next_batch:
        writer_state.next_batch, writer_state.next_sample = sn + 1, end
    return 0


@cython.cfunc
def note_jump(packet: Packet, destination: WriterDestination, previous: i64, previous_frame: i64, count: i64) -> i64:
    jumps = destination.jumps
    if len(jumps) > 1:
        *_, last_count = jumps[-1]
        if last_count <= destination.least_jump:  # it was kept only for being the last
            jumps.pop()
    if len(jumps) >= MAX_JUMPS:
        destination.least_jump = sorted([skipped for *_, skipped in jumps])[MAX_JUMPS // 2]
        jumps[EVIDENCE:] = [(*jump, skipped) for *jump, skipped in jumps[EVIDENCE:] if skipped > destination.least_jump]
    jumps.append((previous, previous_frame, packet.time, packet.frame, destination.sent.end, count))
    return 0


@cython.cfunc
def note_fragmented_sample(packet: Packet, writer_state: WriterState, size: i64, took: i64) -> i64:
    """Among the samples of about the largest size, keep the one whose fragments came in the shortest time."""
    kept: i64 = writer_state.quickest_size
    is_quicker: cython.bint = 1.0 * took * kept < 1.0 * writer_state.quickest_time * size
    if size > kept * 5 // 4 or (size >= kept * 4 // 5 and is_quicker):
        writer_state.quickest_size, writer_state.quickest_time, writer_state.quickest_frame = size, took, packet.frame
    return 0


@cython.cfunc
def note_fragmented(packet: Packet, writer_state: WriterState) -> i64:
    writer_state.fragmented_frame = packet.frame
    if packet.incomplete:
        writer_state.incomplete_datagrams += 1
        writer_state.incomplete_datagram_frame = writer_state.incomplete_datagram_frame or packet.frame
    else:
        writer_state.ip_fragmented += 1
        writer_state.ip_fragmented_frame = writer_state.ip_fragmented_frame or packet.frame
    return 0
