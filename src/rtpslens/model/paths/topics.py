"""Each topic in each domain: its paths, and the status that follows from them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from itertools import islice
from operator import attrgetter

from msgspec.structs import replace

from ...common.wording import listed
from ...wire import ros
from ..basics.participants import SECOND, Endpoint, Participant, concurrent
from ..breaks.base import announcements
from ..breaks.pairs import pair_breaks
from ..breaks.presence import presence_breaks
from ..breaks.shared_memory import barrier, shm_owners
from ..delivery.deliveries import Delivery
from ..delivery.losses import is_latched
from ..matching.pairings import Pairing
from ..observations import Observations
from .path import SAME_HOST, UNSEEN, Path
from .receive import judge_by_neighbours
from .stages import judge_path
from .use import unsent_history

#: The obstacles by which users keep endpoints apart on purpose.
SEPARATIONS = frozenset(("domain", "partition"))
_DIFFERENCES = {"qos": "QoS", "type-id": "the definition of the type", "announcement": "the parameters that they know"}


class Topic:
    """The endpoints of one name that share a domain. A Discovery Server joins its clients' domains into one."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.writers: list[Endpoint] = []
        self.readers: list[Endpoint] = []
        self.pairings: list[Pairing] = []
        """The pairings of its readers. Their writers are in another domain only if the topic has no writer here."""
        self.paths: list[Path] = []

    @property
    def domains(self) -> list[int]:
        domains = (endpoint.participant.domain for endpoint in (*self.writers, *self.readers))
        return sorted({domain for domain in domains if domain is not None})

    @cached_property
    def statuses(self) -> dict[Path, str]:
        """The status that each path gives to the topic.

        A path that has ended only degrades the topic, if another path has taken its place.
        """
        statuses = {path: path.status for path in self.paths}
        flowing = [path for path, status in statuses.items() if status in ("ok", "degraded") and path.delivery]
        ended = [path for path, status in statuses.items() if status in ("failed", "stopped")]
        if flowing and ended:
            latest = max(
                (last.time for path in flowing if path.delivery and (last := path.delivery.last_data)), default=0
            )
            newest = max(path.reader.seen.time for path in flowing)
            for path in ended:
                assert path.worst
                is_replaced = path.worst.stage != "match" and _fell_silent_before(path.reader.participant, newest)
                if is_replaced or (statuses[path] == "stopped" and latest > path.worst.start + SECOND):
                    statuses[path] = "degraded"
        return statuses

    @cached_property
    def deciding(self) -> Path | None:
        """The path that gives the topic its status. One that the capture cannot see counts only if no other does."""
        if len(self.paths) < 2:
            return self.paths[0] if self.paths else None
        carries = any(writer.writer_state and writer.writer_state.seen.count for writer in self.writers)
        order = [
            "failed",
            "stopped",
            "doubted",
            "degraded",
            "ok",
            *(("unknown", "idle") if carries else ("idle", "unknown")),
        ]

        def rank(path: Path) -> int:
            status = self.statuses[path]
            return order.index("doubted" if status == "unknown" and (path.worst or path.hides_loss) else status)

        return min(self.paths, key=rank, default=None)


def _fell_silent_before(participant: Participant, time: int) -> bool:
    return not participant.disposed and participant.last.time < time


def _may_be_together(writer: Endpoint, reader: Endpoint) -> bool:
    """Captures that share no packet have no common clock. Only a break between the two can then pair them."""
    return writer.together(reader) or writer.participant.clock != reader.participant.clock


def _split(name: str, endpoints: list[Endpoint]) -> dict[Endpoint, Topic]:
    """Give each endpoint its topic. One whose domain is not known joins the others, if they are all in one."""
    served = {endpoint.participant.domain for endpoint in endpoints if endpoint.participant.uses_server}
    keys = {e: "server" if e.participant.domain in served else e.participant.domain for e in endpoints}
    known = set(keys.values()) - {None}
    default = known.pop() if len(known) == 1 else None
    topics: dict[Hashable, Topic] = defaultdict(lambda: Topic(name))
    topic_of = {endpoint: topics[default if key is None else key] for endpoint, key in keys.items()}
    for endpoint, topic in topic_of.items():
        (topic.writers if endpoint.kind == "writer" else topic.readers).append(endpoint)
    return topic_of


