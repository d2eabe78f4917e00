"""A reader shares no partition with any writer of its topic.

**On the wire.** No name in one side's partition list equals a name, or fits a pattern, in the other's. Each vendor
judges in its own way, and both must agree. Fast DDS and Dust let a pattern match a pattern; the others do not. Cyclone
takes `[` literally. In Dust, and in Fast DDS before 2.14.6, 3.2.3 and 3.3.1, no pattern matches the default partition.

**Why it matters.** No data comes, and DDS reports no incompatible QoS either.

**Not reported.** A reader that has a writer in one of its own partitions, since the separation is then intended.

**Severity.** Warning. Info if the capture could have missed a writer.

**Fix.** Put both in one partition.
"""

from collections.abc import Iterator

from ...common.wording import listed
from ...model import Endpoint, System
from ..base import Cause, Problem
from .mismatches import Mismatch, blocked_by, mismatches, starved


def _names(endpoint: Endpoint) -> tuple[str, ...]:
    return endpoint.qos.partitions if endpoint.qos else ()


def _partitions(endpoints: list[Endpoint]) -> str:
    names = (name for endpoint in endpoints for name in _names(endpoint) or ("",))
    return listed(f'"{name}"' if name else "the default partition" for name in names)


def _fix(mismatch: Mismatch) -> str:
    sides = [_names(mismatch.writers[0]), _names(mismatch.readers[0])]
    if () in sides and any(name and not name.strip("*") for names in sides for name in names):
        return 'Add "" to the list that has "*": in this version, a pattern does not match the default partition.'
    return "If they should talk, put both in one partition."


def check(system: System) -> Iterator[Problem]:
    for mismatch in mismatches(system, blocked_by("partition"), lambda mismatch: starved(system, mismatch)):
        message = f"share no partition: it is written in {_partitions(mismatch.writers)},"
        message += f" and read in {_partitions(mismatch.readers)}."
        if starved(system, mismatch):
            yield mismatch.problem(
                "warning", f"{message} The reader has no other writer.", _fix(mismatch), field="PID_PARTITION"
            )
        else:
            yield mismatch.problem("info", message, _fix(mismatch), field="PID_PARTITION")


RULE = Cause("partition-mismatch", __doc__, check, ("mismatch",))
