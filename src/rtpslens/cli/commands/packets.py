import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, cast

import click

from ...common.growing_file import COMMAND_START_SECONDS, GrowingFile
from ...common.selection import Selection
from ...errors import InputError
from .. import options
from ..libraries import load_numpy
from ..output import note, written
from ..reading import filter_of, open_reader
from ..traffic import Traffic, traffic_options

if TYPE_CHECKING:
    from ...packets import Batch, Filter, PcapngWriter, Reader
    from ...packets.printing import Output
    from ...packets.reader import Choice
    from ...packets.statistics import Table


_FORMS = ("text", "tabs", "fields", "json", "ek", "pdml")
_TIME_FORMATS = ("r", "d", "dd", "e", "a", "ad", "adoy", "u", "ud", "udoy")


def _as_tshark(command: options.Command) -> options.Command:
    """Take tshark's ways to name the input. `-w` works on files too, so it is not passed on as a sniffing option."""

    @click.option(
        "-r", "--read-file", metavar="CAPTURE", multiple=True, help="A capture; the list is then tshark's own."
    )
    @click.option("-a", "--autostop", metavar="duration:N", multiple=True, help="Also packets:N. As --duration and -c.")
    @click.option(
        "-n", "-l", "-2", "-p", "-Q", "--no-duplicate-keys", "ignored", is_flag=True, hidden=True, expose_value=False
    )
    @click.option(
        "-B",
        "-s",
        "--enable-protocol",
        "--enable-heuristic",
        "ignored_values",
        multiple=True,
        hidden=True,
        expose_value=False,
    )
    @wraps(command)
    def as_tshark(read_file: tuple[str, ...], autostop: tuple[str, ...], **given: Any) -> None:
        captures = given["captures"]
        if read_file and captures and not given["display_filter"] and not any(Path(name).exists() for name in captures):
            given["display_filter"], captures = " ".join(captures), ()  # tshark takes a filter after its options
        for condition in autostop:
            if not (match := re.fullmatch(r"duration:(\d+\.?\d*)|packets:([1-9]\d*)", condition)):
                raise InputError(f"-a {condition} is not supported; duration:SECONDS and packets:COUNT are")
            given |= {"duration": float(match[1])} if match[1] else {"count": int(match[2])}
        if given["ring_size"] or given["ring_files"]:
            raise InputError("packets saves one file; `rtpslens analyze -i NAME -w FILE --ring-size MB` records a ring")
        given |= {"captures": read_file + captures, "save": given["write"], "write": None}
        command(as_wireshark=bool(read_file), **given)

    return as_tshark


def _choice(
    reader: "Reader", selection: Selection, tables: Sequence["Table"], given: "Filter | None"
) -> "Choice | None":
    """Return what narrows a batch. As in tshark, the tables count every frame, whatever the display filter says."""
    if not selection and not tables:
        return given
    selected = None
    if selection:
        from ...packets.filter.selected import Selected

        selected = Selected(selection, reader.context)

    def choose(batch: "Batch") -> "Batch":
        if selected:
            batch = batch.only(selected.frames(batch))
        for table in tables:
            table.add(batch)
        return given(batch) if given else batch

    return choose


@contextmanager
def _saved(path: Path, traffic: Traffic) -> Iterator[Callable[[bytes], None]]:
    """Yield a function that writes to the file of -w."""

    def write(data: bytes) -> None:
        with _failing_as_input(path):
            file.write(data)

    with _failing_as_input(path):
        file = GrowingFile(path, 0 if traffic.run is None else COMMAND_START_SECONDS)
    with closing(file):
        yield write
        if not (traffic.sniffed and traffic.sniffed.command_never_ran):
            with _failing_as_input(path):
                file.commit()


