"""What may come next in a display filter."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..packets.fields.lookup import find_field
from ..packets.fields.registry import FIELDS, Field
from ..report.records import Report
from .queries import literal

#: The values that the capture is known to have for a field.
_SEEN: dict[str, Callable[[Report], Iterable[str | None]]] = {
    "rtps.topic rtps.param.topicName": lambda report: (row.topic for row in report.endpoints),
    "rtps.type rtps.param.typeName": lambda report: (row.type for row in report.endpoints),
    "ros.topic": lambda report: (row.ros_topic for row in report.endpoints),
    "ros.type": lambda report: (row.ros_type for row in report.endpoints),
    "rtps.host rtps.dst.host": lambda report: (row.label for row in report.hosts),
    "rtps.process rtps.dst.process": lambda report: (row.label for row in report.processes),
    "rtps.participant rtps.dst.participant": lambda report: (row.name for row in report.participants),
    "rtps.node rtps.dst.node ros.node": lambda report: (n for row in report.participants for n in row.ros_nodes or ()),
    "rtps.guidPrefix rtps.guidPrefix.src rtps.guidPrefix.dst": lambda r: (row.guid_prefix for row in r.participants),
    "rtps.writer_guid": lambda report: (row.guid for row in report.endpoints if row.kind == "writer"),
    "rtps.reader_guid": lambda report: (row.guid for row in report.endpoints if row.kind == "reader"),
    "ip.addr ip.src ip.dst": lambda report: (a for row in report.hosts for a in row.addresses if ":" not in a),
}
_STRING = r'"(?:\\.|[^"\\])*'
_VALUE = re.compile(
    rf'([\w.]+)\s*(?:[=!]==?|\s(?:eq|ne|contains)\s|\sin\s*\{{(?:\s*(?:{_STRING}"|[\w.:]+)\s*,)*)\s*({_STRING}|[\w.:/]*)$'
)


class Offer(NamedTuple):
    text: str
    about: str


def _values(field: Field, report: Report | None) -> list[Offer]:
    if field.names:
        return [
            Offer(name if name.isidentifier() else literal(name), field.text(value))
            for value, name in field.names.items()
        ]
    seen = (values(report) for names, values in _SEEN.items() if report and field.name in names.split())
    texts = sorted({text for found in seen for text in found if text})
    return [Offer(literal(text) if field.type.family == "text" else text, "") for text in texts]


def offers(before: str, report: Report | None, members: Callable[[], list[str]] = list) -> tuple[int, list[Offer]]:
    """Given the text before the cursor, return where its last word starts, and what could take the word's place.

    `members` gives the names of the members of the capture's types.
    """
    if (match := _VALUE.search(before)) and (field := find_field(match[1])):
        start, every = match.start(2), _values(field, report)
    elif (match := re.search(r"(?:^|[(!&|^]|\b(?:and|or|xor|not|any|all)\s)\s*([A-Za-z_][\w.]*)$", before)) and (
        '"' not in re.sub(f'{_STRING}"', "", before)
    ):
        start, every = match.start(1), [Offer(name, FIELDS[name].label) for name in sorted(FIELDS, key=len)]
        if match[1].startswith(("ros.", "dds.")):
            every += [Offer(name, "A member") for name in members()]
    else:
        return 0, []
    word = before[start:].lstrip('"').lower()
    found = [offer for offer in every if word in offer.text.lower()]
    return start, sorted(found, key=lambda offer: not offer.text.lstrip('"').lower().startswith(word))
