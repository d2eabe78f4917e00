"""Decides which types to ask for in a second visit: those that Cyclone's own requests cannot get."""

from collections.abc import Iterable, Iterator

from ..model import Participant
from ..payload import standard
from ..payload.announced.catalogue import Catalogue
from ..payload.announced.xtypes_layouts import COMPLETE
from ..wire import EndpointData, ros, vendors
from .messages import DescriptionService, Peer, TypeSource
from .type_client import IDENTIFIER_SIZE


def _announced(participant: Participant) -> Iterator[tuple[str | None, EndpointData]]:
    """Yield the node and the announcement of each endpoint, unless its type is one of ROS 2's standard ones."""
    for endpoint in participant.endpoints.values():
        if (data := endpoint.data) and not ros.is_stock(data.topic):
            ros_type = ros.ros_type(data.type or "")
            if not (ros_type and standard.text_of(ros_type)):
                yield endpoint.node, data


def _complete_ids(data: EndpointData) -> list[bytes]:
    return [type_id for type_id in data.type_ids if type_id[0] == COMPLETE and len(type_id) == IDENTIFIER_SIZE]


class WantedTypes:
    """Each type is asked for once, of the first participant that offers it."""

    def __init__(self) -> None:
        self._asked: set[bytes | str] = set()

    def from_lookup(self, participant: Participant, peer: Peer) -> TypeSource | None:
        """Return what to ask of Fast DDS 3's TypeLookup service."""
        if participant.vendor_id != vendors.FAST_DDS:
            return None
        offered = {type_id for _, data in _announced(participant) for type_id in _complete_ids(data)}
        wanted = offered - self._asked
        self._asked |= wanted
        return TypeSource(peer, participant.prefix, sorted(wanted)) if wanted else None

    def from_nodes(self, participant: Participant) -> list[DescriptionService]:
        """Return what to ask of ROS 2 nodes whose middleware offers no types. A node knows those of its own topics."""
        topics = {endpoint.topic for endpoint in participant.endpoints.values()}
        has_header = vendors.of(participant.vendor_id).service_headers[0] == (16, 16)
        services: dict[str, DescriptionService] = {}
        for node, data in _announced(participant):
            name, type_hash = f"{node}/get_type_description", ros.type_hash(data.user_data)
            is_served = node and topics.issuperset(ros.service_topics(name)) and not ros.is_service(data.topic)
            if is_served and type_hash and type_hash not in self._asked and not _complete_ids(data):
                self._asked.add(type_hash)
                service = services.setdefault(name, DescriptionService(name, has_header, {}))
                service.types[type_hash] = ros.ros_type(data.type or "") or ""
        return list(services.values())


def undescribed_types(participants: Iterable[Participant], catalogue: Catalogue) -> list[str]:
    """Return the names of the types that the capture still has no description of."""
    announced = (data for participant in participants for _, data in _announced(participant))
    names = {data.type for data in announced if data.type and not catalogue.definition(data)}
    return sorted(ros.ros_type(name) or name for name in names)
