"""Who has shown that they heard whom."""

from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING

from .. import scan
from ..wire import entities
from ..wire.primitives import ip_text
from .addresses import is_loopback
from .participants import SECOND, Endpoint, Life

if TYPE_CHECKING:
    from .system import System

Flow = scan.Route | scan.Link


class Contacts:
    def __init__(self, system: "System") -> None:
        self._system = system
        #: For each sender, and each one whom it addressed by name: what it sent them.
        self.named: dict[Life, dict[Life, list[Flow]]] = defaultdict(lambda: defaultdict(list))
        life_of, registry = system.by_presence.get, system.ledger.registry
        for link in registry.links:
            if (reader := life_of(link.reader)) and (writer := life_of(link.stream.presence)):
                self.named[reader][writer].append(link)
        for route in registry.routes:
            if (
                route.target is not None
                and (writer := life_of(route.stream.presence))
                and (to := life_of(route.target))
            ):
                self.named[writer][to].append(route)

    @cached_property
    def listeners(self) -> dict[tuple[str | None, int], list[Life]]:
        """Who announced each unicast address and port."""
        listeners: dict[tuple[str | None, int], list[Life]] = defaultdict(list)
        for life in self._system.lives:
            for place in {(locator.ip, locator.socket_port) for locator in life.locators if locator.ip}:
                listeners[place].append(life)
        return listeners

    def receivers(self, route: scan.Route) -> list[Life]:
        """Whom a unicast route was for: by name, or else by who listened there at the time."""
        if route.target is not None:
            return [life] if (life := self._system.by_presence.get(route.target)) else []
        address, hosts = ip_text(route.address), self._system.host_of
        near = hosts.get(self._system.by_presence[route.stream.presence])
        return [
            life
            for life in self.listeners.get((address, route.port), ())
            if life.seen.time <= route.last + SECOND and (life.state == "alive" or route.first <= life.last.time)
            if hosts.get(life) is near or not is_loopback(address)
        ]

    @cached_property
    def reached(self) -> dict[Life, set[Life]]:
        """For each sender: all to whom it sent unicast, by name or not."""
        reached: dict[Life, set[Life]] = defaultdict(set, {life: set(to) for life, to in self.named.items()})
        for route in self._system.ledger.registry.routes:
            if route.target is None and not route.multicast:
                reached[self._system.by_presence[route.stream.presence]].update(self.receivers(route))
        return reached

    def has_heard(self, life: Life, other: Life) -> bool:
        """Only one who has heard of a prefix can name it. Another life of that prefix counts as the same."""
        by_prefix = self._system.by_prefix
        return any(
            b in self.named[a] for a in by_prefix[life.prefix][-16:] for b in (other, *by_prefix[other.prefix][-16:])
        )

    def has_answered(self, life: Life, other: Life) -> bool:
        """Whether it answered a HEARTBEAT of the other's, which proves that the other's packets reach it."""
        return any(isinstance(flow, scan.Link) and flow.answered for flow in self.named[life].get(other, ()))

    def learnt(self, life: Life, endpoint: Endpoint) -> int | None:
        """When it acknowledged the endpoint's announcement, if the capture shows that."""
        writer = entities.PUBLICATIONS_WRITER if endpoint.kind == "writer" else entities.SUBSCRIPTIONS_WRITER
        for flow in self.named[life].get(endpoint.life, ()) if endpoint.first_sn else ():
            if isinstance(flow, scan.Link) and flow.stream.entity == writer and flow.base > endpoint.first_sn:
                history: list[int] = list(flow.history)  # type: ignore[call-overload]
                steps = zip(history[::2], history[1::2], strict=True)
                return next((time for base, time in steps if base > endpoint.first_sn), flow.progress)
        return None
