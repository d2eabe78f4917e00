from functools import wraps
from pathlib import Path
from typing import Any

import click

from ...common.selection import Selection
from ...common.wording import listed
from ...echo.types import topic_lines, types_by_topic
from ...payload.idl.writer import IdlWriter
from ...payload.library import TypeLibrary
from .. import options
from ..output import note, written
from ..traffic import Traffic, traffic_options

_HOW = "Cyclone and Fast DDS send a type only when asked: record with --ask, or give its definition with --msg-path."


def _last_may_be_a_topic(command: options.Command) -> options.Command:
    @wraps(command)
    def with_topic(captures: tuple[str, ...], topics: tuple[str, ...], **others: Any) -> None:
        is_live = bool(others["named_interfaces"] or others["run"])
        last = captures[-1] if captures else "-"
        is_file = last == "-" or Path(last).is_file() or Path(last).is_fifo() or ".pcap" in last
        if not is_file and (is_live or len(captures) > 1):
            captures, topics = captures[:-1], (*topics, last)
        command(captures=captures, topics=topics, **others)

    return with_topic


@click.command()
@options.output
@click.option(
    "--topic", "topics", metavar="NAME", multiple=True, help="Only this topic. It may also follow the capture."
)
@options.msg_path
@_last_may_be_a_topic
@traffic_options
def command(traffic: Traffic, output: Path | None, topics: tuple[str, ...], msg_path: tuple[Path, ...]) -> None:
    """Print the types of the capture's topics as IDL, with where each came from and how two sides differ.

    \b
    Examples:
      rtpslens types plant.pcap > plant.idl
      rtpslens types plant.pcap Pumps
      rtpslens types -i eth0 --ask --duration 5
    """
    library, idl = TypeLibrary(msg_path), IdlWriter()
    with written(output, traffic.inputs.plus(*msg_path)) as file:
        analysis = traffic.analyzed()
        found = types_by_topic(analysis.system(), Selection(topics, ()), library)
        for topic, variants in found.items():
            file.writelines(f"{line}\n" for line in (*topic_lines(topic, variants, idl), ""))
    for problem in analysis.timeline.problems():
        note(f"rtpslens: {problem}")
    if unknown := [topic for topic, variants in found.items() if not all(known.definition for known in variants)]:
        note(f"A type of {listed(unknown)} is not described. {_HOW}")
    if not found:
        from ...report.narrow import unknown_names

        for text in list(unknown_names(analysis.report(), topics, ())) or ["The capture announces no topic."]:
            note(text)
