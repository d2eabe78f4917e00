"""The two passes of an export: an analysis that learns who is who, then the frames that were asked for."""

import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from ..api import Analysis
from ..capture import Source
from ..capture.sources import Stream
from ..capture.timeline import Progress
from ..packets import Batch, Reader
from ..packets.batch import Array
from ..packets.fields.names import Conversation, conversations, is_addressed
from ..report.narrow import is_named, narrowed
from ..report.records import Report
from ..wire import PortMapping, entities

if TYPE_CHECKING:
    from ..packets import Filter


class _Tee(Source):
    """Keeps what a pipe or an interface gives. Unlike `keep`, it reads no further than it is asked to."""

    def __init__(self, source: Source, spool: IO[bytes]) -> None:
        self.name, self._source, self._spool = source.name, source, spool

    def read(self, view: memoryview) -> int:
        count = self._source.read(view)
        self._spool.write(view[:count])
        self.head, self.problem, self.consumed = self._source.head, self._source.problem, self._source.consumed
        return count

    def close(self) -> None:
        self._source.close()

    def again(self) -> Source:
        self._spool.seek(0)
        kept = Stream(self.name, self._spool)
        kept.problem = self.problem
        return kept


class Reading(ExitStack):
    """What to export. `choose` picks frames; `topics` and `nodes` also pick among the submessages of a frame."""

    def __init__(
        self,
        sources: Sequence[Source],
        *,
        choose: "Filter | None" = None,
        topics: Sequence[str] = (),
        nodes: Sequence[str] = (),
        count: int | None = None,
        mapping: PortMapping | None = None,
        msg_paths: Sequence[Path] = (),
        progress: Progress | None = None,
    ) -> None:
        super().__init__()
        self.sources, self.choose, self.topics, self.nodes = list(sources), choose, topics, nodes
        self._count, self._mapping, self._msg_paths, self._progress = count, mapping, msg_paths, progress
        self.is_narrowed = bool(topics or nodes)
        self.passes = 1
        """How many the progress bar expects."""
        self._reader: Reader | None = None
        self._analysis: Analysis | None = None

    def _progress_of(self, index: int) -> Progress | None:
        show = self._progress
        return show and (lambda done, total: show(done + index * (total or 0), total and total * self.passes))

    @property
    def analysis(self) -> Analysis:
        if self._analysis is None:
            tee = None
            if len(self.sources) == 1 and self.sources[0].size is None and self.passes > 1:
                tee = _Tee(self.sources[0], self.enter_context(tempfile.TemporaryFile()))  # noqa: SIM115
            sources = [tee] if tee else self.sources
            self._analysis = Analysis(sources, self._mapping, self._progress_of(0), evicts=self.passes == 1)
            self._analysis.run(self._count)
            self.sources = [tee.again()] if tee else self._analysis.timeline.sources
        return self._analysis

    @cached_property
    def whole_report(self) -> Report:
        return self.analysis.report()

    @cached_property
    def report(self) -> Report:
        return narrowed(self.whole_report, self.topics, self.nodes) if self.is_narrowed else self.whole_report

    def reader(self, needs: Collection[str]) -> Reader:
        """The second pass. The first is left out if nothing asks for a name."""
        needs = {*needs, *(self.choose.needs if self.choose else ())}
        if "names" in needs or self.is_narrowed:
            self.passes = 2
            _ = self.analysis
        self._reader = Reader(
            self.sources,
            needs=needs - {"names"},
            count=self._count,
            mapping=self._mapping,
            msg_paths=self._msg_paths,
            progress=self._progress_of(self.passes - 1),
        )
        self._reader.context.analysis = self._analysis
        return self._reader

    def batches(self, needs: Collection[str]) -> Iterator[Batch]:
        return self.reader(needs).matching(self.choose)

    @cached_property
    def topic_names(self) -> set[str]:
        """As on the wire."""
        return {topic.name for topic in self.report.topics}

    @cached_property
    def _of_nodes(self) -> tuple[set[bytes], set[str | None]]:
        """The prefixes that carry the nodes, and the topics that those read."""
        prefixes = {
            row.guid_prefix
            for row in self.report.participants
            if any(is_named(node, row.name, row.guid_prefix, *row.ros_nodes or ()) for node in self.nodes)
        }
        read = {e.topic for e in self.report.endpoints if e.kind == "reader" and e.guid[:24] in prefixes}
        return set(map(bytes.fromhex, prefixes)), read

    def wants(self, talk: Conversation) -> bool:
        if not self.is_narrowed:
            return True
        if (self.topics or entities.is_user(talk.writer_id)) and talk.topic not in self.topic_names:
            return False
        if not self.nodes:
            return True
        prefixes, read = self._of_nodes
        takes_part = any(
            participant and participant.prefix in prefixes
            for participant in (talk.writer_participant, talk.reader_participant)
        )
        return takes_part or (talk.reader_participant is None and talk.topic in read)  # what names no reader is for all

    def wanted(self, batch: Batch) -> Array:
        """Whether each of the batch's submessages is of the topics and nodes."""
        if not self.is_narrowed:
            return np.ones(len(batch.rows("submessages")), bool)
        _, distinct, codes = conversations(batch)
        wanted = is_addressed(batch).copy()
        wanted[is_addressed(batch)] = np.fromiter(map(self.wants, distinct), bool, len(distinct))[codes]
        return wanted

    def wanted_frames(self, batch: Batch) -> Array:
        return batch.mask(batch.rows("submessages").frame[self.wanted(batch)])

    def notes(self) -> list[str]:
        """Names that the capture does not show, and files that ended early."""
        unknown = self.report.capture.notes[len(self.whole_report.capture.notes) :] if self.is_narrowed else []
        if self._reader:
            return unknown + self._reader.problems()
        return unknown + [f"{file.name} {file.problem}" for file in self.report.capture.files if file.problem]
