"""The types that a capture describes."""

from typing import NamedTuple

import msgspec

from ... import scan
from ...wire import EndpointData, ros
from .. import standard
from ..cdr import Misfit
from ..types import Struct, Union, UnusableType, validated
from .descriptions import Description, announced_type
from .ros_descriptions import DescriptionBuilder, type_hash
from .xtypes import Decoded, TypeObjectBuilder, identifier_bytes
from .xtypes_layouts import COMPLETE

#: The bytes of replies that may wait to be decoded.
MAX_WAITING = 4 << 20
#: How many types a capture may describe by replies. Later ones are ignored.
MAX_TYPES = 20_000
_GET_TYPE_DESCRIPTION = "type_description_interfaces/srv/GetTypeDescription_Response"


class Definition(NamedTuple):
    type: Struct | Union
    source: str
    """Where it came from, in words."""

    @property
    def has_names(self) -> bool:
        return not any(member.name_hash for member in self.type.members)


class Catalogue:
    """Takes replies as they come, and decodes them only when a type is asked for."""

    def __init__(self) -> None:
        self.revision = 0
        """Grows with each reply, so a caller can tell when to ask again."""
        self._lookups: dict[bytes, None] = {}
        self._descriptions: dict[tuple[bytes, int], None] = {}
        self._waiting = 0
        self._objects: dict[bytes, Decoded] = {}
        self._by_ros_hash: dict[str, Struct] = {}
        self._built: dict[tuple[frozenset[bytes], str | None], Definition] = {}

    def add_lookup_reply(self, payload: bytes) -> None:
        self._lookups[payload[:4] + bytes(24) + payload[28:]] = None  # answers to several requests are alike
        self._added(payload)

    def consumer(self, writer: EndpointData | None) -> scan.SampleConsumer | None:
        """Return what takes a writer's samples, if they are responses of ROS 2's `get_type_description` service."""
        if writer is None or not ros.is_reply(writer.topic) or ros.ros_type(writer.type or "") != _GET_TYPE_DESCRIPTION:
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
        lookups, descriptions, self._waiting = self._lookups, self._descriptions, 0
        self._lookups, self._descriptions = {}, {}
        for payload in lookups:
            if len(self._objects) < MAX_TYPES:
                self._decode_lookup(payload)
        for payload, header_size in descriptions:
            if len(self._by_ros_hash) < MAX_TYPES:
                self._decode_description(payload, header_size)

    def _decode_lookup(self, payload: bytes) -> None:
        try:
            returned = Description("TypeLookup reply", payload, 0).decode()["returned"]
        except Misfit:
            return
        result = returned.get("get_types", {}).get("result", {})
        for pair in result.get("types") or ():
            if hashed := identifier_bytes(pair["id"]):
                self._objects[hashed] = pair["object"]
        for pair in result.get("complete_to_minimal") or ():  # the answer to one who asked for a minimal type
            complete, minimal = identifier_bytes(pair["complete"]), identifier_bytes(pair["minimal"])
            if minimal and complete in self._objects:
                self._objects[minimal] = self._objects[complete]

    def _decode_description(self, payload: bytes, header_size: int) -> None:
        response = standard.decode(_GET_TYPE_DESCRIPTION, payload, header_size, ("type_description",))
        if response is None:
            return
        builder = DescriptionBuilder(response["type_description"])
        for name in builder.fields:  # a service's description holds its request and its response
            try:
                message = validated(builder.named(name))
            except UnusableType:
                return
            if isinstance(message, Struct):
                self._by_ros_hash[type_hash(message)] = message

    def definition(self, endpoint: EndpointData) -> Definition | None:
        """Return the type of an endpoint, if the capture describes that very type."""
        if endpoint.type_parameter and (announced := announced_type(endpoint.type_parameter)):
            kind, form = announced
            return Definition(kind, f"the {form} in its announcement")
        if self._waiting:
            self._decode_replies()
        if self._by_ros_hash and (message := self._by_ros_hash.get(ros_type_hash(endpoint) or "")):
            return Definition(message, "a reply of get_type_description")
        key = endpoint.type_ids, endpoint.type
        known = self._built.get(key)
        if not (known and known.has_names) and (found := self._looked_up(endpoint)):
            known = self._built[key] = found if found.has_names or not known else known
        return known

    def _looked_up(self, endpoint: EndpointData) -> Definition | None:
        for hashed in sorted(
            filter(self._objects.__contains__, endpoint.type_ids), key=lambda hashed: COMPLETE not in hashed[:2]
        ):
            try:
                kind = validated(TypeObjectBuilder(self._objects).by_hash(hashed))
            except UnusableType:
                continue
            if "complete" in self._objects[hashed]:
                return Definition(kind, "a TypeLookup reply")
            named = msgspec.structs.replace(kind, name=endpoint.type or kind.name)
            return Definition(named, "a TypeLookup reply with a minimal type, which has ids in place of names")
        return None


def ros_type_hash(endpoint: EndpointData) -> str | None:
    """Return ROS 2's hash of an endpoint's message definition, if it is of the first version and is set."""
    value = ros.user_data_fields(endpoint.user_data).get("typehash", "")
    return value if value.startswith("RIHS01_") and value[7:].strip("0") else None
