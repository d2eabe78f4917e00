"""Leases that ran out at a peer, as that peer's own ACKNACKs show."""

from collections.abc import Iterator
from typing import NamedTuple

from ...wire import entities
from ..participants import SECOND, Moment, Participant
from ..system import System


class Rediscovery(NamedTuple):
    """`peer` had acknowledged the endpoints of `dropped`, and later asked for them all again."""

    dropped: Participant
    peer: Participant
    before_frame: int
    again: Moment

    @property
    def since(self) -> int:
        """When the peer last heard of it, at the latest."""
        return self.again.time - (self.dropped.lease or 0)


def rediscoveries(system: System) -> Iterator[Rediscovery]:
    found = {}
    for proxy in system.flow_tracker.registry.proxies:
        if proxy.reset and proxy.writer_state.entity in entities.SEDP_WRITERS:
            # A participant that is only addressed, and the one that `--ask` made, are not in the system.
            dropped, peer = system.by_stats.get(proxy.writer_state.stats), system.by_stats.get(proxy.reader)
            if dropped and peer and all(_runs_on(system, each, proxy.reset) for each in (dropped, peer)):
                again = Moment(proxy.reset, proxy.reset_frame)
                found[dropped, peer] = Rediscovery(dropped, peer, proxy.before_reset_frame, again)
    yield from found.values()


def _runs_on(system: System, participant: Participant, time: int) -> bool:
    """Whether no restart, shutdown or Discovery Server can have made the reader start again instead."""
    leaves = participant.disposed is not None and participant.disposed.time < time + SECOND
    return len(system.by_prefix[participant.prefix]) == 1 and not participant.uses_server and not leaves
