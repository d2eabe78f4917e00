"""What Fast DDS's statistics submessage proves: how many messages were lost, and whether a NAT redirected them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import product

from msgspec import Struct as Record

from ...wire.primitives import ip_text, socket_text, types
from ..basics.participants import Moment, Participant
from ..observations import Observations


class MessageLoss(Record, frozen=True):
    """The messages from one participant to one address and port that never reached the capture point."""

    sender: Participant
    source: str
    target: str
    port: int
    lost: int
    size: int
    start: int
    first_gap_frame: int
    last_gap: Moment


class Translation(Record, frozen=True):
    """Messages that arrive at another address or port than their sender gave them."""

    sender: Participant
    receiver: Participant | None
    intended: str
    intended_socket: str
    actual_socket: str
    first: Moment


def message_losses(system: Observations) -> Iterator[MessageLoss]:
    """Yield the gaps in Fast DDS's message numbers.

    A message that the capture cut short has lost its number, so it proves no gap.
    """
    for flow in system.flow_tracker.statistics.flows:
        senders = system.by_prefix.get(flow.prefix)
        if flow.lost > 0 and senders and senders[-1].stats.cuts is None and not system.coverage.filters_fragments:
            yield MessageLoss(
                senders[-1],
                ip_text(flow.source),
                ip_text(flow.target),
                flow.port,
                flow.lost,
                flow.lost_size,
                flow.before_gaps,
                flow.first_gap_frame,
                Moment(flow.last_gap, flow.last_gap_frame),
            )


def messages_sent(system: Observations) -> Counter[tuple[str, str]]:
    """Return how many numbered messages each address sent to each other, whether or not they arrived."""
    sent: Counter[tuple[str, str]] = Counter()
    for flow in system.flow_tracker.statistics.flows:
        sent[ip_text(flow.source), ip_text(flow.target)] += flow.arrived + flow.lost
    return sent


class RandomLoss:
    """How many messages are lost at random from each address to each other address.

    A pattern of loss counts only if it is clearly worse than this.
    """

    def __init__(self, system: Observations) -> None:
        self._sent = messages_sent(system)
        self._lost: Counter[tuple[str, str]] = Counter()
        for loss in message_losses(system):
            self._lost[loss.source, loss.target] += loss.lost

    def share(self, sources: Iterable[str], targets: Iterable[str], apart_from: int = 0) -> float:
        """Return the share of messages that is lost at random.

        It is at most one half, since a higher loss is the fault itself.
        """
        pairs = list(product(sources, targets))
        lost, sent = (sum(counts[pair] for pair in pairs) for counts in (self._lost, self._sent))
        return min(max(lost - apart_from, 0) / max(sent, 1), 0.5)


def translations(system: Observations) -> Iterator[Translation]:
    for flow in system.flow_tracker.statistics.flows:
        (intended, port), target = _socket(flow.locator), ip_text(flow.target)
        if intended and (intended, port) != (target, flow.port) and (senders := system.by_prefix.get(flow.prefix)):
            listeners = system.contacts.listeners.get((target, flow.port))
            yield Translation(
                senders[-1],
                listeners[-1] if listeners else None,
                intended,
                socket_text(intended, port),
                socket_text(target, flow.port),
                Moment(flow.first, flow.first_frame),
            )


@lru_cache(maxsize=4096)
def _socket(encoded: bytes) -> tuple[str | None, int]:
    locator = types("<").locator.parse(encoded)
    return locator.ip, locator.port
