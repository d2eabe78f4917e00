"""An endpoint's announcement has a parameter that its peer must understand and cannot, so the peer drops it.

**On the wire.** A parameter's id has the must-understand bit (0x4000), and no specification defines it.

**Why it matters.** The peer never learns of the endpoint, and reports no incompatible QoS.

**Not reported.** Peers that ignore the bit, as Fast DDS and Dust do; parameters in the vendors' own range.

**Severity.** Error. Info if they exchange data all the same.

**Fix.** Turn off the feature that sends the parameter, or update the peer to a version that knows it.
"""

from collections.abc import Iterator

from ...model import System
from ...model.matching.judgement import rejected_announcement
from ..base import Cause, Problem
from .mismatches import blocked_by, mismatches

FIX = "Turn off the feature that sends this parameter, or update the other side to a version that knows it."


def check(system: System) -> Iterator[Problem]:
    for mismatch in mismatches(system, blocked_by("announcement")):
        writer, reader = mismatch.writers[0], mismatch.readers[0]
        if (sender := rejected_announcement(writer, reader)) and sender.data:
            peer = reader if sender is writer else writer
            message = f"do not match: the {sender.kind}'s announcement has the unknown must-understand parameter"
            message += f" {sender.data.unknown_parameter:#06x}, so {peer.participant.stack} drops it."
            yield mismatch.problem("error", message, FIX)


RULE = Cause("announcement-rejected", __doc__, check, ("mismatch",))
