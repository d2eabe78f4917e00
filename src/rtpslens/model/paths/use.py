"""The last stage: samples arrive, and the reader can or cannot use them."""

from ...common.units import duration
from ...common.wording import counted
from ...wire import ros, vendors
from ..basics.participants import SECOND, Endpoint, Evidence, Moment, Participant
from ..breaks.base import Harm, announcements
from ..delivery.deliveries import Delivery
from ..delivery.losses import is_latched, is_selective
from ..discovery.contacts import announcer
from ..matching.payloads import misfit_of
from ..matching.types import misread
from ..observations import Observations
from ..thresholds import ANSWER_TIMEOUT, CLOCK_TOLERANCE
from ..timing.clocks import least_offset, steady_levels
from .path import Path

#: Two endpoints that are both announced greet each other within this time. It is less than Fast DDS's period of
#: HEARTBEATs, so an answer in this time is to the greeting.
MATCHING_TIME = ANSWER_TIMEOUT
GREETING_MISSED = "the sample of shared memory missed the moment of the match"


def judge(system: Observations, path: Path, delivery: Delivery) -> None:
    if not path.is_match:
        return
    if first := delivery.first_data:
        _undecodable(path, first)
        if path.reader.qos and path.reader.qos.lifespan is not None:
            _expired(system, path, round(path.reader.qos.lifespan * SECOND))
    if not (delivery.last_data and delivery.last_data >= path.reader.seen):
        if delivery.is_answered or delivery.is_sampled:  # a sample of shared memory may lack the answer
            _missed(system, path, delivery)
        if delivery.is_answered:
            _expired_while_latched(path, delivery)


def judge_history(system: Observations, path: Path) -> None:
    writer, reader = path.writer, path.reader
    if path.is_match and not path.troubles and (last := unsent_history(system, writer, reader)):
        text = "The reader came after the last sample. It is transient local but best effort, and was sent none."
        evidence = [
            Evidence(last.frame, "the last sample", "DATA/writerSeqNumber"),
            *announcements([reader], "PID_RELIABILITY"),
        ]
        doubt = system.coverage.doubt(writer.participant, None, reader.seen.time)
        path.add_break("no-history", "failed", text, reader.seen.time, None, evidence, doubt, last)


def unsent_history(system: Observations, writer: Endpoint, reader: Endpoint) -> Moment | None:
    """Return a latched writer's last sample, if a best-effort reader came after it, wants it, and was sent nothing."""
    if reader.is_reliable or not (is_latched(reader) and is_latched(writer)) or (writer.qos and writer.qos.lifespan):
        return None
    cadence = system.timing.cadences.get(writer)
    if not (cadence and reader.participant.is_new and reader.participant.seen > cadence.last):
        return None
    if min(writer.last, reader.last).time - reader.seen.time < ANSWER_TIMEOUT or not needs_a_sample(reader):
        return None
    is_local = not system.remote(writer.participant, reader.participant)
    delivery = system.deliveries.get(writer, {}).get(reader) or Delivery(writer, reader, is_local)
    if delivery.may_use_shared_memory or (delivery.last_data and delivery.last_data >= reader.participant.seen):
        return None
    if is_local and writer.data and reader.data and writer.data.data_sharing & reader.data.data_sharing:
        return None
    if not (is_local or system.coverage.path(writer.participant, reader.participant)):
        return None
    return None if system.one_process(writer.participant, reader.participant) else cadence.last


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
    proxy = delivery.proxy
    acknowledged = proxy.base - 1 if proxy and delivery.is_sampled else 0
    if state is None or (written := max(state.offered, state.seen.end - 1, acknowledged)) < 1:
        return
    if path.stall or path.loss:  # it has asked for samples, so they were meant for it
        return
    if not (needs_a_sample(reader) or _is_own_request(reader)):
        return
    if not (reader.qos and reader.qos.durability == "volatile") or reader.announced is None:
        return
    if proxy and proxy.received and not state.skipped.count:
        return
    since = max(writer.seen, reader.seen).time
    # One of the two, or the capture, may only have ended before the next sample.
    is_final = ros.is_request(writer.topic) or (writer.left and reader.last > writer.left and not writer.samples)
    if min(writer.last, reader.last).time - since < ANSWER_TIMEOUT and not is_final:
        return
    # Two that were there before the capture began may have had the sample then.
    late = max((writer, reader), key=lambda side: side.participant.seen).participant
    if not late.is_new and since - system.window.began < ANSWER_TIMEOUT:
        return
    # A volatile writer promises a reader nothing of what it wrote before that reader ran.
    if not (is_latched(writer) or _could_have_waited(system, writer, reader)):
        return
    offers = (to.heartbeat_frame for to in system.destinations[state] if to.offered)
    proof = Evidence(next(offers, state.first_frame), "it has written", "HEARTBEAT/lastSeqNumber DATA/writerSeqNumber")
    doubt = None
    if system.coverage.doubt(writer.participant, None if delivery.is_sampled else reader.participant, since):
        return
    if not delivery.is_sampled:
        if delivery.may_use_shared_memory:
            return
    elif is_latched(writer):
        if not (proxy and proxy.answered) or delivery.hides_start(proxy.last_frame):
            return
    elif not _was_greeted_empty(delivery, since):
        # The answer alone would be the same for a sample that came just after the greeting.
        if not (proxy and _acknowledged_at_once(system, delivery) and proxy.last - since < MATCHING_TIME):
            return
        has_stayed = reader.last.time - since >= ANSWER_TIMEOUT
        if not (ros.is_request(writer.topic) and has_stayed) or _may_have_replied(system, writer, reader):
            return
        doubt = GREETING_MISSED
        proof = Evidence(proxy.ahead_frame or proxy.last_frame, "the reader passes over them", "ACKNACK/bitmapBase")
    evidence = [*announcements([writer, reader], "PID_DURABILITY"), proof]
    text = f"The writer wrote {counted(written, 'sample')} before the two matched, and sent the reader none."
    path.add_break("missed", "failed", text, since, None, evidence, doubt, written)


