"""A writer and a reader of one topic share no partition.

**On the wire.** No name in one side's partition list equals a name, or fits a pattern, in the other's. Two patterns
never match each other.

**Why it matters.** No data comes, and DDS reports no incompatible QoS either.

**Not reported.** A reader in one partition that has a writer there too.

**Severity.** Info, since separation is usually meant. Warning if the reader has no other writer.

**Fix.** Put both in one partition.
"""

from collections.abc import Iterator

from ...common.wording import listed
from ...model import Endpoint, System
from ..base import Problem
from .mismatches import blocked_by, mismatches, starved


def _partitions(endpoint: Endpoint) -> str:
    names = endpoint.qos.partitions if endpoint.qos else ()
    return listed(f'"{name}"' for name in names) if any(names) else "the default partition"


def check(system: System) -> Iterator[Problem]:
    for mismatch in mismatches(system, blocked_by("partition")):
        message = f"share no partition: it is written in {_partitions(mismatch.writers[0])},"
        message += f" and read in {_partitions(mismatch.readers[0])}."
        alone = starved(system, mismatch)
        message += " The reader has no other writer." * alone
        yield mismatch.problem(
            "warning" if alone else "info", message, "If they should talk, put both in one partition."
        )
