from collections.abc import Iterator
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...common.selection import Selection
from ...common.terminal import printable
from ...common.wording import listed
from ...model import Endpoint
from ...model.types import writer_type
from ...payload.comparison import differences, digest
from ...payload.idl.writer import IdlWriter
from ...payload.library import TypeLibrary, WriterType
from ...wire import entities, ros
from .. import options
from ..output import note, written
from ..traffic import Traffic, traffic_options

if TYPE_CHECKING:
    from ...model import System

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


def _variants(endpoints: list[Endpoint], library: TypeLibrary) -> dict[WriterType, list[Endpoint]]:
    """Return the endpoints of a topic by their types, with equal definitions as one."""
    alike: dict[object, WriterType] = {}
    found: dict[WriterType, list[Endpoint]] = {}
    for endpoint in endpoints:
        if known := writer_type(endpoint, library):
            identity = known.name, digest(known.definition.type) if known.definition else known.problem
            found.setdefault(alike.setdefault(identity, known), []).append(endpoint)
    return found


def _comment(text: str) -> str:
    return "// " + printable(text).rstrip("\\")  # a backslash would take the next line into the comment


def _topic_lines(topic: str, variants: dict[WriterType, list[Endpoint]], idl: IdlWriter) -> Iterator[str]:
    yield _comment(f"Topic {ros.ros_topic(topic) or topic}" + (f" ({topic})" if ros.ros_topic(topic) else ""))
    for known, endpoints in variants.items():
        sides = " and ".join(dict.fromkeys(f"{endpoint.kind}s" for endpoint in endpoints))
        users = f"the {sides} in {listed(endpoint.owner for endpoint in endpoints)}" if len(variants) > 1 else ""
        if known.definition is None:
            yield _comment(f"{known.problem}" + (f". It is the type of {users}" if users else ""))
            continue
        lines = idl.lines(known.definition.type)
        name = idl.name(known.definition.type).removeprefix("::")
        yield _comment(f"Type {name}, from {known.definition.source}" + (f", for {users}" if users else ""))
        yield from lines
    yield from map(_comment, _differences(variants))


def _differences(variants: dict[WriterType, list[Endpoint]]) -> Iterator[str]:
    def side(kind: str) -> list[WriterType]:
        return [known for known, endpoints in variants.items() if any(each.kind == kind for each in endpoints)]

    for ours in side("writer")[:4]:
        for theirs in side("reader")[:4]:
            if ours is not theirs and ours.definition and theirs.definition:
                found = differences(ours.definition.type, theirs.definition.type)
                if found:
                    yield f"How the writers' {ours.name} differs from the readers' {theirs.name}:"
                for difference in found:
                    yield f"  {difference.text}" + (" (not assignable)" if difference.breaks else "")


def _topics(
    system: "System", selection: Selection, library: TypeLibrary
) -> dict[str, dict[WriterType, list[Endpoint]]]:
    found = {}
    for topic, (writers, readers) in sorted(system.topics.items()):
        endpoints = [endpoint for endpoint in (*writers, *readers) if entities.is_user(endpoint.entity)]
        if endpoints and selection.has_topic(ros.topic_names(topic)):
            found[topic] = _variants(endpoints, library)
    return found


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
        found = _topics(analysis.system(), Selection(topics, ()), library)
        for topic, variants in found.items():
            file.writelines(f"{line}\n" for line in (*_topic_lines(topic, variants, idl), ""))
    for source, capture in zip(analysis.timeline.sources, analysis.timeline.records, strict=True):
        if cause := source.problem or capture.problem:
            note(f"rtpslens: {source.name} {cause}")
    if unknown := [topic for topic, variants in found.items() if not all(known.definition for known in variants)]:
        note(f"A type of {listed(unknown)} is not described. {_HOW}")
    if not found:
        from ...report.narrow import unknown_names

        for text in list(unknown_names(analysis.report(), topics, ())) or ["The capture announces no topic."]:
            note(text)
