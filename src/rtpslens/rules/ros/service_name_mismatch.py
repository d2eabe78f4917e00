"""A client has no server, and a server of its type has nearly the same name and no client.

**On the wire.** The two names of a service or an action differ as for `topic-name-mismatch`: by a namespace that only
one has (`/dock` and `/robot1/dock`), or by a typing mistake. The capture holds every endpoint's announcement.

**Why it matters.** The client waits for its server for ever.

**Not reported.** The services that every ROS 2 node has, and a client and a server in one node.

**Severity.** Warning.

**Fix.** Have the client call the server's name, or launch both nodes in one namespace.
"""

from collections.abc import Iterator

from ...common.wording import listed
from ...model import System
from ...model.breaks.base import Break, name_of
from ..base import Problem, Symptom


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    for at in breaks:
        wanted, offered = at.detail
        clients = listed(map(name_of, at.senders))
        message = f"{clients} can call {wanted.name}, which nobody serves. {listed(map(name_of, at.receivers))} serves"
        message += f" {offered.name}, of the same type, and nobody calls that."
        fix = f"If they are meant to meet, have {clients} call {offered.name}, or launch both nodes in one namespace."
        yield Problem("warning", at.parties, at.evidence, message, fix, breaks=[at])


RULE = Symptom("service-name-mismatch", __doc__, describe, ("misnamed-service",))
