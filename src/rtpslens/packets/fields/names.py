"""The fields that come from discovery rather than from the packet: who sent it, and on which topic."""

import struct
from collections.abc import Callable
from itertools import compress, repeat
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...wire import Kind, entities, extensions, ros
from ..batch import Array, Batch, Column, Rows, column_of, factorised, first_of_each, merged, objects, remembered
from ..context import Announcement, Context
from . import framing, labels, values
from .field_types import BYTES, NUMBER, PROTOCOL, TEXT, FieldType
from .framing import at_of
from .registry import Field, Finder, define, nameless
from .tree_order import begin_lines

if TYPE_CHECKING:
    from ...model import Endpoint, Participant

begin_lines(__name__)

_FROM_READER = np.isin(range(256), (Kind.ACKNACK, Kind.NACK_FRAG, extensions.ACKNACK_BATCH, extensions.ACKNACK_SESSION))
_ADDRESSED = (*framing.DATA_KINDS, *framing.RELIABILITY_KINDS, *extensions.CONNEXT_KINDS)
_IDS_AT = np.zeros(256, np.int64)
_IDS_AT[list(_ADDRESSED)] = [at_of(kind, "reader_id") for kind in _ADDRESSED]
#: What makes a conversation. NumPy moves numbers much faster than strings of bytes, so a prefix is two of them.
#: The last is a whole word, as keys are compared a word at a time.
_KEY = np.dtype(
    {
        "names": ("source", "source_end", "target", "target_end", "ids", "from_reader"),
        "formats": ("u8", "u4", "u8", "u4", "u8", "<u8"),
    }
)
_KEY_FIELDS = struct.Struct(">12s12sII?7x")
_NOBODY = bytes(12)
_DEPENDS_ON_TIME = object()


def _participant(context: Context, prefix: bytes, time: int = 0, sender: int | None = None) -> "Participant | None":
    """Return the latest participant with this prefix that had already started.

    If several ran at once, return the one at that address.
    """
    participants = context.participants(prefix)
    if len(participants) <= 1:
        return participants[0] if participants else None
    begun = [participant for participant in participants if participant.seen.time <= time] or participants[:1]
    running = [participant for participant in begun if participant.last.time >= time]
    if len(running) > 1 and sender is not None:
        address = sender.to_bytes(8, "little", signed=True)
        running = [
            participant
            for participant in running
            if any(s.address[8:] == address for s in participant.source_addresses)
        ] or running
    return (running or begun)[-1]


class _Resolver:
    """Calls `resolve` with each key, which starts with a prefix or two, and with the participants that had them."""

    def __init__(self, resolve: Callable[[bytes, "Participant | None", "Participant | None"], Any]) -> None:
        self._resolve = resolve

    def _for_any_time(self, context: Context, key: bytes) -> Any:
        sources, targets = context.participants(key[:12]), context.participants(key[12:24])
        if len(sources) > 1 or len(targets) > 1:
            return _DEPENDS_ON_TIME
        return self._resolve(key, sources[0] if sources else None, targets[0] if targets else None)

    def __call__(
        self, batch: Batch, distinct: list[bytes], codes: Array, frame: Array, sender: Array
    ) -> tuple[list[Any], Array]:
        """Take the distinct keys and each row's index into them.

        Return the distinct results and each row's index into those.
        """
        context = batch.context
        results = context.each(self._for_any_time, distinct)
        if _DEPENDS_ON_TIME not in results:
            return results, codes
        is_sure = np.array([result is not _DEPENDS_ON_TIME for result in results])
        results, new_codes = list(compress(results, is_sure)), is_sure.cumsum()[codes] - 1
        rows = (~is_sure[codes]).nonzero()[0]
        known: dict[tuple[object, ...], int] = {}
        for row, time, address in zip(
            rows.tolist(), batch.all_frames.time[frame[rows]].tolist(), sender[rows].tolist(), strict=True
        ):
            key = distinct[codes[row]]
            case = key, _participant(context, key[:12], time, address), _participant(context, key[12:24], time)
            if case not in known:
                known[case] = len(results)
                results.append(self._resolve(*case))
            new_codes[row] = known[case]
        return results, new_codes


_participants_of = _Resolver(lambda key, participant, _: participant)


def _spread(frame: Array, at: Array, codes: Array, answers: list[list[Any]], field_type: FieldType) -> Column:
    """Return a column in which each row has as many occurrences as its answer has values."""
    columns = [column_of(frame[:0], at[:0], 0, np.zeros(0, np.int64 if field_type.is_numeric else object))]
    counts = np.array([len(answer) for answer in answers], np.int64)[codes]
    for index in range(max(map(len, answers), default=0)):
        nth = [answer[index] if index < len(answer) else 0 for answer in answers]
        table = np.array(nth, np.int64) if field_type.is_numeric else objects(nth)
        columns.append(column_of(frame, at, 0, table[codes]).where(counts > index))
    return merged(columns)


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _participants_at(
    rows_of: Callable[[Batch], Rows], offset: int
) -> Callable[[Batch], tuple[Array, Array, list[Any], Array]]:
    @remembered
    def find(batch: Batch) -> tuple[Array, Array, list[Any], Array]:
        rows = rows_of(batch)
        rows = rows.where(rows.start + offset + 12 <= rows.end)
        sender = rows.sender if rows_of is framing.senders else np.zeros(len(rows), np.int64)
        keys = batch.raw(rows.start + offset, "V12")
        return rows.frame, rows.start + offset + 11, *_participants_of(batch, *factorised(keys), rows.frame, sender)

    return find


