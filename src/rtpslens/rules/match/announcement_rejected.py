"""An endpoint's announcement has a parameter that its peer cannot read, so the peer drops it.

**On the wire.** A parameter's id has the must-understand bit (0x4000), and no specification defines it. Or the type
information is not XCDR2, as from Fast DDS 2 with `fastddsgen -typeobject`, and the peer is Cyclone.

**Why it matters.** The peer never learns of the endpoint, and reports no incompatible QoS.

**Not reported.** Peers that ignore the bit, as Fast DDS and Dust do; parameters in the vendors' own range.

**Severity.** Error. Info if they exchange data anyway.

**Fix.** Turn off the feature that sends the parameter, or update the peer to a version that knows it.
"""

from collections.abc import Iterator

from ...model import System
from ...model.matching.judgement import rejected_announcement
from ..base import Cause, Problem
from .mismatches import blocked_by, mismatches

FIX = "Turn off the feature that sends this parameter, or update the other side to a version that knows it."
FIX_TYPE_INFORMATION = (
    "With Fast DDS 2, generate the type without -typeobject. From Cyclone 11 on, Compatibility/IgnoreTypeInformation"
    " also does it."
)


def check(system: System) -> Iterator[Problem]:
    for mismatch in mismatches(system, blocked_by("announcement")):
        if rejection := rejected_announcement(mismatch.writers[0], mismatch.readers[0]):
            sender, receiver, flaw = rejection
            message = f"do not match: the {sender.kind}'s announcement has {flaw}, so {receiver.participant.stack}"
            is_unknown = sender.data is not None and sender.data.unknown_parameter
            yield mismatch.problem("error", f"{message} drops it.", FIX if is_unknown else FIX_TYPE_INFORMATION)


RULE = Cause("announcement-rejected", __doc__, check, ("mismatch",))
