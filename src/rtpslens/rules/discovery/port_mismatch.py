"""Participants of one domain announce themselves to different multicast groups or ports.

**On the wire.** Both announce the same domain id. One sends its announcements to another group or port than the other
does, and they never meet.

**Why it matters.** A participant hears only the group and the port that it uses itself. A changed port mapping or
discovery group on only some hosts splits the domain in two.

**Not reported.** Different domains; participants that find each other through a list of peers.

**Severity.** Warning.

**Fix.** Give all of them the same port mapping and the same discovery group.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import listed
from ...model import System
from ...model.breaks.never_met import groups_of, use_other_groups
from ..base import Cause, Problem, labels_of


def check(system: System) -> Iterator[Problem]:
    apart = (at for at in system.breaks if at.kind == "never-met" and use_other_groups(system, at.detail))
    for group in grouped(apart, lambda at: frozenset(groups_of(system, each) for each in (at.detail.a, at.detail.b))):
        at, pair = group[0], group[0].detail
        sides = (
            f"{labels_of(side)} on {system.place_of(each)} announces itself to"
            f" {listed(sorted(groups_of(system, each)))}"
            for side, each in ((pair.here, pair.a), (pair.there, pair.b))
        )
        message = f"In domain {pair.a.domain}, {', and '.join(sides)}. So they never hear each other."
        fix = "Give all of them the same port mapping and the same multicast group for discovery."
        subjects = [party for each in group for party in each.parties]
        yield Problem("warning", subjects, at.evidence, message, fix, start=at.start, breaks=group)


RULE = Cause("port-mismatch", __doc__, check, ("never-met",))