def _was_greeted_empty(delivery: Delivery, since: int) -> bool:
    """Whether the HEARTBEAT with which the writer greeted the reader says that all its samples are gone."""
    state = delivery.writer.writer_state
    offer = max(delivery.destinations, key=lambda to: to.heartbeat_time, default=None)
    if not (state and offer and offer.heartbeat_time - since < MATCHING_TIME):
        return False
    return state.available > offer.offered > 0


def _acknowledged_at_once(system: Observations, delivery: Delivery) -> bool:
    """Whether the reader's first answer passed over samples of a writer that was there before they matched."""
    writer, reader, proxy = delivery.writer, delivery.reader, delivery.proxy
    if not (proxy and proxy.answered and proxy.floor > 1):
        return False
    learnt = system.contacts.learnt(writer.participant, reader)
    is_early = learnt is None or writer.seen.time < learnt
    return is_early and proxy.first - max(writer.seen, reader.seen).time < MATCHING_TIME


def _reply_writers(system: Observations, server: Endpoint) -> list[Endpoint]:
    writers, _ = system.topics.get(ros.service_topics(server.topic_name or "")[1], ((), ()))
    return [writer for writer in writers if writer.participant is server.participant]


def _answered_only_what_is_known(system: Observations, server: Endpoint) -> bool:
    """Whether a server wrote one reply for each request that the capture has, and no other."""
    if not ros.is_request(server.topic):
        return False
    states = (writer.writer_state for writer in _reply_writers(system, server) if writer.writer_state)
    replies = sum(max(state.offered, state.seen.end - 1) for state in states)
    return replies == sum(client.samples for client in system.topics[server.topic or ""][0])


def _may_have_replied(system: Observations, client: Endpoint, server: Endpoint) -> bool:
    """Whether a server has written a reply that may be for this client."""
    return any(
        back.has_data or (back.proxy and back.proxy.base > 1) or any(to.offered for to in back.destinations)
        for writer in _reply_writers(system, server)
        for reader, back in system.deliveries.get(writer, {}).items()
        if reader.participant is client.participant
    )


