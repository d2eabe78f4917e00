from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...common.files import drafted
from ...common.signals import on_interrupt
from ...common.wording import counted
from ...errors import InputError
from ...export.tables import TABLES, check_columns, need_arrow, table_parts
from .. import options
from ..libraries import load_arrow, load_numpy
from ..output import note
from ..reading import filter_of, open_reader
from ..traffic import Traffic, end_standard_input, progress_bar, traffic_options

if TYPE_CHECKING:
    from ...export.reading import Reading

_TABLE_ENDINGS = (".parquet", ".csv")
_ENDINGS = (".mcap", *_TABLE_ENDINGS, ".pcapng")


def _write(reading: "Reading", output: Path, draft: Path, table: str, columns: tuple[str, ...]) -> list[str]:
    """Return what was written, and then what was left out."""
    ending = output.suffix.lower()
    if ending == ".mcap":
        from ...export.bag import write_bag

        return write_bag(reading, draft, output.stem if output.stem.strip(".") else "bag")
    with draft.open("wb") as file:
        if ending == ".pcapng":
            from ...export.frames import write_pcapng

            return write_pcapng(reading, file)
        from ...export.table_files import write_csv, write_parquet

        rows = (write_csv if ending == ".csv" else write_parquet)(*table_parts(reading, table, columns), file)
        return [f"{counted(rows, 'row')} of {table}"]


@click.command()
@click.option(
    "-o", "--output", type=options.PATH, metavar="FILE", required=True, help="Ends in .mcap, .parquet, .csv or .pcapng."
)
@click.option("-Y", "--display-filter", metavar="FILTER", default="", help="Only the frames that match.")
@click.option("--topic", metavar="NAME", multiple=True, help="Only this topic or service. A pattern, and repeatable.")
@click.option("--node", metavar="NAME", multiple=True, help="Only what this node sends or is sent. Likewise.")
@click.option("--table", type=click.Choice(TABLES), help="What a row is, in Parquet and CSV.  [default: submessages]")
@click.option("-e", "columns", metavar="COLUMN", multiple=True, help="A column; of submessages, any field. Repeatable.")
@options.msg_path
@traffic_options
def command(
    traffic: Traffic,
    output: Path,
    display_filter: str,
    topic: tuple[str, ...],
    node: tuple[str, ...],
    table: str | None,
    columns: tuple[str, ...],
    msg_path: tuple[Path, ...],
) -> None:
    """Make a ROS 2 bag, a table, or a capture with the findings as comments. The file's ending picks the format.

    \b
    Examples:
      rtpslens export robot.pcap -o robot.mcap --topic '/camera/*' --msg-path ~/ws/src
      rtpslens export robot.pcap -o submessages.parquet
      rtpslens export robot.pcap -o speed.csv --topic /cmd_vel -e frame.time -e ros.msg.linear.x
      rtpslens export robot.pcap -o endpoints.csv --table endpoints
      rtpslens export robot.pcap -o commented.pcapng
    """
    load_numpy()
    if output.suffix.lower() not in _ENDINGS:
        raise InputError(f"the ending of {output} picks the format, and must be one of {', '.join(_ENDINGS)}")
    if output.suffix.lower() in _TABLE_ENDINGS:
        need_arrow()
        load_arrow()
    elif table or columns:
        raise InputError(f"{'--table' if table else '-e'} is for {' and '.join(_TABLE_ENDINGS)}, not {output.suffix}")
    from ...export.reading import Reading

    choose, table = filter_of(display_filter), table or TABLES[0]
    if columns:
        check_columns(table, columns)
    with ExitStack() as stack:
        inputs = traffic.inputs.plus(*msg_path)
        draft = stack.enter_context(drafted(output, inputs, command="export"))
        if traffic.captures == ("-",):
            stack.enter_context(on_interrupt(end_standard_input))
        progress = stack.enter_context(progress_bar())
        reader = open_reader(traffic, stack, msg_path, needs=(), progress=progress, analyzes_first=True)
        reading = Reading(reader, choose, topic, node)
        written, *notes = _write(reading, output, draft, table, columns)
        notes += reading.notes()
    for line in (f"{output}: {written}", *notes):
        note(line)
