"""Everything that is known at one moment: what the rules judge and the report shows."""

from functools import cached_property

from ..wire import PortMapping
from .basics.participants import Endpoint, Participant
from .basics.window import CaptureWindow
from .coverage.doubt import CaptureCoverage
from .delivery.deliveries import Delivery, deliveries
from .delivery.fragmentation import Fragmentation, fragmentation_of
from .delivery.stalls import Stalls
from .delivery.transit import Transits
from .discovery.contacts import Contacts
from .discovery.liveness import Lapse, lapses
from .discovery.topology import Topology
from .discovery.tracker import Tracker
from .matching.judgement import MatchEvidence
from .matching.pairings import Pairing, pairings
from .paths.facts import Facts
from .paths.topics import Paths
from .ros.system import RosSystem
from .timing.measures import Timing


class System(Topology):
    """The topology and all that follows from it. Each part is worked out when it is first asked for."""

    def __init__(self, tracker: Tracker, window: CaptureWindow, mapping: PortMapping) -> None:
        super().__init__(tracker, window, mapping)
        self.ros = RosSystem(tracker.ros, self, self.coverage)

    @cached_property
    def contacts(self) -> Contacts:
        return Contacts(self)

    @cached_property
    def coverage(self) -> CaptureCoverage:
        return CaptureCoverage(self)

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

    @cached_property
    def paths(self) -> Paths:
        facts = Facts(self, self.contacts, self.coverage, self.stalls, self.timing, self.transits)
        return Paths(facts, self.deliveries, self.pairings)

    def fragmentation(self, writer: Endpoint) -> Fragmentation:
        return fragmentation_of(self, self.coverage, writer)

    def lapses(self, participant: Participant) -> list[Lapse]:
        return lapses(self, participant)
