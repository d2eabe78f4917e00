"""Follows discovery as it happens, and decides where one life of a prefix ends and the next begins."""

from collections.abc import Callable

from .. import scan, wire
from ..wire import ParticipantData, entities, ros
from ..wire.primitives import ORDERS
from .addresses import names_a_machine
from .participants import SECOND, Endpoint, Life, Moment, Rebirth

#: An announcement with no time stamp that follows a disposal this closely was overtaken by it.
OVERTAKEN = SECOND // 10
#: How many of a prefix's earlier lives may still be running.
RIVALS = 16


def _process_marks(data: ParticipantData) -> tuple[object, ...]:
    """What cannot change while a participant lives."""
    return data.properties.get("PID_PERSISTENCE_GUID"), data.machine_id, data.pid, data.name, data.domain


def _other_process(a: ParticipantData, b: ParticipantData) -> bool:
    return any(x != y and None not in (x, y) for x, y in zip(_process_marks(a), _process_marks(b), strict=True))


def _places(data: ParticipantData) -> set[tuple[str, int]]:
    return {(ip, at.port) for at in data.unicast if (ip := at.ip) and names_a_machine(ip)}


def _elsewhere(a: ParticipantData, b: ParticipantData) -> bool:
    """Whether they have no locator in common, and no generated prefix shows that they are one participant's."""
    here, there = _places(a), _places(b)
    return bool(here and there and not here & there) and "PID_PERSISTENCE_GUID" not in a.properties


