"""The ROS 2 nodes of a snapshot, each with its endpoints."""

from collections import defaultdict
from collections.abc import Iterator

from ...common.selection import Owner
from ...wire import ros
from ..basics.participants import Endpoint, Moment, Participant


class Node:
    def __init__(self, name: str, participant: Participant, endpoints: list[Endpoint]) -> None:
        self.name, self.participant, self.endpoints = name, participant, endpoints
        listing = participant.ros.listed.get(name)
        sightings = [endpoint.seen for endpoint in endpoints]
        if listing:
            sightings.append(Moment(listing.time, listing.frame))
        self.seen = min(sightings, default=participant.seen)
        self.destroyed: int | None = listing.until if listing else None
        """When the capture shows that the node itself went away."""
        removals = [endpoint.removed.time for endpoint in endpoints if endpoint.removed]
        if self.destroyed is None and endpoints and len(removals) == len(endpoints):
            self.destroyed = max(removals)

    @property
    def last(self) -> int:
        """The last time at which the capture shows it alive."""
        return min(self.destroyed or self.participant.last.time, self.participant.last.time)

    @property
    def ended(self) -> int | None:
        has_ended = self.destroyed is not None or self.participant.state in ("disposed", "expired")
        return self.last if has_ended else None

    @property
    def is_tool(self) -> bool:
        return ros.is_hidden_node(self.name)


def nodes_of(participant: Participant) -> Iterator[Node]:
    owned: dict[str | None, list[Endpoint]] = defaultdict(list)
    if names := participant.nodes:
        for endpoint in participant.endpoints.values():
            owned[endpoint.node].append(endpoint)
    return (Node(name, participant, owned[name]) for name in names)


def owner_names(participant: Participant) -> Owner:
    """The names by which `--node` can mean a participant."""
    return Owner(participant.prefix.hex(), participant.name, participant.nodes)
