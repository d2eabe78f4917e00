"""One side's type has a key, and the other's has none.

**On the wire.** The last byte of the GUID says keyed on one side (writer 02, reader 07) and unkeyed on the other
(writer 03, reader 04).

**Why it matters.** Names and QoS agree, and still no data comes.

**Not reported.** Built-in and vendor-specific endpoints.

**Severity.** Error. Info if they exchange data all the same.

**Fix.** Use the same `@key` fields on both sides.
"""

from collections.abc import Iterator

from ...model import System
from ...wire import entities
from ..base import Cause, Problem
from .mismatches import blocked_by, mismatches


def check(system: System) -> Iterator[Problem]:
    for mismatch in mismatches(system, blocked_by("key")):
        keyed, plain = ("writer", "reader") if entities.is_keyed(mismatch.writers[0].entity) else ("reader", "writer")
        message = f"do not match: the {keyed}'s type has a key, and the {plain}'s has none."
        yield mismatch.problem("error", message, "Use the same @key fields on both sides.")


RULE = Cause("key-mismatch", __doc__, check, ("mismatch",))