sending = _participants_at(framing.senders, framing.PREFIX_AT)
_relayed = _participants_at(framing.of_kinds(Kind.INFO_SRC), at_of(Kind.INFO_SRC, "guid_prefix"))
_addressed = _participants_at(framing.of_kinds(Kind.INFO_DST), at_of(Kind.INFO_DST, "guid_prefix"))


def _of_participant(
    name: str, field_type: FieldType, label: str, about: str, value: Callable[[Context, "Participant"], object]
) -> None:
    def values_of(context: Context, participant: "Participant | None") -> list[Any]:
        return _listed(participant and value(context, participant))

    def finder(participants_at: Callable[[Batch], tuple[Array, Array, list[Any], Array]]) -> Finder:
        def find(batch: Batch) -> Column:
            frame, at, participants, codes = participants_at(batch)
            return _spread(frame, at, codes, batch.context.each(values_of, participants), field_type)

        return find

    options: dict[str, Any] = {"needs": ("names", "flows"), "shared": False}
    sender = define(f"rtps.{name}", field_type, label, about=about, **options)
    sender.place(2, finder(sending)).place(3, finder(_relayed)).inherited = True
    if field_type is TEXT:
        target = define(
            f"rtps.dst.{name}", field_type, label, about="The same, of the participant in INFO_DST", **options
        )
        target.place(3, finder(_addressed)).inherited = True


def _host(context: Context, participant: "Participant") -> str | None:
    known = context.in_roster(participant)
    return host.label if (host := context.roster().host_of.get(known)) else None


def _process(context: Context, participant: "Participant") -> str | None:
    known = context.in_roster(participant)
    return process.label if (process := context.roster().process_of.get(known)) else None


def _domain(context: Context, participant: "Participant") -> int | None:
    return context.in_roster(participant).domain


_of_participant("host", TEXT, "Host", "The sender's machine, as `analyze` names it", _host)
_of_participant("process", TEXT, "Process", "The sender's process, likewise", _process)
_of_participant("pid", NUMBER, "Process id", "Where the whole of it is known", lambda _, participant: participant.pid)
_of_participant(
    "participant",
    TEXT,
    "Participant name",
    "The name that the sender announces",
    lambda _, participant: participant.name,
)
_of_participant(
    "participant_id",
    NUMBER,
    "Participant id",
    "From a Fast DDS prefix",
    lambda _, participant: participant.decoded.participant_id,
)
_of_participant(
    "reuse_counter",
    NUMBER,
    "Reuse counter",
    "How often its process used that id before",
    lambda _, participant: participant.decoded.reuse_counter,
)
_of_participant(
    "node", TEXT, "ROS 2 node", "Each node that the sender carries", lambda _, participant: participant.nodes
)
_of_participant("domain", NUMBER, "Domain", "The sender's, as `analyze` finds it", _domain)


def _named(participant: "Participant | None", entity: int) -> "Endpoint | None":
    endpoint = participant and (participant.endpoints.get(entity) or participant.stock_endpoints.get(entity))
    return endpoint if endpoint and endpoint.topic is not None else None


class Conversation:
    """The two ends of a submessage."""

    __slots__ = (
        *("endpoint", "from_reader", "source", "topic"),
        *("reader_guid", "reader_id", "reader_participant", "writer_guid", "writer_id", "writer_participant"),
    )

    def __init__(self, key: bytes, source: "Participant | None", target: "Participant | None") -> None:
        writer_prefix, reader_prefix, self.reader_id, self.writer_id, self.from_reader = _KEY_FIELDS.unpack(key)
        self.source, self.writer_participant, self.reader_participant = source, source, target
        if self.from_reader:
            writer_prefix, reader_prefix = reader_prefix, writer_prefix
            self.writer_participant, self.reader_participant = target, source
        self.writer_guid = None if writer_prefix == _NOBODY else writer_prefix + key[28:32]
        self.reader_guid = None if reader_prefix == _NOBODY or not self.reader_id else reader_prefix + key[24:28]
        self.endpoint = _named(self.writer_participant, self.writer_id) or _named(
            self.reader_participant, self.reader_id
        )
        """The writer, or else the reader, which has the same topic and type."""
        named = labels.BUILT_IN.get(self.writer_id) or self.endpoint
        self.topic: str | None = named.topic if named else None

    @property
    def type(self) -> str | None:
        return self.endpoint.type if self.endpoint else None

    @property
    def node(self) -> str | None:
        """The ROS 2 node that owns the sending endpoint. Built-in endpoints are the participant's."""
        entity = self.reader_id if self.from_reader else self.writer_id
        return self.source.ros.node_of(entity) if self.source and entities.is_user(entity) else None


