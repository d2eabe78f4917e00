"""The samples that never reached a reader, as far as the capture point shows."""

from collections.abc import Callable
from operator import attrgetter

from msgspec import Struct as Record
from msgspec.structs import replace

from ...wire import ros, vendors
from ...wire.primitives import ip_text, socket_text
from ..basics.batches import samples_in, samples_like
from ..basics.participants import SECOND, Endpoint, Evidence
from ..basics.spans import Span, covers, extent, size_of, without
from ..coverage.doubt import CaptureCoverage
from ..coverage.jumps import Jump, jumps_of
from ..discovery.topology import Topology
from ..thresholds import FEW_SAMPLES, FEW_SHARE, READER_SHUTDOWN, STALL_TIMEOUT
from .deliveries import Delivery
from .transit import Transit

#: Higher than any sequence number.
_BEYOND = 1 << 62


class Loss(Record, frozen=True):
    lost: int
    total: int
    start: int
    end: int
    evidence: list[Evidence]
    is_reliable: bool
    """Whether the reader is reliable. If so, the samples left the writer's history before they could be resent."""
    jumps: list[Jump]
    doubt: str | None
    reordered: int = 0
    """How many of the lost samples did arrive, but after a later sample. A best-effort reader drops those."""

    @property
    def is_few(self) -> bool:
        return not self.is_reliable and (self.lost < FEW_SAMPLES or self.lost < FEW_SHARE * self.total)

    @property
    def stretch(self) -> Jump | None:
        """The one long stretch into which most of the lost samples fell, if there is one."""
        longest = max(self.jumps, key=lambda jump: jump.samples, default=None)
        if longest and longest.samples >= self.lost / 2 and longest.skipped >= FEW_SAMPLES:
            return longest if longest.after.time - longest.before.time >= SECOND else None
        return None


def is_selective(reader: Endpoint) -> bool:
    """Whether a reader is meant to get only some of a writer's samples, or the capture cannot rule that out."""
    return not reader.data or reader.data.filtered or ros.is_reply(reader.topic)


def is_latched(writer: Endpoint) -> bool:
    """Whether a writer keeps its samples for readers that join later."""
    return writer.qos is not None and writer.qos.durability != "volatile"


def is_state(writer: Endpoint) -> bool:
    """Whether each sample replaces the one before, so that only the newest matters."""
    qos, state = writer.qos, writer.writer_state
    if qos is None or qos.durability == "volatile":
        return writer.topic == ros.GRAPH_TOPIC
    # Not every vendor announces the depth, but a durable writer's HEARTBEATs show how many samples it keeps.
    return qos.depth == 1 or (state is not None and state.available >= state.offered > 1)


def loss_of(delivery: Delivery, coverage: CaptureCoverage, link_loses: Callable[[], bool]) -> Loss | None:
    """Return what one reader lost.

    `link_loses` says whether any reader of its participant has had to ask the writer's participant for a resend.
    """
    writer, reader, proxy, state = delivery.writer, delivery.reader, delivery.proxy, delivery.writer.writer_state
    if state is None or (proxy and is_state(writer)) or delivery.is_sampled:
        return None
    first_sn, end_sn = extent(state.seen.spans() or [(1, state.offered + 1)])
    # The GAPs by which a writer filters look like those by which it gives up.
    refused = proxy.losses if proxy and not (is_selective(reader) and state.skipped.count) else None
    if refused is not None and any(
        left and left.time - refused.first < READER_SHUTDOWN for left in (reader.left, writer.left)
    ):
        refused = None
    missing, holes, jumps = _never_sent(delivery, coverage)
    doubt = coverage.doubt_of_loss(writer, jumps, missing, end_sn - first_sn) if missing else None
    if proxy and refused is not None and (doubt or refused.count >= missing):
        evidence = [
            Evidence(proxy.request_frame, "the reader asks for a sample again", "rtps.missing ACKNACK/bitmapBase"),
            Evidence(
                refused.first_frame, "the reader moves past samples that were never sent again", "ACKNACK/bitmapBase"
            ),
            Evidence(refused.last_frame, "the reader last moves past such samples", "ACKNACK/bitmapBase"),
        ]
        doubt = coverage.doubt_of_answers(writer.participant, refused.first - SECOND, refused.last, refused.count)
        lost = samples_like(state, refused.count, holes or [(first_sn, end_sn)])
        total = max(samples_in(state, [(first_sn, end_sn)]), lost)
        return Loss(lost, total, refused.first, refused.last, evidence, True, jumps, doubt)
    late = _overtaken(delivery)
    if late and (doubt or not missing):
        missing, jumps, doubt = 0, [], None
    reordered = sum(jump.samples for jump in late)
    missing, jumps = samples_like(state, missing, holes) + reordered, sorted(jumps + late)
    if not missing or (proxy and doubt):  # what a reliable reader never asked for, the capture has more likely lost
        return None
    # After an outage a reader has nothing to ask for: the writer's next HEARTBEAT no longer offers it.
    is_outage = any(
        jump.skipped >= FEW_SAMPLES and jump.after.time - jump.before.time > STALL_TIMEOUT for jump in jumps
    )
    if proxy and not is_outage and not link_loses():
        doubt = "the reader never asked for one"
    before, after = delivery.first_data or writer.seen, delivery.last_data or writer.last
    evidence = [Evidence(j.after.frame, f"skips {_numbers(j)}", "DATA/writerSeqNumber") for j in jumps]
    start, end = (jumps[0].before, jumps[-1].after) if jumps else (before, after)
    evidence = evidence or [Evidence(before.frame, "the first sample that went the reader's way")]
    in_its_life = without([(first_sn, end_sn)], _outside_life(reader, jumps_of(delivery.destinations)))
    total = max(samples_in(state, in_its_life), missing)
    return Loss(missing, total, start.time, end.time, evidence, bool(proxy), jumps, doubt, reordered)


