"""The longest time in which discovery and other built-in traffic was heavy."""

from msgspec import Struct as Record

from ...wire import entities
from ..basics.participants import SECOND, Participant
from ..delivery.load import BusyPeriod, longest_busy_period
from ..system import System


class DiscoveryLoad(Record, frozen=True):
    period: BusyPeriod
    joins: int
    resends: int
    top_senders: list[Participant]


def heaviest_discovery(system: System, messages_a_second: int) -> DiscoveryLoad | None:
    period = longest_busy_period(system.flow_tracker.builtin_load, lambda messages, _: messages > messages_a_second)
    if period is None:
        return None
    joins = sum(period.start.time + SECOND < each.seen.time < period.end.time for each in system.participants)
    resends = sum(state.resends for state in system.destinations if state.entity in entities.SEDP_WRITERS)
    top_senders = sorted(system.participants, key=lambda participant: -participant.stats.builtin)[:3]
    return DiscoveryLoad(period, joins, resends, top_senders)
