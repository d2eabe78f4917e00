"""The types of a capture's topics as IDL, with comments on where each came from and on how two sides differ."""

from collections.abc import Iterator

from ..common.selection import Selection
from ..common.terminal import printable
from ..common.wording import listed
from ..model import Endpoint, System
from ..model.matching.types import writer_type
from ..payload.comparison import differences, digest
from ..payload.idl.writer import IdlWriter
from ..payload.library import TypeLibrary, WriterType
from ..wire import entities, ros

#: How many types of a topic's writers are compared, each with as many of its readers'.
_MOST_COMPARED = 4
#: The endpoints of one topic, by their types.
Variants = dict[WriterType, list[Endpoint]]


def _variants(endpoints: list[Endpoint], library: TypeLibrary) -> Variants:
    """Return the endpoints of a topic by their types, with equal definitions as one."""
    alike: dict[object, WriterType] = {}
    found: Variants = {}
    for endpoint in endpoints:
        if known := writer_type(endpoint, library):
            identity = known.name, digest(known.definition.type) if known.definition else known.problem
            found.setdefault(alike.setdefault(identity, known), []).append(endpoint)
    return found


def _comment(text: str) -> str:
    return "// " + printable(text).rstrip("\\")  # a backslash would take the next line into the comment


def topic_lines(topic: str, variants: Variants, idl: IdlWriter) -> Iterator[str]:
    yield _comment(f"Topic {ros.ros_topic(topic) or topic}" + (f" ({topic})" if ros.ros_topic(topic) else ""))
    for known, endpoints in variants.items():
        sides = " and ".join(dict.fromkeys(f"{endpoint.kind}s" for endpoint in endpoints))
        users = f"the {sides} in {listed(endpoint.owner for endpoint in endpoints)}" if len(variants) > 1 else ""
        if known.definition is None:
            yield _comment(known.problem + (f". It is the type of {users}" if users else ""))
            continue
        lines = idl.lines(known.definition.type)
        name = idl.name(known.definition.type).removeprefix("::")
        yield _comment(f"Type {name}, from {known.definition.source}" + (f", for {users}" if users else ""))
        yield from lines
    yield from map(_comment, _differences(variants))


def _differences(variants: Variants) -> Iterator[str]:
    def side(kind: str) -> list[WriterType]:
        return [known for known, endpoints in variants.items() if any(each.kind == kind for each in endpoints)]

    for ours in side("writer")[:_MOST_COMPARED]:
        for theirs in side("reader")[:_MOST_COMPARED]:
            if ours is not theirs and ours.definition and theirs.definition:
                found = differences(ours.definition.type, theirs.definition.type)
                if found:
                    yield f"How the writers' {ours.name} differs from the readers' {theirs.name}:"
                for difference in found:
                    yield f"  {difference.text}" + (" (not assignable)" if difference.breaks else "")


def types_by_topic(system: System, selection: Selection, library: TypeLibrary) -> dict[str, Variants]:
    found = {}
    for topic, (writers, readers) in sorted(system.topics.items()):
        endpoints = [endpoint for endpoint in (*writers, *readers) if entities.is_user(endpoint.entity)]
        if endpoints and selection.has_topic(ros.topic_names(topic)):
            found[topic] = _variants(endpoints, library)
    return found
