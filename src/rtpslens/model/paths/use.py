"""The last stage: samples arrive, and the reader can or cannot use them."""

from ...common.units import duration
from ...common.wording import counted
from ...wire import ros, vendors
from ..basics.participants import SECOND, Endpoint, Evidence, Moment
from ..breaks.base import Harm, announcements
from ..delivery.deliveries import Delivery
from ..delivery.losses import is_latched, is_selective
from ..matching.payloads import misfit_of
from ..matching.types import misread
from ..observations import Observations
from ..thresholds import ANSWER_TIMEOUT, CLOCK_TOLERANCE
from ..timing.clocks import least_offset, steady_levels
from .path import Path


def judge(system: Observations, path: Path, delivery: Delivery) -> None:
    if not path.is_match:
        return
    if first := delivery.first_data:
        _undecodable(path, first)
        if path.reader.qos and path.reader.qos.lifespan is not None:
            _expired(system, path, round(path.reader.qos.lifespan * SECOND))
    if delivery.is_answered and not (delivery.last_data and delivery.last_data >= path.reader.seen):
        _missed(system, path, delivery)
        _expired_while_latched(path, delivery)


def _undecodable(path: Path, first: Moment) -> None:
    if dispute := misread(path.writer, path.reader):
        text = f"The two vendors disagree on {dispute.subject}, so the reader"
        text += " cannot decode the samples." if dispute.drops else " may misread the samples."
        evidence = [Evidence(first.frame, "a sample")]
        path.add_break("undecodable", "failed" if dispute.drops else "degraded", text, first.time, None, evidence)
    elif misfit := misfit_of(path.writer, path.reader):
        harm: Harm = "failed" if misfit.is_refused else "degraded"
        text = f"The samples do not fit the reader's definition of {misfit.type}: {misfit.reason}."
        evidence = [Evidence(misfit.frame, "a sample that does not fit"), *announcements([path.reader])]
        path.add_break("undecodable", harm, text, first.time, None, evidence, detail=misfit)


def _expired(system: Observations, path: Path, lifespan: int) -> None:
    """A Fast DDS reader counts its own lifespan from the writer's time stamp, by its own clock."""
    host = system.host_of.get(path.reader.participant)
    if host is None or path.reader.participant.vendor_id != vendors.FAST_DDS:
        return
    levels, clock = steady_levels(path.writer), least_offset(host)
    if not levels or clock is None or path.reader.participant.clock != path.writer.participant.clock:
        return
    late = [level for level in levels if clock.ahead - level.ahead > lifespan + CLOCK_TOLERANCE]
    if not late:
        return
    age, lasts = clock.ahead - late[-1].ahead, late[-1] is levels[-1]
    text = f"By the reader's clock, each sample is {duration(age)} old when it arrives."
    text += f" Its lifespan is {duration(lifespan)}, so the reader discards it."
    evidence = [
        Evidence(late[-1].frame, "a sample with the writer's time stamp", "rtps.info_ts.timestamp"),
        Evidence(clock.frame, "a time stamp of the reader's host", "rtps.info_ts.timestamp"),
    ]
    harm: Harm = "failed" if lasts else "degraded"
    path.add_break("expired", harm, text, late[0].first, None if lasts else late[-1].last, evidence)


def _expired_while_latched(path: Path, delivery: Delivery) -> None:
    """A latched writer's HEARTBEATs tell a late reader that it has written, and that its history is empty."""
    writer, reader, state = path.writer, path.reader, path.writer.writer_state
    if not (state and writer.qos and writer.qos.lifespan and is_latched(writer) and is_latched(reader)):
        return
    offer = max(delivery.destinations, key=lambda to: to.heartbeat_time, default=None)
    if offer and state.available > state.offered > 0 and needs_a_sample(reader) and not delivery.may_use_shared_memory:
        text = (
            f"The writer keeps a sample for {duration(round(writer.qos.lifespan * SECOND))}, and the reader came later."
        )
        evidence = [
            *announcements([writer], "PID_LIFESPAN"),
            Evidence(offer.heartbeat_frame, "its history is empty", "HEARTBEAT/firstAvailableSeqNumber"),
        ]
        path.add_break("expired", "failed", text, max(writer.seen, reader.seen).time, None, evidence)


