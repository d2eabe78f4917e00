"""One side's type has a key and the other's has none, or the reader cannot tell which instance is disposed.

**On the wire.** The last byte of the GUID says keyed on one side (writer 02, reader 07) and unkeyed on the other
(writer 03, reader 04). Or a dispose or an unregister has no payload, the writer's samples show that its key hashes are
MD5 digests, and the reader is Cyclone's, which needs the key itself.

**Why it matters.** Names and QoS agree, and still no data comes. With digests the data comes, but the reader
never sees an instance end.

**Not reported.** Built-in and vendor-specific endpoints.

**Severity.** Error, and warning for digests. Info if they exchange data anyway.

**Fix.** Use the same `@key` fields on both sides. A key of at most 16 bytes needs no digest.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import sentence
from ...model import System
from ...model.breaks.base import Break
from ...wire import entities
from ..base import Cause, Problem, labels_of
from .mismatches import blocked_by, mismatches


def check(system: System) -> Iterator[Problem]:
    for mismatch in mismatches(system, blocked_by("key")):
        keyed, plain = ("writer", "reader") if entities.is_keyed(mismatch.writers[0].entity) else ("reader", "writer")
        message = f"do not match: the {keyed}'s type has a key, and the {plain}'s has none."
        yield mismatch.problem("error", message, "Use the same @key fields on both sides.", field="PID_ENDPOINT_GUID")
    for breaks in grouped((at for at in system.breaks if at.kind == "keyless"), lambda at: at.senders[0]):
        yield _dropped_disposals(breaks)


def _dropped_disposals(breaks: list[Break]) -> Problem:
    first, readers = breaks[0], [reader for at in breaks for reader in at.receivers]
    message = f"{sentence(labels_of(readers))} cannot tell which instances end. {first.text}"
    fix = "Make the key at most 16 bytes long, such as a number or a string<11>, so that it is its own hash."
    return Problem(
        "warning", [*first.senders, *readers], first.evidence, message, fix, start=first.start, breaks=breaks
    )


RULE = Cause("key-mismatch", __doc__, check, ("mismatch", "keyless"))
