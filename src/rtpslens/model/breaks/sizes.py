"""Size limits: from one address to another, small datagrams get through and large ones never do."""

from collections import defaultdict
from collections.abc import Container, Iterator
from itertools import pairwise
from math import ceil, prod
from typing import NamedTuple

from msgspec import Struct as Record

from ... import scan
from ...wire import entities
from ...wire.primitives import ip_text
from ..basics.participants import SECOND, Endpoint, Participant
from ..coverage.links import IcmpError, sources_of
from ..delivery.deliveries import Delivery
from ..observations import Observations
from ..thresholds import CUT_BY_THE_CAPTURE, LEAST_REPEATS, LEAST_SAMPLES, LEAST_STOP, PATTERN_BY_CHANCE
from .numbering import RandomLoss
from .queues import Queue, queue_breaks

#: Every IPv4 path carries a UDP payload of this size whole (RFC 791).
ALWAYS_FITS = 548
#: The most that one IP fragment carries on Ethernet.
FRAGMENT_SIZE = 1480


class _Loss(NamedTuple):
    size: int
    time: int
    frame: int
    sign: str
    proxy: scan.ReaderProxy | None


class SizeLimit(Record, frozen=True):
    source: str
    target: str
    smallest_lost: int
    largest_passed: int
    """The size of the largest datagram that passed. It is 0 if only HEARTBEATs are known to pass."""
    passed_frame: int
    signs: dict[str, int]
    """How the loss shows, with a frame for each: `last fragment`, `first fragment`, `numbered` or `asked for again`."""
    first: int
    too_big: IcmpError | None
    proxies: list[scan.ReaderProxy]
    """The readers, built-in ones too, that ask for samples and do not get them."""
    deliveries: list[Delivery]
    senders: list[Participant]
    receivers: list[Participant]
    is_repaired: bool
    """Whether every reader that asked has got its samples, in smaller datagrams."""

    @property
    def is_asked_for_again(self) -> bool:
        return bool(self.proxies)


def size_limits(system: Observations) -> list[SizeLimit]:
    return list(_size_limits(system))


def _size_limits(system: Observations) -> Iterator[SizeLimit]:
    """Yield one size limit for each pair of addresses.

    Loss before the capture point is better evidence, so it is preferred.
    """
    contrasts = sorted(system.flow_tracker.datagrams.contrasts, key=lambda contrast: contrast.beyond)
    suspects = {contrast: losses for contrast in contrasts if (losses := _systematic_losses(system, contrast))}
    if not suspects:
        return
    residents: dict[str | None, list[Participant]] = defaultdict(list)
    for participant in system.participants:
        for address in sources_of(participant) | {locator.ip for locator in participant.locators}:
            residents[address].append(participant)
    done, random_loss = set(), RandomLoss(system)
    for contrast, losses in suspects.items():
        source, target = ip_text(contrast.source), ip_text(contrast.target)
        if contrast.beyond and (_loses_at_random(contrasts, contrast) or _may_be_chance(contrasts, contrast, losses)):
            continue
        if _overflows_a_queue(system, residents[source]):
            continue
        if not contrast.beyond:
            whole_until = _split_datagrams_pass_until(system, residents[source], contrast.target)
            losses = [loss for loss in losses if loss.time > whole_until]
            share = random_loss.share([source], [target], apart_from=len(losses))
            if _occasions(losses) < LEAST_REPEATS or share ** len(losses) > PATTERN_BY_CHANCE:
                continue
        if (contrast.source, contrast.target) not in done and (limit := _limit(system, residents, contrast, losses)):
            done.add((contrast.source, contrast.target))
            yield limit


def _loses_at_random(contrasts: list[scan.SizeContrast], suspect: scan.SizeContrast) -> bool:
    """Whether either direction loses some IP fragments and not others.

    A large datagram seldom crosses such a link, even with no size limit.
    """
    ends = {suspect.source, suspect.target}
    seen = (each for each in contrasts if not each.beyond and {each.source, each.target} == ends)
    return sum(_Loss._make(loss).sign == "some fragments" for each in seen for loss in each.losses) > CUT_BY_THE_CAPTURE


