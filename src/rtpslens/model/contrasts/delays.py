"""The flows whose samples mostly arrive at once, and now and then late."""

from collections.abc import Iterator

from ..basics.participants import Endpoint
from ..system import System
from ..thresholds import DELAY_SPIKE, SPIKE_FACTOR, SPIKE_SAMPLES
from ..timing.cadence import Spread
from .refutations import is_on_capturing_host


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