class LossToSocket(Record, frozen=True):
    loss: Loss
    socket: str


def loss_to_unknown_readers(topology: Topology, writer: Endpoint, coverage: CaptureCoverage) -> LossToSocket | None:
    """What a writer's busiest best-effort flow lost, in a capture too late to hold its readers' announcements."""
    state = writer.writer_state
    way = max(topology.destinations[state], key=attrgetter("data"), default=None) if state else None
    if not (state and way and way.jumps):
        return None
    # A writer sends nothing while it has no reader, so only short jumps count.
    jumps = [j for j in jumps_of([way]) if j.after.time - j.before.time < SECOND or j.skipped < FEW_SAMPLES]
    if state.reliable or not (jumps := [jump for jump in jumps if not state.seen.has(jump.first_sn)]):
        return None
    whole = [extent(way.sent.spans())]
    doubt = coverage.doubt_of_loss(writer, jumps, sum(jump.skipped for jump in jumps), size_of(whole))
    lost, total = sum(jump.samples for jump in jumps), samples_in(state, whole)
    if writer.participant.vendor_id != vendors.CYCLONE:  # its writers filter nothing
        doubt = doubt or "the capture lacks the reader's announcement, and its filter would skip numbers too"
    evidence = [Evidence(jump.after.frame, f"skips {_numbers(jump)}", "DATA/writerSeqNumber") for jump in jumps]
    loss = Loss(lost, total, jumps[0].before.time, jumps[-1].after.time, evidence, False, jumps, doubt)
    return LossToSocket(loss, socket_text(ip_text(way.address), way.port))


def with_transit(loss: Loss | None, transit: Transit, is_reliable: bool) -> Loss:
    """Add the samples that were lost between two capture points to those lost before either."""
    end = transit.end or transit.start
    if loss is None or loss.doubt:
        return Loss(transit.lost, transit.total, transit.start, end, transit.evidence, is_reliable, [], transit.doubt)
    if transit.doubt:
        return loss
    start, end = min(loss.start, transit.start), max(loss.end, end)
    return replace(loss, lost=loss.lost + transit.lost, start=start, end=end, evidence=transit.evidence + loss.evidence)


def _numbers(jump: Jump) -> str:
    last = jump.first_sample + jump.samples - 1
    return f"samples {jump.first_sample:,} to {last:,}" if jump.samples > 1 else f"sample {last:,}"


def _never_sent(delivery: Delivery, coverage: CaptureCoverage) -> tuple[int, list[Span], list[Jump]]:
    """Return how many sequence numbers were never sent to the reader while it existed, which ones, and the jumps
    that skipped them.
    """
    writer, reader, proxy, state = delivery.writer, delivery.reader, delivery.proxy, delivery.writer.writer_state
    destinations = [destination for destination in delivery.destinations if destination.sent is not None]
    if state is None or not any(destination.jumps for destination in destinations):
        return 0, [], []
    if is_selective(reader) or delivery.may_use_shared_memory:
        return 0, [], []
    if proxy and writer.qos and writer.qos.history == "keep_all":
        return 0, [], []
    if not proxy and not (reader.qos and reader.qos.reliability == "best_effort"):
        return 0, [], []
    sent = [destination.sent.spans() for destination in destinations]
    whole = [(min(start for start, _ in map(extent, sent)), max(end for _, end in map(extent, sent)))]
    jumps = jumps_of(destinations)
    holes = without(whole, *sent, state.skipped.spans(), _outside_life(reader, jumps), coverage.in_holes(writer))
    forgotten = min(size_of(spans) - to.sent.count for spans, to in zip(sent, destinations, strict=True))
    if proxy:  # a shallow history can give a sample up before the reader has even missed it
        pending = [(0, proxy.floor), (max(min(state.available, proxy.base), proxy.floor), _BEYOND)]
        holes, forgotten = without(holes, pending, proxy.received.spans() if proxy.received else []), 0
    if not holes:
        return 0, [], []
    starts = {start for start, _ in holes}
    return size_of(holes) + forgotten, holes, [jump for jump in jumps if jump.first_sn in starts]


def _overtaken(delivery: Delivery) -> list[Jump]:
    """The jumps over samples that came afterwards, which a best-effort reader must drop (RTPS 2.5, 8.4.12.1)."""
    reader, state = delivery.reader, delivery.writer.writer_state
    if state is None or not (reader.qos and reader.qos.reliability == "best_effort"):
        return []
    if state.resends or state.incomplete_datagrams:  # what is salvaged from a broken datagram is counted late
        return []
    ways = [to for to in delivery.destinations if to.sent is not None]
    if len(ways) != 1 or not ways[0].jumps:  # by another way, they may have come in time
        return []
    sent = ways[0].sent.spans()
    return [jump for jump in jumps_of(ways) if covers(sent, jump.span)]


def _outside_life(reader: Endpoint, jumps: list[Jump]) -> list[Span]:
    """The sequence numbers from before a reader existed, and from after it began to shut down.

    Its port may have served other readers then.
    """
    came, left = reader.seen.time, reader.left
    early = [jump.first_sn + jump.skipped for jump in jumps if jump.before.time < came - SECOND]
    late = [jump.first_sn for jump in jumps if left and jump.after.time > left.time - READER_SHUTDOWN // 4]
    return [(0, max(early, default=0)), (min(late, default=_BEYOND), _BEYOND)]