def _may_be_chance(contrasts: list[scan.SizeContrast], suspect: scan.SizeContrast, losses: list[_Loss]) -> bool:
    """Whether either host loses so many datagrams at random that the large ones may just have had no luck.

    A loss was random if a datagram of that size got through later. A large datagram needs all of its IP fragments.
    """
    near = [each for each in contrasts if not {each.source, each.target}.isdisjoint((suspect.source, suspect.target))]
    lossy = (each for each in near if each.beyond and each.forgotten >= LEAST_SAMPLES)
    share = max((each.forgotten / (each.forgotten + each.passes) for each in lossy), default=0)
    return prod(1 - (1 - share) ** ceil(loss.size / FRAGMENT_SIZE) for loss in losses) > PATTERN_BY_CHANCE


def _overflows_a_queue(system: Observations, senders: list[Participant]) -> bool:
    """Whether a full queue drops the senders' packets. It has room for a small datagram sooner than for a large one."""
    writers = (endpoint for sender in senders for endpoint in sender.endpoints.values())
    return any(isinstance(at.detail, Queue) for writer in writers for at in queue_breaks(system, writer))


def _split_datagrams_pass_until(system: Observations, senders: list[Participant], target: bytes) -> int:
    """Return until when fragmented datagrams passed.

    An incomplete datagram is counted only when its reassembly times out, so whole ones may have passed after it was
    sent.
    """
    states = (state for sender in senders for state in system.writer_states[sender].values())
    mostly_whole = (state for state in states if state.ip_fragmented > LEAST_REPEATS * state.incomplete_datagrams > 0)
    return max((s.last for s in mostly_whole if any(to.address == target for to in system.destinations[s])), default=0)


def _systematic_losses(system: Observations, contrast: scan.SizeContrast) -> list[_Loss]:
    losses = [loss for loss in map(_Loss._make, contrast.losses) if loss.size > max(contrast.passed, ALWAYS_FITS)]
    until = max((loss.time for loss in losses), default=0)
    if not contrast.beyond:
        # Full-size fragments that arrive rule an MTU out. Without smaller datagrams that arrive, it is an outage.
        scattered = [loss for loss in losses if loss.sign == "some fragments"]
        if system.coverage.filters_fragments or len(scattered) > CUT_BY_THE_CAPTURE:
            return []
        until = min(until, contrast.last_passed)
        losses = [loss for loss in losses if loss.time <= until and loss not in scattered]
    elif not contrast.passed and any(loss.size < FRAGMENT_SIZE for loss in losses):
        return []  # no data of any size gets through, as under a limit on the rate of packets
    is_lasting = _occasions(losses) >= LEAST_REPEATS and until - min(loss.time for loss in losses) >= LEAST_STOP
    return losses if is_lasting else []