_conversations_of = _Resolver(Conversation)


@remembered
def is_addressed(batch: Batch) -> Array:
    """Whether each submessage names a reader and a writer."""
    rows = batch.rows("submessages")
    at = _IDS_AT[rows.kind]
    return (at > 0) & (rows.start + at + 8 <= rows.end)


class Conversations(NamedTuple):
    rows: Rows
    """The submessages between a writer and a reader."""
    distinct: list[Conversation]
    codes: Array
    """For each row, its index into `distinct`."""


@remembered
def conversations(batch: Batch) -> Conversations:
    rows = batch.rows("submessages").where(is_addressed(batch))
    firsts, alike = first_of_each(rows.ends)
    start, kind, keys = rows.start[firsts], rows.kind[firsts], np.empty(len(firsts), _KEY)
    for side, at in (("source", rows.source[firsts]), ("target", rows.target[firsts])):
        known = at >= 0
        keys[side], keys[f"{side}_end"] = batch.raw(at, "u8") * known, batch.raw(at + 8, "u4") * known
    keys["ids"], keys["from_reader"] = batch.raw(start + _IDS_AT[kind], "u8"), _FROM_READER[kind]
    distinct, codes = factorised(keys.view("V40"))
    sender = batch.all_messages.sender[rows.message]
    return Conversations(rows, *_conversations_of(batch, distinct, codes[alike], rows.frame, sender))


#: The fields that follow from the conversation alone.
OF_CONVERSATION: dict[Field, Callable[[Conversation], object]] = {}


def _of_conversation(field: Field, value: Callable[[Conversation], object], depth: int | None = 2) -> None:
    OF_CONVERSATION[field] = value

    def value_of(_: Context, conversation: Conversation) -> object:
        return value(conversation)

    def find(batch: Batch) -> Column:
        rows, distinct, codes = conversations(batch)
        answers = objects(batch.context.each(value_of, distinct))
        column = column_of(rows.frame, rows.start + _IDS_AT[rows.kind] + 7, 0, answers[codes])
        return column.where(np.not_equal(answers, np.array(None))[codes])

    field.place(depth, find)


def _ours(name: str, label: str, about: str) -> Field:
    return define(name, TEXT, label, needs=("names",), shared=False, about=about)


_of_conversation(_ours("rtps.topic", "Topic", "On data, heartbeats, gaps and acknowledgements"), lambda c: c.topic)
_of_conversation(_ours("rtps.type", "Type", "Of that topic"), lambda c: c.type)
_of_conversation(_ours("ros.topic", "ROS 2 topic or service", "As in `/scan`"), lambda c: ros.ros_topic(c.topic or ""))
_of_conversation(_ours("ros.type", "ROS 2 type", "As in `std_msgs/msg/String`"), lambda c: ros.ros_type(c.type or ""))
_of_conversation(_ours("ros.node", "ROS 2 node", "The one that owns the sending endpoint"), lambda c: c.node)
_of_conversation(define("rtps.writer_guid", BYTES, "Writer GUID", shared=False), lambda c: c.writer_guid, None)
_of_conversation(define("rtps.reader_guid", BYTES, "Reader GUID", shared=False), lambda c: c.reader_guid, None)


@remembered
def announcements(batch: Batch) -> tuple[Column, list[Announcement]]:
    """Return the submessages whose writer has been announced. Each value is an index into the announcements.

    Wireshark names a writer's topic only from its announcement on, and `rtps.param.topicName` does the same.
    """
    rows, distinct, codes = conversations(batch)
    known = list(map(batch.context.announced.get, map(attrgetter("writer_guid"), distinct), repeat(_UNANNOUNCED)))
    since = np.fromiter(map(attrgetter("position"), known), np.int64, len(known))[codes]
    column = column_of(rows.frame, rows.start + _IDS_AT[rows.kind] + 7, 0, codes)
    return column.where((since <= batch.first + rows.frame) & ~_WITHOUT_TOPIC[rows.kind]), known


def _of_announcement(name: str, dtype: type) -> Finder:
    def find(batch: Batch) -> Column:
        column, known = announcements(batch)
        return column._replace(values=np.fromiter(map(attrgetter(name), known), dtype, len(known))[column.values])

    return find


_UNANNOUNCED = Announcement(1 << 62, 0, "", "")
_WITHOUT_TOPIC = np.isin(range(256), (Kind.NACK_FRAG, extensions.APP_ACK))
nameless("[Topic Information (from Discovery)]", PROTOCOL).place(2, _of_announcement("number", np.int64), hidden=True)
for _name, _field in (("topic", values.TOPIC_NAME), ("type", values.TYPE_NAME)):
    _field.place(3, _of_announcement(_name, object), hidden=True).needs = frozenset(("announcements",))
    _field.about = "In an announcement, and on the writer's traffic after it"
define("rtps.dcps_publication_data_frame_number", NUMBER, "DCPSPublicationData In", needs=("announcements",)).place(
    3, _of_announcement("number", np.int64), hidden=True
)
