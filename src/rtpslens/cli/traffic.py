"""Reads traffic for a command: files with a progress bar, or interfaces with their events as they happen."""

import gc
import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Set
from contextlib import ExitStack, contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click
from msgspec import Struct as Record

from ..capture import source_of
from ..capture.timeline import Progress
from ..common import privileges
from ..common.files import Inputs
from ..common.signals import on_interrupt
from ..common.terminal import console_for
from ..common.time_span import TimeSpan, time_span
from ..errors import InputError
from ..wire import PortMapping
from . import options
from .output import note

if TYPE_CHECKING:
    from ..api import Analysis
    from ..capture.live import Live
    from ..model import Tracker

#: Work that is done sooner than this gets no progress bar.
PROGRESS_DELAY_SECONDS = 0.5
#: A stream has no end, and each snapshot of it leaves cycles behind, so its garbage must be collected as it comes.
_STREAM_GC_THRESHOLDS = 20_000, 1, 1


class Traffic(Record, kw_only=True):
    """What the user asked to read."""

    captures: tuple[str, ...] = ()
    named_interfaces: tuple[str, ...] = ()
    run: str | None = None
    keep_transports: bool = False
    ask: bool = False
    ask_nodes: bool = False
    duration: float | None = None
    count: int | None = None
    span: TimeSpan | None = None
    capture_filter: str | None = None
    write: Path | None = None
    ring_size: float | None = None
    ring_files: int | None = None
    mapping: PortMapping = PortMapping()
    dds_config: Path | None = None
    was_interrupted: bool = False
    """Whether a signal ended the sniffing in `analyzed`."""
    sniffed: "Live | None" = None
    """What `live` returned."""
    said: list[str] = []
    """What the live capture has printed on standard error, in lower case."""

    def __post_init__(self) -> None:
        if bool(self.captures) == bool(self.interfaces):
            raise InputError(
                "give either captures or -i INTERFACE or --run COMMAND" + (", not both" if self.captures else "")
            )
        live_only = {
            "--duration": self.duration,
            "-f": self.capture_filter,
            "-w": self.write,
            "--ask": self.ask or None,
            "--ask-nodes": self.ask_nodes or None,
        }
        for flag, value in live_only.items():
            if value is not None and not self.interfaces:
                raise InputError(f"{flag} is for sniffing, and needs -i INTERFACE or --run COMMAND")
        self.ask |= self.ask_nodes
        if self.span and self.interfaces:
            raise InputError("--from and --to are for captures; when sniffing, use --duration")
        if self.keep_transports and self.run is None:
            raise InputError("--keep-transports needs --run COMMAND")
        if any(math.isnan(number or 0) for number in (self.duration, self.ring_size)):
            raise InputError("--duration and --ring-size need a number")
        if (self.ring_size and not self.write) or (self.ring_files and not self.ring_size):
            raise InputError("a ring buffer needs -w FILE and --ring-size MB")
        if self.captures.count("-") > 1:
            raise InputError("standard input can be read only once")
        if str(self.write) == "-":
            raise InputError("-w needs a file's name: the report goes to standard output")

    @property
    def interfaces(self) -> tuple[str, ...]:
        """The interfaces that are sniffed. The private network of --run has only loopback."""
        return self.named_interfaces or (("lo",) if self.run is not None else ())

    @property
    def is_stream(self) -> bool:
        """Whether the traffic comes from an interface or a pipe."""
        return bool(self.interfaces) or not all(map(os.path.isfile, self.captures))

    @property
    def live_name(self) -> str:
        """A short name for a live capture, which can stand in a file's name."""
        return "+".join(self.named_interfaces) or "run"

    @property
    def inputs(self) -> Inputs:
        """The files that no output of this run may replace."""
        return Inputs(self.captures, (self.dds_config, self.write))

    def analyzed(self, prepare: Callable[["Tracker"], None] = lambda tracker: None) -> "Analysis":
        """Read all the traffic. `prepare` is given the tracker before the first frame."""
        from ..api import Analysis  # a listing of packets may not need the model

        if self.interfaces:
            return self._sniffed(prepare)
        with ExitStack() as stack:
            sources = [source_of(capture) for capture in self.captures]
            if self.captures == ("-",):
                stack.enter_context(on_interrupt(end_standard_input))
            progress = stack.enter_context(progress_bar())
            return Analysis(sources, self.mapping, progress, prepare=prepare, span=self.span).run(self.count)

    def live(self, hold_output: bool = False, unnamed: Callable[[], Set[bytes]] | None = None) -> "Live":
        """Begin to listen. Call it once all options are checked, since it may empty the file of -w.

        With `hold_output`, notes and the output of --run wait for the end, as they must while the screen is in use.
        For `unnamed`, see `open_live`.
        """
        from ..capture.recorder import Ring
        from ..live import open_live

        context = click.get_current_context()
        Inputs(others=tuple(_other_files(context))).protect(self.write, is_capture=True)
        say: Callable[[str], None] = self._say
        output = None
        if hold_output:
            held_notes, output = context.with_resource(_held_output())
            say = held_notes.append
        live = open_live(
            self.named_interfaces,
            duration=self.duration,
            count=self.count,
            capture_filter=self.capture_filter,
            write=self.write,
            ring=Ring(int(self.ring_size * 1e6), self.ring_files) if self.ring_size else None,
            run=self.run,
            keep_transports=self.keep_transports,
            ask=self.ask,
            ask_nodes=self.ask_nodes,
            mapping=self.mapping,
            say=say,
            output=output,
            unnamed=unnamed,
        )
        context.call_on_close(live.close)
        self.sniffed = live
        return live

    def _say(self, text: str) -> None:
        self.said.append(text.lower())
        note(text)

    def has_said(self, report_note: str) -> bool:
        """Whether a note of the report only repeats what the live capture printed when it happened."""
        return any(text in report_note.lower() for text in self.said)

    def _sniffed(self, prepare: Callable[["Tracker"], None]) -> "Analysis":
        from ..api import Analysis
        from .narrator import Narrator

        live = self.live()
        analysis = Analysis([live], self.mapping, prepare=prepare)
        live.idle = Narrator(analysis).tick

        def interrupt() -> None:
            self.was_interrupted = True
            live.stop()

        with on_interrupt(interrupt):
            note(f"Listening on {live.name}. Ctrl-C ends it and prints the report.")
            analysis.run()
        if live.kept_earlier_file:  # its packets are not those of this report
            self.write = None
        return analysis


