"""Follows the reliability protocol (RTPS 2.5, section 8.4): what was offered, asked for, resent and given up."""

from array import array
from typing import Any

import cython
from cython import longlong as i64

if not cython.compiled:
    from ..containers.ranges import Ranges
    from ..limits import EVIDENCE, SECOND
    from ..packet import Packet, Part
    from ..rtps.messages import FINAL
    from .state import Link, Route, Stream

#: At one a second at most, this many cover the longest wait that any rule asks for.
DEMANDS = cython.declare(cython.const[i64], 16)
HISTORY = cython.declare(cython.const[i64], 128)


@cython.cfunc
def note_heartbeat(packet: Packet, part: Part, route: Route) -> i64:
    stream: Stream = route.stream
    route.heartbeats += 1
    route.offered, route.heartbeat_count = part.last_sn, part.count
    route.heartbeat_time, route.heartbeat_frame, route.heartbeat_lane = packet.time, packet.frame, packet.lane
    stream.reliable, stream.sent_by_heartbeat = True, stream.seen.end
    stream.offered, stream.available = max(stream.offered, part.last_sn), max(stream.available, part.sn)
    if not part.flags & FINAL and part.sn <= part.last_sn and packet.time - stream.demanded >= SECOND * 9 // 10:
        stream.demanded = packet.time
        stream.demands.append((packet.time, packet.frame, part.last_sn))
        del stream.demands[:-DEMANDS]
    return 0


@cython.cfunc
def note_gap(part: Part, stream: Stream) -> i64:
    if part.last_sn >= 0:
        stream.skipped.add(part.sn, part.last_sn)
        bit: i64
        for bit in range(part.bits):
            if part.has_bit(bit):
                stream.skipped.add(part.last_sn + bit, part.last_sn + bit + 1)
    return 0


@cython.cfunc
def note_acknack(packet: Packet, part: Part, link: Link) -> i64:
    stream: Stream = link.stream
    stream.reliable = True
    link.last, link.last_frame = packet.time, packet.frame
    link.count += 1
    if not link.ahead_frame and part.sn > max(stream.seen.end, stream.offered + 1):
        link.ahead_frame = packet.frame
    if part.sn > link.base:
        note_progress(packet, link, part.sn)
    if not link.settled:
        link.floor = max(stream.seen.end, stream.offered + 1, part.sn + part.bits)
        link.answered = link.answered or part.sn > 1 or (part.sn == 1 and (part.bits > 0 or part.flags & FINAL != 0))
        link.settled = link.answered and stream.available > 0
    asked: cython.bint = False
    bit: i64
    for bit in range(part.bits):
        if part.has_bit(bit):
            note_request(packet, link, part.sn + bit, not asked)
            asked = True
    return 0


@cython.cfunc
def note_request(packet: Packet, link: Link, sn: i64, is_first: cython.bint) -> i64:
    stream: Stream = link.stream
    crossed: cython.bint = sn >= stream.sent_by_heartbeat and stream.complete.has(sn)  # it was on its way
    if sn < link.floor or crossed:
        return 0
    if stream.asked is None or stream.repaired is None:
        stream.asked, stream.repaired = Ranges(), Ranges()
    if link.asked is None:
        link.asked, link.request_frame = Ranges(), packet.frame
    if is_first:
        link.requests += 1
        link.repeats += link.asked.has(sn)
    stream.asked.add(sn, sn + 1)
    return link.asked.add(sn, sn + 1)


@cython.cfunc
def note_progress(packet: Packet, link: Link, base: i64) -> i64:
    stream: Stream = link.stream
    if link.settled:
        start: i64 = max(link.base, link.floor, stream.available)
        if start < base:
            if link.received is None:
                link.received = Ranges()
            link.received.add(start, base)
        if link.asked is not None and link.asked.end > link.base:
            note_losses(packet, link, base)
        if packet.time - link.progress > SECOND:
            unmet = unmet_demands(link)
            if len(unmet) > 1 and (not link.stall or unmet[-1][0] - unmet[0][0] > link.stall[0]):
                link.stall = (unmet[-1][0] - unmet[0][0], unmet[0][0], unmet[0][1], packet.frame)
    link.base, link.progress = base, packet.time
    if stream.is_discovery and base > 1:
        history: Any = link.history or array("q")
        if len(history) < HISTORY:
            history.extend((base, packet.time))
        link.history = history
    return 0


@cython.cfunc
def note_losses(packet: Packet, link: Link, base: i64) -> i64:
    """The reader has moved on. What it had asked for and was never sent again, the writer had given up."""
    stream: Stream = link.stream
    assert link.asked is not None and stream.repaired is not None
    lost: i64 = 0
    sn: i64
    for sn in range(link.base, min(base, link.asked.end, link.base + 256)):
        lost += link.asked.has(sn) and not stream.repaired.has(sn) and (sn < stream.available or stream.skipped.has(sn))
    if lost and len(link.lost_frames) < EVIDENCE:
        link.lost_frames = (*link.lost_frames, packet.frame)
    link.lost += lost
    return 0


def unmet_demands(link: Link) -> list[tuple[int, int, int]]:
    """The writer's HEARTBEATs since the reader last made progress that offered what it has not acknowledged."""
    return [demand for demand in link.stream.demands if demand[0] >= link.progress and demand[2] >= max(link.base, 1)]
