"""Hands each complete sample of a user's writer to the consumers that the model has for its topic."""

from collections import deque
from typing import Any

import cython
from cython import longlong as i64

from rtpslens.wire import entities

if not cython.compiled:
    from ..limits import MAX_HELD
    from ..packet import Packet, Submessage
    from ..rtps.batched_samples import batched_samples
    from .reassembly import PartialSample, Reassembler
    from .sample import Sample, SampleConsumer

#: Samples can overtake their writer's announcement. So many of each writer wait for it, with so many bytes each.
EARLY_SAMPLES = cython.declare(cython.const[i64], 128)
EARLY_SAMPLE_BYTES = cython.declare(cython.const[i64], 64 << 10)
#: The memory for all samples that wait. Past it, those of the writer that has waited longest are dropped.
EARLY_BUDGET = cython.declare(cython.const[i64], 6 << 20)
EARLY_OVERHEAD = cython.declare(cython.const[i64], 600)  # what Python spends on one, beside its bytes
OWN_ENTITY = cython.declare(i64, entities.PARTICIPANT)


@cython.final
@cython.cclass
class WriterSamples:
    """What the stream holds for one writer."""

    unfinished: dict[int, PartialSample]
    wanted: i64  # how many of each sample's first bytes are read
    consumers: list[SampleConsumer] | None  # None until the listener has named them
    is_announced: cython.bint
    early: list[Sample]
    early_count: i64  # also of those that were dropped

    def __init__(self) -> None:
        self.unfinished, self.wanted, self.consumers, self.is_announced = {}, 0, None, False
        self.early, self.early_count = [], 0


@cython.cfunc
@cython.exceptval(-1, check=True)
def starts_with_own_guid(sample: Sample) -> cython.bint:
    """Whether the payload starts with the GUID of its sender's participant, as ROS 2's `ros_discovery_info` does."""
    at: i64 = sample.start + 4
    return (
        at + 16 <= sample.end
        and sample.data.word(at) == sample.prefix_a
        and sample.data.u32(at + 12, False) == OWN_ENTITY
    )


@cython.final
@cython.cclass
class SampleStream:
    """Asks `listener.consumers(stats, entity)` for a writer's consumers when it first sends, and when it is announced.

    The answer is None until it is announced. `listener.graph_consumer(stats, entity)` gives the one for a writer that
    is known only by samples that start with their sender's GUID.
    """

    listener: Any
    sample: Sample
    reassembler: Reassembler
    waiting: "deque[WriterSamples]"
    early_bytes: i64

    def __init__(self, listener: Any) -> None:
        self.listener, self.waiting, self.early_bytes = listener, deque(), 0
        self.sample, self.reassembler = Sample(), Reassembler(MAX_HELD)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def take_data(self, writer: WriterSamples, packet: Packet, submessage: Submessage, source: Any) -> i64:
        """Hand on the sample of a DATA that is new, or each sample of a DATA_BATCH."""
        if not writer.wanted:
            return 0
        self.sample.fill(packet, submessage, source)
        if not submessage.batched:
            return self.hand_on(writer, self.sample)
        for batched in batched_samples(submessage):
            self.sample.fill_batched(batched)
            self.hand_on(writer, self.sample)
        return 0

    @cython.cfunc
    def subscribe(self, writer: WriterSamples, stats: Any, entity: i64) -> None:
        if writer.is_announced:
            return
        consumers = self.listener.consumers(stats, entity)
        if consumers is not None:
            writer.is_announced = True
            self.attach(writer, consumers)
        elif not writer.early_count and writer.consumers is None:
            writer.wanted = EARLY_SAMPLE_BYTES

    @cython.cfunc
    def attach(self, writer: WriterSamples, consumers: list[SampleConsumer]) -> None:
        writer.consumers, writer.wanted = consumers, 0
        consumer: SampleConsumer
        for consumer in consumers:
            writer.wanted = max(writer.wanted, consumer.wanted)
        for sample in self.take_early(writer):
            self.hand_on(writer, sample)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def hand_on(self, writer: WriterSamples, sample: Sample) -> i64:
        if writer.consumers is None:
            return self.hold(writer, sample)
        consumer: SampleConsumer
        writer.wanted = 0
        for consumer in writer.consumers:
            if consumer.wanted:
                consumer.take(sample)
            writer.wanted = max(writer.wanted, consumer.wanted)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def hold(self, writer: WriterSamples, sample: Sample) -> i64:
        """Keep a sample until its writer is announced."""
        if not writer.early:
            self.waiting.append(writer)
        writer.early.append(sample.copy())
        writer.early_count += 1
        self.early_bytes += sample.end - sample.start + EARLY_OVERHEAD
        if starts_with_own_guid(sample):
            source: Any = sample.source
            self.attach(writer, [self.listener.graph_consumer(source.stats, sample.writer)])
        elif writer.early_count >= EARLY_SAMPLES:
            writer.wanted = 0
        while self.waiting and (
            self.early_bytes > EARLY_BUDGET or not cython.cast(WriterSamples, self.waiting[0]).early
        ):
            self.take_early(self.waiting.popleft())
        return 0

    @cython.cfunc
    def take_early(self, writer: WriterSamples) -> list[Sample]:
        early, writer.early = writer.early, []
        sample: Sample
        for sample in early:
            self.early_bytes -= sample.end - sample.start + EARLY_OVERHEAD
        return early
