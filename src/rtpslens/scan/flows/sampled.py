"""Accounts for what a sample of shared memory missed, so that a missed message is never taken for a loss or a gap.

A frame of such a sample goes from port 0 of loopback. Its IP id counts its sender's messages, with those that were
missed: 1 for the first, and then round from 2 to 65,535.
"""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..packet import Packet, Submessage
    from .state import ParticipantStats, WriterDestination, WriterState, occurred

#: The second word of ::ffff:127.0.0.1.
LOOPBACK_WORD = cython.declare(cython.const[u64], 0x0100007FFFFF0000)
SAMPLED_IDS = cython.declare(cython.const[i64], 0xFFFE)
#: A longer jump of a writer's numbers is not put down to missed messages.
MOST_MISSED = cython.declare(cython.const[i64], 1 << 20)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def is_sampled(packet: Packet) -> cython.bint:
    return packet.source_port == 0 and packet.ip_id != 0 and packet.source_b == LOOPBACK_WORD


@cython.cfunc
@cython.exceptval(-1, check=True)
def note_sampled_message(packet: Packet, stats: ParticipantStats) -> i64:
    missed: i64 = 0
    if stats.sampled and packet.ip_id == 1:  # the count began again, so it cannot tell how many
        missed = 1
    elif stats.sampled and packet.ip_id != stats.sampled_id:
        missed = (packet.ip_id - stats.sampled_id - 1 + SAMPLED_IDS) % SAMPLED_IDS
    if missed:
        stats.missed = occurred(stats.missed, packet, missed)
    stats.sampled, stats.sampled_id = stats.sampled + 1, packet.ip_id
    return 0


@cython.cfunc
@cython.exceptval(-1, check=True)
def missed_messages(stats: ParticipantStats) -> i64:
    return 0 if stats.missed is None else stats.missed.count


@cython.cfunc
@cython.exceptval(-1, check=True)
def fill_missed_samples(
    packet: Packet, submessage: Submessage, destination: WriterDestination, size: i64, elapsed: i64
) -> cython.bint:
    """Count the samples before this one as sent, if the capture lacks them and has missed messages of their sender.

    They are taken to be of this sample's `size`. Returns whether there were any.
    """
    writer_state: WriterState = destination.writer_state
    sn: i64 = submessage.sn
    misses: i64 = missed_messages(writer_state.stats)
    writer_state.sampled = True
    if destination.sent is not None and misses > destination.misses_accounted and sn > destination.sent.end:
        destination.sent.add(destination.sent.end, sn)
    destination.misses_accounted = misses
    # The capture may have begun between the fragments of a writer's first sample.
    is_explained: cython.bint = misses > writer_state.misses_accounted or not writer_state.complete.count
    start: i64 = max(writer_state.complete.end, writer_state.seen.end - 1)
    if not (writer_state.seen.count and is_explained and start < sn and sn - start <= MOST_MISSED):
        return False
    unseen: i64 = sn - writer_state.seen.end
    writer_state.seen.add(start, sn)
    writer_state.complete.add(start, sn)
    if not writer_state.samples:
        writer_state.first, writer_state.first_frame = packet.time, packet.frame
    writer_state.last, writer_state.last_frame = packet.time, packet.frame
    writer_state.samples += sn - start
    writer_state.size += (sn - start) * size
    writer_state.largest = max(writer_state.largest, size)
    writer_state.missed = occurred(writer_state.missed, packet, sn - start)
    writer_state.unseen += unseen
    writer_state.longest_unseen = max(writer_state.longest_unseen, unseen)
    if writer_state.traffic is not None:
        writer_state.traffic.add(elapsed, (sn - start) * size)
    if writer_state.timing is not None:
        writer_state.timing.unseen_before = unseen
    return True
