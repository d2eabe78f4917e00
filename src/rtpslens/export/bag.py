"""A ROS 2 bag of the samples on the wire, and an account of those that it cannot hold."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..common.wording import counted, listed
from ..model import Endpoint, Participant
from ..model.coverage import size_of
from ..packets import Batch, Sample, distinct_samples
from ..packets.fields.names import conversations
from ..wire import entities, ros
from .bag_file import UNDEFINED, Bag, bag_at, definition, offered
from .reading import Reading

_PLAIN_CDR = (b"\0\0", b"\0\1")
_NOT_CDR = "they are not plain CDR, which is all that ROS 2 reads"
#: A bag has no place for services. Their halves become hidden topics, with types that are named as messages.
_HALVES = {"rt": "", "rq": "/_request", "rr": "/_response"}
_NAME = re.compile(r"(/[A-Za-z_]\w*)+", re.ASCII)


def _bag_topic(topic: str) -> str | None:
    name = ros.ros_topic(topic)
    return name + _HALVES[topic[:2]] if name and _NAME.fullmatch(name) else None


def _shown(endpoint: Endpoint | None) -> str:
    if endpoint and endpoint.topic:
        return _bag_topic(endpoint.topic) or endpoint.topic
    return f"writer {endpoint.guid.hex()}" if endpoint else "an unknown writer"


class _Recorder:
    def __init__(self, reading: Reading) -> None:
        self.reading, self.reader = reading, reading.reader({"names", "samples"})
        self.system = reading.analysis.system()
        self.channels: dict[tuple[str, str], int] = {}
        self.stores: dict[str, Any] = {}
        """For each type: the store whose definition is in the bag."""
        self.routes: dict[Endpoint | None, int | str] = {None: "their writer's announcement is not in the capture"}
        """A channel, or why there is none."""
        self.tally: dict[tuple[Participant | None, int, Endpoint | None, int | str], int] = defaultdict(int)
        """Whole samples, by their writer and their route."""
        self.doubts: dict[str, list[str]] = defaultdict(list)
        self.domains: dict[str, set[int | None]] = defaultdict(set)
        self.chosen: set[Endpoint | None] = set()
        """The writers in the frames that were asked for."""

    def batches(self) -> Iterator[Batch]:
        for batch in self.reader.matching(self.reading.choose):
            talks = filter(self.reading.wants, conversations(batch)[1])
            self.chosen.update(
                talk.writer_participant.endpoints.get(talk.writer_id) for talk in talks if talk.writer_participant
            )
            yield batch.only(self.reading.wanted_frames(batch)) if self.reading.is_narrowed else batch

    def record(self, bag: Bag) -> None:
        put, routes, tally, talk, wanted = bag.storage.put, self.routes, self.tally, None, False
        for sample in distinct_samples(self.batches()):
            if sample.conversation is not talk:
                wanted = self.reading.wants(talk := sample.conversation)
            if not wanted:
                continue
            route = routes.get(talk.endpoint) or self.route(bag, sample)
            if isinstance(route, int):
                if sample.payload[:2] in _PLAIN_CDR:
                    logged = max(sample.time, 0)
                    put(route, sample.sn, logged, sample.source_time or logged, sample.message)
                else:
                    route = _NOT_CDR
            tally[talk.writer_participant, talk.writer_id, talk.endpoint, route] += 1

    def route(self, bag: Bag, sample: Sample) -> int | str:
        """Decided by a writer's first sample."""
        endpoint = sample.conversation.endpoint
        assert endpoint and endpoint.topic is not None
        topic, name = _bag_topic(endpoint.topic), ros.ros_type(endpoint.type or "")
        if not topic or not name:
            self.routes[endpoint] = "they are not of a ROS 2 topic and type"
            return self.routes[endpoint]
        if sample.payload[:2] not in _PLAIN_CDR:
            return _NOT_CDR
        decoded = self.reader.context.types.decode(name, sample.message)
        store = self.stores.setdefault(name, None if isinstance(decoded, str) else decoded[1])
        text = definition(store, name) if store else UNDEFINED
        if isinstance(decoded, str):
            self.doubts[decoded].append(topic)
        elif text != definition(decoded[1], name):
            self.doubts[f"writers differ on what {name} is, and a bag has one definition"].append(topic)
        if (topic, name) not in self.channels:
            writers = [w for w in self.system.topics[endpoint.topic][0] if w.type == endpoint.type]
            profiles = dict.fromkeys(offered(writer.qos) for writer in writers if writer.qos)
            announced = ros.user_data_fields(endpoint.data.user_data if endpoint.data else b"").get("typehash", "")
            self.channels[topic, name] = bag.channel(
                topic, name.replace("/srv/", "/msg/"), text, list(profiles), announced
            )
        self.domains[topic].add(endpoint.participant.domain)
        self.routes[endpoint] = self.channels[topic, name]
        return self.routes[endpoint]

    def left_out(self) -> dict[str, Counter[str]]:
        """For each cause, the samples of each topic."""
        causes: dict[str, Counter[str]] = defaultdict(Counter)
        whole: Counter[Endpoint | None] = Counter()
        for (participant, entity, endpoint, route), count in self.tally.items():
            whole[writer := participant.endpoints.get(entity) if participant else None] += count
            if isinstance(route, str):
                causes[route][_shown(endpoint or writer)] += count
        for writer in self.system.endpoints:
            stream = writer.writer_state if writer in self.chosen and entities.is_user(writer.entity) else None
            if stream and (seen := stream.seen.spans()):
                name = _shown(writer)
                causes["the capture holds only part of each"][name] += size_of(seen) - size_of(stream.complete.spans())
                causes["their numbers are missing from the capture"][name] += seen[-1][1] - seen[0][0] - size_of(seen)
                if not self.reading.choose and not self.reading.nodes:
                    causes["they could not be put together"][name] += max(stream.samples - whole[writer], 0)
        return causes

    def silent(self) -> list[str]:
        """Topics that have writers and no sample. Services are not listed: most are never called."""
        return [
            topic.ros_name or topic.name
            for topic in (() if self.reading.choose else self.reading.report.topics)
            if topic.writers
            and not topic.name.startswith(("rq/", "rr/"))
            and not any(
                writer.writer_state and writer.writer_state.seen.spans() for writer in self.system.topics[topic.name][0]
            )
        ]

    def notes(self, messages: int) -> Iterator[str]:
        yield f"{counted(messages, 'message')} on {counted(len({topic for topic, _ in self.channels}), 'topic')}"
        for why, counts in self.left_out().items():
            if total := sum(counts.values()):
                names = ", ".join(f"{name} ({count:,})" for name, count in (+counts).most_common())
                yield f"left out: {counted(total, 'sample')}, as {why}: {names}"
        if silent := self.silent():
            why = "no sample is readable on the wire (idle, no reader, shared memory or encryption)"
            yield f"left out: {counted(len(silent), 'topic')}, as {why}: {', '.join(silent)}"
        for why, topics in self.doubts.items():
            yield f"{listed(sorted(set(topics)))} can be played, but not shown: {why}"
        for topic, domains in self.domains.items():
            if len(known := sorted(domain for domain in domains if domain is not None)) > 1:
                yield f"{topic} mixes domains {listed(map(str, known))}; choose one with -Y 'rtps.domain == {known[0]}'"


def write_bag(reading: Reading, draft: Path, name: str) -> list[str]:
    """`name` is the bag's own, without its ending."""
    recorder = _Recorder(reading)
    with bag_at(draft, name) as bag:
        recorder.record(bag)
    return list(recorder.notes(sum(bag.counts.values())))
