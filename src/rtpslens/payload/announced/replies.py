"""Decodes the replies that describe types: those of TypeLookup, and of ROS 2's `get_type_description`."""

import msgspec

from ...wire import EndpointData, ros
from .. import standard
from ..cdr import Misfit
from ..types import Definition, Struct, UnusableType, validated
from .descriptions import Description
from .ros_descriptions import DescriptionBuilder, type_hash
from .xtypes import Decoded, TypeObjectBuilder, identifier_bytes
from .xtypes_layouts import COMPLETE

#: How many types a capture may describe by replies. Later ones are ignored.
MAX_TYPES = 20_000


class Replies:
    def __init__(self) -> None:
        self._objects: dict[bytes, Decoded] = {}
        self._by_ros_hash: dict[str, Struct] = {}
        self._built: dict[tuple[frozenset[bytes], str | None], Definition] = {}

    def add_lookup(self, payload: bytes) -> None:
        if len(self._objects) >= MAX_TYPES:
            return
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

    def add_description(self, payload: bytes, header_size: int) -> None:
        if len(self._by_ros_hash) >= MAX_TYPES:
            return
        response = standard.decode(ros.TYPE_DESCRIPTION_REPLY, payload, header_size, ("type_description",))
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
        if self._by_ros_hash and (message := self._by_ros_hash.get(ros.type_hash(endpoint.user_data) or "")):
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
            builder = TypeObjectBuilder(self._objects)
            try:
                kind = validated(builder.by_hash(hashed))
            except UnusableType:
                continue
            if "complete" in self._objects[hashed]:
                return Definition(kind, "a TypeLookup reply", builder.flaw)
            named = msgspec.structs.replace(kind, name=endpoint.type or kind.name)
            source = "a TypeLookup reply with a minimal type, which has ids in place of names"
            return Definition(named, source, builder.flaw)
        return None
