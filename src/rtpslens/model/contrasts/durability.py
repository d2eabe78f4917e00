"""Volatile readers that joined after a writer had written, and were sent nothing."""

from msgspec import Struct as Record

from ..basics.participants import SECOND, Endpoint
from ..delivery.deliveries import Delivery
from ..system import System

#: A reader that lived for less may only have left before the next sample.
LEAST_LIFE = 2 * SECOND


class MissedHistory(Record, frozen=True):
    readers: list[Endpoint]
    samples: int
    frame: int
    """It shows that the writer has written."""


def missed_history(system: System, writer: Endpoint) -> MissedHistory | None:
    state = writer.writer_state
    if state is None or not (written := max(state.offered, state.seen.end - 1)):
        return None
    deliveries = system.deliveries[writer].values()
    readers = [delivery.reader for delivery in deliveries if _has_missed(system, delivery, state.skipped.count > 0)]
    offers = (to.heartbeat_frame for to in system.destinations[state] if to.offered)
    return MissedHistory(readers, written, next(offers, state.first_frame)) if readers else None


def _has_missed(system: System, delivery: Delivery, has_sent_gaps: bool) -> bool:
    writer, reader = delivery.writer, delivery.reader
    if not (reader.qos and reader.qos.durability == "volatile") or reader.participant.is_tool:
        return False
    if reader.announced is None or reader.last.time - reader.seen.time < LEAST_LIFE:
        return False
    # A reader that was there before the capture began may have had the sample then.
    if not reader.participant.stats.sent_initial_announcements and reader.seen.time - system.window.began < LEAST_LIFE:
        return False
    is_fed = any(to.data and to.last_data >= reader.seen.time for to in delivery.destinations)
    has_received = bool(delivery.proxy and delivery.proxy.received and not has_sent_gaps)
    if is_fed or has_received or not delivery.is_answered:
        return False
    return not system.coverage.doubt(writer.participant, reader.participant, reader.seen.time)
