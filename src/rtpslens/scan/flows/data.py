"""Books each DATA and DATA_FRAG against its writer and its destination."""

import cython
from cython import longlong as i64

if not cython.compiled:
    from ..containers.ranges import Ranges
    from ..limits import EVIDENCE, REORDERING
    from ..packet import Packet, Part
    from ..rtps.messages import DATA_FRAG
    from .meters import Delays, Histogram, Spell
    from .state import Route, Stream

#: Resends that are more than a fifth of a writer's bytes are a storm: the link carries them instead of new data.
STORM_SHARE = cython.declare(cython.const[i64], 5)


@cython.cfunc
@cython.inline
def note_data(packet: Packet, part: Part, route: Route, is_repeat: cython.bint, quiet: i64) -> i64:
    """`is_repeat`: the capture already holds these bytes. `quiet`: for how long it held no RTPS before them."""
    stream: Stream = route.stream
    sn: i64 = part.sn
    route.data += 1
    route.size += part.size
    route.last_data = max(route.last_data, packet.time)
    if packet.fragments:
        note_fragmented(packet, stream)
    resent: i64 = 0
    if stream.asked is not None and stream.repaired is not None and stream.asked.has(sn):
        stream.repaired.add(sn, sn + 1)
        if is_repeat or part.kind != DATA_FRAG:
            resent, stream.resend_frame = part.size, stream.resend_frame or packet.frame
            stream.resends += 1
            stream.resent_size += resent
    is_fresh: cython.bint = sn >= stream.seen.end
    if is_fresh and stream.seen.count:
        if quiet > REORDERING and sn > stream.seen.end + 1:  # a hole in the capture is no loss of samples
            stream.skipped.add(stream.seen.end, sn)
        if stream.complete.end < stream.seen.end and len(stream.unfinished_frames) < EVIDENCE:
            stream.unfinished_frames = (*stream.unfinished_frames, packet.frame)
    stream.seen.add(sn, sn + 1)
    if stream.entity & 0xC0:  # built in, or a vendor's own
        return 0
    if route.sent is None:
        route.sent = Ranges()
        if stream.storm is None:
            stream.storm, stream.delays, stream.traffic = Spell(0, STORM_SHARE), Delays(), Histogram()
    elif sn > route.sent.end and len(route.jumps) < EVIDENCE:
        route.jumps = (*route.jumps, (packet.frame, route.sent.end))
    route.sent.add(sn, sn + 1)
    stream.storm.add(packet.time, packet.frame, resent, part.size)
    if is_fresh and not resent and part.stamp >= 0:
        stream.delays.add(packet.time, packet.frame, part.stamp)
    return 0


@cython.cfunc
def note_fragmented(packet: Packet, stream: Stream) -> i64:
    if packet.frame == stream.fragmented_frame:
        return 0
    stream.fragmented_frame = packet.frame
    if packet.incomplete:
        stream.torn += 1
        stream.heads += packet.fragments == 1
        stream.torn_frame = stream.torn_frame or packet.frame
    else:
        stream.split += 1
        stream.split_frame = stream.split_frame or packet.frame
    return 0
