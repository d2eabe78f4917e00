"""Reduces submessages to running totals, and tells a listener only what is new."""

from typing import Any

import cython
from cython import longlong as i64
from cython import ulonglong as u64

from rtpslens.wire import entities, submessages

if not cython.compiled:
    from ..containers.octets import Octets, mix
    from ..limits import EVIDENCE, MAX_DISCOVERY_SAMPLE, MAX_HELD, SECOND
    from ..packet import ARP, RTPS, Packet, Sink, Submessage, packed_words
    from ..rtps.messages import (
        ACKNACK,
        DATA,
        DATA_FRAG,
        FRAGMENT_IS_KEY,
        GAP,
        HAS_DATA,
        HEARTBEAT,
        NACK_FRAG,
    )
    from ..samples.reassembly import PartialSample, Reassembler, fragments_size
    from ..samples.stream import SampleStream, WriterSamples
    from .data import note_data, note_fragmented_sample
    from .datagrams import Datagrams
    from .neighbours import Neighbours
    from .participants import note_announcement, note_message
    from .per_second import PerSecond
    from .registry import LimitReached, Registry
    from .reliability import note_acknack, note_gap, note_heartbeat, note_request
    from .restarts import has_restarted, heartbeat_digest
    from .sampled import fill_missed_samples, is_sampled, missed_messages, note_sampled_message
    from .state import ParticipantStats, ReaderProxy, SourceAddress, WriterDestination, WriterState, occurred
    from .statistics import STATISTICS, Statistics

SPDP_WRITER = cython.declare(i64, entities.SPDP_WRITER)
SEC_BODY = cython.declare(i64, submessages.Kind.SEC_BODY)