class Paths:
    """Every path of a system, and the topics that they make up.

    A pair has a path of its own if its participants are in touch, or if a break keeps them apart. The others share one
    for each kind of pair, so the number of paths follows the traffic, and not the product of writers and readers.
    """

    def __init__(self, system: Observations) -> None:
        self._system, self._deliveries = system, system.deliveries
        self.topics: list[Topic] = []
        self._topic_of: dict[Endpoint, Topic] = {}
        for name, (writers, readers) in sorted(self._system.topics.items()):
            self.topics += self._topics_named(name, [*writers, *readers], system.pairings[name])
        self.all = [path for topic in self.topics for path in topic.paths]
        self._add_unannounced()
        if any(path.stall for path in self.all):
            for paths in self.between.values():
                judge_by_neighbours(paths)

    def topic_of(self, endpoint: Endpoint) -> Topic:
        """Return the topic of an endpoint whose announcement the capture holds."""
        return self._topic_of[endpoint]

    def of(self, endpoint: Endpoint) -> list[Path]:
        """Return the paths of an endpoint whose announcement the capture holds."""
        return [path for path in self._topic_of[endpoint].paths if endpoint in path.writers or endpoint in path.readers]

    def _topics_named(self, name: str, endpoints: list[Endpoint], pairings: list[Pairing]) -> list[Topic]:
        topic_of = _split(name, endpoints)
        self._topic_of.update(topic_of)
        topics = list(dict.fromkeys(topic_of.values()))
        for pairing in pairings:
            topic = topic_of[pairing.readers[0]]
            if topic_of[pairing.writers[0]] is topic:
                topic.pairings.append(pairing)
                topic.paths += self._paths_of(pairing)
            elif not topic.writers:
                topic.pairings.append(pairing)
        for topic in topics:
            topic.paths += self._separated(topic)
        return sorted(topics, key=attrgetter("domains")) if len(topics) > 1 else topics

    def _add_unannounced(self) -> None:
        """Add the pairs that only the reader's ACKNACKs show."""
        judged = {path.delivery for path in self.all}
        for writer, deliveries in list(self._deliveries.items()):
            for reader, delivery in deliveries.items():
                is_known = writer.topic and reader.topic and not delivery.is_answered
                if delivery.proxy and delivery not in judged and not is_known:
                    self.all.append(path := judge_path(self._system, writer, reader, delivery, False))
                    if topic := self._topic_of.get(writer) or self._topic_of.get(reader):
                        topic.paths.append(path)

    @cached_property
    def between(self) -> dict[tuple[Participant, Participant], list[Path]]:
        """The paths that have traffic, by the participants of their writer and their reader."""
        paths = defaultdict(list)
        for path in self.all:
            if path.delivery:
                paths[path.writer.participant, path.reader.participant].append(path)
        return paths

    def _paths_of(self, pairing: Pairing) -> Iterator[Path]:
        is_match = pairing.obstacles == ()
        readers: dict[Participant, list[Endpoint]] = defaultdict(list)
        for reader in pairing.readers:
            readers[reader.participant].append(reader)
        members, paired = set(pairing.readers), set[tuple[Endpoint, Endpoint]]()
        late = [reader for reader in pairing.readers if not reader.is_reliable and is_latched(reader)]
        for writer in pairing.writers:
            deliveries = self._deliveries.get(writer, {})
            for reader in deliveries if len(deliveries) < len(members) else pairing.readers:
                delivery = deliveries.get(reader) if reader in members else None
                if delivery and (not pairing.obstacles or _both_matched(delivery)) and _overlap(delivery):
                    paired.add((writer, reader))
                    yield judge_path(self._system, writer, reader, delivery, is_match)
            if is_match:
                unfed = (reader for reader in late if unsent_history(self._system, writer, reader))
                for reader in (*self._in_touch(writer.participant, readers), *self._outlived(writer, readers), *unfed):
                    if reader not in deliveries and _may_be_together(writer, reader) and (writer, reader) not in paired:
                        paired.add((writer, reader))
                        yield judge_path(self._system, writer, reader, None, True)
        if pairing.obstacles and not paired and SEPARATIONS.isdisjoint(pairing.obstacles):
            yield from _mismatch(pairing)
        elif not pairing.obstacles and len(paired) < len(pairing.writers) * len(pairing.readers):
            yield self._rest(pairing, paired)

    def _in_touch(self, participant: Participant, readers: dict[Participant, list[Endpoint]]) -> Iterator[Endpoint]:
        """Yield the readers on other hosts that a participant has sent to, and for each of its breaks the readers of
        one participant behind it.
        """
        named = self._system.named.get(participant, {})
        peers = [
            peer
            for peer in (named if len(named) < len(readers) else readers)
            if peer in named and peer in readers and self._system.remote(participant, peer)
        ]
        for at, others in self._system.once(pair_breaks).cut_off.get(participant, ()):
            if not at.doubt:
                peers += islice((peer for peer in readers if peer in others and peer not in peers), 1)
        if participant in self._system.once(shm_owners):
            peers += (peer for peer in readers if self._system.once(barrier, participant, peer))
        for peer in peers:
            yield from readers[peer]

    @cached_property
    def _gone(self) -> list[Participant]:
        """The participants that fell silent for good, with no goodbye."""
        system = self._system
        return [each for each in system.participants if any(not at.end for at in system.once(presence_breaks, each))]

    def _outlived(self, writer: Endpoint, readers: dict[Participant, list[Endpoint]]) -> Iterator[Endpoint]:
        """Yield the readers of one participant on the writer's host that died while the writer went on.

        Shared memory may hide their samples, but not their death.
        """
        if self._gone and (cadence := self._system.timing.cadences.get(writer)) and not ros.is_stock(writer.topic):
            local = (
                each for each in self._gone if each in readers and not self._system.remote(writer.participant, each)
            )
            for dead in islice((each for each in local if each.last.time < cadence.last.time - SECOND), 1):
                yield from readers[dead]

    def _rest(self, pairing: Pairing, paired: set[tuple[Endpoint, Endpoint]]) -> Path:
        """One path for the pairs that have none of their own."""
        partners: dict[Endpoint, int] = defaultdict(int)
        for pair in paired:
            for endpoint in pair:
                partners[endpoint] += 1
        path = Path(
            [writer for writer in pairing.writers if partners[writer] < len(pairing.readers)],
            [reader for reader in pairing.readers if partners[reader] < len(pairing.writers)],
        )
        hosts = {self._system.host_of.get(writer.participant) for writer in path.writers}
        is_local = any(self._system.host_of.get(reader.participant) in hosts for reader in path.readers)
        if not (is_local and pairing.obstacles == () and self._system.coverage.is_idle(path.writers, path.readers)):
            path.hidden = SAME_HOST if is_local else UNSEEN
        if pairing.obstacles == ():
            path.proofs["match"] = 0
        elif path.writer.qos and path.reader.qos:
            text, since = "They announce different definitions of the type.", max(path.writer.seen, path.reader.seen)
            doubt = "the capture does not describe both types, and nothing shows that they matched"
            path.add_break("mismatch", None, text, since.time, None, announcements([path.writer, path.reader]), doubt)
        return path

    def _separated(self, topic: Topic) -> Iterator[Path]:
        """The readers that a partition or a domain tag keeps from every writer."""
        apart = [p for p in topic.pairings if p.obstacles and not SEPARATIONS.isdisjoint(p.obstacles)]
        if apart and topic.writers:
            served = {reader for path in topic.paths for reader in path.readers}
            for pairing in apart:
                if readers := [reader for reader in pairing.readers if reader not in served]:
                    served.update(readers)
                    is_sure = self._system.coverage.knows_all_for("writer", readers[0].participant)
                    doubt = None if is_sure else "the capture does not hold every participant's writers"
                    yield from _mismatch(replace(pairing, readers=readers), doubt)


