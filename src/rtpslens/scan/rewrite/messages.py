"""Copies what may be shown of an RTPS message into bytes that start as zeros. So whatever is not known stays zero."""

from typing import Any

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.octets import Octets
    from ..containers.table import HashTable
    from ..flows.statistics import LOCATOR_END, STATISTICS, STATISTICS_VENDOR
    from ..limits import MAX_DISCOVERY_SAMPLE, MAX_FLOWS, MAX_HELD
    from ..packet import Packet, Sink, Submessage, packed_words
    from ..rtps.batched_samples import batched_samples
    from ..rtps.messages import (
        BATCH_COUNT_AT,
        DATA,
        DATA_BATCH,
        DATA_FRAG,
        DATA_FRAG_SIZE,
        FIRST_FRAGMENT_AT,
        HEADER_SIZE,
        INFO_DST,
        INFO_SRC,
        PING_WORD,
        PREFIX_AT,
        SOURCE_PREFIX_AT,
        VERSION_AT,
        Messages,
    )
    from ..samples.reassembly import PartialSample, Reassembler, fragments_size, fragments_start
    from ..samples.sample import Sample
    from .replacements import Replacements

#: What becomes of a writer's payloads: they are removed, kept, given to the policy to rewrite, or removed but for the
#: request id at their start.
TREATMENTS = ("remove", "keep", "rewrite", "request id")
REMOVE = cython.declare(cython.const[i64], 0)
KEEP = cython.declare(cython.const[i64], 1)
REWRITE = cython.declare(cython.const[i64], 2)
REQUEST_ID = cython.declare(cython.const[i64], 3)
#: A request id is a client's id, which gets a stand-in, and a sequence number. Each has this size.
CLIENT_ID_SIZE = cython.declare(cython.const[i64], 8)
#: The second byte of a removed payload. No encapsulation has this id, so nothing takes the zeros after it for values.
REMOVED_ENCAPSULATION = cython.declare(cython.const[i64], 0xFF)


@cython.final
@cython.cclass
class Treatments:
    """Asks `policy.treatment(prefix, entity, frame)` once for each writer, and again at the frame that it names."""

    policy: Any
    known: HashTable  # that frame, with the treatment in the two lowest bits
    frame: i64

    def __init__(self, policy: Any) -> None:
        self.policy, self.known, self.frame = policy, HashTable(), 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def of(self, submessage: Submessage) -> i64:
        writer: u64 = submessage.source_b << 32 | submessage.writer
        answer: i64 = self.known.get(submessage.source_a, writer)
        if answer < 0 or answer >> 2 <= self.frame:
            prefix = packed_words(submessage.source_a, submessage.source_b, 12)
            name, until = self.policy.treatment(prefix, submessage.writer, self.frame)
            answer = until << 2 | TREATMENTS.index(name)
            if self.known.count >= MAX_FLOWS // 16:
                self.known = HashTable()
            self.known.put(submessage.source_a, writer, answer)
        treatment: i64 = answer & 3
        # A capture that starts late has no topic for ROS 2's graph, whose samples start with their sender's prefix.
        at: i64 = submessage.payload + 4
        if treatment == REMOVE and at + 8 <= submessage.end and submessage.data.word(at) == submessage.source_a:
            self.known.put(submessage.source_a, writer, answer | REWRITE)
            return REWRITE
        return treatment


@cython.cfunc
def fragmented_key(submessage: Submessage) -> tuple[int, ...]:
    return submessage.source_a, submessage.source_b, submessage.writer, submessage.sn, submessage.sample_size


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def writer_context(submessage: Submessage) -> u64:
    """What the policy is told of a submessage, in one word: its byte order, its vendor and its writer's entity id."""
    context: u64 = submessage.little
    return (context << 16 | submessage.vendor) << 32 | submessage.writer


