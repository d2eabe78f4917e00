"""Spares the flow tracker the application's traffic, in a pass that is only to learn who is who."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.table import HashTable
    from ..flows.sampled import is_sampled
    from ..packet import Packet, Sink, Submessage
    from ..rtps.messages import DATA, DATA_FRAG, HEARTBEAT
    from ..samples.stream import OWN_ENTITY

#: Of a sender's messages that hold only the application's traffic, one is passed on in each 2**24 ns.
THINNING_BITS = cython.declare(cython.const[i64], 24)


@cython.final
@cython.cclass
class NamesOnly(Sink):
    """Passes on what built-in writers send, ROS 2's lists of nodes, and enough messages to show who is there.

    All data of a sample of shared memory is passed on too, so that `echo` can say how much was missed.
    """

    tracker: Sink
    graph_writers: HashTable
    last_heard: HashTable
    is_passed_on: cython.bint  # some submessage of the sender in hand

    def __init__(self, tracker: Sink) -> None:
        self.tracker, self.graph_writers, self.last_heard, self.is_passed_on = tracker, HashTable(), HashTable(), False

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def on_submessage(self, packet: Packet, submessage: Submessage) -> i64:
        has_data: cython.bint = submessage.kind == DATA or submessage.kind == DATA_FRAG
        if not has_data and submessage.kind != HEARTBEAT:  # which can show a restart
            return 0
        if submessage.writer & 0xC0 == 0xC0 or (has_data and self.is_of_graph(submessage)) or is_sampled(packet):
            self.is_passed_on = True
            return self.tracker.on_submessage(packet, submessage)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def is_of_graph(self, submessage: Submessage) -> cython.bint:
        """Whether its writer has sent a sample that starts with a participant's GUID, as `ros_discovery_info` does."""
        writer: u64 = submessage.source_b << 32 | submessage.writer
        if (
            submessage.payload + 20 <= submessage.end
            and submessage.data.u32(submessage.payload + 16, False) == OWN_ENTITY
        ):
            self.graph_writers.put(submessage.source_a, writer, 0)
            return True
        return submessage.kind == DATA_FRAG and self.graph_writers.get(submessage.source_a, writer) >= 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def sender_done(self, packet: Packet, submessage: Submessage, size: i64, hidden: i64) -> i64:
        sender: u64 = submessage.source_b << 32 | packet.source_port
        period: i64 = max(packet.time, 0) >> THINNING_BITS
        if self.is_passed_on or is_sampled(packet) or self.last_heard.get(submessage.source_a, sender) != period:
            self.is_passed_on = False
            self.last_heard.put(submessage.source_a, sender, period)
            return self.tracker.sender_done(packet, submessage, size, hidden)
        return 0
