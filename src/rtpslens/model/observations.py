"""What the capture shows of a topology's traffic, before any of it is judged."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

from ..wire import PortMapping
from .basics.participants import Endpoint, Participant
from .basics.window import CaptureWindow
from .coverage.doubt import CaptureCoverage
from .coverage.links import Links
from .delivery.deliveries import Delivery, deliveries
from .delivery.fragmentation import Fragmentation, fragmentation_of
from .delivery.stalls import Stalls
from .delivery.transit import Transits
from .discovery.contacts import Contacts
from .discovery.topology import Topology
from .discovery.tracker import Tracker
from .matching.judgement import MatchEvidence
from .matching.pairings import Pairing, pairings
from .ros.system import RosSystem
from .timing.measures import Timing

_T = TypeVar("_T")


class Observations(Topology):
    """Each part is worked out when it is first asked for. Breaks and paths are found from these parts."""

    def __init__(self, tracker: Tracker, window: CaptureWindow, mapping: PortMapping) -> None:
        super().__init__(tracker, window, mapping)
        self.ros = RosSystem(tracker.ros, self, self.coverage)
        self._known: dict[Hashable, Any] = {}

    def once(self, find: Callable[..., _T], *about: Hashable) -> _T:
        """Return `find(self, *about)`. It is worked out only once, however many paths or rules ask for it."""
        key = find, about
        if key not in self._known:
            self._known[key] = find(self, *about)
        found: _T = self._known[key]
        return found

    @cached_property
    def contacts(self) -> Contacts:
        return Contacts(self)

    @cached_property
    def coverage(self) -> CaptureCoverage:
        return CaptureCoverage(self)

    @cached_property
    def links(self) -> Links:
        return Links(self.flow_tracker.neighbours, self.asker_ports, self.window.host_addresses())

    @cached_property
    def deliveries(self) -> dict[Endpoint, dict[Endpoint, Delivery]]:
        return deliveries(self, self.contacts)

    @cached_property
    def pairings(self) -> dict[str, list[Pairing]]:
        evidence = MatchEvidence(self.deliveries)
        return {name: pairings(writers, readers, evidence) for name, (writers, readers) in self.topics.items()}

    @cached_property
    def timing(self) -> Timing:
        return Timing(self.endpoints, self.deliveries, self.window, self.writer_states)

    @cached_property
    def stalls(self) -> Stalls:
        return Stalls(self, self.contacts, self.coverage)

    @cached_property
    def transits(self) -> Transits:
        return Transits(self)

    def fragmentation(self, writer: Endpoint) -> Fragmentation:
        return fragmentation_of(self, self.coverage, writer)

    def one_process(self, a: Participant, b: Participant) -> bool:
        return self.process_of.get(a, a) is self.process_of.get(b, b)
