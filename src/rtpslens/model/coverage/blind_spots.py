"""What the capture lacks although it was sent, and which flows and times that can touch."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from operator import attrgetter

from msgspec import Struct as Record

from ... import scan
from ...wire import vendors
from ..basics.participants import Endpoint, Moment, Participant
from ..basics.sampling import has_missed_since
from ..basics.spans import Span, TimeSpans, extent, size_of, without
from ..discovery.topology import Topology
from ..thresholds import BURSTINESS, MISSED_BY_CHANCE
from .jumps import Jump, Silence, jumps_of, silences

#: Fast DDS ends each message with a statistics submessage of this size. A cut that hides only that hides no traffic.
STATISTICS_SIZE = 60

LOST_FRAMES = "the capture itself lost frames"
SAMPLED = "shared memory is only sampled"
CUT = "the snap length cut messages short"
FILTERED = "the capture lacks IP fragments"


class Unseen(Record, frozen=True):
    """One writer's samples that a reader acknowledged but that the capture does not hold.

    The frame is such an acknowledgement.
    """

    frame: int
    samples: int
    start: int
    end: int


class Cuts(Record, frozen=True):
    """The messages that the snap length cut short."""

    messages: int
    first: Moment
    last: Moment


class FilteredFragments(Record, frozen=True):
    """Datagrams of which a filter kept one IP fragment: a port filter keeps the first, a display filter the last."""

    kept: str
    at: Moment
    sources: set[bytes]
    is_certain: bool = True


def _crosses_the_wire(topology: Topology, writer: Participant, reader: Participant) -> bool:
    """Whether the samples must be packets.

    On one host they may go through shared memory, and only Fast DDS announces whether it has that transport.
    """
    uses_only_sockets = (
        reader.vendor_id == vendors.FAST_DDS and reader.data is not None and not reader.offers_shared_memory
    )
    return uses_only_sockets or topology.remote(writer, reader)


class BlindSpots:
    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        #: How many frames the recorder may have dropped between two times.
        self._dropped = TimeSpans((drop.start, drop.end, drop.frames) for drop in topology.window.drops).amount

    def doubt(
        self, sender: Participant, receiver: Participant | None = None, start: int | None = None, end: int | None = None
    ) -> str | None:
        """Why the capture may lack a packet that `sender` sent to `receiver`, or to anyone, in this span of time."""
        window = self._topology.window
        start, end = window.began if start is None else start, window.ended if end is None else end
        if reason := self._unreadable(sender, start, end):
            return reason
        if self._filters_fragments_of(sender):
            return FILTERED
        if receiver and self.may_have_missed(sender, receiver, start):
            return SAMPLED
        is_lossy = (
            self._dropped(start, end) or self._unseen_times.amount(start, end) or self._unseen_share * BURSTINESS >= 0.1
        )
        return LOST_FRAMES if is_lossy else None

    def may_have_missed(self, sender: Participant, receiver: Participant, start: int) -> bool:
        """Whether a sample of shared memory may have missed a message between two participants since `start`."""
        is_local = receiver.offers_shared_memory or not receiver.data
        return has_missed_since(sender.stats, start) and is_local and not self._topology.remote(sender, receiver)

    @staticmethod
    def doubt_of_announcements(participants: Iterable[Participant]) -> str | None:
        """Why the capture may hide another cause in what these participants announced, such as their locators."""
        return CUT if any(each.data and not each.data.whole for each in participants) else None

    def doubt_of_answers(self, sender: Participant, start: int, end: int, missing: int) -> str | None:
        """Why the capture may lack all of these small answers, although it holds the packets that they answer."""
        if reason := self._unreadable(sender, start, end, missing):
            return reason
        window = self._topology.window
        share = self._unseen_share
        if (dropped := self._dropped(start, end)) >= missing:
            held = window.frames * (end - start) / max(window.ended - window.began, 1)
            share += dropped / (dropped + held)
        return LOST_FRAMES if share**missing > MISSED_BY_CHANCE else None

    def doubt_of_loss(self, writer: Endpoint, jumps: Sequence[Jump], lost: int, total: int) -> str | None:
        """Why the capture, rather than the network, may have lost most of these samples."""
        sender, window = writer.participant, self._topology.window
        spans = [(jump.before.time, jump.after.time, jump.skipped) for jump in jumps]
        spans = spans or [(window.began, window.ended, lost)]
        start, end = min(start for start, _, _ in spans), max(end for _, end, _ in spans)
        if reason := self._unreadable(sender, start, end, lost):
            return reason
        if (filtered := self._filters_fragments_of(sender)) and (
            filtered.kept == "last" or (writer.writer_state and writer.writer_state.incomplete_datagrams)
        ):
            return FILTERED
        half = sum(count for _, _, count in spans) / 2
        dropped_then = sum(count for start, end, count in spans if self._dropped(start, end))
        unseen_then = sum(count for start, end, count in spans if self._unseen_times.amount(start, end))
        if (dropped_then >= half and self._dropped(start, end) >= lost / 2) or unseen_then >= half:
            return LOST_FRAMES
        return LOST_FRAMES if lost <= BURSTINESS * self._unseen_share * total else None

    @cached_property
    def cuts(self) -> Cuts | None:
        cuts = [p.stats.cuts for p in self._topology.participants if p.stats.cuts is not None]
        if not cuts:
            return None
        first, last = min(Moment(c.first, c.first_frame) for c in cuts), max(Moment(c.last, c.last_frame) for c in cuts)
        return Cuts(sum(c.count for c in cuts), first, last)

    @cached_property
    def encrypting(self) -> list[Participant]:
        return [participant for participant in self._topology.participants if participant.stats.encrypted]

    def _unreadable(self, sender: Participant, start: int, end: int, missing: int = 1) -> str | None:
        """Why most of these submessages may have been sent in a form that the capture cannot read."""
        stats = sender.stats
        trailer = STATISTICS_SIZE if sender.vendor_id == vendors.FAST_DDS else 0
        cuts = stats.cuts
        hidden = cuts.count if cuts is not None and stats.most_hidden > trailer else 0
        if hidden >= max(missing / 2, 1) and cuts.first <= end and start <= cuts.last:
            return CUT
        for down in self._topology.window.link_downs:
            overlap = min(end, down.end) - max(start, down.start)
            if overlap > 0 and (missing == 1 or overlap >= (end - start) / 2):
                return down.text
        if stats.encrypted:
            return "DDS Security encrypts messages"
        if self._topology.window.tcp_holes and any(source.over_tcp for source in sender.source_addresses):
            return LOST_FRAMES
        return None

    @cached_property
    def _unseen_times(self) -> TimeSpans:
        """When the unseen samples were sent: strictly between two frames that the capture holds."""
        return TimeSpans(
            (unseen.start + 1, max(unseen.end - 1, unseen.start + 1), unseen.samples) for unseen in self.unseen
        )

    @cached_property
    def _acknowledging(self) -> list[scan.ReaderProxy]:
        """The readers that acknowledged samples which must all have passed the capture point, readably."""
        topology = self._topology
        return [
            proxy
            for writer_state, proxies in topology.proxies.items()
            if writer_state.seen.count and (writer := topology.by_stats.get(writer_state.stats))
            if not writer.restart and not writer.stats.encrypted
            for proxy in proxies
            if proxy.received is not None and _crosses_the_wire(topology, writer, topology.by_stats[proxy.reader])
        ]

    @cached_property
    def unseen(self) -> list[Unseen]:
        """The samples that readers acknowledged and the capture lacks, when no snap length or filter explains that."""
        missed: dict[scan.WriterState, list[Span]] = {}
        witnesses: dict[scan.WriterState, scan.ReaderProxy] = {}
        for proxy in self._acknowledging:
            state, writer = proxy.writer_state, self._topology.by_stats[proxy.writer_state.stats]
            if state.seen.count == state.seen.end - 1 >= proxy.base - 1:
                continue
            if self._unreadable(writer, proxy.first, proxy.last) == CUT or self._filters_fragments_of(writer):
                continue
            held = state.complete if state.incomplete_datagrams else state.seen
            first_sn, _ = extent(state.seen.spans())
            earlier = [(0, max(first_sn, proxy.received.blurred))]
            in_holes = self.in_holes(writer.endpoints.get(state.entity))
            missing = without(proxy.received.spans(), held.spans(), state.skipped.spans(), earlier, in_holes)
            if size_of(missing) > size_of(missed.get(state, [])):
                missed[state], witnesses[state] = missing, proxy
        return [self._timed(witnesses[state], size_of(spans), *extent(spans)) for state, spans in missed.items()]

    def _timed(self, proxy: scan.ReaderProxy, samples: int, first_sn: int, end_sn: int) -> Unseen:
        jumps = jumps_of(self._topology.destinations[proxy.writer_state])
        start = max((jump.before.time for jump in jumps if jump.first_sn <= first_sn), default=proxy.first)
        end = min((jump.after.time for jump in jumps if jump.first_sn + jump.skipped >= end_sn), default=proxy.last)
        return Unseen(proxy.last_frame, samples, min(start, end), max(start, end))

    @cached_property
    def _unseen_share(self) -> float:
        """The share of all frames that the capture seems to have lost."""
        if not self.unseen:
            return 0
        by_count = sorted(self._acknowledging, key=attrgetter("received.count"))
        acknowledged = {proxy.writer_state: proxy.received.count for proxy in by_count}
        return sum(unseen.samples for unseen in self.unseen) / sum(acknowledged.values())

    @cached_property
    def _silences(self) -> list[Silence]:
        return silences(self._topology)

    @cached_property
    def holes(self) -> list[Silence]:
        """The silences in which the traffic went on and was not recorded."""
        return [silence for silence in self._silences if self._is_hole(silence)]

    def in_holes(self, writer: Endpoint | None) -> list[Span]:
        """The sequence numbers that a writer used while the capture had a hole."""
        return sorted(hole.jumps[writer].span for hole in self.holes if writer in hole.jumps)

    @cached_property
    def outages(self) -> list[Silence]:
        """The silences that seem to be real, since nothing shows that the capture was at fault."""
        return [silence for silence in self._silences if not self._is_hole(silence)]

    def was_missed(self, silence: Silence) -> bool | None:
        """Whether a reliable reader asked for what was written in a silence. None if no such reader was there."""
        asked = [
            proxy.asked is not None and bool(without([jump.span], without([jump.span], proxy.asked.spans())))
            for writer, jump in silence.jumps.items()
            if writer.writer_state and not (writer.qos and writer.qos.depth == 1)  # that leaves nothing to ask for
            for proxy in self._topology.proxies[writer.writer_state]
            if proxy.first <= silence.start and silence.end <= proxy.last and not (proxy.reset or proxy.stall)
        ]
        return bool(silence.repaired) or (any(asked) if asked else None)

    def _is_hole(self, silence: Silence) -> bool:
        files = {scan.split_frame(at.frame)[0] for jump in silence.jumps.values() for at in (jump.before, jump.after)}
        missed = self.was_missed(silence)
        return not missed and (missed is False or len(files) > 1 or self._dropped(silence.start, silence.end) > 0)

    def _filters_fragments_of(self, sender: Participant) -> FilteredFragments | None:
        filtered = self.filters_fragments
        if filtered and any(source.address in filtered.sources for source in sender.source_addresses):
            return filtered
        return None

    @cached_property
    def filters_fragments(self) -> FilteredFragments | None:
        """Whether a capture filter dropped IP fragments.

        The signs are that no fragmented datagram is whole, that each has the same single fragment, and that no
        reader asks for a resend.
        """
        topology = self._topology
        states = [state for states in topology.writer_states.values() for state in states.values()]
        if any(state.ip_fragmented for state in states):
            return None
        contrasts = [c for c in topology.flow_tracker.datagrams.contrasts if not c.beyond]
        pieces = [
            (Moment(time, frame), sign, contrast.source)
            for contrast in contrasts
            for _, time, frame, sign, _ in contrast.losses
            if "fragment" in sign
        ]
        signs, sources = {sign for _, sign, _ in pieces}, {source for _, _, source in pieces}
        if len(pieces) < 2 or signs not in ({"first fragment"}, {"last fragment"}):
            return None
        senders = [p for p in topology.participants if any(s.address in sources for s in p.source_addresses)]
        proxies = [
            p for sender in senders for s in topology.writer_states[sender].values() for p in topology.proxies[s]
        ]
        first = min(at for at, _, _ in pieces)
        if signs == {"first fragment"}:
            complains = any(proxy.repeats for proxy in proxies if proxy.writer_state.incomplete_datagrams)
            return None if complains else FilteredFragments("first", first, sources)
        # A path that drops full-size packets leaves only last fragments too.
        if any(p.received is not None and p.received.count > p.writer_state.seen.count + 1 for p in proxies):
            return FilteredFragments("last", first, sources)
        only_rtps = topology.window.contents.keys() <= {"RTPS", "IP fragments", "copies"}
        complains = any(proxy.repeats for proxy in proxies)
        return FilteredFragments("last", first, sources, False) if only_rtps and not complains else None
