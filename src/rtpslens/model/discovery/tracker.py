"""Follows discovery as it happens, and decides when a known prefix belongs to a new participant."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import cast

from ... import scan, wire
from ...payload.announced.catalogue import Catalogue
from ...wire import ParticipantData, entities, security, vendors
from ...wire.primitives import ip_text
from ...wire.type_information import LOOKUP_REPLY_WRITERS
from ..basics.addresses import names_a_machine
from ..basics.key_hashes import follow_key_hashes
from ..basics.participants import SECOND, Endpoint, Moment, Participant, RestartEvidence
from ..matching.payloads import keep_first_sample
from ..ros.tracker import RosTracker
from ..timing.measures import follow_instances

#: An announcement with no time stamp that follows a disposal this closely was overtaken by it.
OVERTAKEN = SECOND // 10
#: How many earlier participants with one prefix may still be running.
RIVALS = 16


def _source(sample: scan.Sample) -> scan.SourceAddress:
    return cast(scan.SourceAddress, sample.source)


def _process_marks(data: ParticipantData) -> tuple[object, ...]:
    """Return the parts of an announcement that cannot change while a participant lives."""
    return data.properties.get("PID_PERSISTENCE_GUID"), data.machine_id, data.pid, data.name, data.domain


def _other_process(a: ParticipantData, b: ParticipantData) -> bool:
    return any(x != y and None not in (x, y) for x, y in zip(_process_marks(a), _process_marks(b), strict=True))


def _places(data: ParticipantData) -> set[tuple[str, int]]:
    return {(ip, at.port) for at in data.unicast if (ip := at.ip) and names_a_machine(ip)}


def _elsewhere(a: ParticipantData, b: ParticipantData) -> bool:
    """Whether two announcements have no locator in common, and no generated prefix shows that they come from one
    participant.
    """
    here, there = _places(a), _places(b)
    return bool(here and there and not here & there) and "PID_PERSISTENCE_GUID" not in a.properties


def _is_old_socket(participant: Participant, source: scan.SourceAddress, other: scan.SourceAddress) -> bool:
    """Whether a process has sent from both sockets side by side. One of them lags if its interface has a long queue."""
    if participant.decoded.layout == "configured" or other.last < source.first:
        return False
    addresses = set(filter(names_a_machine, (ip_text(source.address), ip_text(other.address))))
    return len(addresses) < 2 or addresses <= {locator.ip for locator in participant.locators}


def _adopt(participant: Participant, known: Endpoint, seen: Moment) -> None:
    """Give a participant an endpoint with the announcement of another."""
    endpoint = Endpoint(participant, known.entity, known.kind, seen, known.announced)
    endpoint.describe(known.data)
    participant.endpoints[known.entity] = endpoint


class Tracker:
    """The flow tracker's listener. `on_change` is told of each participant that is announced or disposed."""

    def __init__(self) -> None:
        self.flow_tracker = scan.FlowTracker(self)
        self.participants: list[Participant] = []
        self.by_prefix: dict[bytes, list[Participant]] = {}
        self.by_stats: dict[scan.ParticipantStats, Participant] = {}
        self.on_change: Callable[[Participant], None] = lambda participant: None
        self.on_announcement: Callable[[Participant | Endpoint, scan.Sample], None] = lambda subject, sample: None
        """Is called with each sample that describes a participant or an endpoint, and with each type lookup reply."""
        self.crowded: Callable[[int], None] = lambda time: None
        self.forgotten = 0
        self._listeners: dict[tuple[str | None, int], dict[bytes, None]] | None = None
        """The prefixes that have announced each unicast address and port. None until `addressee` needs them."""
        self.ros = RosTracker(lambda prefix: self.by_prefix.get(prefix, []))
        self._subscriptions: list[Callable[[Endpoint], scan.SampleConsumer | None]] = [self.ros.consumer]
        self.subscribe(follow_instances)
        self.subscribe(keep_first_sample)
        self.subscribe(follow_key_hashes)
        self.types = Catalogue()
        self.subscribe(lambda writer: self.types.consumer(writer.data))

    def subscribe(self, choose: Callable[[Endpoint], scan.SampleConsumer | None]) -> None:
        """Register `choose`.

        It is called once for each announced writer that sends, and returns the consumers of that writer's samples.
        """
        self._subscriptions.append(choose)

    def consumers(self, stats: scan.ParticipantStats, entity: int) -> list[scan.SampleConsumer] | None:
        writer = self.by_stats[stats].endpoints.get(entity)
        if writer is None or writer.topic is None:
            return None
        return [consumer for choose in self._subscriptions if (consumer := choose(writer))]

    def graph_consumer(self, stats: scan.ParticipantStats, entity: int) -> scan.SampleConsumer:
        return self.ros.graph_consumer(self.by_stats[stats])

    def _begin(
        self, prefix: bytes, vendor_id: bytes, at: Moment, restart: RestartEvidence | None = None
    ) -> Participant:
        participant = Participant(
            self.flow_tracker.registry.stats_of(prefix, fresh=restart is not None), vendor_id, at, restart, self.types
        )
        self.participants.append(participant)
        self.by_prefix.setdefault(prefix, []).append(participant)
        self.by_stats[participant.stats] = participant
        return participant

    def lend_names(self, known: Iterable[Participant], start: int, end: int) -> None:
        """Start with the participants and endpoints that another pass found, if they existed between two times."""
        for lender in known:
            until = lender.last.time + (0 if lender.disposed else lender.period)
            if lender.seen.time > end or until < start or lender.prefix in self.by_prefix:
                continue
            participant = self._begin(
                lender.prefix, lender.vendor_id, max(lender.seen, Moment(start, lender.seen.frame))
            )
            participant.ros, participant.description = lender.ros.copy(), lender.description
            if lender.data and lender.announced:
                participant.announce(lender.data, lender.announced)
            # An endpoint that was announced only after `end` was there before if the capture began too late to tell.
            is_late = not lender.stats.sent_initial_announcements
            for known_endpoint in lender.all_endpoints.values():
                is_gone = known_endpoint.removed and known_endpoint.removed.time < start
                if (known_endpoint.seen.time <= end or is_late) and not is_gone:
                    seen = (
                        max(known_endpoint.seen, participant.seen)
                        if known_endpoint.seen.time <= end
                        else participant.seen
                    )
                    _adopt(participant, known_endpoint, seen)
        self.retain(self.participants)

    def _latest(self, prefix: bytes, vendor_id: bytes, at: Moment) -> Participant:
        return self.by_prefix[prefix][-1] if prefix in self.by_prefix else self._begin(prefix, vendor_id, at)

    def _move(self, source: scan.SourceAddress, participant: Participant) -> None:
        if (old := self.by_stats[source.stats]) is not participant:
            if not source.last_frame:  # it never carried the old participant's messages
                old.source_addresses.remove(source)
            if source not in participant.source_addresses:
                participant.source_addresses.append(source)
            source.stats = participant.stats

    def new_source(self, source: scan.SourceAddress) -> None:
        prefix = source.stats.prefix
        participant = self._latest(prefix, source.vendor.to_bytes(2, "big"), Moment(source.first, source.first_frame))
        for rival in self.by_prefix[prefix][-RIVALS:]:
            if not rival.disposed and any(known.address == source.address for known in rival.source_addresses):
                participant = rival
        source.stats = participant.stats
        participant.source_addresses.append(source)

    def replayed_source(self, source: scan.SourceAddress) -> None:
        at = Moment(source.first, source.first_frame)
        source.stats = self._latest(source.stats.prefix, source.vendor.to_bytes(2, "big"), at).stats

    def retain(self, participants: list[Participant]) -> None:
        """Forget all participants but these."""
        self.forgotten += len(self.participants) - len(participants)
        self.participants, self.by_prefix, self._listeners = participants, {}, None
        self.by_stats = {participant.stats: participant for participant in participants}
        for participant in participants:
            self.by_prefix.setdefault(participant.prefix, []).append(participant)

    def _listen(self, prefix: bytes, locators: Iterable[wire.Locator]) -> None:
        if self._listeners is None:
            return
        for locator in locators:
            self._listeners.setdefault((locator.ip, locator.socket_port), {})[prefix] = None

    def addressee(self, address: bytes, port: int, writer: int) -> scan.ParticipantStats | None:
        """Return the participant that an ACKNACK without INFO_DST is for.

        It is the only one at that port that has such a writer.
        """
        if self._listeners is None:
            self._listeners = {}
            for participant in self.participants:
                own = (endpoint.data.unicast for endpoint in participant.endpoints.values() if endpoint.data)
                self._listen(participant.prefix, chain(participant.locators, *own))
        prefixes = self._listeners.get((ip_text(address), port), ())
        listeners = [self.by_prefix[prefix][-1] for prefix in prefixes]
        if len(listeners) > 1:
            listeners = [participant for participant in listeners if not participant.disposed]
        if len(listeners) > 1:
            listeners = [participant for participant in listeners if writer in participant.endpoints]
        return listeners[0].stats if len(listeners) == 1 else None

    def sample(self, sample: scan.Sample) -> bool:
        source, writer, at = _source(sample), sample.writer, Moment(sample.time, sample.frame)
        sender = self.by_stats[source.stats]
        if writer == entities.HANDSHAKE_WRITER:
            if message := security.parse_handshake(sample.payload):
                sender.note_handshake(message, at)
            return False
        if writer in LOOKUP_REPLY_WRITERS:
            self.types.add_lookup_reply(sample.payload)
            self.on_announcement(sender, sample)
            return False
        parameters = wire.payload_parameters(sample.payload, sender.vendor_id)
        if parameters and sample.whole and not parameters.whole:
            self.flow_tracker.fault("a discovery sample's parameter list is broken", sample.frame)
            return False
        if writer in (entities.CM_PARTICIPANT_WRITER, entities.TOPICS_WRITER):
            if parameters and sample.whole and sample.qos.kind == "write":
                self._describe(sample, at, sender, parameters)
            return False
        kind = entities.SEDP_WRITERS.get(writer)
        if sample.qos.kind != "write":
            if key := sample.qos.key_hash or wire.serialized_key(parameters) or (None if kind else sender.prefix):
                self._dispose(sample, at, sender, key, kind)
        elif parameters and kind:
            data = wire.parse_endpoint(parameters, kind == "writer", sender.data)
            guid = wire.endpoint_guid(parameters) or sample.qos.key_hash
            if guid and (endpoint := self._endpoint(sample, at, sender, guid, kind)) and (data.qos or not endpoint.qos):
                endpoint.describe(data)
                self._listen(endpoint.participant.prefix, data.unicast)
                endpoint.is_replayed |= not endpoint.announced and source.relayed and not source.port
                endpoint.announced, endpoint.removed = endpoint.announced or at, None
                endpoint.first_sn = endpoint.first_sn or (sample.sn if endpoint.participant is sender else 0)
                self.ros.announced(endpoint)
                self.on_announcement(endpoint, sample)
                self.flow_tracker.writer_announced(endpoint.participant.stats, endpoint.entity)
        elif parameters and not kind:
            return self._announce(sample, at, sender, wire.parse_participant(parameters))
        return False

    def _describe(self, sample: scan.Sample, at: Moment, sender: Participant, parameters: wire.Parameters) -> None:
        """Read OpenSplice's own description of a topic's type or of a participant."""
        if sample.writer == entities.TOPICS_WRITER:
            self.types.add_topic(sender.prefix, parameters)
        elif (description := wire.parse_participant(parameters)).guid_prefix and description.pid is not None:
            self._owner(at, sender, description.guid_prefix).describe(description)

    def _owner(self, at: Moment, sender: Participant, prefix: bytes, vendor_id: bytes | None = None) -> Participant:
        return sender if prefix == sender.prefix else self._latest(prefix, vendor_id or sender.vendor_id, at)

    def _endpoint(
        self, sample: scan.Sample, at: Moment, sender: Participant, guid: bytes, kind: str
    ) -> Endpoint | None:
        """Return the endpoint that a discovery sample is about, or None if a newer sample about it has already come."""
        participant, entity = self._owner(at, sender, guid[:12]), entities.entity_of(guid)
        if (endpoint := participant.endpoints.get(entity)) is None:
            endpoint = participant.endpoints[entity] = Endpoint(participant, entity, kind, at)
        if endpoint.reviser is sender and endpoint.revision > sample.sn:
            return None
        endpoint.reviser, endpoint.revision = sender, sample.sn
        return endpoint

    def _dispose(self, sample: scan.Sample, at: Moment, sender: Participant, key: bytes, kind: str | None) -> None:
        if kind:
            if endpoint := self._endpoint(sample, at, sender, key, kind):
                endpoint.removed = endpoint.removed or at
            return
        participant = self._owner(at, sender, key[:12])
        meant_for_an_earlier = participant.restart and 0 <= sample.stamp < participant.announcement_stamp
        if not participant.disposed and not meant_for_an_earlier:
            participant.disposed, participant.disposal_stamp = at, sample.stamp
            for source in participant.source_addresses:
                source.announcement = 0
            self.on_change(participant)

    def _announce(self, sample: scan.Sample, at: Moment, sender: Participant, data: ParticipantData) -> bool:
        prefix = data.guid_prefix or (sender.prefix if data.whole else None)
        if prefix is None:
            return False
        source, own = _source(sample), prefix == sender.prefix
        participant = self._owner(at, sender, prefix, data.vendor_id)
        if participant.disposed and self._overtaken(sample, participant):
            source.announcement = 0
            return False
        if self._restart_evidence(sample, participant, data):
            participants = self.by_prefix[prefix]
            rival = next(
                (old for old in reversed(participants[-RIVALS:]) if not self._restart_evidence(sample, old, data)), None
            )
            if not own and (rival or participant.heard_directly) and not participant.disposed:
                return False  # a server's news may be stale, and the participant's own word outranks it
            participant = rival or self._begin_again(
                participant, data.vendor_id, at, self._restart_evidence(sample, participant, data), source
            )
        if own:
            self._move(source, participant)
        if own or not participant.heard_directly:
            self._update(participant, data, sample)
        participant.heard_directly |= own and not source.relayed
        return own

    def _update(self, participant: Participant, data: ParticipantData, sample: scan.Sample) -> None:
        at, is_new = Moment(sample.time, sample.frame), participant.data is None
        moved = participant.data and _elsewhere(participant.data, data) and sample.sn <= participant.announcement_sn
        if moved and any(locator in participant.locators for locator in data.unicast if locator.ip):
            participant.reverted = (*participant.reverted[:7], at)
        participant.announce(data, at)
        self.on_announcement(participant, sample)
        self._listen(participant.prefix, data.unicast)
        participant.announcement_sn = max(participant.announcement_sn, sample.sn)
        if is_new:
            participant.announcement_stamp = sample.stamp
            if sample.sn == 1 and vendors.of(data.vendor_id).numbers_announcements:
                participant.stats.sent_initial_announcements = True
            self.on_change(participant)

    @staticmethod
    def _overtaken(sample: scan.Sample, participant: Participant) -> bool:
        """Whether an announcement that arrives after the disposal was sent before it."""
        assert participant.disposed
        if participant.has_whole_announcement and min(sample.stamp, participant.disposal_stamp) >= 0:
            return participant.announcement_stamp <= sample.stamp <= participant.disposal_stamp
        return sample.time - participant.disposed.time < OVERTAKEN

    @staticmethod
    def _restart_evidence(
        sample: scan.Sample, participant: Participant, data: ParticipantData
    ) -> RestartEvidence | None:
        """Return why this announcement cannot come from the known participant with that prefix, or None if it can."""
        if participant.disposed:
            return RestartEvidence("disposed", (participant.disposed.frame, sample.frame))
        if participant.data is None or participant.announced is None:
            return None
        frames = (participant.announced.frame, sample.frame)
        if _other_process(participant.data, data):
            return RestartEvidence("process", frames)
        # New locators are an update if the sequence number grew, or if they come from where the old ones came.
        same_sender = _source(sample).last_frame and _source(sample) in participant.source_addresses
        if (
            participant.heard_directly
            and sample.sn <= participant.announcement_sn
            and not same_sender
            and _elsewhere(participant.data, data)
        ):
            return RestartEvidence("locators", frames)
        return None

    def _begin_again(
        self,
        old: Participant,
        vendor_id: bytes,
        at: Moment,
        restart: RestartEvidence | None,
        source: scan.SourceAddress,
    ) -> Participant:
        participant = self._begin(old.prefix, vendor_id, at, restart)
        # A sender that has come back on the same port has come back on its other ports too.
        if source.last_frame and source in old.source_addresses:
            for known in list(old.source_addresses):
                if known.stats is old.stats and known.address == source.address and known is not source:
                    self._move(known, participant)
                    known.announcement = 0
        return participant

    def restarted(
        self,
        source: scan.SourceAddress,
        earlier: scan.SourceAddress,
        writer_state: scan.WriterState,
        earlier_frame: int,
        time: int,
        frame: int,
    ) -> None:
        """Note that a writer's sequence numbers have started again, although its participant's announcements are the
        same.
        """
        old, at = self.by_stats[source.stats], Moment(time, frame)
        writer = old.endpoints.get(writer_state.entity)
        if not writer_state.reliable and not (writer and writer.qos and writer.qos.reliability == "best_effort"):
            return  # a resend, perhaps, from a vendor that stamps it anew
        newer = self.by_prefix[old.prefix][-1]
        if newer is not old and source is not earlier:
            self._move(source, newer)
            return
        if time - old.seen.time < SECOND // 2 or (source is not earlier and _is_old_socket(old, source, earlier)):
            return
        # The new process's source addresses are those that appeared after the old writer's last packet.
        fresh = [s for s in old.source_addresses if s is source or source is earlier or s.first > earlier.last]
        first = at if source is earlier else min(Moment(s.first, s.first_frame) for s in fresh)
        participant = self._begin(
            old.prefix, old.vendor_id, max(first, old.seen), RestartEvidence("numbers", (earlier_frame, frame))
        )
        for moved in fresh:
            self._move(moved, participant)
        if source is not earlier:
            old.source_addresses = [s for s in old.source_addresses if s not in fresh]
            old.stats.last, old.stats.last_frame = max((s.last, s.last_frame) for s in old.source_addresses)
            old.stats.announced = min(old.stats.announced, old.stats.last)
        if old.data:
            participant.announce(old.data, participant.seen)
            participant.heard_directly, participant.announcement_sn = old.heard_directly, old.announcement_sn
        for endpoint in old.endpoints.values():  # its new announcements of them may have passed as resends
            _adopt(participant, endpoint, participant.seen)
        self.on_change(participant)
