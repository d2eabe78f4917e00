"""The public functions, and the analysis that they and the commands share."""

import gc
import os
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from . import scan
from .capture import Input, Source, Timeline, source_of
from .capture.relayed import RelayFailed
from .capture.timeline import Progress
from .common.time_span import TimeSpan, time_span
from .errors import InputError
from .model import Endpoint, System, Tracker
from .model.basics.window import CaptureWindow
from .model.discovery.eviction import Blame, evict
from .wire import PortMapping

if TYPE_CHECKING:
    from .report import linked
    from .report.records import Finding, Report

Names: TypeAlias = str | Sequence[str] | None
MessagePaths: TypeAlias = "str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None"


@cache
def _say_if_uncompiled() -> None:
    if not scan.COMPILED:
        advice = "For full speed, install a C compiler and Python's headers, then install rtpslens again."
        print(f"rtpslens: the scanner is not compiled, so large captures are slow. {advice}", file=sys.stderr)


def _give_up_relay(now: int) -> None:
    raise RelayFailed


class Analysis:
    """One pass over some sources. `system` and `report` can also be called between a live source's batches.

    With `evicts`, participants that have ended are dropped to bound memory; a second pass that needs their names must
    turn that off. `prepare` is called with the tracker before a pass. A file that was appended out of order takes two.
    With `names_only` the pass is quicker, and finds participants, endpoints, nodes and types, but no traffic.
    """

    def __init__(
        self,
        sources: Sequence[Source] | Timeline,
        mapping: PortMapping | None = None,
        progress: Progress | None = None,
        evicts: bool = True,
        prepare: Callable[[Tracker], None] = lambda tracker: None,
        span: TimeSpan | None = None,
        names_only: bool = False,
    ) -> None:
        _say_if_uncompiled()
        self.mapping = mapping or PortMapping()
        if not isinstance(sources, Timeline):
            sources = Timeline([source.keep() for source in sources] if span else sources, progress)
        self.timeline = sources
        self._evicts, self._prepare, self._progress, self.span = evicts and not span, prepare, progress, span
        self._names_only = names_only
        self._begin()

    def _begin(self) -> None:
        self.tracker = Tracker()
        self._prepare(self.tracker)
        self._system: System | None = None
        self._frames_in_system = 0
        sink = scan.NamesOnly(self.tracker.flow_tracker) if self._names_only else self.tracker.flow_tracker
        self.scanner = scan.Scanner(sink, self.timeline.unwrap)
        if self._evicts:
            self.tracker.crowded = self._make_room

    def _make_room(self, now: int) -> None:
        evict(self.tracker, now, self._blamed())
        self.drop_snapshot()
        gc.collect()  # the snapshot and the participants are full of cycles, and the command line rarely collects

    def _blamed(self) -> list[Blame]:
        from . import rules

        return [
            Blame(rule, problem.severity, subject.participant.stats, subject.entity)
            if isinstance(subject, Endpoint)
            else Blame(rule, problem.severity, subject.stats, None)
            for rule, problem in rules.judge(self.system())
            if problem.severity != "info"
            for subject in problem.subjects
        ]

    def run(self, count: int | None = None) -> "Analysis":
        if count is None:
            self.timeline.copy_pipe()
        self._scan(count)
        if count is None and self.timeline.reorder():
            self._begin()
            self._scan(None)
        if self.span:
            self._narrow(self.span, count)
        self.tracker.flow_tracker.registry.close()
        self.drop_snapshot()
        return self

    def _scan(self, count: int | None) -> None:
        """Making room needs a snapshot in mid-file, so a crowded capture is read again in one process."""
        if count is None and self.timeline.can_relay():
            if self._evicts:
                self.tracker.crowded = _give_up_relay
            try:
                return self.timeline.relay(self.scanner)
            except RelayFailed:
                self._begin()
            gc.collect()  # the first try's participants
        return self.timeline.run(self.scanner, count)

    def finish(self) -> None:
        """End a pass that a reader of batches has driven, as `run` ends its own."""
        self.scanner.finish()
        self.drop_snapshot()

    def _narrow(self, span: TimeSpan, count: int | None) -> None:
        """Scan only the span's frames again, with the names that the whole capture gave."""
        whole, began, length = self.tracker, self.scanner.began, self.scanner.now - self.scanner.began
        if span.start * 1e9 > length:
            raise InputError(f"the capture lasts {length / 1e9:,.1f} s, so it holds nothing {span.text}")
        since, until = round(span.start * 1e9), round(min(span.end * 1e9, length))
        self.timeline = self.timeline.again(self._progress)
        self._begin()
        self.tracker.lend_names(whole.participants, began + since, began + until)
        self.scanner.since, self.scanner.until, self.tracker.flow_tracker.began = since, until, began
        self.timeline.run(self.scanner, count)

    def system(self) -> System:
        """A snapshot of what is known now. It is built again only after more frames have come."""
        if self._system is None or self._frames_in_system != self.scanner.frames:
            window = CaptureWindow(self.timeline, self.scanner)
            self._system, self._frames_in_system = System(self.tracker, window, self.mapping), self.scanner.frames
        return self._system

    def drop_snapshot(self) -> None:
        self._system = None

    def findings(self) -> list["Finding"]:
        """The report's findings, without the work of its other parts."""
        from . import rules
        from .report.build import finding

        return [finding(rule, problem, self.timeline) for rule, problem in rules.judge(self.system())]

    def report(self, topics: Sequence[str] = (), nodes: Sequence[str] = ()) -> "Report":
        from .report.build import build_report  # a listing of packets needs no report

        report = build_report(self.system(), self.timeline, self.scanner)
        if self.span:
            report.capture.notes.append(f"This covers only the frames {self.span.text}, with names from all of them.")
        if not topics and not nodes:
            return report
        from .report.narrow import narrowed

        return narrowed(report, topics, nodes)

    def linked_report(self, topics: Sequence[str] = (), nodes: Sequence[str] = ()) -> "linked.Report":
        """The report as a Python program gets it."""
        from .report import linked

        return linked.Report.of(self.report(topics, nodes))


