"""The parts of the model from which the stages of a path are judged."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from msgspec import Struct as Record

from ..basics.participants import SECOND
from ..coverage.doubt import CaptureCoverage
from ..delivery.stalls import Stalls
from ..delivery.transit import Transits
from ..discovery.contacts import Contacts
from ..discovery.topology import Topology
from ..timing.measures import Timing

#: A reliable writer and reader greet each other at once, so this long with nothing is no accident.
GREETING_TIMEOUT = 2 * SECOND
#: Why trouble that has only just begun is not yet taken for a fault.
TOO_SOON = "the capture ends too soon to tell"

_T = TypeVar("_T")


class Facts(Record, frozen=True):
    topology: Topology
    contacts: Contacts
    coverage: CaptureCoverage
    stalls: Stalls
    timing: Timing
    transits: Transits
    _known: dict[Hashable, Any] = {}

    def once(self, find: Callable[..., _T], *about: Hashable) -> _T:
        """Return `find(self, *about)`, which is worked out once for the many paths that share a writer or a peer."""
        key = find, about
        if key not in self._known:
            self._known[key] = find(self, *about)
        found: _T = self._known[key]
        return found
