"""What the capturing host shows of the samples for a reader that runs on it, past the point where packets are seen."""

from ...common.wording import counted
from ..basics.participants import SECOND, Evidence, Participant
from ..breaks.presence import unread_port_breaks
from ..delivery.deliveries import Delivery
from ..observations import Observations
from .path import Path


def judge(system: Observations, path: Path, delivery: Delivery) -> None:
    if delivery.is_sampled and (first := delivery.first_data):
        for at in system.once(unread_port_breaks, path.reader.participant):
            if at.end is None or first.time < at.end:
                path.breaks.append(at.inherited())
    elif not delivery.proxy:  # a reliable reader's own requests tell more
        _overflowed(system, path, delivery)


def _overflowed(system: Observations, path: Path, delivery: Delivery) -> None:
    """The reader's socket dropped more datagrams than all other writers sent to it, so some were this writer's."""
    reader, last = path.reader.participant, delivery.last_data
    process = system.host_process(reader)
    if process is None or last is None:
        return
    for socket in process.overflowing_sockets:
        own = sum(to.data + to.heartbeats for to in delivery.destinations if to.port == socket.port)
        lost = socket.drops.growth - (system.once(_submessages_to, reader, socket.port) - own)
        if own and lost > 0 and socket.drops.since < last.time:
            text = f"The reader's socket dropped at least {counted(min(lost, own), 'datagram')} of this writer's."
            end = socket.drops.until if socket.drops.until < last.time - 2 * SECOND else None
            evidence = [Evidence(last.frame, "a sample for that socket")]
            path.add_break("overflowed", "degraded", text, socket.drops.since, end, evidence)


def _submessages_to(system: Observations, receiver: Participant, port: int) -> int:
    """Return a bound on the datagrams that came to a port: those of all writers, and its own writers' ACKNACKs."""
    from_writers = (to.data + to.heartbeats for to in system.flow_tracker.registry.destinations if to.port == port)
    own_writers = (writer.writer_state for writer in receiver.endpoints.values() if writer.writer_state)
    return sum(from_writers) + sum(proxy.count for state in own_writers for proxy in system.proxies[state])
