"""Two ROS 2 nodes were built from different definitions of one message.

**On the wire.** A matching writer and reader announce different `typehash=RIHS01_...` values in their user data.

**Why it matters.** They match, and the reader gets wrong field values or fails to decode.

**Not reported.** A hash that is absent (before Iron), zero, or of another version.

**Severity.** Warning.

**Fix.** Rebuild both sides from one version of the interface package.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from ...model import System
from ...model.identity.host_evidence import differ
from ...model.matching.pairings import Pairing
from ...model.matching.types import type_hash
from ...wire import ros
from ..base import Cause, Problem
from .mismatches import mismatches


def _differs(pairing: Pairing) -> bool:
    return pairing.obstacles == () and differ(type_hash(pairing.writers[0]), type_hash(pairing.readers[0]))


def check(system: System) -> Iterator[Problem]:
    for mismatch in mismatches(system, _differs):
        writer, reader = mismatch.writers[0], mismatch.readers[0]
        if writer.topic != ros.GRAPH_TOPIC:  # that one is `ros-distro-mix`
            message = f"were built from different definitions of {ros.ros_type(writer.type or '') or writer.type}."
            details = [f"{side.kind}: {type_hash(side)}" for side in (writer, reader)]
            fix = "Rebuild both from one version of the interface package."
            yield replace(mismatch, talking=False).problem("warning", message, fix, details, field="PID_USER_DATA")


RULE = Cause("type-hash-mismatch", __doc__, check, ("undecodable",), stands_alone=True)
