"""Two participants of one domain announce no transport in common.

**On the wire.** All the unicast locators of one are of one transport, such as TCP or UDP over IPv6, and none of the
other's is. That holds for discovery, or for the data of two whose discovery works.

**Why it matters.** They can hear each other's multicast announcements, and then neither can send to the other.
`FASTDDS_BUILTIN_TRANSPORTS=LARGE_DATA` on only some hosts does this.

**Not reported.** Participants that share one transport of several; two on one host that both offer shared memory.

**Severity.** Error if one has tried to reach the other. Otherwise a warning.

**Fix.** Give all of them the same transports.
"""

from collections.abc import Iterator

from ...model import Participant, System
from ...model.breaks.base import LOCATORS, announcements
from ...model.breaks.strangers import Strangers, have_talked, transports, unlike_groups
from ...wire import vendors
from ..base import UNREACHED, Cause, Problem, labels_of


def _discovery(participant: Participant) -> frozenset[str]:
    return transports(participant.data.discovery_unicast if participant.data else ())


def _user(participant: Participant) -> frozenset[str]:
    return transports(participant.data.user_unicast if participant.data else ())


def check(system: System) -> Iterator[Problem]:
    reported: set[Participant] = set()
    for purpose, offered in (("discovery", _discovery), ("data", _user)):
        for pair in unlike_groups(system.participants, offered, frozenset.isdisjoint):
            a, b = pair.a, pair.b
            share_memory = a.offers_shared_memory and b.offers_shared_memory and not system.remote(a, b)
            if (
                not a.together(b)
                or share_memory
                or reported >= {a, b}
                or (offered is _discovery and have_talked(system, pair))
            ):
                continue
            has_tried = _has_tried(system, pair)
            if has_tried or not (a.uses_server or b.uses_server):
                reported.update(pair.here, pair.there)
                sides = (
                    f"{labels_of(side)} on {system.place_of(member)} announces only"
                    f" {' and '.join(sorted(offered(member)))}"
                    for side, member in ((pair.here, a), (pair.there, b))
                )
                message = f"For {purpose}, {', while '.join(sides)}. Neither can send to the other."
                yield _problem(pair, message, has_tried)


def _has_tried(system: System, pair: Strangers) -> bool:
    reached = system.contacts.reached
    return any(pair.b in reached[each] for each in pair.here) or any(pair.a in reached[each] for each in pair.there)


def _problem(pair: Strangers, message: str, has_tried: bool) -> Problem:
    fix = "Give all of them the same transports"
    if vendors.FAST_DDS in (pair.a.vendor_id, pair.b.vendor_id):
        fix += " (Fast DDS: the same FASTDDS_BUILTIN_TRANSPORTS or <userTransports> on every host)"
    if vendors.CYCLONE in (pair.a.vendor_id, pair.b.vendor_id):
        fix += " (Cyclone DDS: General/Transport)"
    return Problem(
        "error" if has_tried else "warning",
        [*pair.here, *pair.there],
        announcements([pair.a, pair.b], LOCATORS),
        message,
        f"{fix}.",
        start=pair.since,
        culprits=pair.here,
        peers=pair.there,
    )


RULE = Cause("no-common-transport", __doc__, check, ("never-met", *UNREACHED))
