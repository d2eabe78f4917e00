"""Everything that is known at one moment: what the rules judge and the report shows."""

from functools import cached_property

from .contacts import Contacts
from .coverage import CaptureCoverage
from .deliveries import Delivery, deliveries
from .liveness import Lapse, lapses
from .participants import Endpoint, Participant
from .timing import Timing
from .topology import Topology


class System(Topology):
    """The topology and all that follows from it. Each part is worked out when it is first asked for."""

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
    def timing(self) -> Timing:
        return Timing(self.endpoints, self.deliveries, self.window, self.writer_states)

    def lapses(self, participant: Participant) -> list[Lapse]:
        return lapses(self, participant)