def _other_files(context: click.Context) -> Iterator[str | Path | None]:
    """Yield each file that the command line names, except for the file of -w."""
    for parameter in context.command.params:
        if isinstance(parameter.type, click.Path) and parameter.name not in (None, "write"):
            given = context.params.get(parameter.name or "")
            yield from given if isinstance(given, tuple) else [given]


@contextmanager
def _held_output() -> Iterator[tuple[list[str], IO[bytes]]]:
    """Yield a list for notes and a file for a command's output. Both go to standard error after the block."""
    import shutil
    import tempfile

    notes: list[str] = []
    with tempfile.TemporaryFile() as output:
        try:
            yield notes, output
        finally:
            output.seek(0)
            with suppress(OSError), open(2, "wb", closefd=False) as errors:
                shutil.copyfileobj(output, errors)
            for text in notes:
                note(text)


def _time(text: str) -> float:
    """Read seconds, also as the report writes them: `4.5 s`."""
    return float(text.removesuffix("s"))


_TRAFFIC_OPTIONS = (
    click.argument("captures", metavar="CAPTURE...", nargs=-1, type=click.Path(readable=False, allow_dash=True)),
    click.option(
        "-i",
        "--interface",
        "named_interfaces",
        metavar="NAME",
        multiple=True,
        help="Sniff this, `any` or `shm`. Repeatable.",
    ),
    click.option("--run", metavar="COMMAND", help="Run this and sniff it; without -i, in a private network."),
    click.option("--keep-transports", is_flag=True, help="Let the command of --run use shared memory."),
    click.option("--ask", is_flag=True, help="Join each domain briefly, to learn topics, nodes and types. This sends."),
    click.option(
        "--ask-nodes", is_flag=True, help="As --ask, and call each ROS 2 node, to see whether it is spinning."
    ),
    click.option("--duration", metavar="SECONDS", type=click.FloatRange(0.001), help="Stop sniffing after this long."),
    click.option("-c", "--count", metavar="COUNT", type=click.IntRange(1), help="Stop after this many frames."),
    click.option("--from", "start", metavar="SECONDS", type=_time, help="Only from this long after the first frame."),
    click.option("--to", "end", metavar="SECONDS", type=_time, help="Only up to this long after the first frame."),
    click.option("-f", "--capture-filter", metavar="BPF", help="Sniff only this, and keep payloads that are not RTPS."),
    click.option("-w", "--write", metavar="FILE", type=options.PATH, help="Save what is sniffed, as pcapng."),
    click.option(
        "--ring-size", metavar="MB", type=click.FloatRange(0.001, 1e9), help="Have -w start a new file at this size."
    ),
    click.option("--ring-files", metavar="N", type=click.IntRange(1), help="Keep only this many of those files."),
    options.mapping_sources,
)


def traffic_options(command: options.Command) -> options.Command:
    """Add the arguments and options of every command that reads traffic, and pass them as one `traffic`."""

    @wraps(command)
    def with_traffic(port_mapping: str | None, rule_files: tuple[Path, ...], **given: Any) -> None:
        # Root is given up first, so that every file is read and written as the user.
        if (given["named_interfaces"] or given["run"]) and not privileges.lower():
            note("rtpslens stays root, because only root can read its installation.")
        for path in rule_files:
            from .. import rules  # a listing of packets may not need the model

            rules.load(path)
        given["mapping"] = options.mapping_from(port_mapping, given["dds_config"])
        given["span"] = time_span(given.pop("start"), given.pop("end"))
        traffic = Traffic(**{name: given.pop(name) for name in Traffic.__struct_fields__ if name in given})
        if traffic.is_stream:
            gc.set_threshold(*_STREAM_GC_THRESHOLDS)
        command(traffic=traffic, **given)

    decorated: options.Command = options.rule_files(with_traffic)
    for option in reversed(_TRAFFIC_OPTIONS):
        decorated = option(decorated)
    return decorated


def end_standard_input() -> None:
    note("Interrupted. The result covers what was read.")
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())


@contextmanager
def progress_bar(in_bytes: bool = True) -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    due = time.monotonic() + PROGRESS_DELAY_SECONDS
    bars: list[tuple[Any, Any]] = []
    with ExitStack() as stack:

        def advance(done: int, total: int | None) -> None:
            if not bars and time.monotonic() > due:
                from rich import progress

                amount = progress.DownloadColumn() if in_bytes else progress.MofNCompleteColumn()
                columns = progress.BarColumn(), amount, progress.TimeRemainingColumn()
                bar = stack.enter_context(progress.Progress(*columns, console=console_for(sys.stderr), transient=True))
                bars.append((bar, bar.add_task("", total=total)))
            for bar, task in bars:
                bar.update(task, completed=done)

        yield advance
