"""Follows the reliability protocol (RTPS 2.5, section 8.4): what was offered, asked for, resent and given up."""

from array import array
from typing import Any

import cython
from cython import longlong as i64

from rtpslens.wire import vendors

if not cython.compiled:
    from ..containers.ranges import Ranges
    from ..limits import SECOND
    from ..packet import Packet, Submessage
    from ..rtps.messages import FINAL
    from .state import Occurrences, ReaderProxy, WriterDestination, WriterState, occurred
    from .timing_updates import time_heartbeat, time_progress, time_request

#: How many of a writer's HEARTBEATs that want an answer are kept, and the longest time between two of one series.
DEMANDS = cython.declare(cython.const[i64], 16)
LONGEST_HEARTBEAT_PERIOD = cython.declare(i64, 10 * SECOND)
#: A writer that waits for an answer asks again sooner than this, unless it sends nothing at all in between.
LONGEST_PATIENCE = cython.declare(i64, 4 * SECOND)
OFFERING_ONE_WHEN_EMPTY = {int.from_bytes(each.id, "big") for each in vendors.KNOWN if each.offers_one_when_empty}
#: The words kept of a reader's progress on a discovery writer.
HISTORY = cython.declare(cython.const[i64], 128)


@cython.cfunc
def note_heartbeat(packet: Packet, submessage: Submessage, destination: WriterDestination) -> i64:
    writer_state: WriterState = destination.writer_state
    destination.heartbeats += 1
    time_heartbeat(packet, submessage, writer_state)
    last_sn: i64 = submessage.last_sn
    may_be_empty: cython.bint = last_sn == 1 and not (writer_state.seen.count or submessage.flags & FINAL)
    if may_be_empty and destination.target is None and submessage.vendor in OFFERING_ONE_WHEN_EMPTY:
        last_sn = 0
    destination.offered, destination.heartbeat_count = last_sn, submessage.count
    destination.heartbeat_time, destination.heartbeat_frame = packet.time, packet.frame
    destination.heartbeat_lane = packet.lane
    writer_state.reliable, writer_state.sent_by_heartbeat = True, writer_state.seen.end
    writer_state.history.heartbeat_count = submessage.count
    writer_state.offered = max(writer_state.offered, last_sn)
    writer_state.available = max(writer_state.available, submessage.sn)
    waited: i64 = packet.time - writer_state.demanded
    if submessage.flags & FINAL:
        writer_state.waived = packet.time
    elif submessage.sn <= last_sn and waited >= SECOND * 9 // 10:
        # A final HEARTBEAT wants no answer, and a reader answers only the latest that it has.
        was_waived: cython.bint = waited > LONGEST_PATIENCE and writer_state.waived > writer_state.demanded
        if was_waived:
            writer_state.demands = writer_state.demands[:-1]
        if was_waived or waited > LONGEST_HEARTBEAT_PERIOD:
            writer_state.demanding_since = packet.time
        writer_state.demanded = packet.time
        writer_state.demands = (*writer_state.demands, (packet.time, packet.frame, last_sn))[-DEMANDS:]
    return 0


@cython.cfunc
def note_gap(submessage: Submessage, writer_state: WriterState) -> i64:
    if submessage.last_sn >= 0:
        writer_state.skipped.add(submessage.sn, submessage.last_sn)
        bit: i64
        for bit in range(submessage.bits):
            if submessage.has_bit(bit):
                writer_state.skipped.add(submessage.last_sn + bit, submessage.last_sn + bit + 1)
    return 0


@cython.cfunc
def note_acknack(packet: Packet, submessage: Submessage, proxy: ReaderProxy) -> i64:
    writer_state: WriterState = proxy.writer_state
    writer_state.reliable = True
    if submessage.sn <= 1 < proxy.last_base and packet.time - proxy.progress > SECOND:
        proxy.reset, proxy.reset_frame, proxy.before_reset_frame = packet.time, packet.frame, proxy.last_frame
    proxy.last, proxy.last_frame, proxy.last_base = packet.time, packet.frame, submessage.sn
    proxy.count += 1
    proxy.repeated_base += 1
    if not proxy.ahead_frame and submessage.sn > max(writer_state.seen.end, writer_state.offered + 1):
        proxy.ahead, proxy.ahead_frame = packet.time, packet.frame
    if submessage.sn > proxy.base:
        note_progress(packet, proxy, submessage.sn)
    if not proxy.settled:
        proxy.floor = max(writer_state.seen.end, writer_state.offered + 1, submessage.sn + submessage.bits)
        proxy.answered = (
            proxy.answered
            or submessage.sn > 1
            or (submessage.sn == 1 and (submessage.bits > 0 or submessage.flags & FINAL != 0))
        )
        proxy.settled = proxy.answered and writer_state.available > 0
    asked: cython.bint = False
    arrived: i64 = 0
    bit: i64
    for bit in range(submessage.bits):
        if submessage.has_bit(bit):
            note_request(packet, proxy, submessage.sn + bit, not asked)
            asked = True
        elif asked and not writer_state.data_fragments and submessage.sn + bit <= writer_state.offered:
            # It holds a later sample than one that it lacks. Fragments are asked for elsewhere, so they prove nothing.
            arrived = max(arrived, submessage.sn + bit)
    if arrived > proxy.highest_arrived and not writer_state.skipped.has(arrived):
        proxy.highest_arrived = arrived
        note_confirmation(packet, proxy)
    return 0


