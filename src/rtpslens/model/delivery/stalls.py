"""Readers that leave a writer's HEARTBEATs unmet, for user topics and for discovery alike."""

from operator import attrgetter
from typing import Literal

from msgspec import Struct as Record
from msgspec.structs import replace

from ... import scan
from ..basics.participants import Evidence, Moment, Participant
from ..coverage.doubt import CaptureCoverage
from ..discovery.contacts import Contacts
from ..discovery.topology import Topology
from ..thresholds import LEAST_REPEATS, UNANSWERED_HEARTBEATS


class Stall(Record, frozen=True):
    behaviour: Literal["never answered", "fell silent", "repeats itself", "asks in vain"]
    """What the reader did meanwhile."""
    start: int
    length: int
    to_the_end: bool
    frames: list[Evidence]
    doubt: str | None
    acknowledged: int = 0
    """The last sample that the reader acknowledged, if the stall lasts."""
    lacks_fragments: bool = False
    """Whether the stall lasts, and the reader still asks for fragments of a sample."""

    @property
    def end(self) -> int | None:
        return None if self.to_the_end else self.start + self.length


class Stalls:
    """Each method returns a stall only if it lasted at least `least` nanoseconds."""

    def __init__(self, topology: Topology, contacts: Contacts, coverage: CaptureCoverage) -> None:
        self._topology, self._contacts, self._coverage = topology, contacts, coverage
        self._heartbeats: dict[scan.WriterState, dict[Participant | None, Moment]] = {}

    def of_proxy(self, proxy: scan.ReaderProxy, least: int) -> Stall | None:
        """Return the stall of a reader that has answered before.

        That is the stall that still lasts, or else the longest.
        """
        if proxy.base > proxy.writer_state.offered and not proxy.stall and not proxy.requests:
            return None
        stalls = (
            self._unmet(proxy, least) or self._only_calls(proxy, least),
            self._unserved(proxy, least),
            self._ended(proxy, least),
        )
        reader, writer = self._topology.by_stats[proxy.reader], self._topology.by_stats.get(proxy.writer_state.stats)
        proved = (stall for stall in stalls if stall and not self._rests_on_missed_answers(stall, reader, writer))
        stall = max(proved, key=lambda stall: (stall.to_the_end, stall.length), default=None)
        if stall and stall.to_the_end and stall.behaviour != "fell silent" and proxy.fragment_requests:
            return replace(stall, lacks_fragments=True)
        return stall

    def _rests_on_missed_answers(self, stall: Stall, reader: Participant, writer: Participant | None) -> bool:
        """In shared memory, a reader's ACKNACKs replace each other, so that the same one can be missed every time."""
        is_silence = stall.behaviour in ("never answered", "fell silent")
        return is_silence and writer is not None and self._coverage.may_have_missed(reader, writer, stall.start)

    def _unmet(self, proxy: scan.ReaderProxy, least: int) -> Stall | None:
        """Find a stall in which HEARTBEATs go to the reader, but its acknowledgements do not advance until the end
        of the capture.
        """
        window, reader = self._topology.window, self._topology.by_stats[proxy.reader]
        endpoint = reader.endpoints.get(proxy.entity)
        left = endpoint.left if endpoint else reader.disposed
        until = left.time if left else window.until(reader)
        unmet = [(time, frame) for time, frame, _ in scan.unmet_demands(proxy) if time <= until]
        if not unmet:
            return None
        (start, first_frame), (end, _) = unmet[0], unmet[-1]
        if (length := window.between(start, end)) < least:
            return None
        if not (last_heartbeat := self._last_heartbeat(proxy.writer_state, reader, start + least)):
            return None
        acknowledged = max(proxy.base - 1, 0)
        frames = [
            Evidence(
                proxy.last_frame, f"the reader's last ACKNACK, up to sample {acknowledged:,}", "ACKNACK/bitmapBase"
            ),
            Evidence(first_frame, "a HEARTBEAT that offers more", "HEARTBEAT/lastSeqNumber"),
            Evidence(last_heartbeat, "the last HEARTBEAT to the reader", "silence"),
        ]
        if not proxy.answered:  # it only calls for a HEARTBEAT
            doubt = self._coverage.doubt_of_answers(reader, start, end, len(unmet))
            return Stall("never answered", start, length, True, frames, doubt)
        if proxy.last < start + length // 2:
            doubt = self._coverage.doubt_of_answers(reader, start, end, len(unmet))
            return Stall("fell silent", start, length, True, frames, doubt, acknowledged)
        is_asking = proxy.requests and proxy.last_request >= start + length // 2
        return Stall("asks in vain" if is_asking else "repeats itself", start, length, True, frames, None, acknowledged)

    def _only_calls(self, proxy: scan.ReaderProxy, least: int) -> Stall | None:
        """Find a reader that keeps calling for a HEARTBEAT although it is sent some, so that it cannot be hearing them.

        Cyclone soon stops asking such a reader for an answer, so no HEARTBEAT goes unmet.
        """
        if proxy.answered or proxy.count <= UNANSWERED_HEARTBEATS or not proxy.writer_state.offered:
            return None
        reader, length = self._topology.by_stats[proxy.reader], self._topology.window.between(proxy.first, proxy.last)
        heartbeat = self._last_heartbeat(proxy.writer_state, reader, proxy.last - least)
        if length < least or not heartbeat or proxy.last < min(reader.last.time, proxy.writer_state.stats.last) - least:
            return None
        frames = [
            Evidence(heartbeat, "a HEARTBEAT for the reader", "HEARTBEAT/lastSeqNumber"),
            Evidence(proxy.last_frame, "the reader still calls for one", "ACKNACK/bitmapBase"),
        ]
        return Stall("never answered", proxy.first, length, True, frames, None)

    def _unserved(self, proxy: scan.ReaderProxy, least: int) -> Stall | None:
        """Find a stall in which the reader kept asking for a sample, and moved on only when the writer no longer had
        it.
        """
        for requests in (proxy.unserved, proxy.longest_unserved):
            if requests is None or (length := self._topology.window.between(requests.first, requests.last)) < least:
                continue
            if not proxy.writer_state.available and proxy.progress > requests.first:
                continue  # with no HEARTBEAT in the capture, nothing shows that the writer gave any sample up
            if requests.count >= max(LEAST_REPEATS, length // least):
                frames = [
                    Evidence(
                        requests.first_frame, "the reader asks for a sample again", "rtps.missing ACKNACK/bitmapBase"
                    ),
                    Evidence(
                        requests.last_frame,
                        "it still asks, and has acknowledged none in between",
                        "rtps.missing ACKNACK/bitmapBase",
                    ),
                ]
                lasts = requests is proxy.unserved and requests.last > proxy.writer_state.last - least
                return Stall("asks in vain", requests.first, length, lasts, frames, None)
        return None

    def _ended(self, proxy: scan.ReaderProxy, least: int) -> Stall | None:
        reader = self._topology.by_stats[proxy.reader]
        if not proxy.stall:
            return None
        span, start, first_frame, last_frame, heartbeats, answers = proxy.stall
        length = self._topology.window.between(start, start + span)
        if length < least or not self._last_heartbeat(proxy.writer_state, reader, 0):
            return None
        frames = [
            Evidence(first_frame, "a HEARTBEAT that goes unmet", "HEARTBEAT/lastSeqNumber"),
            Evidence(last_frame, "the reader goes on", "ACKNACK/bitmapBase"),
        ]
        if answers >= heartbeats / 2:
            return Stall("repeats itself", start, length, False, frames, None)
        doubt = self._coverage.doubt_of_answers(reader, start, start + span, heartbeats)
        return Stall("fell silent", start, length, False, frames, doubt)

    def unanswered(
        self, destinations: list[scan.WriterDestination], reader: Participant, since: int, until: int, least: int
    ) -> Stall | None:
        """Find a stall in which a writer's HEARTBEATs asked a reader for an answer, and the reader has never sent
        one.
        """
        asked = [to for to in destinations if to.heartbeats > 1 and not to.multicast]
        if not asked:
            return None
        latest = max(asked, key=lambda to: to.heartbeat_time)
        state = latest.writer_state
        since, until = max(since, min(to.first for to in asked)), min(until, latest.heartbeat_time)
        unmet = [(time, frame) for time, frame, _ in state.demands if since <= time <= until]
        if not unmet:
            return None
        (start, first_frame), (end, _) = unmet[0], unmet[-1]
        start = min(start, max(since, state.demanding_since))
        if (length := self._topology.window.between(start, end)) < least:
            return None
        frames = [
            Evidence(first_frame, "a HEARTBEAT that wants an answer", "HEARTBEAT/lastSeqNumber"),
            Evidence(latest.heartbeat_frame, "the last HEARTBEAT, still with no answer", "silence"),
        ]
        doubt = self._coverage.doubt_of_answers(reader, start, end, len(unmet))
        stall = Stall("never answered", start, length, True, frames, doubt)
        return None if self._rests_on_missed_answers(stall, reader, self._topology.by_stats.get(state.stats)) else stall

    def _last_heartbeat(self, writer_state: scan.WriterState, reader: Participant, since: int) -> int | None:
        """The frame of the last HEARTBEAT that went to this reader or to all, if it was since then."""
        if writer_state not in self._heartbeats:
            self._heartbeats[writer_state] = latest = {}
            for to in sorted(self._topology.destinations[writer_state], key=attrgetter("heartbeat_time")):
                if to.heartbeats:
                    receivers = [None] if to.multicast and to.target is None else self._contacts.receivers(to)
                    latest.update(dict.fromkeys(receivers, Moment(to.heartbeat_time, to.heartbeat_frame)))
        last = max(filter(None, map(self._heartbeats[writer_state].get, (reader, None))), default=None)
        return last.frame if last and last.time >= since else None