@cython.final
@cython.cclass
class FragmentedSamples(Sink):
    """A first pass, which rewrites each fragmented sample that is to be rewritten, since that needs all of it."""

    rewritten = cython.declare(dict, visibility="readonly")
    policy: Any
    treatments: Treatments
    reassembler: Reassembler
    unfinished: dict[tuple[int, ...], dict[int, PartialSample]]
    sample: Sample

    def __init__(self, policy: Any) -> None:
        self.policy, self.treatments, self.rewritten = policy, Treatments(policy), {}
        self.reassembler, self.unfinished, self.sample = Reassembler(MAX_HELD), {}, Sample()

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def on_submessage(self, packet: Packet, submessage: Submessage) -> i64:
        self.treatments.frame = packet.frame
        if submessage.kind != DATA_FRAG or self.treatments.of(submessage) != REWRITE:
            return 0
        key = fragmented_key(submessage)
        if key in self.rewritten or submessage.sample_size > MAX_DISCOVERY_SAMPLE:
            return 0
        unfinished = self.unfinished.setdefault(key[:3], {})
        partial: PartialSample = self.reassembler.partial(unfinished, packet, submessage, submessage.sample_size)
        if submessage.whole and partial.size == submessage.sample_size:
            self.reassembler.add(partial, packet, submessage)
        if partial.is_complete():
            self.sample.fill(packet, submessage, None)
            if self.reassembler.finish(unfinished, self.sample):
                self.rewritten[key] = Octets(
                    bytearray(self.policy.payload(self.sample.payload, writer_context(submessage)))
                )
        return 0


