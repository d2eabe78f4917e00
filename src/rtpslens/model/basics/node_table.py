"""Which ROS 2 nodes one participant carries, and which of its endpoints each owns."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from msgspec import Struct as Record
from msgspec.structs import astuple, replace

from ...wire import ros

if TYPE_CHECKING:
    from .node_lists import ListedNode


def _packed(entity: int) -> bytes:
    return entity.to_bytes(4, "big")


class GraphSample(Record, frozen=True):
    """A sample of `ros_discovery_info`."""

    payload: bytes
    sn: int
    time: int
    frame: int


class Listing(Record, frozen=True):
    """When `ros_discovery_info` first listed a node, and when it ceased to."""

    time: int
    frame: int
    until: int | None = None


class NodeTable(Record, eq=False):
    """The nodes that `ros_discovery_info` lists, and those that only their stock services show.

    A participant sends its whole list again for each endpoint that it adds or removes. Only the lists that can hold
    something which the next one lacks are decoded.
    """

    gid_size: int | None = None
    frame: int = 0
    """The frame of the latest list that was decoded, or 0 if there is none."""
    listed: dict[str, Listing] = {}
    listed_twice: dict[str, Listing] = {}
    """The names that two nodes of this participant had at the same time."""
    _listed_owners: dict[bytes, str] = {}
    _service_owners: dict[int, str] = {}
    _lifecycle_owners: dict[int, str] = {}
    _plain_entities: dict[int, int] = {}
    _loggers: tuple[int, ...] = ()
    """Up to two writers of `/rosout`."""
    _unowned: dict[int, None] = {}
    _latest: GraphSample | None = None
    _undecoded: GraphSample | None = None
    _names: list[str] | None = None

    def copy(self, nothing: Mapping[Any, Any] | None = None) -> "NodeTable":
        """A copy that will not change can save memory by having `nothing` in place of each empty dictionary."""
        self._decode_pending()
        values: Iterable[Any] = (
            held if type(held) is not dict else held.copy() if held or nothing is None else nothing
            for held in astuple(self)
        )
        return NodeTable(*values)

    def learn(self, sample: GraphSample) -> None:
        before = self._latest
        if before and sample.sn <= before.sn:
            return
        self._latest = sample
        if not before or sample.sn != before.sn + 1 or not self._same_nodes(before, sample):
            self._decode_pending()
            self._decode(sample)
        elif len(sample.payload) >= len(before.payload):
            self._undecoded = sample  # it has every endpoint of the one before
        else:
            self._decode_pending()

    def _same_nodes(self, before: GraphSample, after: GraphSample) -> bool:
        """Whether two lists in a row have as many nodes, and so differ only by endpoints that came or went."""
        if self.gid_size is None:
            return False
        count_end = 4 + self.gid_size + 4
        return before.payload[:count_end] == after.payload[:count_end]

    def _decode_pending(self) -> None:
        if sample := self._undecoded:
            self._undecoded = None
            self._decode(sample)

    def _decode(self, sample: GraphSample) -> None:
        from .node_lists import listed_nodes  # with the decoder of payloads, which only ROS 2 needs here

        for gid_size in (self.gid_size,) if self.gid_size else ros.GID_SIZES:
            if (nodes := listed_nodes(sample.payload, gid_size)) is not None:
                self.gid_size, self.frame, self._names = gid_size, sample.frame, None
                self._note_nodes(nodes, sample)
                return

    def _note_nodes(self, nodes: list["ListedNode"], sample: GraphSample) -> None:
        now, counts = Listing(sample.time, sample.frame), Counter(node.name for node in nodes)
        for name, listing in self.listed.items():
            if name not in counts and listing.until is None:
                self.listed[name] = replace(listing, until=sample.time)
        for node in nodes:
            if self.listed.setdefault(node.name, now).until is not None:
                self.listed[node.name] = replace(self.listed[node.name], until=None)
            self._listed_owners.update(dict.fromkeys(node.entities, node.name))
            if counts[node.name] > 1:
                self.listed_twice.setdefault(node.name, now)

    def note_endpoint(self, entity: int, kind: str, topic: str | None) -> None:
        """Learn what an announced endpoint's name says of its node."""
        if topic == ros.GRAPH_TOPIC:
            self._unowned[entity] = None
        elif topic == ros.LOG_TOPIC and kind == "writer":
            self._loggers = tuple({entity, *self._loggers[:1]}) if len(self._loggers) < 2 else self._loggers
        elif (kind == "reader") == ros.is_request(topic):  # a server's side of a service, or a publisher
            if node := ros.stock_service_node(topic):
                self._service_owners[entity], self._names = node, None
            elif node := ros.lifecycle_node(topic):
                self._lifecycle_owners[entity] = node

    def note_buffer_channel(self, entity: int, plain_entity: int) -> None:
        """The list of nodes has only the plain endpoint of a publisher or a subscription."""
        self._plain_entities[entity] = plain_entity

    def plain_entity(self, entity: int) -> int:
        return self._plain_entities.get(entity, entity)

    def forget(self, entity: int) -> None:
        self._plain_entities.pop(entity, None)
        self._listed_owners.pop(_packed(entity), None)
        self._lifecycle_owners.pop(entity, None)

    @property
    def has_graph(self) -> bool:
        return self.frame != 0

    @property
    def names(self) -> list[str]:
        """Every node that the participant has ever carried, sorted. Its last list, at shutdown, is empty."""
        self._decode_pending()
        if self._names is None:
            unlisted = {
                node for entity, node in self._service_owners.items() if _packed(entity) not in self._listed_owners
            }
            self._names = sorted(unlisted.union(self.listed))
        return self._names

    @property
    def knows_owners(self) -> bool:
        """Whether the node of every endpoint is known.

        A node without the stock services is still seen by its `/rosout` writer.
        """
        return self.has_graph or (len(self.names) == 1 and len(self._loggers) <= 1)

    def node_of(self, entity: int) -> str | None:
        """The node that owns an endpoint, also after the node has gone."""
        if self._undecoded:
            self._decode_pending()
        entity = self._plain_entities.get(entity, entity)
        if node := self._listed_owners.get(entity.to_bytes(4, "big")) or self._service_owners.get(entity):
            return node
        names = self.names
        if (node := self._lifecycle_owners.get(entity)) in names:
            return node
        return names[0] if len(names) == 1 and len(self._loggers) <= 1 and entity not in self._unowned else None
