"""Whether a writer and a reader match (DDS 1.4, section 2.2.3; XTypes 1.3, section 7.6.3)."""

import math
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from ..wire import Qos, discovery
from .participants import Endpoint


def _at_least(*order: str) -> Callable[[str, str], bool]:
    return lambda offered, requested: offered not in order or requested not in order[order.index(offered) + 1 :]


def _at_most(offered: float | None, requested: float | None) -> bool:
    return (math.inf if offered is None else offered) <= (math.inf if requested is None else requested) + 1e-9


#: For each field of `Qos`: whether an offer meets a request.
POLICIES: dict[str, Callable[[Any, Any], bool]] = {
    "reliability": _at_least("best_effort", "reliable"),
    "durability": _at_least(*discovery.DURABILITY),
    "deadline": _at_most,
    "latency_budget": _at_most,
    "liveliness": _at_least(*discovery.LIVELINESS),
    "liveliness_lease": _at_most,
    "ownership": lambda offered, requested: offered == requested,
    "destination_order": _at_least(*discovery.DESTINATION_ORDER),
    "access_scope": _at_least(*discovery.ACCESS_SCOPE),
    "coherent_access": lambda offered, requested: offered >= requested,
    "ordered_access": lambda offered, requested: offered >= requested,
    "representations": lambda offered, requested: offered[0] in requested,
    "disable_positive_acks": lambda offered, requested: offered >= requested,
}


@lru_cache(maxsize=1024)
def unmet_policies(offered: Qos, requested: Qos) -> tuple[str, ...]:
    return tuple(name for name, met in POLICIES.items() if not met(getattr(offered, name), getattr(requested, name)))


def share_partition(offered: Qos, requested: Qos) -> bool:
    def is_pattern(name: str) -> bool:
        return any(character in name for character in "*?[")

    return any(
        (not is_pattern(a) and fnmatchcase(a, b)) or (not is_pattern(b) and fnmatchcase(b, a))
        for a in offered.partitions or ("",)
        for b in requested.partitions or ("",)
    )


def same_domain(writer: Endpoint, reader: Endpoint) -> bool | None:
    """None if the capture cannot tell. A Discovery Server joins its clients whatever their domain ids."""
    a, b = writer.participant, reader.participant
    if a.uses_server and b.uses_server:
        return True
    if a.domain is None or b.domain is None:
        return None
    return a.domain == b.domain and not (a.data and b.data and a.data.domain_tag != b.data.domain_tag)