@cython.final
@cython.cclass
class MessageRewriter(Sink):
    """The policy has `prefix`, `locator`, `inline_qos`, `payload` and `client_id` for `Replacements`, and these:

    - `treatment(prefix, entity, frame)`, one of TREATMENTS and the frame up to which it holds;
    - `shown_size(submessage, vendor)`, how many of its first bytes hold nothing secret but for a prefix or a locator.
    """

    policy: Any
    fragmented: dict[tuple[int, ...], Octets]
    treatments: Treatments
    prefixes: Replacements
    locators: Replacements
    inline_qos: Replacements
    payloads: Replacements
    client_ids: Replacements
    shown_sizes: HashTable
    walker: Messages
    out: Octets
    shift: i64  # from a place in the original to that in `out`

    def __init__(self, policy: Any, fragmented: dict[tuple[int, ...], Octets]) -> None:
        self.policy, self.fragmented, self.treatments = policy, fragmented, Treatments(policy)
        self.prefixes, self.locators = Replacements(policy.prefix), Replacements(policy.locator)
        self.inline_qos, self.payloads = Replacements(policy.inline_qos), Replacements(policy.payload)
        self.client_ids = Replacements(policy.client_id)
        self.shown_sizes, self.walker = HashTable(), Messages(self)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def rewrite(self, packet: Packet, data: Octets, start: i64, end: i64, wire_end: i64, out: Octets, at: i64) -> i64:
        self.out, self.shift, self.treatments.frame = out, at - start, packet.frame
        return self.walker.walk(packet, data, start, end, wire_end)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def dissects(self) -> cython.bint:
        return True

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def keep(self, data: Octets, start: i64, end: i64) -> i64:
        return self.out.copy(start + self.shift, data, start, end - start)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def replace(self, replacements: Replacements, data: Octets, start: i64, end: i64, context: u64) -> i64:
        return replacements.put(self.out, start + self.shift, data, start, end - start, context) if start < end else 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def opened(self, packet: Packet, data: Octets, start: i64, end: i64) -> i64:
        self.keep(data, start, min(start + PREFIX_AT, end))
        if start + HEADER_SIZE <= end and data.u8(start + VERSION_AT) == 2:
            self.replace(self.prefixes, data, start + PREFIX_AT, start + HEADER_SIZE, 0)
        elif start + PREFIX_AT + 8 <= end and data.word(start + PREFIX_AT) == PING_WORD:
            self.keep(data, start + PREFIX_AT, start + PREFIX_AT + 8)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def broken(self, packet: Packet, submessage: Submessage) -> i64:
        return self.keep(submessage.data, submessage.start, submessage.start + 4)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def on_submessage(self, packet: Packet, submessage: Submessage) -> i64:
        data: Octets = submessage.data
        at: i64 = submessage.start
        if submessage.wire_kind == DATA_BATCH:
            return self.batch(submessage)
        if submessage.kind == DATA or submessage.kind == DATA_FRAG:
            return self.data(submessage)
        shown_end: i64 = at + self.shown_size(submessage)
        self.keep(data, at, shown_end)
        if submessage.kind == INFO_DST or submessage.kind == INFO_SRC:
            at += 4 if submessage.kind == INFO_DST else SOURCE_PREFIX_AT
            self.replace(self.prefixes, data, at, at + 12, 0)
        elif submessage.kind == STATISTICS and submessage.vendor == STATISTICS_VENDOR and shown_end - at >= LOCATOR_END:
            self.replace(self.locators, data, at + 4, at + LOCATOR_END, submessage.little)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def shown_size(self, submessage: Submessage) -> i64:
        """Submessages of one kind, size and bitmap have one layout, so the policy is asked about the first."""
        shape: u64 = (submessage.vendor << 8 | submessage.flags) << 8 | submessage.wire_kind
        sizes: u64 = submessage.bits << 32 | submessage.end - submessage.start
        size: i64 = self.shown_sizes.get(shape, sizes)
        if size < 0:
            if self.shown_sizes.count >= MAX_FLOWS // 16:
                self.shown_sizes = HashTable()
            size = self.policy.shown_size(submessage.data.take(submessage.start, submessage.end), submessage.vendor)
            self.shown_sizes.put(shape, sizes, size)
        return size

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def data(self, submessage: Submessage) -> i64:
        data: Octets = submessage.data
        at: i64 = submessage.payload
        self.keep(
            data,
            submessage.start,
            submessage.start + (FIRST_FRAGMENT_AT if submessage.kind == DATA else DATA_FRAG_SIZE),
        )
        self.replace(self.inline_qos, data, submessage.inline_qos, at, writer_context(submessage))
        treatment: i64 = self.treatments.of(submessage)
        if treatment == KEEP:
            return self.keep(data, at, submessage.end)
        if treatment == REWRITE and submessage.kind == DATA:
            return self.replace(self.payloads, data, at, submessage.end, writer_context(submessage))
        whole: Octets | None = self.fragmented.get(fragmented_key(submessage)) if treatment == REWRITE else None
        if whole is not None:
            size: i64 = min(fragments_size(submessage), submessage.end - at)
            return self.out.copy(at + self.shift, whole, fragments_start(submessage), size) if size else 0
        if at + 2 <= submessage.end and (submessage.kind == DATA or submessage.first_fragment == 1):
            self.out.set_u8(at + 1 + self.shift, REMOVED_ENCAPSULATION)
            number_at: i64 = at + 4 + CLIENT_ID_SIZE
            if treatment == REQUEST_ID and number_at + CLIENT_ID_SIZE <= submessage.end:
                self.replace(self.client_ids, data, at + 4, number_at, 0)
                self.keep(data, number_at, number_at + CLIENT_ID_SIZE)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def batch(self, submessage: Submessage) -> i64:
        data: Octets = submessage.data
        context: u64 = writer_context(submessage)
        self.keep(data, submessage.start, submessage.start + BATCH_COUNT_AT + 4)
        self.replace(self.inline_qos, data, submessage.inline_qos, submessage.payload, context)
        at: i64 = min(submessage.payload + 4, submessage.end)
        self.keep(data, submessage.payload, at)
        for sample in batched_samples(submessage):
            self.keep(data, at, sample.inline_qos_at)
            at = sample.inline_qos_at + len(sample.inline_qos)
            self.replace(self.inline_qos, data, sample.inline_qos_at, at, context)
        if self.treatments.of(submessage) == KEEP:
            self.keep(data, at, submessage.end)
        elif at + 2 <= submessage.end:
            self.out.set_u8(at + 1 + self.shift, REMOVED_ENCAPSULATION)
        return 0
