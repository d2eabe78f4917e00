"""Tells when a writer's numbers have started again, as they do when a program restarts under the same GUID."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.octets import mix
    from ..limits import REORDERING
    from ..packet import Packet, Submessage
    from ..rtps.messages import HEARTBEAT
    from .state import SourceAddress, WriterDestination, WriterState

#: A restarted writer's first HEARTBEATs have counts this low. Its very first may have gone to another peer.
FRESH_COUNT = cython.declare(cython.const[i64], 3)


@cython.cfunc
def heartbeat_digest(packet: Packet, submessage: Submessage) -> u64:
    return submessage.data.digest(submessage.start, submessage.end, mix(packet.ip_id, packet.source_port))


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=True)
def has_restarted(
    packet: Packet,
    submessage: Submessage,
    source: SourceAddress,
    destination: WriterDestination,
    writer_state: WriterState,
) -> cython.bint:
    if submessage.kind != HEARTBEAT:
        # A writer that resends nothing gives an old number to a newer sample only after a restart.
        if (
            writer_state.reliable
            or submessage.sn + 1 >= writer_state.complete.end
            or not 0 <= writer_state.newest_stamp < submessage.stamp
        ):
            return False
        return not writer_state.is_discovery and submessage.stamp - writer_state.newest_stamp >= REORDERING
    if submessage.count >= destination.heartbeat_count or not 0 <= submessage.last_sn < destination.offered:
        return False
    # Two captures that were merged without regard to their clocks repeat each other, some time apart.
    destination.echoed = destination.echoed or heartbeat_digest(packet, submessage) == destination.first_heartbeat
    if destination.echoed or packet.lane != destination.heartbeat_lane:
        return False
    return destination.heartbeat_source is not source or (
        submessage.count <= FRESH_COUNT and packet.time - destination.heartbeat_time >= REORDERING
    )