@contextmanager
def _failing_as_input(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def _to_standard_output(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def _tables(requests: Sequence[str]) -> list["Table"]:
    if not requests:
        return []
    from ...packets.statistics import table_for

    return list(map(table_for, requests))


def _writer(reader: "Reader", write: Callable[[bytes], None]) -> "PcapngWriter":
    from ...packets import PcapngWriter

    return PcapngWriter(reader, write, command="packets")


def _pass_through(
    reader: "Reader", choose: "Choice | None", writer: "PcapngWriter | None", output: "Output | None"
) -> int:
    """Save and print the frames that match, and return their count. What was saved is whole even after Ctrl-C."""
    shown = 0
    try:
        for batch in reader.matching(choose):
            shown += len(batch.frames)
            if writer:
                writer.add(batch)
            if output:
                output.add(batch)
    except BaseException:
        if writer and reader.context.began:
            with suppress(BrokenPipeError):
                writer.close()
        raise
    if writer:
        writer.close()
    return shown


@click.command()
@click.option("-Y", "-R", "--display-filter", metavar="FILTER", default="", help="Show only the frames that match.")
@click.option("--topic", metavar="NAME", multiple=True, help="Only this topic or service, with its messages.")
@click.option("--node", metavar="NAME", multiple=True, help="Only what this ROS 2 node sends or is sent.")
@click.option("--participant", metavar="NAME", multiple=True, help="Likewise, by a participant's name or GUID prefix.")
@click.option("-V", "verbose", is_flag=True, help="Show each frame's whole tree.")
@click.option(
    "-O", "-J", "-j", "protocols", metavar="PROTOCOLS", help="Show the tree of only these layers, such as rtps."
)
@click.option("-x", "dump", is_flag=True, help="Show each frame's bytes.")
@click.option("-T", "form", type=click.Choice(_FORMS), default="text", help="The form of the output.")
@click.option("-e", "names", metavar="FIELD", multiple=True, help="A field to print with -T. Repeatable.")
@click.option(
    "-E", "settings", metavar="K=V", multiple=True, help="header=y, separator=, quote=d, occurrence=f, aggregator=/s"
)
@click.option("-t", "time_format", type=click.Choice(_TIME_FORMATS), default="r", help="How the list shows times.")
@click.option(
    "-z", "statistics", metavar="TABLE", multiple=True, help="io,stat,1  conv,udp  endpoints,ip  expert  io,phs"
)
@click.option("-q", "quiet", is_flag=True, help="Do not list the frames, as with -z.")
@click.option("-o", "settings_of_wireshark", metavar="NAME:VALUE", multiple=True, help="A preference of Wireshark's.")
@click.option("-d", "decode_as", metavar="RULE", multiple=True, hidden=True)
@click.option("--disable-protocol", "--disable-heuristic", "disabled", multiple=True, hidden=True)
@click.option("-F", type=click.Choice(["pcapng"]), hidden=True, expose_value=False)
@click.option("-P", "--print", "prints", is_flag=True, help="Print the frames even with -w, or the list even with -V.")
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
    time_format: str,
    statistics: tuple[str, ...],
    quiet: bool,
    settings_of_wireshark: tuple[str, ...],
    decode_as: tuple[str, ...],
    disabled: tuple[str, ...],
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
      rtpslens packets -r robot.pcap -q -z io,stat,1,rtps -z expert
      rtpslens packets robot.pcap --node /planner -w planner.pcapng
      rtpslens packets -i eth0 -Y 'rtps.sm.id == ACKNACK && rtps.missing'
    """
    load_numpy()
    from ...packets import preferences, printing
    from ...packets.output.printers import Request, printer_for

    traffic.inputs.plus(*msg_path).protect(save, command="packets")
    preferences.check_decode_as(decode_as)
    preferences.check_disabled(disabled)
    preferred, selection = preferences.preferences_from(settings_of_wireshark), Selection(topic, node)
    choices["as_wireshark"] &= not (selection or participant)
    request = Request(**choices, with_list=prints, with_messages=bool(topic), file=" ".join(traffic.captures))
    printer, given, tables = printer_for(request), filter_of(display_filter, participant), _tables(statistics)
    is_detailed = request.verbose or request.dump or request.protocols or request.form != "text"
    prints = bool(prints or is_detailed or not (save or quiet))
    if str(save) == "-" and (prints or tables or sys.stdout.isatty()):
        raise InputError("-w - takes standard output, which must be a pipe or a file, so nothing can be printed")

    asked = {need for each in (given, *tables) if each for need in each.needs}
    if prints and request.names:
        asked.update(printer.needs)
    implied = {"names": selection, "displayed": time_format == "dd", "samples": preferred.get(preferences.REASSEMBLY)}
    needs = asked | {need for need, is_implied in implied.items() if is_implied}
    if prints:
        needs.update(printer.needs)
    with ExitStack() as stack:
        file = cast("TextIO", stack.enter_context(written(None))).buffer
        write = stack.enter_context(_saved(save, traffic)) if save and str(save) != "-" else _to_standard_output
        # Findings are known only once all has been read, so a stream that is asked for them is printed at its end.
        reader = open_reader(traffic, stack, msg_path, needs=needs, names_only=True, analyzes_first="findings" in asked)
        reader.context.preferences, reader.context.time_format = preferred, time_format
        reader.batch_bytes = min(reader.batch_bytes, printer.batch_bytes or reader.batch_bytes)
        choose, output = _choice(reader, selection, tables, given), printing.Output(printer, file) if prints else None
        if output and not save and not tables and printing.can_share(reader, file, is_filtered=bool(choose)):
            printing.print_shared(reader, choose, output)
            shown = output.shown
        else:
            shown = _pass_through(reader, choose, _writer(reader, write) if save else None, output)
        if output:
            output.close()
        file.writelines(table.text(reader.context).encode() for table in reversed(tables))
        file.flush()
        for problem in reader.problems():
            note(f"rtpslens: {problem}")
        if reader.context.growing and "samples" in reader.needs:
            from ...packets.fields.members import check_members

            check_members(reader.context)
        if not shown and (selection or participant) and reader.context.analysis:
            from ...report.narrow import unknown_names

            for unknown in unknown_names(reader.context.analysis.report(), topic, node + participant):
                note(unknown)


for _parameter in command.params:
    if isinstance(_parameter, click.Option) and _parameter.name == "write":
        _parameter.help = "Save the frames that match as pcapng, with the fragments that they need."
    elif isinstance(_parameter, click.Option) and _parameter.name in ("ring_size", "ring_files"):
        _parameter.hidden = True
