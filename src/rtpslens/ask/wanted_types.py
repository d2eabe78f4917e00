"""Decides which types to ask for, and of whom."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec import Struct as Record

from ..model import Endpoint, Participant
from ..payload import standard
from ..payload.announced.catalogue import Catalogue
from ..payload.announced.descriptions import Description
from ..payload.announced.xtypes import identifier_bytes
from ..payload.announced.xtypes_layouts import COMPLETE
from ..payload.cdr import Misfit
from ..wire import EndpointData, ros
from .messages import TYPE_ID_SIZE, description_request


class ServiceCall(Record, frozen=True):
    """A call of a ROS 2 node's service."""

    request_reader: Endpoint
    reply_writer: Endpoint
    members: bytes


def _announced(participant: Participant) -> Iterator[tuple[Endpoint, EndpointData]]:
    """Yield each endpoint with its announcement, unless its type is one of ROS 2's standard ones."""
    for endpoint in participant.endpoints.values():
        if (data := endpoint.data) and not ros.is_stock(data.topic):
            ros_type = ros.ros_type(data.type or "")
            if not (ros_type and standard.text_of(ros_type)):
                yield endpoint, data


def find_endpoint(participant: Participant, kind: str, topic: str) -> Endpoint | None:
    present = (endpoint for endpoint in participant.endpoints.values() if not endpoint.removed)
    return next((endpoint for endpoint in present if endpoint.topic == topic and endpoint.kind == kind), None)


def service_call(participant: Participant, service: str, members: bytes) -> ServiceCall | None:
    """Return a call of a service, if the participant serves it."""
    requests, replies = ros.service_topics(service)
    reader, writer = find_endpoint(participant, "reader", requests), find_endpoint(participant, "writer", replies)
    return ServiceCall(reader, writer, members) if reader and writer else None


def _complete_ids(data: EndpointData) -> list[bytes]:
    return [type_id for type_id in data.type_ids if type_id[0] == COMPLETE and len(type_id) == TYPE_ID_SIZE]


def _complete_ids_in(decoded: object) -> Iterator[bytes]:
    """Yield the identifier of each complete type that a decoded reply mentions."""
    if isinstance(decoded, dict) and decoded.get("_d") == COMPLETE and "hash" in decoded:
        yield from filter(None, [identifier_bytes(decoded)])
    elif isinstance(decoded, dict | list):
        for part in decoded.values() if isinstance(decoded, dict) else decoded:
            yield from _complete_ids_in(part)


class WantedTypes:
    """Each type is asked for once of each vendor, since not every vendor answers, and once of ROS 2's nodes."""

    def __init__(self) -> None:
        self._looked_up: set[tuple[bytes, bytes]] = set()
        self._described: set[str] = set()

    def _unasked(self, participant: Participant, type_ids: Iterable[bytes]) -> list[bytes]:
        new = {(participant.vendor_id, type_id) for type_id in type_ids} - self._looked_up
        self._looked_up |= new
        return sorted(type_id for _, type_id in new)

    def from_lookup(self, participant: Participant) -> list[bytes]:
        """Return the types of a participant's endpoints to ask of its TypeLookup service."""
        offered = (_complete_ids(data) for endpoint, data in _announced(participant) if not endpoint.removed)
        return self._unasked(participant, (type_id for type_ids in offered for type_id in type_ids))

    def parts_of(self, participant: Participant, reply: bytes) -> list[bytes]:
        """Return the types that the type in a TypeLookup reply uses, and that have not been asked for."""
        with suppress(Misfit):
            return self._unasked(participant, _complete_ids_in(Description("TypeLookup reply", reply, 0).decode()))
        return []

    def from_nodes(self, participant: Participant) -> Iterator[ServiceCall]:
        """Yield what to ask of ROS 2 nodes whose middleware offers no types. A node knows those of its own topics."""
        for endpoint, data in _announced(participant):
            type_hash = ros.type_hash(data.user_data)
            if not type_hash or type_hash in self._described or _complete_ids(data) or ros.is_service(data.topic):
                continue
            request = description_request(ros.ros_type(data.type or "") or "", type_hash)
            call = service_call(participant, f"{endpoint.node}/get_type_description", request)
            if call and not endpoint.removed:
                self._described.add(type_hash)
                yield call


def undescribed_types(participants: Iterable[Participant], catalogue: Catalogue) -> list[str]:
    """Return the names of the types that the capture still has no description of."""
    announced = (data for participant in participants for _, data in _announced(participant))
    names = {data.type for data in announced if data.type and not catalogue.definition(data)}
    return sorted(ros.ros_type(name) or name for name in names)
