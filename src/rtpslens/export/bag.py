"""A ROS 2 bag of the samples on the wire, and an account of those that it cannot hold."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path

from ..common.selection import Selection
from ..common.wording import counted, listed
from ..errors import InputError
from ..model import Endpoint, Participant
from ..model.basics.spans import size_of
from ..model.matching.types import type_hash, writer_type
from ..packets import Batch, Sample, distinct_samples
from ..packets.fields.names import conversations
from ..payload.cdr import Misfit
from ..payload.encapsulation import decompressed
from ..payload.idl.writer import IdlWriter
from ..payload.library import WriterType
from ..payload.ros.interfaces import message_text
from ..payload.types import Definition, Struct
from ..wire import entities, ros
from .bag_file import Bag, Schema
from .reading import Reading

_PLAIN_CDR = (b"\0\0", b"\0\1")
_NOT_CDR = "they are not plain CDR, which is all that ROS 2 reads"
#: rosbags refuses a whole file for one schema that ROS 2 could not have.
_NOT_BESIDE_ROS = "they are plain DDS, which needs a file of its own; choose them with --topic"
_MISALIGNED = "their service header leaves their members unaligned"
#: `ros2 bag record -a` leaves these out too. The `mcap` library refuses the names of their types.
_HIDDEN = "they belong to an action or to a service's introspection; name it with --topic to keep them"
_HIDDEN_PART = re.compile(r"/_action/|/_service_event$")
_NAME = re.compile(r"(/[A-Za-z_]\w*)+", re.ASCII)


def _bag_topic(topic: str) -> str | None:
    """Return a topic's name in the bag.

    A bag cannot hold services, so their requests and replies become hidden topics.
    """
    name = ros.ros_topic(topic)
    half = "/_request" if ros.is_request(topic) else "/_response" if ros.is_reply(topic) else ""
    return name + half if name and _NAME.fullmatch(name) else None


def _shown(endpoint: Endpoint | None) -> str:
    if endpoint and endpoint.topic:
        return _bag_topic(endpoint.topic) or endpoint.topic
    return f"writer {endpoint.guid.hex()}" if endpoint else "an unknown writer"


@lru_cache(maxsize=1024)
def _schema(name: str, is_ros: bool, definition: Definition | None) -> Schema:
    if not is_ros and definition:
        idl = IdlWriter()
        text = "".join(f"{line}\n" for line in idl.lines(definition.type))
        return Schema(idl.name(definition.type).removeprefix("::"), "omgidl", text)
    name = name.replace("/srv/", "/msg/")  # a `ros2msg` schema can name only messages
    lines = message_text(definition.type) if definition and isinstance(definition.type, Struct) else None
    return Schema(name) if lines is None else Schema(name, "ros2msg", lines)


class _Recorder:
    def __init__(self, reading: Reading, bag: Bag) -> None:
        self.reading, self.bag, self.reader = reading, bag, reading.reader({"names", "samples"})
        self.system = reading.analysis.system()
        self.channels: dict[tuple[str, str], int] = {}
        self.plain_channels: set[int] = set()
        """The channels of topics that are not ROS 2 topics. These may hold any kind of CDR."""
        self.schemas: dict[str, Schema] = {}
        self.routes: dict[Endpoint | None, int | str] = {None: "their writer's announcement is not in the capture"}
        """For each writer: its channel, or why it has none."""
        self.tally: dict[tuple[Participant | None, int, Endpoint | None, int | str], int] = defaultdict(int)
        """Whole samples, by their writer and their route."""
        self.doubts: dict[str, list[str]] = defaultdict(list)
        self.domains: dict[str, set[int | None]] = defaultdict(set)
        self.chosen: set[bytes | None] = set()
        """The GUIDs of the writers in the frames that were asked for."""

    @cached_property
    def topics(self) -> dict[str, bool]:
        """The selected topics that have writers, and whether any of those sent a sample."""
        selected = {row.name for row in self.reading.report.topics} if self.reading.is_narrowed else self.system.topics
        return {
            name: any(writer.writer_state and writer.writer_state.seen.count for writer in writers)
            for name, (writers, _) in sorted(self.system.topics.items())
            if writers and name in selected
        }

    @cached_property
    def holds_ros(self) -> bool:
        return any(sent and _bag_topic(name) for name, sent in self.topics.items())

    def is_hidden(self, topic: str) -> bool:
        """A wide pattern such as `/robot/*` does not ask for a hidden topic."""
        naming = Selection([each for each in self.reading.topics if "*" not in each or "/_" in each])
        return bool(_HIDDEN_PART.search(topic)) and not (naming and naming.has_topic(ros.topic_names(topic)))

    def batches(self) -> Iterator[Batch]:
        for batch in self.reader.matching(self.reading.choose):
            _, talks, _ = conversations(batch)
            self.chosen.update(talk.writer_guid for talk in talks if self.reading.wants(talk))
            yield batch

    def record(self) -> None:
        put, routes, tally = self.bag.put, self.routes, self.tally
        for sample in distinct_samples(self.batches(), self.reading.wants):
            talk = sample.conversation
            route = routes.get(talk.endpoint) or self.route(sample)
            if isinstance(route, int):
                try:
                    if route not in self.plain_channels and sample.payload[:2] not in _PLAIN_CDR:
                        raise Misfit(_NOT_CDR)
                    logged = max(sample.time, 0)
                    put(route, sample.sn, logged, sample.source_time or logged, decompressed(sample.message))
                except Misfit as misfit:
                    route = str(misfit)
            tally[talk.writer_participant, talk.writer_id, talk.endpoint, route] += 1

    def route(self, sample: Sample) -> int | str:
        """Decide from a writer's first sample which channel its samples go to."""
        writer = sample.conversation.endpoint
        known = writer_type(writer, self.reader.context.types)
        assert writer and writer.topic is not None and known
        if self.is_hidden(writer.topic):
            self.routes[writer] = _HIDDEN
            return _HIDDEN
        if known.is_ros and sample.payload[:2] not in _PLAIN_CDR:
            return _NOT_CDR
        self.routes[writer] = self.channel(writer, writer.topic, known, sample)
        return self.routes[writer]

    def channel(self, writer: Endpoint, wire_topic: str, known: WriterType, sample: Sample) -> int | str:
        topic = (known.is_ros and _bag_topic(wire_topic)) or wire_topic
        is_ros, problem = topic != wire_topic, None
        try:
            value = known.decode(sample.payload, skip=sample.header_size)
        except Misfit as misfit:
            problem = str(misfit)
        if not is_ros and (problem or known.is_ros):
            return "they are not of a ROS 2 topic and type" + (f", and {problem}" if problem else "")
        if not is_ros and self.holds_ros:
            return _NOT_BESIDE_ROS
        if sample.header_size % 8 and (problem or not _decodes_to(known, sample.message, value)):
            return _MISALIGNED
        own = _schema(known.name, is_ros, None if problem else known.definition)
        schema = self.schemas.setdefault(own.name, own) if is_ros else own
        if problem or own != schema:
            self.doubts[problem or f"writers differ on what {known.name} is, and a bag has one definition"].append(
                topic
            )
        identity = topic, schema.name if is_ros else schema.text
        if identity not in self.channels:
            writers, _ = self.system.topics[wire_topic]
            offers = [other.qos for other in writers if other.qos and other.type == writer.type]
            self.channels[identity] = self.bag.channel(topic, schema, offers, type_hash(writer) or "")
        if not is_ros:
            self.plain_channels.add(self.channels[identity])
        self.domains[topic].add(writer.participant.domain)
        return self.channels[identity]

    def left_out(self) -> dict[str, Counter[str]]:
        """Count the samples that the bag lacks, by cause and then by topic."""
        causes: dict[str, Counter[str]] = defaultdict(Counter)
        whole: Counter[Endpoint | None] = Counter()
        for (participant, entity, endpoint, route), count in self.tally.items():
            whole[writer := participant.endpoints.get(entity) if participant else None] += count
            if isinstance(route, str):
                causes[route][_shown(endpoint or writer)] += count
        for writer in self.system.endpoints:
            state = writer.writer_state if writer.guid in self.chosen and entities.is_user(writer.entity) else None
            if state and (seen := state.seen.spans()):
                name, (first, _), (_, end) = _shown(writer), seen[0], seen[-1]
                causes["the capture holds only part of each"][name] += size_of(seen) - size_of(state.complete.spans())
                causes["their numbers are missing from the capture"][name] += end - first - size_of(seen)
                if not (self.reading.choose or self.reader.span) and not self.reading.nodes:
                    held = state.samples - (0 if state.missed is None else state.missed.count)
                    causes["they could not be put together"][name] += max(held - whole[writer], 0)
        return causes

    def silent(self) -> list[str]:
        """Return the topics that have writers and no sample. Services are not listed: most are never called."""
        if self.reading.choose or self.reader.span:
            return []
        return [
            ros.ros_topic(name) or name
            for name, sent in self.topics.items()
            if not (sent or ros.is_service(name) or self.is_hidden(name))
        ]

    def notes(self) -> Iterator[str]:
        topics = {topic for topic, _ in self.channels}
        yield f"{counted(self.bag.counts.total(), 'message')} on {counted(len(topics), 'topic')}"
        for why, counts in self.left_out().items():
            if total := sum(counts.values()):
                names = ", ".join(f"{name} ({count:,})" for name, count in (+counts).most_common())
                yield f"left out: {counted(total, 'sample')}, as {why}: {names}"
        if silent := self.silent():
            why = "no sample is readable on the wire (idle, no reader, shared memory or encryption)"
            yield f"left out: {counted(len(silent), 'topic')}, as {why}: {', '.join(silent)}"
        for why, doubted in self.doubts.items():
            yield f"{listed(sorted(set(doubted)))} can be played, but not shown: {why}"
        for topic, domains in self.domains.items():
            if len(known := sorted(domain for domain in domains if domain is not None)) > 1:
                yield f"{topic} mixes domains {listed(map(str, known))}; choose one with -Y 'rtps.domain == {known[0]}'"


def _decodes_to(known: WriterType, payload: bytes, value: object) -> bool:
    try:
        return known.decode(payload) == value
    except Misfit:
        return False


def write_bag(reading: Reading, draft: Path, name: str) -> list[str]:
    """`name` is the bag's own, without its ending."""
    if not draft.is_file():
        raise InputError(f"cannot write {draft}: a bag must be a plain file")
    with draft.open("wb") as file:
        recorder = _Recorder(reading, Bag(file, f"{name}.mcap"))
        recorder.record()
        recorder.bag.finish()
    return list(recorder.notes())
