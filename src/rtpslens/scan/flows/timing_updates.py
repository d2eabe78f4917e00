"""Passes each sample, acknowledgement and assertion of liveliness to the meters that time it."""

import cython
from cython import longlong as i64

from rtpslens.wire import entities

if not cython.compiled:
    from ..limits import SECOND
    from ..packet import Packet, Submessage
    from ..rtps.messages import DATA_FRAG, FRAGMENT_IS_KEY, HAS_DATA
    from .state import ParticipantStats, ReaderProxy, WriterState
    from .timing import ReaderTiming, SampleGap, WriterTiming, keep_if_long

#: The built-in writer that asserts a participant's liveliness (RTPS 2.5, section 8.4.13).
LIVELINESS_WRITER = cython.declare(i64, entities.LIVELINESS_WRITERS[0])
#: The flag with which a HEARTBEAT asserts its writer's liveliness (RTPS 2.5, section 9.4.5.7).
LIVELINESS_FLAG = cython.declare(cython.const[i64], 0x04)
#: A participant's shorter silences are not kept.
LEAST_SILENCE = cython.declare(i64, SECOND // 2)


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=False)
def time_data(packet: Packet, submessage: Submessage, writer_state: WriterState) -> i64:
    """Time a DATA or a DATA_FRAG, before it is added to what the writer was seen to send."""
    if writer_state.entity & 0xC0 and writer_state.entity != LIVELINESS_WRITER:
        return 0
    if writer_state.timing is None:
        writer_state.timing = WriterTiming()
    sn: i64 = submessage.sn
    if sn < writer_state.seen.end:
        return writer_state.timing.later_sending(packet, submessage, not writer_state.seen.has(sn))
    if writer_state.reliable:
        writer_state.timing.remember(sn, packet.time)
    has_data: i64 = ~submessage.flags & FRAGMENT_IS_KEY if submessage.kind == DATA_FRAG else submessage.flags & HAS_DATA
    if has_data:
        # A poll of shared memory can come late, and the writer's stamp is from the same clock.
        is_stamped: cython.bint = writer_state.sampled and 0 <= packet.time - submessage.stamp < SECOND
        time: i64 = submessage.stamp if is_stamped else packet.time
        return writer_state.timing.first_sending(packet, submessage, writer_state.samples, time)
    writer_state.timing.last_sn += 1  # a dispose takes a number, and is no missing sample
    return writer_state.timing.assert_liveliness(packet.time)


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=False)
def time_heartbeat(packet: Packet, submessage: Submessage, writer_state: WriterState) -> i64:
    if submessage.flags & LIVELINESS_FLAG and writer_state.timing is not None:
        writer_state.timing.assert_liveliness(packet.time)
    return 0


@cython.cfunc
@cython.inline
def reader_timing(proxy: ReaderProxy) -> ReaderTiming:
    if proxy.timing is None:
        proxy.timing = ReaderTiming(proxy.first)
    return proxy.timing


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=False)
def time_request(proxy: ReaderProxy, sn: i64) -> i64:
    """Note that a reader lacks a sample, so that the sample's next sending is one that it needs."""
    return 0 if proxy.writer_state.timing is None else reader_timing(proxy).lacked.add(sn, sn + 1)


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=False)
def time_progress(packet: Packet, proxy: ReaderProxy, base: i64) -> i64:
    """Time the samples below `base` that a reader newly acknowledges. Those from before it joined are left out."""
    timing: WriterTiming = proxy.writer_state.timing
    if timing is None or base <= 1:
        return 0
    return timing.acknowledge(reader_timing(proxy), proxy.base, base, packet.time)


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=False)
def time_message(packet: Packet, stats: ParticipantStats) -> i64:
    """Keep a participant's longest silences, before a message becomes its last."""
    if packet.time - stats.last > LEAST_SILENCE and stats.messages and packet.lane == stats.last_lane:
        gap: SampleGap = SampleGap()
        gap.start, gap.start_frame, gap.end, gap.end_frame = stats.last, stats.last_frame, packet.time, packet.frame
        keep_if_long(stats.longest_silences, gap)
    return 0
