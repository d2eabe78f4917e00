"""What the compiled rewriter asks: the stand-in for each thing that it meets, and what to do with each writer."""

import struct
from collections.abc import Sequence
from contextlib import suppress

from construct import ConstructError

from ..capture import host_facts, live_events, pcapng
from ..model import System
from ..wire import entities, extensions, ros, sensitivity, vendors
from ..wire.parameters import PL_CDR_BE, PL_CDR_LE, Pid, split_parameters
from ..wire.primitives import ORDERS, Order, types
from ..wire.submessages import Kind
from .addresses import Addresses
from .guids import Guids
from .host import HostRewriter
from .key import Key
from .names import Names
from .parameters import STANDARD_CLASS, ParameterRewriter, strings_in
from .writers import Writers

#: The start of a payload that was removed: an encapsulation that does not exist.
_REMOVED = b"\0\xff"
_ENCAPSULATION_SIZE = 4
_ETHERNET, _LINUX_COOKED_V2 = 1, 276


def _writer_of(context: int) -> tuple[Order, bytes, int]:
    """The byte order, the vendor id and the writer's entity id, which the rewriter packs into one number."""
    return ORDERS[context >> 48], (context >> 32 & 0xFFFF).to_bytes(2, "big"), context & 0xFFFFFFFF


