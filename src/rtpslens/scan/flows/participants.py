"""Records each message and announcement against its sender."""

import cython
from cython import longlong as i64

if not cython.compiled:
    from ..limits import EVIDENCE, SECOND
    from ..packet import Packet
    from .state import ParticipantStats, SourceAddress
    from .timing_updates import time_message


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=False)
def note_message(packet: Packet, source: SourceAddress, size: i64, is_builtin: cython.bint) -> i64:
    stats: ParticipantStats = source.stats
    time_message(packet, stats)
    if not stats.first_frame:
        stats.first, stats.first_frame = packet.time, packet.frame
    elif packet.time - stats.last > stats.lease and stats.messages and packet.lane == stats.last_lane:
        stats.silences.append((stats.last, stats.last_frame, packet.time, packet.frame))
        del stats.silences[EVIDENCE:-EVIDENCE]
    if packet.time >= stats.last:  # what is salvaged from a broken datagram comes late
        stats.last, stats.last_frame, stats.last_lane = packet.time, packet.frame, packet.lane
        if packet.is_multicast:
            stats.last_multicast = packet.time
    if packet.time >= source.last:
        source.last, source.last_frame = packet.time, packet.frame
    stats.messages += 1
    stats.builtin += is_builtin
    stats.size += size
    return 0


@cython.cfunc
def note_announcement(packet: Packet, stats: ParticipantStats) -> i64:
    if stats.announcements:
        if packet.time - stats.announced > stats.lease:
            stats.announcement_gaps.append((stats.announced, stats.announced_frame, packet.time, packet.frame))
            del stats.announcement_gaps[EVIDENCE:-EVIDENCE]
        stats.period = max(stats.period, packet.time - stats.announced)
        # One announcement goes to several locators at once, so only a later one is a repeat.
        if packet.time - stats.announced > SECOND // 50 and SECOND // 20 < packet.time - stats.first < SECOND // 2:
            stats.sent_initial_announcements = True
        if stats.announcements == 1 and packet.frame == stats.announced_frame:
            stats.sent_initial_announcements = True  # Cyclone DDS 11 starts with two in one packet
    stats.announcements += 1
    if packet.time >= stats.announced:
        stats.announced, stats.announced_frame = packet.time, packet.frame
    return 0
