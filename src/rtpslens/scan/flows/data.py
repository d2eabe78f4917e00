"""Books each DATA and DATA_FRAG against its writer and its destination."""

import cython
from cython import longlong as i64

if not cython.compiled:
    from ..containers.ranges import Ranges
    from ..limits import EVIDENCE, REORDERING
    from ..packet import Packet, Submessage
    from ..rtps.messages import DATA_FRAG
    from .meters import BusyPeriod, Delays, Histogram
    from .state import WriterDestination, WriterState
    from .timing_updates import time_data

#: Resends that are more than a fifth of a writer's bytes are a storm: the link carries them instead of new data.
STORM_SHARE = cython.declare(cython.const[i64], 5)


@cython.cfunc
@cython.inline
def note_data(
    packet: Packet, submessage: Submessage, destination: WriterDestination, is_repeat: cython.bint, quiet: i64
) -> i64:
    """`is_repeat`: the capture already holds these bytes. `quiet`: for how long it held no RTPS before them."""
    writer_state: WriterState = destination.writer_state
    sn: i64 = submessage.sn
    destination.data += 1
    destination.size += submessage.size
    destination.last_data = max(destination.last_data, packet.time)
    if packet.fragments:
        note_fragmented(packet, writer_state)
    resent: i64 = 0
    if writer_state.asked is not None and writer_state.repaired is not None and writer_state.asked.has(sn):
        writer_state.repaired.add(sn, sn + 1)
        if is_repeat or submessage.kind != DATA_FRAG:
            resent, writer_state.resend_frame = submessage.size, writer_state.resend_frame or packet.frame
            writer_state.resends += 1
            writer_state.resent_size += resent
    is_fresh: cython.bint = sn >= writer_state.seen.end
    if is_fresh and writer_state.seen.count:
        if quiet > REORDERING and sn > writer_state.seen.end + 1:  # a hole in the capture is no loss of samples
            writer_state.skipped.add(writer_state.seen.end, sn)
        if writer_state.complete.end < writer_state.seen.end and len(writer_state.unfinished_frames) < EVIDENCE:
            writer_state.unfinished_frames = (*writer_state.unfinished_frames, packet.frame)
    time_data(packet, submessage, writer_state)
    writer_state.seen.add(sn, sn + 1)
    if writer_state.entity & 0xC0:  # built in, or a vendor's own
        return 0
    if destination.sent is None:
        destination.sent = Ranges()
        if writer_state.storm is None:
            writer_state.storm, writer_state.delays, writer_state.traffic = (
                BusyPeriod(0, STORM_SHARE),
                Delays(),
                Histogram(),
            )
    elif sn > destination.sent.end and len(destination.jumps) < EVIDENCE:
        destination.jumps = (*destination.jumps, (packet.frame, destination.sent.end))
    destination.sent.add(sn, sn + 1)
    writer_state.storm.add(packet.time, packet.frame, resent, submessage.size)
    if is_fresh and not resent and submessage.stamp >= 0:
        writer_state.delays.add(packet.time, packet.frame, submessage.stamp)
    return 0


@cython.cfunc
def note_fragmented(packet: Packet, writer_state: WriterState) -> i64:
    if packet.frame == writer_state.fragmented_frame:
        return 0
    writer_state.fragmented_frame = packet.frame
    if packet.incomplete:
        writer_state.incomplete_datagrams += 1
        writer_state.first_fragments_only += packet.fragments == 1
        writer_state.incomplete_datagram_frame = writer_state.incomplete_datagram_frame or packet.frame
    else:
        writer_state.ip_fragmented += 1
        writer_state.ip_fragmented_frame = writer_state.ip_fragmented_frame or packet.frame
    return 0