def _both_matched(delivery: Delivery) -> bool:
    """Data proves that the writer matched. A reader of another vendor may still refuse, unless it answers."""
    one_vendor = delivery.writer.participant.vendor_id == delivery.reader.participant.vendor_id
    return delivery.is_answered or (one_vendor and delivery.is_proved)


def _overlap(delivery: Delivery) -> bool:
    """Whether the traffic can have been for this reader."""
    return bool(delivery.proxy) or delivery.writer.together(delivery.reader) or delivery.is_proved


def differences(obstacles: Iterable[str]) -> str:
    """Name the obstacles to a match as they fit after "they differ in"."""
    return listed(_DIFFERENCES.get(obstacle, obstacle) for obstacle in obstacles)


def _mismatch(pairing: Pairing, doubt: str | None = None) -> Iterator[Path]:
    met = concurrent([*pairing.writers, *pairing.readers], lambda endpoint: endpoint.kind)
    if met:
        path = Path([e for e in met if e.kind == "writer"], [e for e in met if e.kind == "reader"])
        sides = (path.writer, path.reader)
        evidence = announcements(sides)
        text = f"They differ in {differences(pairing.obstacles or ())}."
        path.add_break("mismatch", "failed", text, max(side.seen.time for side in sides), None, evidence, doubt)
        yield path