class Tracker:
    """The ledger's listener. `on_change` is told of each life that is announced or disposed."""

    def __init__(self) -> None:
        self.ledger = scan.Ledger(self)
        self.lives: list[Life] = []
        self.by_prefix: dict[bytes, list[Life]] = {}
        self.by_presence: dict[scan.Presence, Life] = {}
        self.on_change: Callable[[Life], None] = lambda life: None
        self.crowded: Callable[[int], None] = lambda time: None
        self.forgotten = 0

    def _begin(self, prefix: bytes, vendor_id: bytes, at: Moment, rebirth: Rebirth | None = None) -> Life:
        life = Life(self.ledger.registry.presence_of(prefix, fresh=rebirth is not None), vendor_id, at, rebirth)
        self.lives.append(life)
        self.by_prefix.setdefault(prefix, []).append(life)
        self.by_presence[life.presence] = life
        return life

    def _latest(self, prefix: bytes, vendor_id: bytes, at: Moment) -> Life:
        return self.by_prefix[prefix][-1] if prefix in self.by_prefix else self._begin(prefix, vendor_id, at)

    def _move(self, socket: scan.Socket, life: Life) -> None:
        if (old := self.by_presence[socket.presence]) is not life:
            if not socket.last_frame:  # it never carried the old life
                old.sockets.remove(socket)
            if socket not in life.sockets:
                life.sockets.append(socket)
            socket.presence = life.presence

    def new_socket(self, socket: scan.Socket) -> None:
        prefix = socket.presence.prefix
        life = self._latest(prefix, socket.vendor.to_bytes(2, "big"), Moment(socket.first, socket.first_frame))
        for rival in self.by_prefix[prefix][-RIVALS:]:
            if not rival.disposed and any(known.address == socket.address for known in rival.sockets):
                life = rival
        socket.presence = life.presence
        life.sockets.append(socket)

    def sample(self, sample: scan.Sample) -> bool:
        sender = self.by_presence[sample.socket.presence]
        if entities.is_user(sample.writer):
            graph = ros.parse_graph(sample.payload) if sample.sn > sender.graph_sn else None
            writer = sender.endpoints.get(sample.writer)
            if graph and (writer is None or writer.topic in (None, ros.GRAPH_TOPIC)):
                sender.learn_graph(graph, sample.sn, sample.frame)
            return False
        qos = wire.Parameters(sample.inline_qos, ORDERS[sample.little], sender.vendor_id)
        parameters = wire.payload_parameters(sample.payload, sender.vendor_id)
        if parameters and sample.whole and not parameters.whole:
            self.ledger.fault("a discovery sample's parameter list is broken", sample.frame)
            return False
        kind = entities.SEDP_WRITERS.get(sample.writer)
        if wire.is_disposal(qos):
            if key := wire.sample_key(qos, parameters) or (None if kind else sender.prefix):
                self._dispose(sample, sender, key, kind)
        elif parameters and kind:
            data = wire.parse_endpoint(parameters, kind == "writer")
            guid = data.guid or wire.sample_key(qos, None)
            if guid and (endpoint := self._endpoint(sample, sender, guid, kind)) and (data.qos or not endpoint.qos):
                endpoint.data, endpoint.removed = data, None
                endpoint.announced = endpoint.announced or Moment(sample.time, sample.frame)
                endpoint.first_sn = endpoint.first_sn or (sample.sn if endpoint.life is sender else 0)
        elif parameters and not kind:
            return self._announce(sample, sender, wire.parse_participant(parameters))
        return False

    def _owner(self, sample: scan.Sample, sender: Life, prefix: bytes, vendor_id: bytes | None = None) -> Life:
        at = Moment(sample.time, sample.frame)
        return sender if prefix == sender.prefix else self._latest(prefix, vendor_id or sender.vendor_id, at)

    def _endpoint(self, sample: scan.Sample, sender: Life, guid: bytes, kind: str) -> Endpoint | None:
        """None if newer news of it has already come."""
        life, entity = self._owner(sample, sender, guid[:12]), entities.entity_of(guid)
        if (endpoint := life.endpoints.get(entity)) is None:
            endpoint = life.endpoints[entity] = Endpoint(life, entity, kind, Moment(sample.time, sample.frame))
        if endpoint.revision[0] is sender and endpoint.revision[1] > sample.sn:
            return None
        endpoint.revision = (sender, sample.sn)
        return endpoint

    def _dispose(self, sample: scan.Sample, sender: Life, key: bytes, kind: str | None) -> None:
        at = Moment(sample.time, sample.frame)
        if kind:
            if endpoint := self._endpoint(sample, sender, key, kind):
                endpoint.removed = endpoint.removed or at
            return
        life = self._owner(sample, sender, key[:12])
        meant_for_an_earlier = life.rebirth and 0 <= sample.stamp < life.announcement_stamp
        if not life.disposed and not meant_for_an_earlier:
            life.disposed, life.disposal_stamp = at, sample.stamp
            for socket in life.sockets:
                socket.announcement = 0
            self.on_change(life)

    def _announce(self, sample: scan.Sample, sender: Life, data: ParticipantData) -> bool:
        prefix = data.guid_prefix or (sender.prefix if data.whole else None)
        if prefix is None:
            return False
        at, socket = Moment(sample.time, sample.frame), sample.socket
        own = prefix == sender.prefix
        life = self._owner(sample, sender, prefix, data.vendor_id)
        if life.disposed and self._overtaken(sample, life):
            socket.announcement = 0
            return False
        if self._rebirth(sample, life, data):
            lives = self.by_prefix[prefix]
            rival = next((old for old in reversed(lives[-RIVALS:]) if not self._rebirth(sample, old, data)), None)
            if not own and (rival or life.heard_directly) and not life.disposed:
                return False  # a server's news may be stale, and the participant's own word outranks it
            life = rival or self._reborn(life, data.vendor_id, at, self._rebirth(sample, life, data), socket)
        if own:
            self._move(socket, life)
        if own or not life.heard_directly:
            self._update(life, data, sample)
        life.heard_directly |= own and not socket.relayed
        return own

    def _update(self, life: Life, data: ParticipantData, sample: scan.Sample) -> None:
        at, is_new = Moment(sample.time, sample.frame), life.data is None
        moved = life.data and _elsewhere(life.data, data) and sample.sn <= life.announcement_sn
        if moved and any(locator in life.locators for locator in data.unicast if locator.ip):
            life.reverted = [*life.reverted[:7], at]
        life.announce(data, at)
        life.announcement_sn = max(life.announcement_sn, sample.sn)
        if is_new:
            life.announcement_stamp = sample.stamp
            self.on_change(life)

    @staticmethod
    def _overtaken(sample: scan.Sample, life: Life) -> bool:
        """Whether an announcement that arrives after the disposal was sent before it."""
        assert life.disposed
        if life.data and life.data.whole and min(sample.stamp, life.disposal_stamp) >= 0:
            return life.announcement_stamp <= sample.stamp <= life.disposal_stamp
        return sample.time - life.disposed.time < OVERTAKEN

    @staticmethod
    def _rebirth(sample: scan.Sample, life: Life, data: ParticipantData) -> Rebirth | None:
        """Why this announcement cannot be that life's, if it cannot."""
        if life.disposed:
            return Rebirth("disposed", (life.disposed.frame, sample.frame))
        if life.data is None or life.announced is None:
            return None
        frames = (life.announced.frame, sample.frame)
        if _other_process(life.data, data):
            return Rebirth("process", frames)
        # New locators are an update if the sequence number grew, or if they come from where the old ones came.
        same_sender = sample.socket.last_frame and sample.socket in life.sockets
        if (
            life.heard_directly
            and sample.sn <= life.announcement_sn
            and not same_sender
            and _elsewhere(life.data, data)
        ):
            return Rebirth("locators", frames)
        return None

    def _reborn(self, old: Life, vendor_id: bytes, at: Moment, rebirth: Rebirth | None, socket: scan.Socket) -> Life:
        life = self._begin(old.prefix, vendor_id, at, rebirth)
        # A sender that has come back on the same port has come back on its other ports too.
        for known in list(old.sockets) if socket.last_frame and socket in old.sockets else ():
            if known.presence is old.presence and known.address == socket.address and known is not socket:
                self._move(known, life)
                known.announcement = 0
        return life

    def restarted(
        self, socket: scan.Socket, earlier: scan.Socket, stream: scan.Stream, earlier_frame: int, time: int, frame: int
    ) -> None:
        """A writer's numbers have started again, though the announcements are the same."""
        old, at = self.by_presence[socket.presence], Moment(time, frame)
        writer = old.endpoints.get(stream.entity)
        if not stream.reliable and not (writer and writer.qos and writer.qos.reliability == "best_effort"):
            return  # a resend, perhaps, from a vendor that stamps it anew
        newer = self.by_prefix[old.prefix][-1]
        if newer is not old and socket is not earlier:
            self._move(socket, newer)
            return
        if time - old.seen.time < SECOND // 2:
            return
        # The new process's sockets are those that opened after the old writer's last packet.
        fresh = [s for s in old.sockets if s is socket or socket is earlier or s.first > earlier.last]
        first = at if socket is earlier else min(Moment(s.first, s.first_frame) for s in fresh)
        life = self._begin(old.prefix, old.vendor_id, max(first, old.seen), Rebirth("numbers", (earlier_frame, frame)))
        for moved in fresh:
            self._move(moved, life)
        if socket is not earlier:
            old.sockets = [s for s in old.sockets if s not in fresh]
            old.presence.last, old.presence.last_frame = max((s.last, s.last_frame) for s in old.sockets)
            old.presence.announced = min(old.presence.announced, old.presence.last)
        if old.data:
            life.announce(old.data, life.seen)
            life.heard_directly, life.announcement_sn = old.heard_directly, old.announcement_sn
        for entity, endpoint in old.endpoints.items():  # its new announcements of them may have passed as resends
            copy = life.endpoints[entity] = Endpoint(life, entity, endpoint.kind, life.seen)
            copy.data, copy.announced = endpoint.data, endpoint.announced
        self.on_change(life)
