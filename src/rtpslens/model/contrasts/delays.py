"""The flows whose samples are late on their way: now and then, or always because of their size."""

from collections.abc import Iterator
from typing import NamedTuple

from ..basics.participants import Endpoint
from ..system import System
from ..thresholds import DELAY_SPIKE, LEAST_SAMPLES, SLOW_TRANSFER, SPIKE_FACTOR, SPIKE_SAMPLES
from ..timing.cadence import Spread
from .refutations import is_on_capturing_host


class Transfer(NamedTuple):
    """The large sample of a writer whose fragments passed the capture point in the shortest time."""

    writer: Endpoint
    size: int
    time: int
    frame: int


def transfer_of(system: System, writer: Endpoint) -> Transfer | None:
    """Return how long a writer's samples take on their way to another host, if that is long."""
    state = writer.writer_state
    if not (state and state.quickest_size) or state.quickest_time < SLOW_TRANSFER or state.sampled:
        return None
    readers = (reader for reader, delivery in system.deliveries.get(writer, {}).items() if delivery.has_data)
    if state.samples < LEAST_SAMPLES or not any(system.remote(writer.participant, r.participant) for r in readers):
        return None
    return Transfer(writer, state.quickest_size, state.quickest_time, state.quickest_frame)


def uneven_delays(system: System) -> Iterator[tuple[Endpoint, Spread]]:
    """Yield the writers on other hosts whose delay has spikes that no break explains."""
    for writer, cadence in system.timing.cadences.items():
        state = writer.writer_state
        if cadence.samples < SPIKE_SAMPLES or not (writer.topic and state) or state.data_fragments or state.resends:
            continue
        delay = system.timing.delay(writer)
        if not delay or delay.p99 < SPIKE_FACTOR * delay.median:
            continue
        if delay.p99 - delay.median < max(DELAY_SPIKE, cadence.span // cadence.samples):
            continue
        paths = [path for path in system.paths.of(writer) if is_on_capturing_host(system, path.reader.participant)]
        is_explained = any(at.stage in ("send", "receive") and at.kind != "ceased" for p in paths for at in p.breaks)
        if paths and not is_explained and not is_on_capturing_host(system, writer.participant):
            yield writer, delay