@cython.final
@cython.cclass
class FlowTracker(Sink):
    """The listener has these methods, and may give a source address to another participant in any of them:

    - `new_source(source)`
    - `replayed_source(source)`, for the sender of a replayed frame, which is no address of the participant.
    - `sample(sample)`, for discovery. It returns whether the sample was the sender's announcement of itself.
    - `consumers` and `graph_consumer`, which `SampleStream` describes, for the samples of other writers.
    - `restarted(source, earlier, writer_state, earlier_frame, time, frame)`, when a writer's numbers start again.
    - `addressee(address, port, writer)`, for an ACKNACK with no INFO_DST. It returns the writer's stats, or None.
    - `crowded(time)`, between two frames, when it should call the registry's `retain`.
    """

    registry = cython.declare(Registry, visibility="readonly")
    #: For each reason: how many, and the first few frames.
    faults = cython.declare(dict, visibility="readonly")
    #: The limits that were passed, and how often.
    overflows = cython.declare(dict, visibility="readonly")
    last_message = cython.declare(i64, visibility="readonly")
    neighbours = cython.declare(Neighbours, visibility="readonly")
    datagrams = cython.declare(Datagrams, visibility="readonly")
    statistics = cython.declare(Statistics, visibility="readonly")
    cut = cython.declare(i64, visibility="readonly")  # messages that the snap length cut short
    builtin_load = cython.declare(PerSecond, visibility="readonly")  # messages with built-in traffic
    began = cython.declare(i64, visibility="public")
    is_builtin: cython.bint  # whether the message in hand has built-in traffic
    encrypted: i64  # how many of its submessages DDS Security has made unreadable
    listener: Any
    sender: SourceAddress | None  # of the message in hand
    destination: WriterDestination  # of the latest submessage, as the next often has the same
    context: i64  # of that submessage
    stream: SampleStream

    def __init__(self, listener: Any) -> None:
        self.listener, self.registry, self.faults, self.overflows = listener, Registry(), {}, {}
        self.sender, self.last_message = None, 0
        self.stream = SampleStream(listener)
        self.neighbours, self.is_builtin = Neighbours(), False
        self.datagrams = Datagrams()
        self.statistics = Statistics(self.datagrams)
        self.encrypted = self.cut = 0
        self.began, self.context, self.builtin_load = -1, 0, PerSecond()

    def writer_announced(self, stats: ParticipantStats, entity: i64) -> None:
        """Hand on the samples that came before a writer's announcement."""
        found: i64 = self.registry.writer_index.get(stats.number, entity)
        if found >= 0:
            writer_state: WriterState = self.registry.writer_states[found]
            if writer_state.sample_state is not None:
                self.stream.subscribe(writer_state.sample_state, stats, entity)

    def overflow(self, limit: str) -> None:
        self.overflows[limit] = self.overflows.get(limit, 0) + 1

    def fault(self, reason: str, frame: int) -> None:
        count, frames = self.faults.get(reason, (0, ()))
        self.faults[reason] = count + 1, (*frames, frame)[:EVIDENCE]

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def malformed(self, packet: Packet, reason: str) -> i64:
        self.fault(reason, packet.frame)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def control(self, packet: Packet, data: Octets, start: i64, end: i64) -> i64:
        if packet.content == ARP:
            self.neighbours.arp(packet, data, start, end)
        else:
            self.neighbours.icmp(packet, data, start, end)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def frame_done(self, packet: Packet) -> i64:
        if self.began < 0:
            self.began = packet.time
        if self.registry.crowded:
            self.listener.crowded(packet.time)
        if packet.content == RTPS:
            if packet.is_replayed():
                return 0
            self.datagrams.arrived(packet)
        return self.neighbours.ip_packet(packet)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def incomplete_datagram(self, packet: Packet, size: i64, has_first: cython.bint) -> i64:
        return self.datagrams.incomplete(packet, size, has_first)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def find_sender(self, packet: Packet, submessage: Submessage) -> i64:
        source: SourceAddress = self.registry.source(packet, submessage)
        self.sender = source
        if not source.last_frame:
            self.listener.new_source(source)
        return note_sampled_message(packet, source.stats) if is_sampled(packet) else 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def sender_done(self, packet: Packet, submessage: Submessage, size: i64, hidden: i64) -> i64:
        """Count the message only at its end, so that a restarted participant's first message is not counted for the
        earlier participant.
        """
        if self.sender is None and not packet.is_replayed():
            self.within_limits(packet, submessage, False)
        source: SourceAddress | None = self.sender
        if source is None:
            return 0
        self.sender = None
        note_message(packet, source, size, self.is_builtin)
        self.builtin_load.add(packet.time, packet.frame, self.is_builtin, 1)
        if hidden >= 0 and not packet.incomplete:
            self.cut += 1
            source.stats.cuts = occurred(source.stats.cuts, packet, 1)
            source.stats.most_hidden = max(source.stats.most_hidden, hidden)
        source.stats.encrypted += self.encrypted
        self.is_builtin, self.encrypted = False, 0
        self.last_message = max(self.last_message, packet.time)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def on_submessage(self, packet: Packet, submessage: Submessage) -> i64:
        kind: i64 = submessage.kind
        if kind != DATA and kind != DATA_FRAG:
            if kind == STATISTICS:
                return self.statistics.add(packet, submessage)
            self.encrypted += kind == SEC_BODY
            # What is salvaged from a broken datagram comes late, and never reached its reader.
            if packet.incomplete or not (ACKNACK <= kind <= GAP or kind == NACK_FRAG):
                return 0
        if submessage.sn < 0:
            return 0
        if submessage.writer & 0xC0 == 0xC0:
            self.is_builtin = True
        if self.registry.is_nearly_full:
            return self.within_limits(packet, submessage, True)
        return self.flow(packet, submessage)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def within_limits(self, packet: Packet, submessage: Submessage, follows: cython.bint) -> i64:
        """Find the sender, and with `follows` also the flow. This slower path is for when a limit may be reached."""
        try:
            return self.flow(packet, submessage) if follows else self.find_sender(packet, submessage)
        except LimitReached as limit:
            self.overflow(str(limit))
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def answer(self, packet: Packet, submessage: Submessage, source: SourceAddress) -> i64:
        """Record what a reader says to a writer."""
        writer: ParticipantStats | None = self.registry.target(submessage)
        if writer is None:
            address = packed_words(packet.target_a, packet.target_b, 16)
            writer = self.listener.addressee(address, packet.target_port, submessage.writer)
            if writer is None:
                return 0
        writer_state: WriterState = self.registry.writer_state(writer, submessage.writer)
        proxy: ReaderProxy = self.registry.proxy(writer_state, source.stats, submessage.reader, packet)
        writer_state.history.note_requests(submessage)
        self.datagrams.answered(packet, submessage, proxy)
        if submessage.kind == ACKNACK:
            return note_acknack(packet, submessage, proxy)
        proxy.fragment_requests += 1
        return note_request(packet, proxy, submessage.sn, True)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def flow(self, packet: Packet, submessage: Submessage) -> i64:
        if self.sender is None:
            if packet.is_replayed():
                return self.replayed(packet, submessage)
            self.find_sender(packet, submessage)
        source: SourceAddress = cython.cast(SourceAddress, self.sender)
        kind: i64 = submessage.kind
        if kind == ACKNACK or kind == NACK_FRAG:
            return self.answer(packet, submessage, source)
        if submessage.writer == SPDP_WRITER and kind == DATA:
            self.announcement(packet, submessage, source)
        if (
            self.context != submessage.context
            or self.destination.writer_state.entity != submessage.writer
            or self.destination.writer_state.stats is not source.stats
        ):
            self.destination = self.registry.destination(packet, submessage, source)
            self.context = submessage.context
        destination: WriterDestination = self.destination
        writer_state: WriterState = destination.writer_state
        if packet.time >= destination.last:
            destination.last, destination.last_frame = packet.time, packet.frame
        if kind == GAP:
            return note_gap(submessage, writer_state)
        if has_restarted(packet, submessage, source, destination, writer_state) and self.begins_participant(
            packet, submessage, source, destination
        ):
            return self.within_limits(packet, submessage, True)
        if kind == HEARTBEAT:
            if not destination.heartbeats:
                destination.first_heartbeat = heartbeat_digest(packet, submessage)
            destination.heartbeat_source = source
            return note_heartbeat(packet, submessage, destination)
        if is_sampled(packet) and not writer_state.entity & 0xC0:
            self.sampled_data(packet, submessage, destination)
        if submessage.sn >= writer_state.complete.end:
            writer_state.newest_stamp = submessage.stamp
            if writer_state.newest_source is not source:
                writer_state.newest_source = source
        if writer_state.reliable and not packet.incomplete:
            self.datagrams.sent(packet, submessage, writer_state)
        if kind == DATA_FRAG:
            return self.fragment(packet, submessage, source, destination)
        note_data(packet, submessage, source, destination, writer_state)
        size: i64 = submessage.end - submessage.payload
        is_new: cython.bint = submessage.whole and self.count(
            packet, writer_state, submessage.sn, size, submessage.batched or submessage.flags & HAS_DATA != 0
        )
        if writer_state.is_discovery:
            if (is_new or not submessage.whole) and submessage.writer != SPDP_WRITER:
                self.stream.sample.fill(packet, submessage, source)
                self.listener.sample(self.stream.sample.copy())
            return 0
        if is_new and not size:
            self.stream.sample.fill(packet, submessage, source)
            if self.stream.sample.qos.status():
                writer_state.keyless_changes = occurred(writer_state.keyless_changes, packet, 1)
        if is_new and (writer_state.sample_state is None or writer_state.sample_state.wanted):
            self.stream.take_data(self.sample_state(writer_state), packet, submessage, source)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def sampled_data(self, packet: Packet, submessage: Submessage, destination: WriterDestination) -> i64:
        """Make up for the samples that were missed in shared memory before this DATA or DATA_FRAG."""
        writer_state: WriterState = destination.writer_state
        size: i64 = submessage.sample_size if submessage.kind == DATA_FRAG else submessage.end - submessage.payload
        if fill_missed_samples(packet, submessage, destination, size, packet.time - self.began):
            samples: WriterSamples | None = writer_state.sample_state
            if samples is not None:  # their other fragments will never come
                self.stream.reassembler.abandon(samples.unfinished)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def count(self, packet: Packet, writer_state: WriterState, sn: i64, size: i64, samples: i64) -> cython.bint:
        """Count a complete sequence number.

        It stands for no sample if it carries only a key, and for several if it is a batch.
        """
        if not writer_state.complete.add(sn, sn + 1):
            return False
        if writer_state.sampled:
            writer_state.misses_accounted = missed_messages(writer_state.stats)
        if samples:
            if not writer_state.samples:
                writer_state.first, writer_state.first_frame = packet.time, packet.frame
            writer_state.samples += samples
            writer_state.size += size
            writer_state.largest = max(writer_state.largest, size)
            if writer_state.traffic is not None:
                writer_state.traffic.add(packet.time - self.began if self.began >= 0 else 0, size)
            writer_state.last, writer_state.last_frame = packet.time, packet.frame
        return True

    @cython.cfunc
    @cython.inline
    def sample_state(self, writer_state: WriterState) -> WriterSamples:
        if writer_state.sample_state is None:
            writer_state.sample_state = WriterSamples()
            if writer_state.is_discovery:
                writer_state.sample_state.wanted = MAX_DISCOVERY_SAMPLE
            elif writer_state.entity & 0xC0 != 0xC0:
                self.stream.subscribe(writer_state.sample_state, writer_state.stats, writer_state.entity)
        return writer_state.sample_state

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def announcement(self, packet: Packet, submessage: Submessage, source: SourceAddress) -> i64:
        """Handle an SPDP sample.

        SPDP repeats one sequence number, even after a restart, so only the content shows what is new.
        """
        digest: u64 = submessage.data.digest(submessage.inline_qos, submessage.end, mix(1, submessage.sn)) | 1
        if digest != source.announcement:
            source.announcement = digest
            self.stream.sample.fill(packet, submessage, source)
            source.is_own = self.listener.sample(self.stream.sample.copy())
        return note_announcement(packet, source.stats) if source.is_own else 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def fragment(
        self, packet: Packet, submessage: Submessage, source: SourceAddress, destination: WriterDestination
    ) -> i64:
        writer_state: WriterState = destination.writer_state
        if not fragments_size(submessage):
            return self.malformed(packet, "DATA_FRAG's fragments do not fit its sample")
        writer_state.data_fragments += 1
        is_complete: cython.bint = writer_state.complete.has(submessage.sn) and submessage.writer != SPDP_WRITER
        if is_complete or not submessage.whole:
            return note_data(packet, submessage, source, destination, writer_state)
        samples: WriterSamples = self.sample_state(writer_state)
        partial: PartialSample = self.stream.reassembler.partial(samples.unfinished, packet, submessage, samples.wanted)
        if partial.size != submessage.sample_size:
            return self.malformed(packet, "the DATA_FRAGs of one sample disagree on its size")
        if writer_state.is_discovery and partial.size > MAX_DISCOVERY_SAMPLE and partial.pieces is not None:
            self.stream.reassembler.release(partial)
            self.overflow(f"a discovery sample of more than {MAX_DISCOVERY_SAMPLE} bytes")
        self.stream.reassembler.add(partial, packet, submessage)
        note_data(packet, submessage, source, destination, writer_state)
        if self.stream.reassembler.given_up:
            self.stream.reassembler.given_up = 0
            self.overflow(f"more than {MAX_HELD} bytes of unfinished discovery samples and ROS 2 messages")
        if not partial.is_complete():
            return 0
        note_fragmented_sample(packet, writer_state, partial.size, packet.time - partial.began)
        self.count(packet, writer_state, submessage.sn, partial.size, not submessage.flags & FRAGMENT_IS_KEY)
        self.stream.sample.fill(packet, submessage, source)
        if not self.stream.reassembler.finish(samples.unfinished, self.stream.sample):
            return 0
        if not writer_state.is_discovery:
            return self.stream.hand_on(samples, self.stream.sample)
        return note_announcement(packet, source.stats) if self.listener.sample(self.stream.sample.copy()) else 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def replayed(self, packet: Packet, submessage: Submessage) -> i64:
        """Pass on a sample that a recorder has repeated.

        It does not count as traffic, or as a sign that its sender is alive.
        """
        self.is_builtin = False
        is_fragment: cython.bint = submessage.kind == DATA_FRAG and fragments_size(submessage) != 0
        if not (submessage.whole and (is_fragment or submessage.kind == DATA)):
            return 0
        stats: ParticipantStats = self.registry.stats(submessage.source_a, submessage.source_b)
        source: SourceAddress = SourceAddress(stats, packed_words(packet.source_a, packet.source_b, 16), 0)
        source.vendor, source.relayed = submessage.vendor, True
        source.first, source.first_frame = packet.time, packet.frame
        self.listener.replayed_source(source)
        if not source.stats.first_frame:  # it was there before, so its next announcements are not its initial ones
            source.stats.first, source.stats.first_frame = packet.time - SECOND, packet.frame
        writer_state: WriterState = self.registry.writer_state(source.stats, submessage.writer)
        if writer_state.complete.has(submessage.sn):  # an earlier part of the recording held the sample itself
            return 0
        samples: WriterSamples = self.sample_state(writer_state)
        self.stream.sample.fill(packet, submessage, source)
        if is_fragment:
            reassembler: Reassembler = self.stream.reassembler
            partial: PartialSample = reassembler.partial(samples.unfinished, packet, submessage, samples.wanted)
            if partial.size != submessage.sample_size or not reassembler.add(partial, packet, submessage):
                return 0
            if not (partial.is_complete() and reassembler.finish(samples.unfinished, self.stream.sample)):
                return 0
        if writer_state.is_discovery:
            self.listener.sample(self.stream.sample.copy())
        elif samples.wanted:
            self.stream.hand_on(samples, self.stream.sample)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def begins_participant(
        self, packet: Packet, submessage: Submessage, source: SourceAddress, destination: WriterDestination
    ) -> cython.bint:
        """Whether the listener takes a writer's restart for a new participant."""
        writer_state: WriterState = destination.writer_state
        if submessage.kind == HEARTBEAT:
            earlier, earlier_frame = destination.heartbeat_source, destination.heartbeat_frame
        else:
            earlier, earlier_frame = writer_state.newest_source, writer_state.last_frame
        self.listener.restarted(source, earlier, writer_state, earlier_frame, packet.time, packet.frame)
        return source.stats is not writer_state.stats
