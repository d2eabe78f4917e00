"""Keeps the samples that a capture needs to stand alone, if it begins after they were sent.

They are the announcements of participants and endpoints, ROS 2's lists of nodes, the descriptions of types, and the
latest samples of transient-local writers.
"""

from collections.abc import Hashable, Iterable, Iterator
from functools import partial
from itertools import chain

from ... import scan
from ...capture.replay import Replayed
from ...wire import PortMapping, entities, ros
from ...wire.type_information import LOOKUP_REPLY_WRITERS
from ..basics.asker import is_asker
from ..basics.participants import SECOND, Endpoint, Participant
from ..identity.domains import domain_of
from .tracker import Tracker

#: A participant that has been silent for this long is left out, even if its lease is longer.
LONGEST_SILENCE = 200 * SECOND
#: The bytes that are kept of all latched samples, and of all types. Past that, the oldest are dropped.
MAX_LATCHED_BYTES = 16 << 20
MAX_TYPE_BYTES = 4 << 20
#: What Python spends on holding one sample, beside its payload.
SAMPLE_OVERHEAD = 600
#: A keyed writer that sends no key hashes may hold any number of instances, so this many of its samples are kept.
UNHASHED_SAMPLES = 64
#: A sample with more inline QoS would not fit a datagram.
MAX_INLINE_QOS = 4096


class _Shelf:
    """Samples by key, within a budget of bytes."""

    def __init__(self, budget: int) -> None:
        self.samples: dict[Hashable, tuple[Participant | Endpoint, scan.Sample]] = {}
        self._room = budget

    def remove(self, key: Hashable) -> None:
        if removed := self.samples.pop(key, None):
            self._room += removed[1].size + SAMPLE_OVERHEAD

    def put(self, key: Hashable, owner: Participant | Endpoint, sample: scan.Sample) -> None:
        self.remove(key)
        self.samples[key] = owner, sample
        self._room -= sample.size + SAMPLE_OVERHEAD
        while self._room < 0:
            self.remove(next(iter(self.samples)))


def _is_latched(writer: Endpoint) -> bool:
    """Whether a late reader gets the writer's earlier samples as state. Logs and the ends of goals are only history."""
    is_history = writer.topic == ros.LOG_TOPIC or ros.action_name(writer.topic)
    return bool(writer.qos and writer.qos.durability != "volatile" and not is_history)


