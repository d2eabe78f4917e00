"""How one writer's samples and datagrams are split, and how many never came whole."""

from msgspec import Struct as Record

from ..basics.participants import SECOND, Endpoint, Evidence
from ..basics.spans import extent, size_of, without
from ..coverage.blind_spots import CUT
from ..coverage.doubt import CaptureCoverage
from ..coverage.jumps import Jump
from ..discovery.topology import Topology


class Fragmentation(Record, frozen=True):
    samples: int = 0
    largest: int = 0
    """The size of the largest whole sample."""
    has_data_fragments: bool = False
    incomplete_samples: int = 0
    """The samples of which the capture holds only a part, and which no reader acknowledged."""
    whole_datagram_frame: int = 0
    """The frame of a fragmented datagram that arrived whole, or 0."""
    incomplete_datagrams: int = 0
    evidence: tuple[Evidence, ...] = ()
    """The frames that show what is incomplete."""
    doubt: str | None = None
    start: int | None = None
    """When the writer first sent data, or its last whole sample that is known to come before the evidence."""
    end: int | None = None
    """When the writer last sent data, or None if it sends until it is last seen."""

    @property
    def is_fragmented(self) -> bool:
        return self.has_data_fragments or self.incomplete_datagrams > 0


_NONE = Fragmentation()


def fragmentation_of(topology: Topology, coverage: CaptureCoverage, writer: Endpoint) -> Fragmentation:
    state = writer.writer_state
    if state is None or not (state.data_fragments or state.ip_fragmented or state.incomplete_datagrams):
        return _NONE
    incomplete = _incomplete_samples(topology, writer)
    evidence = (
        Evidence(
            state.incomplete_datagram_frame,
            "a datagram of which IP fragments are missing",
            "ip.flags.mf ip.frag_offset",
        ),
        *(
            Evidence(frame, "a new sample begins, and the one before is not whole", "DATA/writerSeqNumber")
            for frame in state.unfinished_frames
        ),
    )
    doubt = None
    if missing := max(incomplete, state.incomplete_datagrams):
        cuts, sometime = writer.participant.stats.cuts, Jump(writer.seen, writer.last, 0, missing, 0, missing)
        is_cut = cuts is not None and incomplete and cuts.count >= missing / 2
        doubt = CUT if is_cut else coverage.doubt_of_loss(writer, [sometime], missing, state.seen.count)
        proxies = topology.proxies[state]
        if any(proxy.confirmations for proxy in proxies) and not any(proxy.requests for proxy in proxies):
            doubt = doubt or "the readers acknowledge samples, and never ask for one again"
    sending = [to for to in topology.destinations[state] if to.data]
    start = min((to.first_data for to in sending), default=writer.seen.time)
    if state.timing is not None and (first := min((each.frame for each in evidence if each.frame), default=0)):
        start = max((time for time, frame, _, _ in state.timing.points() if frame <= first), default=start)
    end = max((to.last_data for to in sending), default=writer.last.time)
    return Fragmentation(
        state.seen.count,
        state.largest,
        state.data_fragments > 0,
        incomplete,
        state.ip_fragmented_frame,
        state.incomplete_datagrams,
        evidence,
        doubt,
        start,
        end if writer.last.time - end > SECOND else None,
    )


def _incomplete_samples(topology: Topology, writer: Endpoint) -> int:
    state = writer.writer_state
    if state is None or state.seen.count == state.complete.count or state.sampled:
        return 0
    proxies = topology.proxies[state]
    if state.reliable and all(proxy.losses is None for proxy in proxies):  # it may still be repairing them
        return 0
    seen = state.seen.spans()
    first_sn, end_sn = extent(seen)
    edges = [(0, first_sn + 1), (max(end_sn - 1, first_sn + 1), end_sn)]  # the capture's start and end cut these
    acknowledged = [(0, min((proxy.base for proxy in proxies if proxy.losses is None), default=0))]
    return size_of(without(seen, state.complete.spans(), state.skipped.spans(), edges, acknowledged))
