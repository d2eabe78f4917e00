"""A participant uses another interface than the one on which its peers are heard.

**On the wire.** In a capture of all the interfaces of its host, its announcements leave by one interface, such as
`docker0`. Those of other hosts in its domain come in on another, and there is no contact.

**Why it matters.** Cyclone DDS uses one interface, and picks it itself unless it is told. The nodes then work on their
own machine and see no other.

**Not reported.** A participant that has peers on another machine through the interface that it uses.

**Severity.** Warning.

**Fix.** Name the interface on which the peers are.
"""

from collections.abc import Iterator

from ...common.wording import listed
from ...model import System
from ...model.breaks.base import LOCATORS, announcements
from ...model.contrasts.interfaces import on_wrong_interface
from ...model.coverage.links import sources_of
from ..advice import setting
from ..base import Cause, Problem, labels_of


def check(system: System) -> Iterator[Problem]:
    for pair, own_address in on_wrong_interface(system):
        used, heard = sorted(sources_of(pair.a)), sorted(sources_of(pair.b))
        message = (
            f"{labels_of(pair.here)} uses only the interface with {listed(used)}. {labels_of(pair.there)} is heard from"
            f" {listed(heard)} on another interface of that host, where it does not listen, so they never meet."
        )
        wanted = f"with {own_address}" if own_address else f"on the network of {heard[0]}"
        yield Problem(
            "warning",
            pair.here,
            announcements([pair.a, pair.b], LOCATORS),
            message,
            f"Make it use the interface {wanted}{setting('interface', pair.here)}.",
            list(filter(None, map(system.links.describe, (used[0], heard[0])))),
            start=pair.since,
            culprits=pair.here,
            peers=pair.there,
        )


RULE = Cause("wrong-interface", __doc__, check, ("never-met",))
