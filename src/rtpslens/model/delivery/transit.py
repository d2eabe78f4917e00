"""Compares captures of one network from different places: what passed one of them, and never the other."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import permutations

from msgspec import Struct as Record

from ... import scan
from ...capture import Timeline
from ...wire import entities
from ...wire.primitives import ip_text
from ..basics.batches import samples_in
from ..basics.participants import Evidence, Moment, Participant
from ..basics.spans import Span, TimeSpans, extent, size_of, without
from ..coverage.links import sources_of
from ..coverage.vantage import subnet_of
from ..discovery.topology import Topology
from ..discovery.tracker import Tracker
from ..thresholds import CAPTURE_MARGIN, FEW_SAMPLES, LEAST_STOP
from .deliveries import Delivery


class CapturePoint:
    """What the files from one place hold when they are read alone. Times are on the merged clock."""

    def __init__(self, timeline: Timeline) -> None:
        flow_tracker = Tracker().flow_tracker
        scanner = scan.Scanner(flow_tracker, timeline.unwrap)
        timeline.run(scanner)
        self.name, self.began, self.ended = timeline.sources[0].name, scanner.began, scanner.now
        self.drops = TimeSpans((drop.start, drop.end, drop.frames) for drop in timeline.drops())
        self.senders = {stats.prefix for stats in flow_tracker.registry.participants if stats.messages}
        #: Each sender and receiver between which it holds unicast, and the addresses to which that goes.
        self.unicast = {
            (proxy.reader.prefix, proxy.writer_state.stats.prefix) for proxy in flow_tracker.registry.proxies
        }
        self.addresses: set[bytes] = set()
        self._destinations: dict[tuple[bytes, int], list[scan.WriterDestination]] = defaultdict(list)
        for destination in flow_tracker.registry.destinations:
            state = destination.writer_state
            self._destinations[state.stats.prefix, state.entity].append(destination)
            if not destination.multicast:
                self.addresses.add(destination.address)
                if destination.target is not None:
                    self.unicast.add((state.stats.prefix, destination.target.prefix))

    def sent(self, sender: Participant, entity: int) -> list[scan.WriterDestination]:
        return [to for to in self._destinations.get((sender.prefix, entity), ()) if to.data]


class Transit(Record, frozen=True):
    """Packets that passed the capture point `upstream`, and never the one `downstream`."""

    upstream: str
    downstream: str
    lost: int
    total: int
    start: int
    end: int | None
    """When packets began to arrive again. None if they never did."""
    evidence: list[Evidence]
    doubt: str | None


class Transits:
    """Finds what was lost between capture points. It reads the files once more, if they come from several places."""

    def __init__(self, topology: Topology) -> None:
        self._topology = topology

    @cached_property
    def points(self) -> list[CapturePoint]:
        return [CapturePoint(timeline) for timeline in self._topology.window.capture_points]

    def _pairs(self, delivery: Delivery) -> Iterator[tuple[CapturePoint, CapturePoint]]:
        """Return pairs of capture points.

        The second of each pair sees unicast in both directions between the two hosts, so the samples should pass it
        too.
        """
        ends = delivery.writer.participant.prefix, delivery.reader.participant.prefix
        for up, down in permutations(self.points, 2):
            on_its_network = any(
                to.multicast or to.address in down.addresses for to in delivery.destinations if to.data
            )
            if on_its_network and ends in down.unicast and ends[::-1] in down.unicast:
                yield up, down

    def of_samples(self, delivery: Delivery, is_stalled: bool) -> Transit | None:
        """The most samples for this reader that one capture holds and another lacks."""
        if delivery.is_local or not self.points or delivery.writer.participant.restart:
            return None
        found = filter(
            None, (_compare(delivery, up, down, _accounted(delivery, is_stalled)) for up, down in self._pairs(delivery))
        )
        return max(found, key=lambda transit: transit.lost, default=None)

    def passed(self, delivery: Delivery, since: int) -> list[str]:
        """The capture points, if the writer's samples still pass each of them after this time."""
        writer = delivery.writer
        sent = [point.sent(writer.participant, writer.entity) for point in self.points]
        passes = all(
            any(
                to.last_data > since + CAPTURE_MARGIN and (to.address, to.port) in delivery.places
                for to in destinations
            )
            for destinations in sent
        )
        return [point.name for point in self.points] if passes else []

    def of_announcements(self) -> Iterator[tuple[Participant, Participant, Transit]]:
        """Yield a sender, a participant that never heard of it, and the announcements that never reached that
        participant's capture.
        """
        named = self._topology.named
        for up, down in permutations(self.points, 2):
            local = {
                participant.domain: participant
                for participant in self._topology.participants
                if participant.prefix in down.senders and participant.heard_directly and not participant.uses_server
            }
            for sender in filter(sources_of, self._topology.participants):  # what goes over loopback leaves no host
                listener = local.get(sender.domain) if sender.prefix not in down.senders else None
                if not listener or not self._topology.remote(sender, listener) or sender in named.get(listener, ()):
                    continue
                if transit := _announcements(sender, listener, up, down):
                    yield sender, listener, transit


