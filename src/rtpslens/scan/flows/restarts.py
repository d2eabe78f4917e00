"""Tells when a writer's numbers have started again, as they do when a program restarts under the same GUID."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.octets import mix
    from ..limits import REORDERING
    from ..packet import Packet, Part
    from ..rtps.messages import HEARTBEAT
    from .state import Route, Socket, Stream

#: A restarted writer's first HEARTBEATs have counts this low. Its very first may have gone to another peer.
FRESH_COUNT = cython.declare(cython.const[i64], 3)


@cython.cfunc
def heartbeat_digest(packet: Packet, part: Part) -> u64:
    return part.data.digest(part.start, part.end, mix(packet.ip_id, packet.source_port))


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=True)
def has_restarted(packet: Packet, part: Part, socket: Socket, route: Route) -> cython.bint:
    stream: Stream = route.stream
    if part.kind != HEARTBEAT:
        # A writer that resends nothing gives an old number to a newer sample only after a restart.
        if stream.reliable or part.sn + 1 >= stream.complete.end or not 0 <= stream.newest_stamp < part.stamp:
            return False
        return not stream.is_discovery and part.stamp - stream.newest_stamp >= REORDERING
    if part.count >= route.heartbeat_count or not 0 <= part.last_sn < route.offered:
        return False
    # Two captures that were merged without regard to their clocks repeat each other, some time apart.
    route.echoed = route.echoed or heartbeat_digest(packet, part) == route.first_heartbeat
    if route.echoed or packet.lane != route.heartbeat_lane:
        return False
    return route.heartbeat_socket is not socket or (
        part.count <= FRESH_COUNT and packet.time - route.heartbeat_time >= REORDERING
    )