class Archive:
    """Follows a tracker, which `scanner` feeds, from its first frame."""

    def __init__(self, tracker: Tracker, scanner: scan.Scanner, mapping: PortMapping) -> None:
        self._tracker, self._scanner, self._mapping = tracker, scanner, mapping
        self._announcements: dict[Participant | Endpoint, scan.Sample] = {}
        self._latched, self._types = _Shelf(MAX_LATCHED_BYTES), _Shelf(MAX_TYPE_BYTES)
        self.revision = 0
        """A counter that grows with each announcement."""
        tracker.on_announcement, tracker.ros.on_graph = self._announced, self._graph
        tracker.subscribe(self._consumer)

    def _announced(self, subject: Participant | Endpoint, sample: scan.Sample) -> None:
        if sample.writer in LOOKUP_REPLY_WRITERS:
            self._types.put(sample.payload[28:], subject, sample)  # the request's identity comes first
        elif sample.whole:
            self._announcements[subject] = sample
            self.revision += 1

    def _graph(self, sender: Participant, sample: scan.Sample) -> None:
        self._keep_latest((sender, ros.graph_prefix(sample.payload)), sender, sample)

    def _consumer(self, writer: Endpoint) -> scan.SampleConsumer | None:
        if ros.ros_type(writer.type or "") == ros.TYPE_DESCRIPTION_REPLY:
            return scan.SampleCallback(lambda sample: self._types.put(sample.payload, writer, sample))
        if _is_latched(writer) and writer.topic != ros.GRAPH_TOPIC:
            return scan.SampleCallback(partial(self._latch, writer), MAX_LATCHED_BYTES // 2)
        return None

    def _latch(self, writer: Endpoint, sample: scan.Sample) -> None:
        instance = (sample.qos.key_hash or sample.sn % UNHASHED_SAMPLES) if entities.is_keyed(writer.entity) else None
        self._keep_latest((writer, instance), writer, sample)

    def _keep_latest(self, key: Hashable, owner: Participant | Endpoint, sample: scan.Sample) -> None:
        earlier = self._latched.samples.get(key)
        if earlier and earlier[1].sn > sample.sn:
            return
        if sample.whole and sample.qos.kind == "write":
            self._latched.put(key, owner, sample)
        else:
            self._latched.remove(key)

    def share(self, replayed: Iterable[Replayed]) -> None:
        """Hold the announcements that were just replayed to this tracker, in place of copies of them."""
        originals = {(each.sender, each.sample.sn): each.sample for each in replayed}
        for subject, copy in self._announcements.items():
            original = originals.get((copy.guid, copy.sn))
            if original and original.payload == copy.payload:
                self._announcements[subject] = original

    def is_running(self, participant: Participant, time: int) -> bool:
        """Whether one of the tracker's participants had come, and had neither left nor let its lease run out."""
        if participant.seen.time > time or is_asker(participant):
            return False
        if participant.disposed:
            return participant.disposed.time >= time
        if self._tracker.by_prefix.get(participant.prefix, [participant])[-1] is not participant:
            return participant.last.time >= time
        announcement = self._announcements.get(participant)
        if announcement and not announcement.guid.startswith(participant.prefix):
            return True  # only a Discovery Server speaks for it, and that will also tell of its end
        return not self._has_expired(participant, time)

    def _has_expired(self, participant: Participant, time: int) -> bool:
        """Whether a lease has run out.

        The longest time without any frame does not count, since it may be a step of the clock.
        """
        last, lease = participant.last.time, min(participant.lease or LONGEST_SILENCE, LONGEST_SILENCE)
        if (silence := min(time, self._scanner.now) - last) <= lease:
            return False
        holes = (length for start, length in self._scanner.quiet_times() if last <= start < time)
        return silence - max(holes, default=0) > lease

    def samples(self, time: int) -> Iterator[Replayed]:
        """Yield what a capture that begins at this time lacks of the participants that were running then."""
        running = [participant for participant in self._tracker.participants if self.is_running(participant, time)]
        ports = {participant.prefix: self._port(participant) for participant in running}
        endpoints = [
            endpoint
            for participant in running
            for endpoint in participant.endpoints.values()
            if endpoint.seen.time <= time and not (endpoint.removed and endpoint.removed.time < time)
        ]
        subjects: dict[Participant | Endpoint, None] = dict.fromkeys(chain(running, endpoints))
        announcements = (self._announcements[subject] for subject in subjects if subject in self._announcements)
        latched = (sample for owner, sample in self._latched.samples.values() if owner in subjects)
        sent = [(sample, sample.guid) for sample in chain(announcements, (s for s in latched if s.time <= time))]
        for sample, sender in chain(sent, self._type_samples(subjects, time)):
            if sender[:12] in ports and len(sample.qos.content) <= MAX_INLINE_QOS:
                yield Replayed(sample, sender, ports[sender[:12]])

    def _type_samples(
        self, subjects: dict[Participant | Endpoint, None], time: int
    ) -> Iterator[tuple[scan.Sample, bytes]]:
        """Return samples that describe types.

        A type is still needed after the participant that described it has left, so another participant of the same
        kind repeats the description.
        """

        def kind(subject: Participant | Endpoint) -> Hashable:
            if isinstance(subject, Participant):
                return subject.vendor_id
            return subject.participant.vendor_id, subject.kind, subject.type

        stand_ins = {kind(subject): subject for subject in subjects}
        for owner, sample in self._types.samples.values():
            sender = owner if owner in subjects else stand_ins.get(kind(owner))
            if sender and sample.whole and sample.time <= time:
                is_endpoint = isinstance(sender, Endpoint)
                yield sample, sender.guid if is_endpoint else entities.guid_of(sender.prefix, sample.writer)  # type: ignore[union-attr]

    def _port(self, participant: Participant) -> int:
        domain = domain_of(participant, (), self._mapping) or 0
        return self._mapping.port("discovery_multicast", domain) & 0xFFFF