def _doubt(down: CapturePoint, start: int, end: int, lost: int) -> str | None:
    return f"{down.name} itself lost frames" if down.drops.amount(start, end) >= lost / 2 else None


def _announcements(sender: Participant, listener: Participant, up: CapturePoint, down: CapturePoint) -> Transit | None:
    addresses = {locator.ip for locator in listener.locators}
    sent = [to for to in up.sent(sender, entities.SPDP_WRITER) if to.multicast or ip_text(to.address) in addresses]
    if not sent:
        return None
    first, last = (
        min(Moment(to.first, to.first_frame) for to in sent),
        max(Moment(to.last, to.last_frame) for to in sent),
    )
    count = max(to.data for to in sent)
    overlap = min(last.time, down.ended) - max(first.time, down.began)
    if overlap < max(LEAST_STOP, sender.stats.period):
        return None
    evidence = [
        Evidence(first.frame, "the first announcement that never arrives"),
        Evidence(last.frame, "the last announcement that never arrives", "silence"),
        Evidence(listener.seen.frame, "the other capture is running"),
    ]
    doubt = _doubt(down, first.time, last.time, count)
    if all(to.multicast for to in sent) and subnet_of(sender) != subnet_of(listener):
        doubt = doubt or "the captures may be of two networks that are not meant to meet"
    return Transit(up.name, down.name, count, count, first.time, None, evidence, doubt)


def _union(destinations: list[scan.WriterDestination], within: Span) -> list[Span]:
    """The whole samples that went to any of one writer's destinations."""
    if not destinations:
        return []
    unsent = without([within], *(to.sent.spans() for to in destinations if to.sent is not None))
    return without([within], unsent, without([within], destinations[0].writer_state.complete.spans()))


def _accounted(delivery: Delivery, is_stalled: bool) -> list[list[Span]]:
    """The sequence numbers that a reliable reader has acknowledged, or may still get.

    If it has them, they took another route.
    """
    if (proxy := delivery.proxy) is None:
        return []
    pending = [] if is_stalled else [(min(proxy.writer_state.available, proxy.base), proxy.writer_state.seen.end)]
    return [proxy.received.spans() if proxy.received else [], pending]


def _compare(delivery: Delivery, up: CapturePoint, down: CapturePoint, accounted: list[list[Span]]) -> Transit | None:
    writer, reader = delivery.writer, delivery.reader
    places = delivery.places
    left, arrived = (
        [
            to
            for to in point.sent(writer.participant, writer.entity)
            if (to.address, to.port) in places and (to.target is None or to.target.prefix == reader.participant.prefix)
        ]
        for point in (up, down)
    )
    if not left or (timing := left[0].writer_state.timing) is None:
        return None
    # These first sendings tie numbers to times, and so tell which samples left while the other capture ran.
    until = min(down.ended, reader.left.time if reader.left else down.ended) - CAPTURE_MARGIN
    sendings = [
        (Moment(time, frame), sn)
        for time, frame, _, sn in timing.points()
        if down.began + CAPTURE_MARGIN <= time <= until
    ]
    if not sendings:
        return None
    (_, first_sn), (last, last_sn) = sendings[0], sendings[-1]
    final = max(Moment(to.last_data, to.last_data_frame) for to in left)
    if final.time <= until:
        last, last_sn = final, left[0].writer_state.seen.end - 1
    sent, got = _union(left, (first_sn, last_sn + 1)), _union(arrived, (first_sn, last_sn + 1))
    if not (missing := without(sent, got, *accounted)):
        return None
    (_, got_end), (missing_from, missing_end) = extent(got or [(0, 0)]), extent(missing)
    tail = [at for at, sn in sendings if sn >= got_end]
    in_tail = size_of(without(missing, [(0, got_end)]))
    has_stopped = in_tail >= FEW_SAMPLES and bool(tail) and last.time - tail[0].time >= LEAST_STOP
    has_stopped = has_stopped and all(to.sent.end <= last_sn for to in arrived)
    from_sn = got_end if has_stopped else missing_from
    start = next((at for at, sn in sendings if sn >= from_sn), last)
    end = None if has_stopped else next((at for at, sn in sendings if sn >= missing_end - 1), last).time
    holes = [(at, sn) for at, sn in sendings if sn >= from_sn and not without([(sn, sn + 1)], missing)]
    evidence = [
        Evidence(at.frame, f"sample {sn:,} leaves, and never arrives", "DATA/writerSeqNumber") for at, sn in holes[:3]
    ]
    if has_stopped and arrived:
        evidence.append(
            Evidence(max(to.last_data_frame for to in arrived), "the last sample that arrives", "DATA/writerSeqNumber")
        )
    evidence = evidence or [Evidence(start.frame, "a sample that leaves at about that time")]
    doubt = _doubt(down, start.time, end or last.time, size_of(missing))
    lost, total = (samples_in(left[0].writer_state, spans) for spans in (missing, sent))
    return Transit(up.name, down.name, lost, total, start.time, end, evidence, doubt)