@cython.cfunc
def note_confirmation(packet: Packet, proxy: ReaderProxy) -> i64:
    proxy.confirmations = occurred(proxy.confirmations, packet, 1)
    ended: Occurrences = proxy.unserved
    if ended is not None:
        longest: Occurrences = proxy.longest_unserved
        if longest is None or ended.last - ended.first > longest.last - longest.first:
            proxy.longest_unserved = ended
        proxy.unserved = None  # type: ignore[assignment]
    return 0


@cython.cfunc
def note_request(packet: Packet, proxy: ReaderProxy, sn: i64, is_first: cython.bint) -> i64:
    writer_state: WriterState = proxy.writer_state
    crossed: cython.bint = sn >= writer_state.sent_by_heartbeat and writer_state.complete.has(sn)  # it was on its way
    if not crossed:
        time_request(proxy, sn)
    if sn < proxy.floor or crossed:
        return 0
    if writer_state.asked is None or writer_state.repaired is None:
        writer_state.asked, writer_state.repaired = Ranges(), Ranges()
    if proxy.asked is None:
        proxy.asked, proxy.first_request, proxy.request_frame = Ranges(), packet.time, packet.frame
    if is_first:
        proxy.requests, proxy.last_request = proxy.requests + 1, packet.time
        proxy.unserved = occurred(proxy.unserved, packet, 1)
        proxy.repeats += proxy.asked.has(sn)
    writer_state.asked.add(sn, sn + 1)
    return proxy.asked.add(sn, sn + 1)


@cython.cfunc
def note_progress(packet: Packet, proxy: ReaderProxy, base: i64) -> i64:
    writer_state: WriterState = proxy.writer_state
    time_progress(packet, proxy, base)
    if proxy.settled:
        start: i64 = max(proxy.base, proxy.floor, writer_state.available)
        if start < base:
            if proxy.received is None:
                proxy.received = Ranges()
            proxy.received.add(start, base)
            note_confirmation(packet, proxy)
        if proxy.asked is not None and proxy.asked.end > proxy.base:
            note_losses(packet, proxy, base)
        if packet.time - proxy.progress > SECOND:
            unmet = unmet_demands(proxy)
            if len(unmet) > 1:
                (since, first_frame, _), (until, _, _) = unmet[0], unmet[-1]
                stall = (until - since, since, first_frame, packet.frame, len(unmet), proxy.repeated_base - 1)
                proxy.stall = max(proxy.stall, stall)
    proxy.base, proxy.progress, proxy.repeated_base = base, packet.time, 0
    if writer_state.is_discovery and base > 1:
        history: Any = proxy.history or array("q")
        if len(history) < HISTORY:
            history.extend((base, packet.time))
        proxy.history = history
    return 0


@cython.cfunc
def note_losses(packet: Packet, proxy: ReaderProxy, base: i64) -> i64:
    """Count losses when a reader has moved on.

    If it asked for a sample that was never resent, the writer no longer had that sample.
    """
    writer_state: WriterState = proxy.writer_state
    assert proxy.asked is not None and writer_state.repaired is not None
    lost: i64 = 0
    sn: i64
    for sn in range(proxy.base, min(base, proxy.asked.end, proxy.base + 256)):
        lost += (
            proxy.asked.has(sn)
            and not writer_state.repaired.has(sn)
            and (sn < writer_state.available or writer_state.skipped.has(sn))
        )
    if lost:
        proxy.losses = occurred(proxy.losses, packet, lost)
    return 0


def unmet_demands(proxy: ReaderProxy) -> list[tuple[int, int, int]]:
    """Return the writer's HEARTBEATs since the reader last made progress, if they offered samples that the reader
    has not acknowledged.
    """
    writer_state: WriterState = proxy.writer_state
    unmet = [
        (time, frame, last_sn)
        for time, frame, last_sn in writer_state.demands
        if time >= proxy.progress and last_sn >= max(proxy.base, 1)
    ]
    if len(unmet) == DEMANDS:  # the series began before the oldest that is kept
        time, frame, last_sn = unmet[0]
        unmet[0] = (min(time, max(proxy.progress, proxy.first, writer_state.demanding_since)), frame, last_sn)
    return unmet
