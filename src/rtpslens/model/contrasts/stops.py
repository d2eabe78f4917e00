"""What else stopped when one of a node's flows ceased, and what went on."""

from collections.abc import Iterator

from ...wire import ros
from ..basics.participants import Endpoint
from ..system import System
from ..thresholds import ONSET
from ..timing.cadence import Gap


def _of_node(writer: Endpoint, kind: str) -> Iterator[Endpoint]:
    own = (each for each in writer.participant.endpoints.values() if each.kind == kind and each.node == writer.node)
    return (each for each in own if each.topic and not ros.is_stock(each.topic))


def any_output_goes_on(system: System, writer: Endpoint, time: int) -> bool:
    """Whether the writer's node sent any sample or reply well after a time."""
    return any(cadence.last.time > time + ONSET for cadence in system.timing.cadences_of(_of_node(writer, "writer")))


def stopped_input(system: System, writer: Endpoint, silence: Gap) -> Endpoint | None:
    """Return a writer whose steady flow to this writer's node ceased just before this writer's own did."""
    period = system.timing.cadences[writer].period
    for reader in _of_node(writer, "reader") if writer.node else ():
        feeds, _ = system.topics[reader.topic or ""]
        for feed in feeds:
            gap = feed.node != writer.node and reader in system.deliveries.get(feed, ()) and system.timing.ceased(feed)
            # A node on simulated time stops with /clock, up to one of its own periods after its last sample.
            slack = period if reader.topic == ros.CLOCK_TOPIC else 0
            if gap and -slack <= silence.start.time - gap.start.time <= ONSET:
                return feed
    return None
