"""How much of a receiver's memory for IP reassembly the datagrams that never came whole take up."""

from msgspec import Struct as Record

from ...wire.primitives import ip_text
from ..basics.participants import SECOND, Endpoint, Moment
from ..system import System
from ..thresholds import REASSEMBLY_BYTES, REASSEMBLY_FRAGMENTS, REASSEMBLY_TIME


class FullReassembly(Record, frozen=True):
    fragments: int
    """The most that waited at one time."""
    first: Moment
    full: Moment
    limit: int | None
    """The receiver's limit in bytes, if it is the capturing host and has recorded that."""


def split_datagram_targets(system: System, writer: Endpoint) -> list[bytes]:
    """Return the addresses that a writer sends to, if some of its split datagrams come whole and some do not."""
    state = writer.writer_state
    if state is None or not (state.ip_fragmented and state.incomplete_datagrams):
        return []
    return [to.address for to in system.destinations[state]]


def full_reassembly(system: System, address: bytes, writer: Endpoint) -> FullReassembly | None:
    """Return when the fragments that wait at an address first passed its limit, or else Linux's default."""
    host = system.window.host_state(writer.participant)
    settings = host.sysctls if (text := ip_text(address)) in host.addresses and ":" not in text else {}
    limit = settings.get("net.ipv4.ipfrag_high_thresh")
    room = max(limit * REASSEMBLY_FRAGMENTS // REASSEMBLY_BYTES, 1) if limit else REASSEMBLY_FRAGMENTS
    kept_for = max(settings.get("net.ipv4.ipfrag_time", 0), 0) * SECOND or REASSEMBLY_TIME
    series = system.flow_tracker.datagrams.unfinished.get(address)
    seconds = series.seconds() if series else []
    timeouts = system.flow_tracker.neighbours.reassembly_timeouts.get(address)
    if seconds and timeouts and timeouts.first - seconds[0][0] < kept_for // 2:
        return None  # the receiver does not have Linux's defaults
    held = most = oldest = 0
    span = None
    for start, _, last_frame, fragments, _ in seconds:
        held += fragments
        while start - seconds[oldest][0] >= kept_for:
            held -= seconds[oldest][3]
            oldest += 1
        most = max(most, held)
        if span is None and held >= room:
            span = Moment(*seconds[oldest][:2]), Moment(start, last_frame)
    return FullReassembly(most, *span, limit) if span else None
