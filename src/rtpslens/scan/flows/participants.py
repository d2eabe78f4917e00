"""Books each message and announcement against its sender."""

import cython
from cython import longlong as i64

if not cython.compiled:
    from ..limits import EVIDENCE, SECOND
    from ..packet import Packet
    from .state import Presence, Socket


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=False)
def note_message(packet: Packet, socket: Socket, size: i64, is_builtin: cython.bint) -> i64:
    presence: Presence = socket.presence
    if not presence.first_frame:
        presence.first, presence.first_frame = packet.time, packet.frame
    elif packet.time - presence.last > presence.lease and presence.messages and packet.lane == presence.last_lane:
        presence.silences.append((presence.last, presence.last_frame, packet.time, packet.frame))
        del presence.silences[EVIDENCE:-EVIDENCE]
    if packet.time >= presence.last:  # what is salvaged from a broken datagram comes late
        presence.last, presence.last_frame, presence.last_lane = packet.time, packet.frame, packet.lane
        if packet.is_multicast():
            presence.last_multicast = packet.time
    if packet.time >= socket.last:
        socket.last, socket.last_frame = packet.time, packet.frame
    presence.messages += 1
    presence.builtin += is_builtin
    presence.size += size
    return 0


@cython.cfunc
def note_announcement(packet: Packet, presence: Presence) -> i64:
    if presence.announcements:
        presence.period = max(presence.period, packet.time - presence.announced)
        since: i64 = packet.time - presence.first
        presence.greeted = presence.greeted or SECOND // 20 < since < SECOND // 2
    presence.announcements += 1
    if packet.time >= presence.announced:
        presence.announced, presence.announced_frame = packet.time, packet.frame
    return 0