def _missed(system: Observations, path: Path, delivery: Delivery) -> None:
    """The writer's HEARTBEATs show that it has written, and a volatile reader was sent none of that."""
    writer, reader, state = path.writer, path.reader, path.writer.writer_state
    if state is None or not (written := max(state.offered, state.seen.end - 1)):
        return
    if path.stall or path.loss:  # it has asked for samples, so they were meant for it
        return
    if not (needs_a_sample(reader) or (ros.is_request(reader.topic) and not ros.is_stock(reader.topic))):
        return
    if not (reader.qos and reader.qos.durability == "volatile") or reader.announced is None:
        return
    if not (proxy := delivery.proxy) or (proxy.received and not state.skipped.count):
        return
    if delivery.hides_start(proxy.last_frame):
        return
    since = max(writer.seen, reader.seen).time
    if min(writer.last, reader.last).time - since < ANSWER_TIMEOUT:  # it may only have left before the next sample
        return
    # Two that were there before the capture began may have had the sample then.
    late = max((writer, reader), key=lambda side: side.participant.seen).participant
    if not late.stats.sent_initial_announcements and since - system.window.began < ANSWER_TIMEOUT:
        return
    # A volatile writer promises a reader nothing of what it wrote before that reader ran.
    is_new = writer.participant.stats.sent_initial_announcements
    if not is_latched(writer) and not (is_new and (late is writer.participant or _had_no_server(system, path))):
        return
    if system.coverage.doubt(writer.participant, reader.participant, since):
        return
    offers = (to.heartbeat_frame for to in system.destinations[state] if to.offered)
    evidence = [
        *announcements([writer, reader], "PID_DURABILITY"),
        Evidence(next(offers, state.first_frame), "it has written", "HEARTBEAT/lastSeqNumber DATA/writerSeqNumber"),
    ]
    text = f"The writer wrote {counted(written, 'sample')} before the two matched, and sent the reader none."
    path.add_break("missed", "failed", text, since, None, evidence, detail=written)


def first_missed(system: Observations, delivery: Delivery) -> int:
    """Return how many samples the writer wrote while the reader ran, and before the two had matched."""
    writer, reader, proxy = delivery.writer, delivery.reader, delivery.proxy
    if not (writer.is_reliable and reader.announced) or is_latched(writer) or not needs_a_sample(reader):
        return 0
    if not writer.participant.stats.sent_initial_announcements or writer.participant.seen < reader.participant.seen:
        return 0
    if delivery.is_sampled and (not delivery.first_data or delivery.hides_start(delivery.first_data.frame)):
        return 0
    sent = [to.sent.spans()[0][0] for to in delivery.destinations if to.sent is not None and to.sent.count]
    if proxy and proxy.received:
        return max(min([proxy.floor, *sent]) - 1, 0)
    if reader.is_reliable or delivery.lost or delivery.may_use_shared_memory:
        return 0
    return 0 if system.coverage.doubt(writer.participant, reader.participant) else min(sent, default=1) - 1


def _had_no_server(system: Observations, path: Path) -> bool:
    """Whether a client's requests can have gone to nobody else."""
    topic = path.writer.topic or ""
    if not ros.is_request(topic) or path.writer.samples:
        return False
    return len(system.topics[topic][1]) == 1 and system.coverage.knows_all("reader", path.writer.participant.domain)


def needs_a_sample(reader: Endpoint) -> bool:
    """Whether a reader is one of the application's own, which misses something if it gets no sample at all."""
    topic = reader.topic or ""
    is_housekeeping = ros.is_stock(topic) or ros.is_service(topic) or ros.action_name(topic)
    return not (is_housekeeping or reader.participant.is_tool or is_selective(reader))
