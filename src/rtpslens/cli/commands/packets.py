import os
import select
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, cast

import click

from ...capture import source_of
from ...common.files import PRIVATE
from ...common.selection import Selection
from ...common.signals import on_interrupt
from ...common.terminal import printable
from ...errors import InputError
from .. import options
from ..output import note, written
from ..traffic import Traffic, traffic_options

if TYPE_CHECKING:
    from ...packets import Batch, Filter, Reader

    Choice = Callable[[Batch], Batch]


def _as_tshark(command: options.Command) -> options.Command:
    """`-r` names a capture, and `-w` works on files too."""

    @click.option("-r", "--read-file", metavar="CAPTURE", multiple=True, help="A capture, as tshark takes it.")
    @click.option("-n", "-l", "-2", "--no-duplicate-keys", "ignored", is_flag=True, hidden=True, expose_value=False)
    @wraps(command)
    def as_tshark(read_file: tuple[str, ...], captures: tuple[str, ...], write: Path | None, **others: Any) -> None:
        command(captures=read_file + captures, write=None, save=write, **others)

    return as_tshark


def filter_of(text: str, participants: tuple[str, ...] = ()) -> "Filter | None":
    if not (text.strip() or participants):
        return None
    from ...packets import Filter, FilterError
    from ...packets.filter.shortcuts import participant_filter

    try:
        given = Filter(text) if text.strip() else None
    except FilterError as error:
        before, fault = printable(text[: error.start]), printable(text[error.start : error.end])
        note(f"rtpslens: bad filter: {error}")
        note(f"    {printable(text)}")
        note(f"    {' ' * len(before)}^{'~' * (len(fault) - 1)}")
        raise click.exceptions.Exit(2) from None
    if not participants:
        return given
    return Filter(f"({participant_filter(participants)}) && ({text})" if given else participant_filter(participants))


def _with_selection(choose: "Choice | None", selection: Selection, reader: "Reader") -> "Choice":
    from ...packets.filter.selected import Selected

    selected = Selected(selection, reader.context)

    def choose_selected(batch: "Batch") -> "Batch":
        batch = batch.only(selected.frames(batch))
        return choose(batch) if choose else batch

    return choose_selected


def _input_is_waiting() -> bool:
    try:
        return bool(select.select([sys.stdin], [], [], 0.001)[0])
    except OSError:  # Windows can ask this only of a socket
        return False


def open_reader(traffic: Traffic, stack: ExitStack, msg_paths: Sequence[Path], **options: Any) -> "Reader":
    """Start reading. Call this last, since sniffing starts at once and every other option must be checked before."""
    from ...packets import Reader

    sources = [source_of(capture) for capture in traffic.captures]
    if traffic.interfaces:
        Reader([], msg_paths=msg_paths)  # refuses bad definitions
        sources.append(live := traffic.live())
        stack.enter_context(on_interrupt(live.stop))
        note(f"Listening on {live.name}. Ctrl-C ends it.")
    elif traffic.captures == ("-",):
        options["has_more"] = _input_is_waiting
    options |= {"count": traffic.count, "span": traffic.span, "mapping": traffic.mapping}
    return Reader(sources, msg_paths=msg_paths, **options)


@contextmanager
def _saved(path: Path) -> Iterator[Callable[[bytes], None]]:
    """Yield a function that writes in place, so that the file can be read while it grows.

    An earlier file is emptied only when there is something for it. The new one is for its owner alone, since a capture
    can hold other people's traffic.
    """
    is_new, is_started = not path.exists(), False

    def write(data: bytes) -> None:
        nonlocal is_started
        with _failing_as_input(path):
            if not is_started and path.is_file():
                file.truncate(0)
                with suppress(PermissionError):  # a file system may have no modes
                    path.chmod(PRIVATE)
            is_started, rest = True, memoryview(data)
            while rest:
                rest = rest[file.write(rest) :]

    with _failing_as_input(path):
        file = open(path, "ab", 0, opener=partial(os.open, mode=PRIVATE))  # noqa: SIM115
    try:
        yield write
    finally:
        file.close()
        if is_new and not is_started:
            path.unlink()


