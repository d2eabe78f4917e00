"""What an export was asked for, and the reader and the report that it is made from."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from ..api import Analysis
from ..common.selection import Selection
from ..packets import Batch, Reader
from ..packets.filter.selected import Selected
from ..report.narrow import narrowed
from ..report.records import Report
from ..report.sampling import missed_samples_note

if TYPE_CHECKING:
    from ..packets import Filter


class Reading:
    """The source of an export. `choose` picks frames, and `topics` and `nodes` also pick among a frame's submessages.

    The reader must have been made with `analyzes_first`, and with no needs.
    """

    def __init__(
        self, reader: Reader, choose: "Filter | None" = None, topics: Sequence[str] = (), nodes: Sequence[str] = ()
    ) -> None:
        self._reader, self.choose, self.topics, self.nodes = reader, choose, topics, nodes
        self.files, self.is_narrowed = reader.context.files, bool(topics or nodes)
        selected = Selected(Selection(topics, nodes), reader.context)
        self.wants, self.wanted, self.wanted_frames = selected.wants, selected.submessages, selected.frames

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
        self._reader.needs = all_needs = set(needs)
        if self.choose:
            all_needs |= self.choose.needs
        if self.is_narrowed:
            all_needs |= Selected.needs
        return self._reader

    def batches(self, needs: Collection[str]) -> Iterator[Batch]:
        return self.reader(needs).matching(self.choose)

    def notes(self) -> list[str]:
        """Return the names that the capture does not show, the files that ended early, and what was missed."""
        unknown = self.report.capture.notes[len(self.whole_report.capture.notes) :] if self.is_narrowed else []
        missed = missed_samples_note(self.analysis.system(), Selection(self.topics, self.nodes))
        return unknown + self._reader.problems() + ([missed] if missed else [])
