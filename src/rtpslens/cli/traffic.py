"""Reads traffic for a command: files with a progress bar, or interfaces with their events as they happen."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec import Struct as Record

from .. import rules
from ..api import Analysis
from ..capture import source_of
from ..capture.timeline import Progress
from ..common import privileges
from ..common.terminal import console_for
from ..errors import InputError
from ..model import Participant
from ..report.build import finding
from ..wire import PortMapping
from . import options
from .output import note

if TYPE_CHECKING:
    from ..capture.live import Live

#: Work that is done sooner than this gets no progress bar.
PATIENCE_SECONDS = 0.5


class Traffic(Record):
    """What the user asked to read."""

    captures: tuple[str, ...]
    interfaces: tuple[str, ...]
    duration: float | None
    count: int | None
    capture_filter: str | None
    write: Path | None
    mapping: PortMapping
    ring_size: float | None = None
    ring_files: int | None = None

    def __post_init__(self) -> None:
        if bool(self.captures) == bool(self.interfaces):
            raise InputError("give either captures or -i INTERFACE" + (", not both" if self.captures else ""))
        for flag, value in (("--duration", self.duration), ("-f", self.capture_filter), ("-w", self.write)):
            if value is not None and not self.interfaces:
                raise InputError(f"{flag} is for sniffing, and needs -i INTERFACE")
        if (self.ring_size and not self.write) or (self.ring_files and not self.ring_size):
            raise InputError("a ring buffer needs -w FILE and --ring-size MB")
        if self.captures.count("-") > 1:
            raise InputError("standard input can be read only once")
        if str(self.write) == "-":
            raise InputError("-w needs a file's name: the report goes to standard output")

    def analyzed(self) -> Analysis:
        if self.interfaces:
            return self._sniffed()
        with ExitStack() as stack:
            sources = [source_of(capture) for capture in self.captures]
            if self.captures == ("-",):
                stack.enter_context(on_interrupt(end_standard_input))
            return Analysis(sources, self.mapping, stack.enter_context(progress_bar())).run(self.count)

    def live(self) -> "Live":
        from ..capture.live import Live
        from ..capture.recorder import Ring

        return Live(
            self.interfaces,
            duration=self.duration,
            count=self.count,
            capture_filter=self.capture_filter,
            write=self.write,
            ring=Ring(int(self.ring_size * 1e6), self.ring_files) if self.ring_size else None,
        )

    def _sniffed(self) -> Analysis:
        live = self.live()
        analysis = Analysis([live], self.mapping)
        live.idle = _Narrator(analysis).tick
        with on_interrupt(live.stop):
            note(f"Listening on {live.name}. Ctrl-C ends it and prints the report.")
            return analysis.run()


def traffic_options(command: options.Command) -> options.Command:
    """The arguments and options of every command that reads traffic, passed as one `traffic`."""

    @click.argument("captures", metavar="CAPTURE...", nargs=-1, type=click.Path(readable=False, allow_dash=True))
    @click.option(
        "-i", "--interface", "interfaces", metavar="NAME", multiple=True, help="Sniff this, or `any`. Repeatable."
    )
    @click.option("--duration", metavar="SECONDS", type=click.FloatRange(0.001), help="Stop sniffing after this long.")
    @click.option("-c", "--count", metavar="COUNT", type=click.IntRange(1), help="Stop after this many frames.")
    @click.option("-f", "--capture-filter", metavar="BPF", help="Sniff only this. A port filter loses IP fragments.")
    @click.option("-w", "--write", metavar="FILE", type=options.PATH, help="Save what is sniffed, as pcapng.")
    @click.option(
        "--ring-size", metavar="MB", type=click.FloatRange(0.001, 1e9), help="Have -w start a new file at this size."
    )
    @click.option("--ring-files", metavar="N", type=click.IntRange(1), help="Keep only this many of those files.")
    @options.mapping
    @wraps(command)
    def with_traffic(**given: Any) -> None:
        traffic = Traffic(**{name: given.pop(name) for name in Traffic.__struct_fields__})
        if traffic.interfaces and not privileges.lower():
            note("rtpslens stays root, because only root can read its installation.")
        command(traffic=traffic, **given)

    return with_traffic


def end_standard_input() -> None:
    note("Interrupted. The result covers what was read.")
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())


@contextmanager
def on_interrupt(action: Callable[[], None]) -> Iterator[None]:
    """The first Ctrl-C or termination calls `action`; the next has its usual effect."""
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def handle(number: int, _: object) -> None:
        signal.signal(number, before[signal.Signals(number)])
        action()

    for number in before:
        signal.signal(number, handle)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def progress_bar(in_bytes: bool = True) -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    due = time.monotonic() + PATIENCE_SECONDS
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


class _Narrator:
    """Tells of joins, leaves and findings on standard error."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.due, self.judged_frames = 0.0, 0
        self.standing: dict[tuple[str, str], str] = {}
        analysis.tracker.on_change = self.changed

    def say(self, text: str) -> None:
        note(f"{(self.analysis.scanner.now - self.analysis.scanner.began) / 1e9:8.2f} s  {text}")

    def changed(self, participant: Participant) -> None:
        where = next((f" at {locator.ip}" for locator in participant.locators if locator.ip), "")
        self.say(
            f"left     {participant.label}"
            if participant.disposed
            else f"joined   {participant.label}, {participant.stack}{where}"
        )

    def tick(self) -> None:
        """Judge once a second, and never spend more than a tenth of the time on it."""
        start = time.monotonic()
        if start < self.due or self.judged_frames == self.analysis.scanner.frames:
            return
        self.judged_frames = self.analysis.scanner.frames
        standing: dict[tuple[str, str], str] = {}
        for rule, problem in rules.judge(self.analysis.system()):
            found = finding(rule, problem, self.analysis.timeline)
            key = (rule, next(iter(found.subjects), ""))
            standing[key] = found.severity
            if self.standing.get(key) != found.severity:
                self.say(f"{found.severity:8} {rule}: {found.message}")
        for rule, subject in self.standing.keys() - standing.keys():
            self.say(f"cleared  {rule} {subject}")
        self.standing = standing
        self.due = start + max(1.0, 10 * (time.monotonic() - start))