def first_missed(system: Observations, delivery: Delivery) -> int:
    """Return how many samples the writer wrote while the reader ran, and before the two had matched."""
    writer, reader, proxy = delivery.writer, delivery.reader, delivery.proxy
    if not (writer.is_reliable and reader.announced and writer.participant.is_new):
        return 0
    if is_latched(writer) or not (needs_a_sample(reader) or _is_own_request(reader)):
        return 0
    if writer.participant.seen < reader.participant.seen and not _is_only_server(system, reader):
        return 0
    sent = [to.sent.spans()[0][0] for to in delivery.destinations if to.sent is not None and to.sent.count]
    if delivery.is_sampled:
        if not (proxy and sent and delivery.first_data):
            return 0
        # An answer that came before the first sample that was read shows where the reader began.
        began = proxy.ahead if proxy.ahead_frame else proxy.first if proxy.floor <= min(sent) else None
        is_shown = began is not None and began < min(delivery.first_data.time, proxy.first + MATCHING_TIME)
        count = min(proxy.floor, *sent) - 1
        # One sample can have come between the greeting and that answer, and have been missed.
        is_shown = is_shown and (count > 1 or _answered_only_what_is_known(system, reader))
        if is_shown and _acknowledged_at_once(system, delivery):
            return count
        # A sender's misses are counted only from its first message that was read. So its greeting must have been.
        was_greeted = any(to.heartbeats and to.first_frame < delivery.first_data.frame for to in delivery.destinations)
        if delivery.hides_start(delivery.first_data.frame) or not was_greeted:
            return 0
    if proxy and proxy.received:
        return max(min([proxy.floor, *sent]) - 1, 0)
    if reader.is_reliable or delivery.lost or delivery.may_use_shared_memory:
        return 0
    return 0 if system.coverage.doubt(writer.participant, reader.participant) else min(sent, default=1) - 1


def left_unmatched(system: Observations, participant: Participant) -> list[tuple[Endpoint | None, Endpoint]]:
    """Return the readers that ran all along, and that a short-lived participant had not discovered when it left.

    Each comes with the participant's writer for it. That is None if it left before it had announced its writers, and
    then only the readers that have no writer are returned.
    """
    left = participant.disposed
    if not (left and left.time - participant.seen.time < MATCHING_TIME) or participant.is_tool:
        return []
    has_started = participant.is_new or participant.seen.time - system.window.began > SECOND
    if not has_started or participant.uses_server or participant.is_secured:
        return []
    awaited: dict[Endpoint | None, dict[Participant, list[Endpoint]]] = {
        writer: waiting
        for writer in participant.endpoints.values()
        if writer.kind == "writer" and writer.topic and not (writer.samples or is_latched(writer))
        if (waiting := system.once(_waiting_readers, writer.topic))
    }
    if not awaited and not system.coverage.knows("writer", participant):
        awaited = {None: system.once(_waiting_readers, None)}
    peers = [
        peer
        for peer in (system.contacts.hearers(participant) if awaited else ())
        if peer.seen < participant.seen and peer.domain == participant.domain
    ]
    return [
        (writer, reader)
        for writer, waiting in awaited.items()
        for peer in peers
        for reader in waiting.get(peer, ())
        if reader.last > left and not (_was_announced_to(system, reader, participant) or system.coverage.doubt(peer))
    ]


def _waiting_readers(system: Observations, topic: str | None) -> dict[Participant, list[Endpoint]]:
    """Return each participant's readers that need a sample: those of a topic, or with None those with no writer."""
    unserved = (reader for writers, readers in system.topics.values() if not writers for reader in readers)
    waiting: dict[Participant, list[Endpoint]] = {}
    for reader in unserved if topic is None else system.topics[topic][1]:
        if needs_a_sample(reader) or _is_own_request(reader):
            waiting.setdefault(reader.participant, []).append(reader)
    return waiting


def _was_announced_to(system: Observations, reader: Endpoint, participant: Participant) -> bool:
    """Whether a reader's announcement may have gone to a participant before that left."""
    return any(
        to.data and to.first_data < participant.last.time
        for to in system.destinations_of(reader.participant, announcer("reader"))
        if to.multicast or participant in system.contacts.receivers(to)
    )


def _could_have_waited(system: Observations, writer: Endpoint, reader: Endpoint) -> bool:
    """Whether a new writer's reader already ran, or was launched with it, or is the server that it needs."""
    if not writer.participant.is_new:
        return False
    lead = reader.participant.seen.time - writer.participant.seen.time
    return lead <= 0 or (not writer.samples and (lead < MATCHING_TIME or _is_only_server(system, reader)))


def _is_only_server(system: Observations, reader: Endpoint) -> bool:
    """Whether a client's requests can have gone to nobody else."""
    topic = reader.topic or ""
    if not ros.is_request(topic):
        return False
    return len(system.topics[topic][1]) == 1 and system.coverage.knows_all("reader", reader.participant.domain)


def _is_own_request(reader: Endpoint) -> bool:
    return ros.is_request(reader.topic) and not ros.is_stock(reader.topic)


def needs_a_sample(reader: Endpoint) -> bool:
    """Whether a reader is one of the application's own, which misses something if it gets no sample at all."""
    topic = reader.topic or ""
    is_housekeeping = ros.is_stock(topic) or ros.is_service(topic) or ros.action_name(topic)
    return not (is_housekeeping or reader.participant.is_tool or is_selective(reader))