@contextmanager
def _failing_as_input(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def _to_standard_output(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


@click.command()
@click.option("-Y", "--display-filter", metavar="FILTER", default="", help="Show only the frames that match.")
@click.option("--topic", metavar="NAME", multiple=True, help="Only this topic or service, with its messages.")
@click.option("--node", metavar="NAME", multiple=True, help="Only what this ROS 2 node sends or is sent.")
@click.option("--participant", metavar="NAME", multiple=True, help="Likewise, by a participant's name or GUID prefix.")
@click.option("-V", "verbose", is_flag=True, help="Show each frame's whole tree.")
@click.option("-x", "dump", is_flag=True, help="Show each frame's bytes.")
@click.option(
    "-T", "form", type=click.Choice(["text", "fields", "json"]), default="text", help="The form of the output."
)
@click.option("-e", "names", metavar="FIELD", multiple=True, help="A field to print with -T. Repeatable.")
@click.option(
    "-E", "settings", metavar="K=V", multiple=True, help="header=y, separator=, quote=d, occurrence=f, aggregator=/s"
)
@click.option("-P", "--print", "prints", is_flag=True, help="Print the frames even with -w.")
@options.msg_path
@_as_tshark
@traffic_options
def command(
    traffic: Traffic,
    save: Path | None,
    display_filter: str,
    topic: tuple[str, ...],
    node: tuple[str, ...],
    participant: tuple[str, ...],
    prints: bool,
    msg_path: tuple[Path, ...],
    **choices: Any,
) -> None:
    """List and dissect packets, with tshark's flags, and with names and ROS 2 messages filled in.

    \b
    Examples:
      rtpslens packets robot.pcap --topic /chatter
      rtpslens packets robot.pcap -Y 'frame.number == 58' -V
      rtpslens packets -r robot.pcap -Y 'rtps.resend == 1' -T fields -e frame.number -e rtps.host -e rtps.topic
      rtpslens packets robot.pcap --node /planner -w planner.pcapng
      rtpslens packets -i eth0 -Y 'rtps.sm.id == ACKNACK && rtps.missing'
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or loading NumPy starts a thread for each core
    from ...packets.output.printers import printer_for

    traffic.inputs.plus(*msg_path).protect(save, is_capture=True)
    printer = printer_for(**choices, with_messages=bool(topic))
    prints = prints or not save or choices["verbose"] or choices["dump"] or choices["form"] != "text"
    if str(save) == "-" and (prints or sys.stdout.isatty()):
        raise InputError("-w - takes standard output, which must be a pipe or a file, so nothing can be printed")
    given = filter_of(display_filter, participant)
    choose: Choice | None = given
    with ExitStack() as stack:
        file, writer = cast("TextIO", stack.enter_context(written(None))).buffer, None
        write = stack.enter_context(_saved(save)) if save and str(save) != "-" else _to_standard_output
        needs = (printer.needs if prints else frozenset()) | (given.needs if given else frozenset())
        reader = open_reader(traffic, stack, msg_path, needs=needs | {"names"} if topic or node else needs)
        if topic or node:
            choose = _with_selection(choose, Selection(topic, node), reader)
        if save:
            from ...packets import PcapngWriter

            writer = PcapngWriter(reader, write)
        shown = 0
        try:
            for batch in reader.matching(choose):
                shown += len(batch.frames)
                if writer:
                    writer.add(batch)
                if prints:
                    file.writelines(printer.texts(batch))
                    file.flush()
        except (KeyboardInterrupt, BrokenPipeError):
            if writer and str(save) != "-":
                writer.close()
            raise
        if writer:
            writer.close()
        file.write(printer.ending() if prints else b"")
        file.flush()
        for problem in reader.problems():
            note(f"rtpslens: {problem}")
        if not shown and (topic or node or participant) and reader.context.analysis:
            from ...report.narrow import unknown_names

            for unknown in unknown_names(reader.context.analysis.report(), topic, node + participant):
                note(unknown)


for _parameter in command.params:
    if isinstance(_parameter, click.Option) and _parameter.name == "write":
        _parameter.help = "Save the frames that match as pcapng, with the fragments that they need."
