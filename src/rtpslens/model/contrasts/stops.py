"""What else was silent when one of a node's flows ceased or never began, and what went on."""

from collections.abc import Iterator

from ...wire import ros
from ..basics.participants import Endpoint
from ..breaks.base import Break
from ..breaks.mute_nodes import endpoints, inputs_of, is_view, may_feed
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
            is_input = feed.node != writer.node and reader in system.deliveries.get(feed, ())
            gap = (system.timing.ceased(feed) or system.timing.dried_up(feed)) if is_input else None
            # A node on simulated time stops with /clock, up to one of its own periods after its last sample.
            slack = period if reader.topic == ros.CLOCK_TOPIC else 0
            if gap and -slack <= silence.start.time - gap.start.time <= ONSET:
                return feed
    return None


def is_fed(system: System, reader: Endpoint) -> bool:
    """Whether the capture holds a sample that may have reached a reader."""
    paths = system.paths.of(reader)
    return any(writer.samples for path in paths if path.status != "failed" for writer in path.writers)


def missing_inputs(system: System, silence: Break) -> list[Endpoint]:
    """Return the subscriptions without samples for which a silent node may be waiting, the likeliest first.

    A node that gets some of its inputs can often do without the others, unless they bring images or scans.
    """
    writers = endpoints(silence.senders)
    inputs = [each for each in inputs_of(writers[0]) if may_feed(each, writers)]
    unfed = [each for each in inputs if not is_fed(system, each)]
    if len(unfed) < len(inputs):
        return [each for each in unfed if is_view(each) or any(p.status == "failed" for p in system.paths.of(each))]
    return sorted(unfed, key=lambda each: not is_view(each))


def sources_of_silence(system: System) -> dict[Break, Break]:
    """For each silent node whose input gets nothing, return the break of that input. They form no circle."""
    silences = [at for at in system.breaks if at.kind in ("mute", "idle")]
    if not silences:
        return {}
    cutting = (at for at in system.breaks if at.is_fatal or at.stage == "match")
    keeps_from = {reader: at for at in (*silences, *cutting) for reader in at.receivers}
    sources: dict[Break, Break] = {}
    for at in silences:
        for reader in missing_inputs(system, at):
            inherited = (each.source for path in system.paths.of(reader) for each in path.breaks if each.is_fatal)
            start = source = keeps_from.get(reader) or next(filter(None, inherited), None)
            while start in sources:
                start = sources[start]
            if source and start is not at:
                sources[at] = source
                break
    return sources
