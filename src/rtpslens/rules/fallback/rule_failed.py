"""One of the rules stopped with an error of its own, so its findings are missing.

**On the wire.** Nothing: this is a fault in rtpslens, which something unusual in the capture has set off.

**Why it matters.** The rest of the report holds, but it may lack a finding. `check` exits with 2.

**Not reported.** Malformed packets, which are counted in the report's notes.

**Severity.** Warning.

**Fix.** Report it as a bug, with the capture if you can share it. `rtpslens anonymize` makes a copy to post.
"""

from ..base import Check, Problem


def failure(rule: str, error: Exception, start: int) -> Problem:
    message = f"The rule {rule} failed, so its findings are missing: {type(error).__name__}: {error}"
    return Problem(
        "warning", [], [], message, "This is a bug in rtpslens. Please report it, with the capture.", (), start
    )


# The traffic holds nothing for this rule to find. The engine calls `failure` when another rule raises.
RULE = Check("rule-failed", __doc__, lambda system: ())
