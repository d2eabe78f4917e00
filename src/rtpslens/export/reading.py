"""What an export was asked for, and the reader and the report that it is made from."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..api import Analysis
from ..packets import Batch, Reader
from ..packets.batch import Array
from ..packets.fields.names import Conversation, conversations, is_addressed
from ..report.narrow import is_named, narrowed
from ..report.records import Report
from ..wire import entities

if TYPE_CHECKING:
    from ..packets import Filter


class Reading:
    """`choose` picks frames; `topics` and `nodes` also pick among the submessages of a frame.

    The reader must have been made with `analyzes_first`, and with no needs.
    """

    def __init__(
        self, reader: Reader, choose: "Filter | None" = None, topics: Sequence[str] = (), nodes: Sequence[str] = ()
    ) -> None:
        self._reader, self.choose, self.topics, self.nodes = reader, choose, topics, nodes
        self.files, self.is_narrowed = reader.context.files, bool(topics or nodes)
        self.picks_frames = bool(choose or reader.span)

    @property
    def analysis(self) -> Analysis:
        return self._reader.analysis

    @cached_property
    def whole_report(self) -> Report:
        return self.analysis.report()

    @cached_property
    def report(self) -> Report:
        return narrowed(self.whole_report, self.topics, self.nodes) if self.is_narrowed else self.whole_report

    def reader(self, needs: Collection[str]) -> Reader:
        """Return the reader for the second pass. Call this before asking for the report, so that a pipe is kept."""
        self._reader.needs = {
            *needs,
            *(self.choose.needs if self.choose else ()),
            *(["names"] if self.is_narrowed else ()),
        }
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
        return unknown + self._reader.problems()
