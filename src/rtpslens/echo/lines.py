"""Samples and instances as text, and as lines of JSON."""

from collections.abc import Iterator
from typing import Any

import msgspec

from ..common.terminal import printable
from ..packets.context import Context
from ..packets.fields.names import Conversation
from ..payload import text, types
from ..payload.keys import canonical
from ..wire import ros
from .instances import Instance
from .samples import DecodedSample


class Sample(msgspec.Struct, omit_defaults=True, gc=False):
    """A sample, as `read_samples` yields it and `echo --format json` prints it. docs/types.md explains the fields."""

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


def _seconds(time: int, context: Context) -> float:
    return (time - context.began) / 1e9


def _with_numbers(key: dict[str, Any] | None) -> Any:
    """A key that came from a dispose holds octets as bytes, and JSON has them as numbers."""
    return key and msgspec.Raw(canonical(key).encode())


def sample_records(entries: list[DecodedSample], context: Context, for_json: bool = False) -> list[Sample]:
    lines = []
    for entry in entries:
        sample, talk = entry.sample, entry.sample.conversation
        line = Sample(
            _seconds(sample.time, context),
            talk.topic,
            talk.writer_guid.hex() if talk.writer_guid else None,
            sample.sn,
            sample.qos.kind,
            _with_numbers(entry.key) if for_json and not sample.has_data else entry.key,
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
    return lines


def json_lines(entries: list[DecodedSample], context: Context) -> str:
    return msgspec.json.Encoder().encode_lines(sample_records(entries, context, for_json=True)).decode()


def _topic_and_writer(_: Context, talk: Conversation) -> str:
    topic = ros.ros_topic(talk.topic or "") or talk.topic or "(unknown topic)"
    half = " request" if ros.is_request(talk.topic) else " response" if ros.is_reply(talk.topic) else ""
    endpoint = talk.endpoint  # which is the reader, if the writer's announcement is not in the capture
    writer = endpoint.owner if endpoint and endpoint.kind == "writer" else (talk.writer_guid or b"").hex()
    return printable(f"{topic}{half}  from {writer}")


def _content(entry: DecodedSample) -> str:
    """Return what follows a sample's number: the rest of its first line, and the lines of its members."""
    sample, change = entry.sample, ""
    if (kind := sample.qos.kind) != "write":
        key_hash = sample.qos.key_hash
        instance = f"the instance with hash {key_hash.hex()}" if key_hash else "an unknown instance"
        key = text.inline(entry.key, entry.key_type) if entry.key and entry.key_type else instance
        change = f"  {kind} {key}"
    if entry.value and entry.type:
        return change + text.outline(entry.value, entry.type)
    if entry.problem and sample.has_data:
        return f"{change}\n  not decoded: {text.inline(sample.payload, types.OCTET)}"
    return change


def text_lines(entries: list[DecodedSample], context: Context) -> str:
    headings = context.each(_topic_and_writer, [entry.sample.conversation for entry in entries])
    return "".join(
        f"{_seconds(entry.sample.time, context):.6f}  {heading}  #{entry.sample.sn}{_content(entry)}\n"
        for entry, heading in zip(entries, headings, strict=True)
    )


def instance_json_lines(instances: list[Instance], context: Context) -> Iterator[str]:
    for instance in instances:
        row = {
            "topic": instance.topic,
            "key": _with_numbers(instance.key),
            "key_hash": instance.key_hash,
            "state": instance.state(context.roster()),
            "samples": instance.samples,
            "writers": [writer.guid.hex() for writer in instance.writers if writer],
            "first": _seconds(instance.first, context),
            "last": _seconds(instance.last, context),
        }
        yield msgspec.json.encode(row).decode()


def instance_table(instances: list[Instance], context: Context) -> Iterator[str]:
    rows: list[tuple[str, ...]] = [("topic", "key", "state", "samples", "writers", "first", "last")]
    for instance in instances:
        counts = f"{instance.samples:,}", str(len(instance.writers))
        times = (f"{_seconds(time, context):.3f}" for time in (instance.first, instance.last))
        rows.append(
            (printable(instance.topic or "?"), instance.label, instance.state(context.roster()), *counts, *times)
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
