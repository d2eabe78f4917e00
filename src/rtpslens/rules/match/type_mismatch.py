"""A writer and a reader of one topic have different types.

**On the wire.** Their type names differ, and at least one of them announces no type information. Or both announce it,
and no type id is equal.

**Why it matters.** The topic is listed, and no message comes. With different ids it depends on the vendor: Cyclone
tests whether the types are assignable, and Fast DDS 3 demands an equal id.

**Not reported.** Different names with an equal type id; one name with different ids from different vendors or
versions, which hash a type in their own ways.

**Severity.** Error for different names. Warning for different ids. Info if they exchange data all the same.

**Fix.** Build both from one IDL file, with the same module path and extensibility. ROS 2 names a type
`pkg::msg::dds_::Name_`.
"""

from collections.abc import Iterator

from ...model import System
from ...wire import ros
from ..base import Problem
from .mismatches import blocked_by, mismatches

FIX = "Build both from one definition, with the same module path and extensibility."


def check(system: System) -> Iterator[Problem]:
    for mismatch in mismatches(system, blocked_by("type")):
        types = f"{mismatch.writers[0].type} is written, and {mismatch.readers[0].type} is read"
        yield mismatch.problem("error", f"do not match: {types}.", FIX)
    for mismatch in mismatches(system, blocked_by("type-id")):
        if mismatch.writers[0].topic == ros.GRAPH_TOPIC:  # that is `ros-distro-mix`
            continue
        names = " and ".join(dict.fromkeys(str(side[0].type) for side in (mismatch.writers, mismatch.readers)))
        yield mismatch.problem("warning", f"have different definitions of {names}, and may not match.", FIX)