class Policy:
    def __init__(self, system: System, key: Key, keeps_topic_names: bool, writers: Writers) -> None:
        self._writers, self.treatment = writers, writers.treatment
        self.ports = {
            locator.socket_port for participant in system.participants for locator in participant.locators if locator.ip
        }

        kept_names = {name.encode() for endpoint in writers.kept for name in (endpoint.topic, endpoint.type) if name}
        self._addresses, self._names = Addresses(key), Names(key, keeps_topic_names, kept_names)
        self._guids = Guids(key, self._addresses, system.participants)
        self._parameters = ParameterRewriter(key, self._addresses, self._guids, self._names)
        self._key, self._dropped = key, 0

    def keep_slip(self, one: str, other: str) -> None:
        self._names.keep_slip(one.encode(), other.encode())

    def interface(self, is_cooked: bool) -> bytes:
        return pcapng.interface(_LINUX_COOKED_V2 if is_cooked else _ETHERNET)

    def drops(self, start: int, end: int, count: int) -> bytes:
        before, self._dropped = self._dropped, self._dropped + count
        return pcapng.statistics(0, max(start, 0), before) + pcapng.statistics(0, max(end, 0), self._dropped)

    def host_facts(self, comments: Sequence[str]) -> bytes:
        """Return a statistics block for each fact in these comments, and for each time that an interface was down."""
        host, events = HostRewriter(self._addresses, self._names), map(live_events.parse, comments)
        downs = (host.link_down(event) for event in events if isinstance(event, live_events.LinkDown))
        kept = [(fact.time, host_facts.comment_of(fact)) for fact in map(host.fact, host_facts.facts_in(comments))]
        kept += [(down.end, live_events.comment_of(down)) for down in downs]
        return b"".join(pcapng.statistics(0, time % 2**64, None, [comment]) for time, comment in kept)

    def mac(self, mac: bytes, _: int) -> bytes:
        return self._addresses.mac(mac)

    def address(self, address: bytes, _: int) -> bytes:
        return self._addresses.ip(address)

    def prefix(self, prefix: bytes, _: int) -> bytes:
        return self._guids.prefix(prefix)

    def locator(self, locator: bytes, is_little_endian: int) -> bytes:
        """The locator in Fast DDS's statistics submessage."""
        return self._parameters.locator(locator, ORDERS[is_little_endian], vendors.FAST_DDS)

    def shown_size(self, submessage: bytes, vendor: int) -> int:
        """Return how many bytes of a submessage are kept.

        Of a submessage for which the rewriter has no stand-ins, only the header is kept.
        """
        vendor_id = vendor.to_bytes(2, "big")
        name, _ = extensions.any_submessage(submessage[0], "<", vendor_id)
        has_stand_ins = submessage[0] in (Kind.INFO_SRC, Kind.INFO_DST) or name == "STATISTICS"
        spans = sensitivity.submessage_spans(submessage, vendor_id)
        return max(span.end for span in spans if has_stand_ins or span.sensitivity is sensitivity.HARMLESS)

    def client_id(self, client_id: bytes, _: int) -> bytes:
        return self._key.draw("client", client_id, len(client_id))

    def inline_qos(self, parameters: bytes, context: int) -> bytes:
        order, vendor, writer = _writer_of(context)
        return self._parameters.rewrite(parameters, order, vendor, True, writer in entities.DISCOVERY_WRITERS)

    def payload(self, payload: bytes, context: int) -> bytes:
        """Rewrite a sample of discovery, of liveliness, of a handshake or of ROS 2's graph."""
        _, vendor, writer = _writer_of(context)
        encapsulation, body = int.from_bytes(payload[:2], "big"), payload[_ENCAPSULATION_SIZE:]
        order, rewritten = ORDERS[encapsulation & 1], None
        if writer in entities.DISCOVERY_WRITERS and encapsulation in (PL_CDR_BE, PL_CDR_LE):
            rewritten = self._parameters.rewrite(body, order, vendor, False, True)
            if entities.SEDP_WRITERS.get(writer) == "writer":
                self._note_topic(body, order)
        elif encapsulation < PL_CDR_BE:
            with suppress(ConstructError, struct.error, StopIteration):
                if writer == entities.HANDSHAKE_WRITER:
                    rewritten = self._handshake(body, order)
                elif writer in entities.LIVELINESS_WRITERS:
                    rewritten = self._guids.guid(body[:16]) if len(body) >= 16 else None  # a prefix and a kind
                elif entities.is_user(writer):
                    rewritten = self._graph(body, order)
        result = _REMOVED if rewritten is None else payload[:_ENCAPSULATION_SIZE] + rewritten
        return result[: len(payload)].ljust(len(payload), b"\0")

    def _note_topic(self, announcement: bytes, order: Order) -> None:
        values = {item.pid: item.value for item in split_parameters(announcement, order)[0]}
        guid, name = values.get(Pid.ENDPOINT_GUID) or values.get(Pid.KEY_HASH), values.get(Pid.TOPIC_NAME)
        if guid and name:
            with suppress(ConstructError):
                self._writers.announced(guid[:16], types(order).string.parse(name))

    def _handshake(self, body: bytes, order: Order) -> bytes:
        """Keep the sender, the receiver and the kind of each token. Certificates, permissions and keys are removed."""
        schema = extensions.generic_message(order)
        message = schema.parse(body)
        for name in [name for name in message if name.endswith("_guid")]:
            message[name] = self._guids.guid(message[name])
        for token in message.holder:
            token.property, token.binary_property = [], []
            token.class_id = token.class_id if STANDARD_CLASS.fullmatch(token.class_id) else ""
        if message.message_class_id not in ("dds.sec.auth", "dds.sec.auth_request"):
            message.message_class_id = ""
        return bytes(schema.build(message))

    def _graph(self, body: bytes, order: Order) -> bytes | None:
        """Rewrite a sample of `ros_discovery_info`, with the size of Gid that fits the sample's length."""
        for gid_size in ros.GID_SIZES:
            with suppress(struct.error, StopIteration):
                out = self._graph_with(body, order, gid_size)
                if 0 <= len(body) - len(out) < 4:
                    return out
        return None

    def _graph_with(self, body: bytes, order: Order, gid_size: int) -> bytes:
        """This follows the layout in `model.node_table` by hand, since every byte must stay in its place."""
        out = bytearray()

        def count(element_size: int) -> int:
            out.extend(bytes(-len(out) % 4))
            (number,) = struct.unpack_from(f"{order}L", body, len(out))
            if number * element_size > len(body) - len(out):
                raise struct.error("a count that does not fit")
            out.extend(body[len(out) : len(out) + 4])
            return int(number)

        def gids(number: int) -> None:
            for _ in range(number):
                (guid,) = struct.unpack_from("16s", body, len(out))
                out.extend(self._guids.guid(guid).ljust(gid_size, b"\0"))

        gids(1)
        for _ in range(count(16)):
            for _ in ("namespace", "name"):
                text = body[next(strings_in(body, len(out), order))]
                size = count(1)
                out.extend(self._names.ros_name(text).ljust(size, b"\0"))
            for _ in ("readers", "writers"):
                gids(count(gid_size))
        return bytes(out)
