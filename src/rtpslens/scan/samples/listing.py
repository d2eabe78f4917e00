"""Lists where the complete samples of a batch of frames are, for the dissector."""

import cython
from cython import longlong as i64

if not cython.compiled:
    from ..containers.buffer import Buffer
    from ..containers.ranges import Ranges
    from ..containers.table import HashTable
    from ..limits import MAX_PREFIXES, REORDERING
    from ..packet import Packet, Submessage
    from ..rtps.batched_samples import batched_samples
    from ..rtps.messages import DATA
    from .reassembly import PartialSample, Reassembler, fragments_size
    from .sample import Sample

#: The columns of the table. `submessage` is where the submessage that completes the sample starts, and that one's
#: payload lies from `start` to `end`. `stamp` is that of INFO_TS, or -1. `assembled` is -1 if that payload is the
#: sample, and else its index among the samples that were put together from fragments or taken out of a DATA_BATCH.
SAMPLE_COLUMNS = ("frame", "submessage", "inline_qos", "start", "end", "sn", "stamp", "has_data", "assembled")
#: The bytes held for all unfinished samples together, and so the largest sample that can be put together.
MAX_UNFINISHED = cython.declare(cython.const[i64], 256 << 20)


@cython.final
@cython.cclass
class FragmentedWriter:
    unfinished: dict[int, PartialSample]
    finished: Ranges
    newest_stamp: i64

    def __init__(self) -> None:
        self.unfinished, self.finished, self.newest_stamp = {}, Ranges(), -1


@cython.final
@cython.cclass
class SampleListing:
    """Lists every DATA, resent or not. A fragmented sample is listed once, in the frame that completes it."""

    table: Buffer
    assembled: list[tuple[bytes, bytes]]
    reassembler: Reassembler
    writers: list[FragmentedWriter]
    writer_index: HashTable
    sample: Sample

    def __init__(self) -> None:
        self.table, self.assembled, self.sample = Buffer(), [], Sample()
        self.reassembler, self.writers, self.writer_index = Reassembler(MAX_UNFINISHED), [], HashTable()

    def take_assembled(self) -> list[tuple[bytes, bytes]]:
        """The payload and the inline QoS of each sample that was assembled since the last call."""
        assembled, self.assembled = self.assembled, []
        return assembled

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def see(self, packet: Packet, submessage: Submessage, row: i64, shift: i64) -> i64:
        """A DATA or a DATA_FRAG in frame `row`. Adding `shift` to a place in it gives the place in the batch."""
        if packet.quoted or not submessage.whole or submessage.sn < 0:
            return 0
        self.sample.fill(packet, submessage, None)
        if submessage.batched:
            for batched in batched_samples(submessage):
                self.sample.fill_batched(batched)
                self.note(submessage, row, shift, True)
        elif submessage.kind == DATA or self.completes(packet, submessage):
            self.note(submessage, row, shift, submessage.kind != DATA)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def note(self, submessage: Submessage, row: i64, shift: i64, is_assembled: cython.bint) -> i64:
        sample: Sample = self.sample
        index: i64 = -1
        if is_assembled:
            index = len(self.assembled)
            self.assembled.append((sample.payload, sample.qos.content))
        self.table.put4(row, submessage.start + shift, submessage.inline_qos + shift, submessage.payload + shift)
        self.table.put4(submessage.end + shift, sample.sn, sample.stamp, sample.has_data)
        at: i64 = self.table.claim(8)
        return self.table.cells.set_word(at, index)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def completes(self, packet: Packet, submessage: Submessage) -> cython.bint:
        """Whether a DATA_FRAG completes its sample, which `sample` then is."""
        writer: FragmentedWriter = self.writer(submessage)
        if writer.finished.has(submessage.sn):
            if writer.newest_stamp < 0 or submessage.stamp - writer.newest_stamp < REORDERING:
                return False
            writer.finished = Ranges()  # an old number on a newer sample: the writer has restarted
        writer.newest_stamp = max(writer.newest_stamp, submessage.stamp)
        if not fragments_size(submessage):
            return False
        partial: PartialSample = self.reassembler.partial(writer.unfinished, packet, submessage, submessage.sample_size)
        if partial.size != submessage.sample_size:
            return False
        self.reassembler.add(partial, packet, submessage)
        if not partial.is_complete() or not self.reassembler.finish(writer.unfinished, self.sample):
            return False
        writer.finished.add(submessage.sn, submessage.sn + 1)
        return True

    @cython.cfunc
    def writer(self, submessage: Submessage) -> FragmentedWriter:
        found: i64 = self.writer_index.get(submessage.source_a, submessage.source_b << 32 | submessage.writer)
        if found < 0:
            if len(self.writers) >= MAX_PREFIXES:
                self.writers, self.writer_index = [], HashTable()
            found = len(self.writers)
            self.writer_index.put(submessage.source_a, submessage.source_b << 32 | submessage.writer, found)
            self.writers.append(FragmentedWriter())
        return self.writers[found]
