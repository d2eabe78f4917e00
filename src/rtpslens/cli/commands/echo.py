import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from ...common.selection import Selection
from ...common.terminal import printable
from ...errors import InputError
from ...wire import ros
from .. import options
from ..output import note, written
from ..traffic import Traffic, traffic_options
from .packets import filter_of, open_reader

if TYPE_CHECKING:
    from ...packets.context import Context
    from ...packets.fields.members_listing import DecodedSample


class _Line(msgspec.Struct, omit_defaults=True, gc=False):
    """What `--format json` prints of a sample. docs/types.md explains the fields."""

    time: float
    topic: str | None
    writer: str | None
    sn: int
    kind: str
    key: dict[str, Any] | None
    value: dict[str, Any] | None
    frame: int
    timestamp: int
    source_timestamp: int | None
    key_hash: str | None = None
    error: str | None = None
    payload: str | None = None


def _seconds(time: int, context: "Context") -> float:
    return (time - context.began) / 1e9


def _with_numbers(key: dict[str, Any] | None) -> Any:
    """A key that came from a dispose holds octets as bytes, and JSON has them as numbers."""
    from ...payload.keys import canonical

    return key and msgspec.Raw(canonical(key).encode())


def _json_lines(entries: list["DecodedSample"], context: "Context") -> str:
    lines = []
    for entry in entries:
        sample, talk = entry.sample, entry.sample.conversation
        line = _Line(
            _seconds(sample.time, context),
            talk.topic,
            talk.writer_guid.hex() if talk.writer_guid else None,
            sample.sn,
            sample.qos.kind,
            entry.key if sample.has_data else _with_numbers(entry.key),
            entry.value,
            entry.frame,
            sample.time,
            sample.source_time,
        )
        if entry.key is None and (key_hash := sample.qos.key_hash):
            line.key_hash = key_hash.hex()
        if entry.problem:
            line.error, line.payload = entry.problem, sample.payload.hex()
        lines.append(line)
    return msgspec.json.Encoder().encode_lines(lines).decode()


def _text_lines(entry: "DecodedSample", context: "Context") -> Iterator[str]:
    from ...payload import text, types

    sample, talk = entry.sample, entry.sample.conversation
    topic = ros.ros_topic(talk.topic or "") or talk.topic or "(unknown topic)"
    half = " request" if ros.is_request(talk.topic) else " response" if ros.is_reply(talk.topic) else ""
    writer = talk.endpoint.owner if talk.endpoint else (talk.writer_guid or b"").hex()
    heading = printable(f"{_seconds(sample.time, context):.6f}  {topic}{half}  from {writer}  #{sample.sn}")
    if (kind := sample.qos.kind) != "write":
        key_hash = sample.qos.key_hash
        instance = f"the instance with hash {key_hash.hex()}" if key_hash else "an unknown instance"
        key = text.inline(entry.key, entry.key_type) if entry.key and entry.key_type else instance
        heading += f"  {kind} {key}"
    yield heading
    if entry.value and entry.type:
        yield from text.outline(entry.value, entry.type)
    elif entry.problem and sample.has_data:
        yield f"  not decoded: {text.inline(sample.payload, types.OCTET)}"


def _instance_lines(entries: Iterable["DecodedSample"], context: "Context", form: str) -> Iterator[str]:
    from ...packets.fields.members_instances import instances_in

    instances = sorted(instances_in(entries), key=lambda instance: instance.topic or "")
    context.settle()
    rows = [("topic", "key", "state", "samples", "writers", "first", "last")]
    for each in instances:
        state, first, last = each.state(context.system()), _seconds(each.first, context), _seconds(each.last, context)
        if form == "json":
            writers = [writer.guid.hex() for writer in each.writers if writer]
            row = {"topic": each.topic, "key": _with_numbers(each.key), "key_hash": each.key_hash, "state": state}
            yield msgspec.json.encode(
                row | {"samples": each.samples, "writers": writers, "first": first, "last": last}
            ).decode()
        else:
            counts = f"{each.samples:,}", str(len(each.writers)), f"{first:.3f}", f"{last:.3f}"
            rows.append((printable(each.topic or "?"), each.label, state, *counts))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    if len(rows) > 1:
        yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    if not instances:
        note("No sample of a topic with a key was found.")


def _with_keys(display_filter: str, keys: tuple[str, ...]) -> str:
    from ...packets.filter.syntax import quoted

    tests = []
    for name, equals, value in (key.partition("=") for key in keys):
        if not equals:
            raise InputError(f"--key {name}: write a key member and its value, as in --key id=3")
        tests.append(f"dds.key.{name.strip()} == {quoted(value)}")
    return " && ".join(
        [*tests, f"({display_filter})"] if tests and display_filter.strip() else tests or [display_filter]
    )


@click.command()
@options.form()
@options.output
@click.option("--topic", "topics", metavar="NAME", multiple=True, help="Only this topic or service.")
@click.option("--node", "nodes", metavar="NAME", multiple=True, help="Only what this ROS 2 node sends or is sent.")
@click.option("-Y", "--display-filter", metavar="FILTER", default="", help="Only the samples that match.")
@click.option("--key", "keys", metavar="MEMBER=VALUE", multiple=True, help="Only the instances with this key.")
@click.option("--instances", is_flag=True, help="List the instances and their states, and not the samples.")
@options.msg_path
@traffic_options
def command(
    traffic: Traffic,
    form: str,
    output: Path | None,
    topics: tuple[str, ...],
    nodes: tuple[str, ...],
    display_filter: str,
    keys: tuple[str, ...],
    instances: bool,
    msg_path: tuple[Path, ...],
) -> None:
    """Print each sample once, decoded, however many readers or resends there were.

    \b
    Examples:
      rtpslens echo robot.pcap --topic /cmd_vel
      rtpslens echo robot.pcap --topic /rosout -Y 'ros.msg.level >= 30' --format json
      rtpslens echo plant.pcap --msg-path plant.idl --topic Pumps --key id=3
      rtpslens echo plant.pcap --instances
      rtpslens echo -i eth0 --topic /diagnostics
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or loading NumPy starts a thread for each core
    from ...packets.fields.members import check_members
    from ...packets.fields.members_listing import decoded_samples
    from ...packets.fields.payloads import NEEDS
    from ...packets.filter.selected import Selected

    choose, shown = filter_of(_with_keys(display_filter, keys)), 0
    with ExitStack() as stack:
        file = stack.enter_context(written(output, traffic.inputs.plus(*msg_path)))
        reader = open_reader(traffic, stack, msg_path, needs={*NEEDS, *(choose.needs if choose else ())})
        context, wanted = reader.context, Selected(Selection(topics, nodes), reader.context).wants
        batches = decoded_samples(reader.matching(None), wanted, choose, form == "json", with_values=not instances)
        if instances:
            file.writelines(f"{line}\n" for line in _instance_lines(chain.from_iterable(batches), context, form))
        for entries in batches:
            shown += len(entries)
            if form == "json":
                file.write(_json_lines(entries, context))
            else:
                file.writelines(f"{line}\n" for entry in entries for line in _text_lines(entry, context))
            file.flush()
    for problem in reader.problems():
        note(f"rtpslens: {problem}")
    check_members(context)
    if not (shown or instances) and context.analysis:
        from ...report.narrow import unknown_names

        unknown = list(unknown_names(context.analysis.report(), topics, nodes))
        for text in unknown or ["No such sample is on the wire. Those in shared memory, or encrypted, cannot be seen."]:
            note(text)
