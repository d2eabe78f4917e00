"""The types that a capture describes."""

import sys
from typing import TYPE_CHECKING

from ... import scan
from ...wire import EndpointData, Parameters, Pid, ros
from ...wire.discovery import FEDERATION

if TYPE_CHECKING:
    from ..types import Definition
    from .replies import Replies

#: The bytes of replies that may wait to be decoded.
MAX_WAITING = 4 << 20
#: How many of OpenSplice's descriptions of topics are kept. Past it, the oldest is dropped.
MAX_TOPICS = 50_000


class Catalogue:
    """The types that the capture describes.

    It stores replies as they come, and decodes them only when a type is asked for.
    """

    def __init__(self) -> None:
        self.revision = 0
        """Grows with each reply, so a caller can tell when to ask again."""
        self._lookups: dict[bytes, None] = {}
        self._descriptions: dict[tuple[bytes, int], None] = {}
        self._waiting = 0
        self._replies: Replies | None = None
        self._topics: dict[tuple[bytes, str | None], tuple[str, tuple[str, ...]]] = {}
        """The XML and the keys of each federation's topics."""

    def add_topic(self, sender: bytes, topic: Parameters) -> None:
        """Take the announcement of a topic, in which OpenSplice describes its type."""
        if xml := topic.named("TYPE_DESCRIPTION"):
            keylist = topic.named("SUBSCRIPTION_KEYS")
            keys = tuple(keylist.names) if keylist else ()
            self._topics[sender[FEDERATION], topic.get(Pid.TOPIC_NAME)] = sys.intern(xml), keys
            self.revision += 1
            if len(self._topics) > MAX_TOPICS:
                del self._topics[next(iter(self._topics))]

    def add_lookup_reply(self, payload: bytes) -> None:
        self._lookups[payload[:4] + bytes(24) + payload[28:]] = None  # answers to several requests are alike
        self._added(payload)

    def consumer(self, writer: EndpointData | None) -> scan.SampleConsumer | None:
        """Return what takes a writer's samples, if they are responses of ROS 2's `get_type_description` service."""
        if (
            writer is None
            or not ros.is_reply(writer.topic)
            or ros.ros_type(writer.type or "") != ros.TYPE_DESCRIPTION_REPLY
        ):
            return None

        def take(sample: scan.Sample) -> None:
            payload, vendor_id, has_related = sample.payload, sample.vendor.to_bytes(2, "big"), bool(sample.qos.related)
            header_size = ros.service_header_size(writer.topic, vendor_id, sample.guid, sample.sn, payload, has_related)
            self._descriptions[payload, header_size] = None
            self._added(payload)

        return scan.SampleCallback(take)

    def _added(self, payload: bytes) -> None:
        self.revision += 1
        self._waiting += len(payload)
        if self._waiting > MAX_WAITING:
            self._decode_replies()

    def _decode_replies(self) -> None:
        from .replies import Replies

        self._replies = self._replies or Replies()
        lookups, descriptions, self._waiting = self._lookups, self._descriptions, 0
        self._lookups, self._descriptions = {}, {}
        for payload in lookups:
            self._replies.add_lookup(payload)
        for payload, header_size in descriptions:
            self._replies.add_description(payload, header_size)

    def definition(self, endpoint: EndpointData) -> "Definition | None":
        """Return the type of an endpoint, if the capture describes that very type."""
        if endpoint.type_parameter:
            from .descriptions import announced_type

            if announced := announced_type(endpoint.type_parameter):
                return announced
        if self._topics and (described := self._topics.get((endpoint.federation, endpoint.topic))):
            from .opensplice_xml import described_type

            xml, keys = described
            return described_type(xml, endpoint.type or "", keys)
        if self._waiting:
            self._decode_replies()
        return self._replies.definition(endpoint) if self._replies else None