def _occasions(losses: list[_Loss]) -> int:
    """Count the separate moments at which losses show.

    One ACKNACK can ask for many samples that were in one datagram.
    """
    times = sorted(loss.time for loss in losses)
    return len(times[:1]) + sum(later - earlier > SECOND // 20 for earlier, later in pairwise(times))


def _limit(
    system: Observations,
    residents: dict[str | None, list[Participant]],
    contrast: scan.SizeContrast,
    losses: list[_Loss],
) -> SizeLimit | None:
    source, target, first = ip_text(contrast.source), ip_text(contrast.target), min(loss.time for loss in losses)
    senders, receivers = residents[source], dict.fromkeys(residents[target])
    if not senders or not receivers:
        return None
    if contrast.beyond:
        asking = (loss.proxy for loss in losses if loss.proxy and loss.proxy.reader in system.by_stats)
        proxies = list(dict.fromkeys(asking))
    else:
        proxies = [proxy for proxy in _proxies_between(system, senders, receivers) if _is_wanting(proxy, first)]
    deliveries = [
        delivery
        for delivery in _deliveries_between(system, senders, receivers)
        if (delivery.proxy in proxies if delivery.proxy else not contrast.beyond and _is_short(delivery))
    ]
    if contrast.beyond and all(map(_may_be_full, deliveries)) and not _in_discovery(proxies):
        return None
    too_big = (error for error in system.links.icmp_errors.get(target, ()) if error.mtu > ALWAYS_FITS)
    served_since = max(max(loss.time for loss in losses) - LEAST_STOP, first)
    is_repaired = bool(proxies) and all(_is_served(proxy, served_since) for proxy in proxies)
    if is_repaired and not (deliveries and _occasions(losses) >= 2 * LEAST_REPEATS):
        return None  # a reader also asks for what came before it knew of the writer
    return SizeLimit(
        source,
        target,
        min(loss.size for loss in losses),
        contrast.passed,
        contrast.passed_frame,
        {loss.sign: loss.frame for loss in reversed(losses)},
        first,
        next(too_big, None),
        proxies,
        deliveries,
        senders,
        list(receivers),
        is_repaired,
    )


def _proxies_between(
    system: Observations, senders: list[Participant], receivers: Container[Participant]
) -> Iterator[scan.ReaderProxy]:
    writer_states = (state for sender in senders for state in system.writer_states[sender].values())
    proxies = (proxy for state in writer_states for proxy in system.proxies[state])
    return (proxy for proxy in proxies if system.by_stats[proxy.reader] in receivers)


def _deliveries_between(
    system: Observations, senders: list[Participant], receivers: Container[Participant]
) -> Iterator[Delivery]:
    endpoints = (endpoint for sender in senders for endpoint in sender.endpoints.values())
    deliveries = (delivery for endpoint in endpoints for delivery in system.deliveries.get(endpoint, {}).values())
    return (delivery for delivery in deliveries if delivery.reader.participant in receivers)


def _is_served(proxy: scan.ReaderProxy, since: int) -> bool:
    has_all = proxy.base > proxy.writer_state.offered and not entities.is_user(proxy.writer_state.entity)
    return has_all or (proxy.losses is None and proxy.confirmations is not None and proxy.confirmations.last > since)


def _is_wanting(proxy: scan.ReaderProxy, since: int) -> bool:
    """Whether a reader has asked for a resend since then, or has never received all of its writer's announcements."""
    is_behind = proxy.writer_state.entity in entities.SEDP_WRITERS and proxy.base <= proxy.writer_state.offered
    return (
        proxy.last >= since
        and proxy.answered
        and (is_behind or proxy.losses is not None or proxy.requests >= LEAST_REPEATS)
    )


def _is_short(delivery: Delivery) -> bool:
    """Whether a best-effort reader is seen to lack samples, or pieces of them."""
    writer_state = delivery.writer.writer_state
    return delivery.lost > 0 or (writer_state is not None and writer_state.complete.count < writer_state.seen.count)


def _may_be_full(delivery: Delivery) -> bool:
    """Whether the reader's keep-all history may be full.

    Such a reader also keeps asking for samples, whatever their size.
    """
    reader, proxy = delivery.reader, delivery.proxy
    history = (reader.qos and reader.qos.history) or ("keep_last" if reader.participant.is_ros else "unknown")
    return bool(history != "keep_last" and proxy and proxy.confirmations and not proxy.fragment_requests)


def _in_discovery(proxies: list[scan.ReaderProxy]) -> bool:
    return any(not entities.is_user(proxy.writer_state.entity) for proxy in proxies)


def victims(system: Observations, limit: SizeLimit) -> tuple[list[Endpoint], list[Participant]]:
    """Return the endpoints whose samples a limit stops, and the participants whose discovery it stops."""
    endpoints = [end for delivery in limit.deliveries for end in (delivery.writer, delivery.reader)]
    participants = [
        system.by_stats[stats]
        for proxy in limit.proxies
        if not entities.is_user(proxy.writer_state.entity)
        for stats in (proxy.reader, proxy.writer_state.stats)
    ]
    return list(dict.fromkeys(endpoints)), list(dict.fromkeys(participants))


def unheard_writers(system: Observations, limit: SizeLimit) -> list[Endpoint]:
    """Return the best-effort writers behind a size limit that have no sample in the capture.

    The lost datagrams may be theirs.
    """
    if "asked for again" in limit.signs:
        return []
    receivers = set(limit.receivers)
    silent = (
        endpoint
        for sender in limit.senders
        for endpoint in sender.endpoints.values()
        if endpoint.kind == "writer" and not (endpoint.writer_state and endpoint.writer_state.samples)
    )
    return [
        writer
        for writer in silent
        if any(
            reader.participant in receivers and reader.qos and reader.qos.reliability == "best_effort"
            for pairing in system.pairings.get(writer.topic or "", ())
            if pairing.obstacles == () and writer in pairing.writers
            for reader in pairing.readers
        )
    ]
