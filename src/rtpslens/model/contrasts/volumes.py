"""How much a writer sends at once, and how much of it goes to multicast groups."""

from collections.abc import Iterator

from msgspec import Struct as Record

from ...wire.primitives import ip_text
from ..basics.participants import SECOND, Endpoint, Moment
from ..system import System
from ..thresholds import BURST_PACE


class Burst(Record, frozen=True):
    """A writer's largest sample whose fragments came back to back."""

    size: int
    frame: int


class GroupTraffic(Record, frozen=True):
    group: str
    bytes_a_second: float
    first: Moment


def largest_burst(writer: Endpoint) -> Burst | None:
    state = writer.writer_state
    if state is None or state.quickest_time >= state.quickest_size * BURST_PACE:
        return None
    return Burst(state.quickest_size, state.quickest_frame)


def group_traffic(system: System, writer: Endpoint) -> Iterator[GroupTraffic]:
    """Yield each group to which a writer sent data for a second or more."""
    if writer.writer_state:
        for sent in system.destinations[writer.writer_state]:
            if sent.multicast and (length := sent.last_data - sent.first_data) >= SECOND:
                first = Moment(sent.first_data, sent.first_data_frame)
                yield GroupTraffic(ip_text(sent.address), sent.size * SECOND / length, first)


def has_only_local_readers(system: System, writer: Endpoint) -> bool:
    """Whether a writer sends its data to a group, although all its known readers are on its own host."""
    deliveries = system.deliveries.get(writer, {}).values()
    return bool(deliveries) and all(each.is_local for each in deliveries) and any(group_traffic(system, writer))
