"""Breaks between participants: they never meet, one never answers, or their endpoints are not exchanged."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, permutations
from math import inf
from operator import attrgetter

from ...common.units import duration
from ...common.wording import counted, listed
from ...wire import vendors
from ...wire.primitives import socket_text
from ..basics.participants import Evidence, Participant, is_client
from ..coverage.links import sources_of
from ..observations import Observations
from ..thresholds import DISCOVERY_TIMEOUT, LEAST_REPEATS
from .announcements import calls_to_servers
from .base import Break, Harm, announcements, participant_of
from .domains import across_discovery_modes
from .endpoint_discovery import stalled_discoveries
from .handshakes import failed_handshakes, fruitless_handshakes
from .never_met import doubt_of_meeting, strangers_of
from .rediscovery import rediscoveries
from .sizes import size_limits
from .unanswered_discovery import doubt_of, unanswered_discoveries


class PairBreaks:
    def __init__(self, breaks: list[Break]) -> None:
        self.all = breaks
        self.cut_off: dict[Participant, list[tuple[Break, frozenset[Participant]]]] = defaultdict(list)
        """For each participant: the breaks that keep it from reaching other participants, each with those
        participants.
        """
        self.stalled: dict[tuple[Participant, Participant, str], Break] = {}
        """The stalls of endpoint discovery.

        The key is the participant that announces, the one that does not acknowledge, and `writer` or `reader`.
        """
        for at in breaks:
            senders, receivers = (frozenset(map(participant_of, side)) for side in (at.senders, at.receivers))
            if at.stage == "reach" and receivers and at.end is None:
                for side, others in ((senders, receivers), (receivers, senders)):
                    for participant in side:
                        self.cut_off[participant].append((at, others))
            elif at.kind == "discovery-stalled" and at.end is None:
                self.stalled[at.detail.announcer, at.detail.reader, at.detail.kind] = at


def pair_breaks(system: Observations) -> PairBreaks:
    finders = (
        _dropped,
        _no_server,
        _handshakes,
        _unanswered,
        _never_met,
        _parted,
        across_discovery_modes,
        _stalled,
        _datagrams_lost,
    )
    return PairBreaks([at for find in finders for at in find(system)])


def _dropped(system: Observations) -> Iterator[Break]:
    for each in system.once(rediscoveries):
        text = f"{each.peer.label} dropped {each.dropped.label}, and discovered it anew."
        evidence = [
            Evidence(each.before_frame, "the peer knows its endpoints", "ACKNACK/bitmapBase"),
            Evidence(each.again.frame, "the peer asks for all its endpoints again", "rtps.missing ACKNACK/bitmapBase"),
        ]
        yield Break(
            "dropped", "degraded", [each.dropped], [each.peer], text, each.since, each.again.time, evidence, None, each
        )


def _no_server(system: Observations) -> Iterator[Break]:
    clients = [each for each in system.participants if is_client(each) and each.heard_directly]
    if not clients:
        return
    addressed = {to for sender, reached in system.contacts.reached.items() for to in reached if to is not sender}
    # A server on the client's own host may answer through shared memory.
    hosts_with_server = {system.host_of.get(each) for each in system.participants if each.is_server}
    links = system.links
    for client in clients:
        if client in addressed or system.host_of.get(client) in hosts_with_server:
            continue
        if not (probes := calls_to_servers(system, client)):
            continue
        first, last = probes[0].first, probes[0].last
        servers = listed(socket_text(probe.address, probe.port) for probe in probes)
        text = f"called the Discovery Server at {servers} for {duration(last.time - first.time)}, and got no answer."
        evidence = [
            Evidence(first.frame, "the first call", "ip.dst ipv6.dst"),
            Evidence(last.frame, "the last call", "silence"),
        ]
        signs = (links.icmp_errors, links.unanswered_arp, links.senders)
        is_seen = any(probe.address in addresses for probe in probes for addresses in signs)
        doubt = None if is_seen else "the capture shows nothing at all from that address"
        yield Break("no-server", "failed", [client], [], f"It {text}", first.time, None, evidence, doubt, probes)


def _handshakes(system: Observations) -> Iterator[Break]:
    for failure in failed_handshakes(system):
        sender, refuser, first, last = failure.sender, failure.refuser, failure.first, failure.last
        text = f"{sender.label} sent its handshake {failure.message.kind} {counted(failure.times, 'time')} in vain."
        evidence = [
            Evidence(first.frame, f"the first handshake {failure.message.kind}"),
            Evidence(last.frame, "its last repeat", "silence"),
            *announcements([refuser]),
        ]
        doubt = system.coverage.doubt_of_answers(refuser, first.time, last.time, failure.times)
        if not system.coverage.path(refuser, sender):
            doubt = "the capture shows only one direction"
        yield Break("handshake", "failed", [sender], [refuser], text, first.time, None, evidence, doubt, failure)
    for sender, receiver, at in fruitless_handshakes(system):
        text = "They shook hands, and then exchanged nothing more."
        evidence = [Evidence(at.frame, "the last message of their handshake", "silence")]
        doubt = system.coverage.doubt(sender, receiver, at.time) or system.coverage.doubt(receiver, sender, at.time)
        yield Break("handshake", "failed", [sender], [receiver], text, at.time, None, evidence, doubt)


def _unanswered(system: Observations) -> Iterator[Break]:
    for each in unanswered_discoveries(system):
        caller, silent = each.caller, each.silent
        text = f"{silent.label} never answered {caller.label}."
        evidence = [
            Evidence(each.first.frame, "the first call to it", "ip.dst ipv6.dst"),
            Evidence(each.last.frame, "the last call to it", "silence"),
        ]
        doubt = doubt_of(system, each) or system.coverage.doubt_of_announcements((caller, silent))
        if not each.lives_on:
            doubt = doubt or "the capture does not show that the silent one still ran"
        yield Break("unanswered", "failed", [caller], [silent], text, each.first.time, None, evidence, doubt, each)


def _never_met(system: Observations) -> Iterator[Break]:
    for pair in strangers_of(system):
        text = f"Both announce themselves in domain {pair.a.domain}, and neither ever addresses the other."
        end = pair.since + pair.overlap
        doubts = (system.coverage.doubt_of_answers(each, pair.since, end, LEAST_REPEATS) for each in (pair.a, pair.b))
        doubt = doubt_of_meeting(system, pair) or next(filter(None, doubts), None)
        evidence = announcements([pair.a, pair.b])
        yield Break("never-met", "failed", pair.here, pair.there, text, pair.since, None, evidence, doubt, pair)


def _parted(system: Observations) -> Iterator[Break]:
    """Only a participant that listens to no group depends on being called again."""
    cyclones = (each for each in system.participants if each.vendor_id == vendors.CYCLONE)
    pairs = {
        frozenset((deaf, peer)): (deaf, peer)
        for deaf in cyclones
        if deaf.data and not deaf.data.discovery_multicast
        for peer in system.named[deaf]
        if system.remote(deaf, peer) and system.contacts.has_answered(deaf, peer)
    }
    for deaf, peer in pairs.values():
        yield from islice(_slow_reunions(system, deaf, peer), 1)


def _slow_reunions(system: Observations, deaf: Participant, peer: Participant) -> Iterator[Break]:
    """Only the packets of a host other than the capturing one show that an outage has ended."""
    local, lease = system.links.local_addresses, min(each.lease or inf for each in (deaf, peer))
    far = (each for each in (deaf, peer) if local and local.isdisjoint(sources_of(each)))
    outages = [gap for each in far for gap in each.stats.longest_silences if gap.end - gap.start > lease]
    for gap in sorted(outages, key=attrgetter("start")):
        in_touch = min(
            max((f.last for f in system.named[a].get(b, ())), default=0) for a, b in permutations((deaf, peer))
        )
        anew = (each for each in system.once(rediscoveries) if {each.dropped, each.peer} == {deaf, peer})
        end = min((each.again.time for each in anew if each.again.time > gap.start), default=None)
        if (in_touch > gap.end and not end) or max(deaf.seen, peer.seen).time > gap.start:
            continue
        process = system.host_process(deaf)
        ends = [peer.last.time, *(each.disposed.time for each in (deaf, peer) if each.disposed)]
        waited = (end or min(*ends, (process and process.ended) or system.window.until(deaf))) - gap.end
        if waited < DISCOVERY_TIMEOUT:
            continue
        text = f"Packets passed again at {system.seconds(gap.end):.1f} s, and they "
        text += f"met only {duration(waited)} later." if end else f"had not met again {duration(waited)} later."
        evidence = [
            Evidence(gap.start_frame, "the last packet before the outage", "silence"),
            Evidence(gap.end_frame, "the first packet after it", "frame.time_relative"),
            *announcements([deaf]),
        ]
        doubt = None if process or deaf.last.time >= gap.end else f"{deaf.label} may no longer have run"
        doubt = doubt or system.coverage.doubt(deaf, peer, gap.end) or system.coverage.doubt(peer, deaf, gap.end)
        yield Break("parted", "degraded" if end else "failed", [deaf], [peer], text, gap.start, end, evidence, doubt)


def _stalled(system: Observations) -> Iterator[Break]:
    for each in stalled_discoveries(system):
        stall = each.stall
        text = f"{each.reader.label} did not acknowledge the {each.kind}s of {each.announcer.label}."
        harm: Harm = "failed" if stall.to_the_end else "degraded"
        parties = [each.announcer], [each.reader]
        yield Break("discovery-stalled", harm, *parties, text, stall.start, stall.end, stall.frames, stall.doubt, each)


def _datagrams_lost(system: Observations) -> Iterator[Break]:
    """A lost datagram does not say which writer sent it, so this break lies between all the participants of two
    hosts.
    """
    for limit in system.once(size_limits):
        if "asked for again" not in limit.signs:
            text = f"Datagrams from {limit.source} to {limit.target} keep getting lost."
            evidence = [
                Evidence(frame, "a datagram is lost", "udp.length ip.len ipv6.plen") for frame in limit.signs.values()
            ]
            doubt = system.coverage.doubt_of_answers(limit.senders[0], limit.first, system.window.ended, LEAST_REPEATS)
            parties = limit.senders, limit.receivers
            yield Break("datagrams-lost", "failed", *parties, text, limit.first, None, evidence, doubt, limit)