def port_mapping_of(given: PortMapping | str | None) -> PortMapping | None:
    return PortMapping.parse(given) if isinstance(given, str) else given


def several(given: Any) -> list[Any]:
    """The Python functions take one name or path, or several, or None."""
    return [given] if isinstance(given, (str, os.PathLike)) else list(given or ())


def paths_of(given: MessagePaths) -> list[Path]:
    return [Path(path) for path in several(given)]


def sources_of(captures: Sequence[Input]) -> list[Source]:
    inputs: list[Input] = []
    for given in captures:  # a list of paths is taken as if it had been unpacked
        is_paths = isinstance(given, (list, tuple)) and given and isinstance(given[0], (str, os.PathLike))
        inputs += given if is_paths else [given]  # type: ignore[arg-type]
    if not inputs:
        raise InputError("no capture was given")
    return [source_of(given) for given in inputs]


def analyze(
    *captures: Input,
    port_mapping: PortMapping | str | None = None,
    count: int | None = None,
    topic: Names = None,
    node: Names = None,
    start: float | None = None,
    end: float | None = None,
) -> "linked.Report":
    """Analyse one or more captures as one timeline, or only its first `count` frames.

    Each is a path, a binary file, a Scapy reader or a list of Scapy packets. Raises `InputError` if one cannot be read.
    `topic` and `node` narrow the report. So do `start` and `end`, in seconds since the first frame.
    """
    return (
        Analysis(sources_of(captures), port_mapping_of(port_mapping), span=time_span(start, end))
        .run(count)
        .linked_report(several(topic or None), several(node or None))
    )


def sniff(
    *interfaces: str,
    duration: float | None = None,
    count: int | None = None,
    capture_filter: str | None = None,
    write: "str | os.PathLike[str] | None" = None,
    port_mapping: PortMapping | str | None = None,
    run: str | Sequence[str] | None = None,
    keep_transports: bool = False,
    ask: bool = False,
    ask_nodes: bool = False,
) -> "linked.Report":
    """Analyse what interfaces receive in `duration` seconds or `count` frames. `write` saves it as pcapng.

    `run` is a command to run meanwhile, for the shell or as a list. The capture ends when it exits, and with no
    interface it has a private network. `keep_transports`, `ask` and `ask_nodes` are as on the command line.
    """
    from .live import open_live

    if run is None and not (interfaces and (duration or count)):
        raise InputError("sniff needs an interface, and a duration or a count; or a command to run")
    mapping = port_mapping_of(port_mapping)
    live = open_live(
        interfaces,
        duration=duration,
        count=count,
        capture_filter=capture_filter,
        write=write,
        run=run,
        keep_transports=keep_transports,
        ask=ask,
        ask_nodes=ask_nodes,
        mapping=mapping,
    )
    return Analysis([live], mapping).run().linked_report()
