"""Everything that is known at one moment: what the rules judge and the report shows."""

from functools import cached_property
from typing import TYPE_CHECKING

from .observations import Observations

if TYPE_CHECKING:
    from .breaks.base import Break
    from .paths.topics import Paths
    from .ros.services import Service


class System(Observations):
    """The observations, with the paths and the breaks that follow from them.

    The modules for those are loaded only when they are needed, since a list of packets needs none of them.
    """

    @cached_property
    def paths(self) -> "Paths":
        from .paths.topics import Paths

        return Paths(self)

    @cached_property
    def breaks(self) -> list["Break"]:
        """Every break once. A break that a path only inherits from its participants is left out."""
        from .all_breaks import all_breaks

        return all_breaks(self, self.paths)

    @cached_property
    def service_statuses(self) -> dict["Service", str]:
        from .paths.services import service_statuses

        return service_statuses(self, self.paths, self.breaks)
