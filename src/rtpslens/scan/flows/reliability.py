"""Follows the reliability protocol (RTPS 2.5, section 8.4): what was offered, asked for, resent and given up."""

from array import array
from typing import Any

import cython
from cython import longlong as i64

if not cython.compiled:
    from ..containers.ranges import Ranges
    from ..limits import EVIDENCE, SECOND
    from ..packet import Packet, Submessage
    from ..rtps.messages import FINAL
    from .state import ReaderProxy, WriterDestination, WriterState
    from .timing_updates import time_heartbeat, time_progress

#: At one a second at most, this many cover the longest wait that any rule asks for.
DEMANDS = cython.declare(cython.const[i64], 16)
HISTORY = cython.declare(cython.const[i64], 128)


@cython.cfunc
def note_heartbeat(packet: Packet, submessage: Submessage, destination: WriterDestination) -> i64:
    writer_state: WriterState = destination.writer_state
    destination.heartbeats += 1
    time_heartbeat(packet, submessage, writer_state)
    destination.offered, destination.heartbeat_count = submessage.last_sn, submessage.count
    destination.heartbeat_time, destination.heartbeat_frame, destination.heartbeat_lane = (
        packet.time,
        packet.frame,
        packet.lane,
    )
    writer_state.reliable, writer_state.sent_by_heartbeat = True, writer_state.seen.end
    writer_state.offered, writer_state.available = (
        max(writer_state.offered, submessage.last_sn),
        max(writer_state.available, submessage.sn),
    )
    if (
        not submessage.flags & FINAL
        and submessage.sn <= submessage.last_sn
        and packet.time - writer_state.demanded >= SECOND * 9 // 10
    ):
        writer_state.demanded = packet.time
        writer_state.demands.append((packet.time, packet.frame, submessage.last_sn))
        del writer_state.demands[:-DEMANDS]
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
    if not proxy.ahead_frame and submessage.sn > max(writer_state.seen.end, writer_state.offered + 1):
        proxy.ahead_frame = packet.frame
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
    bit: i64
    for bit in range(submessage.bits):
        if submessage.has_bit(bit):
            note_request(packet, proxy, submessage.sn + bit, not asked)
            asked = True
    return 0


@cython.cfunc
def note_request(packet: Packet, proxy: ReaderProxy, sn: i64, is_first: cython.bint) -> i64:
    writer_state: WriterState = proxy.writer_state
    crossed: cython.bint = sn >= writer_state.sent_by_heartbeat and writer_state.complete.has(sn)  # it was on its way
    if sn < proxy.floor or crossed:
        return 0
    if writer_state.asked is None or writer_state.repaired is None:
        writer_state.asked, writer_state.repaired = Ranges(), Ranges()
    if proxy.asked is None:
        proxy.asked, proxy.request_frame = Ranges(), packet.frame
    if is_first:
        proxy.requests += 1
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
        if proxy.asked is not None and proxy.asked.end > proxy.base:
            note_losses(packet, proxy, base)
        if packet.time - proxy.progress > SECOND:
            unmet = unmet_demands(proxy)
            if len(unmet) > 1 and (not proxy.stall or unmet[-1][0] - unmet[0][0] > proxy.stall[0]):
                proxy.stall = (unmet[-1][0] - unmet[0][0], unmet[0][0], unmet[0][1], packet.frame)
    proxy.base, proxy.progress = base, packet.time
    if writer_state.is_discovery and base > 1:
        history: Any = proxy.history or array("q")
        if len(history) < HISTORY:
            history.extend((base, packet.time))
        proxy.history = history
    return 0


@cython.cfunc
def note_losses(packet: Packet, proxy: ReaderProxy, base: i64) -> i64:
    """The reader has moved on. What it had asked for and was never sent again, the writer had given up."""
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
    if lost and len(proxy.lost_frames) < EVIDENCE:
        proxy.lost_frames = (*proxy.lost_frames, packet.frame)
    proxy.lost += lost
    return 0


def unmet_demands(proxy: ReaderProxy) -> list[tuple[int, int, int]]:
    """The writer's HEARTBEATs since the reader last made progress that offered what it has not acknowledged."""
    return [
        demand
        for demand in proxy.writer_state.demands
        if demand[0] >= proxy.progress and demand[2] >= max(proxy.base, 1)
    ]
