"""A reader listens only to a multicast group, and its writer sends it unicast.

**On the wire.** A Fast DDS reader announces a multicast locator and no unicast locator. A writer of another vendor
sends its samples to the default unicast port of the reader's participant, and none to the group. Cyclone DDS does that
while it has one reader.

**Why it matters.** Fast DDS gives a reader only what comes to that reader's own locators, so it drops every sample.

**Not reported.** A reader that answers the writer; a capture that lacks the reader's announcement.

**Severity.** Error.

**Fix.** Give the reader a `<unicastLocatorList>` beside its `<multicastLocatorList>`, or remove the latter.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import sentence
from ...model import System
from ...model.breaks.base import Break
from ..base import Problem, Symptom

FIX = "In the reader's XML profile, add a <unicastLocatorList> beside its <multicastLocatorList>, or remove the latter."


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    for group in grouped(breaks, lambda at: at.receivers[0]):
        at, reader = group[0], group[0].receivers[0]
        message = f"{sentence(reader.label)} gets no sample. {at.text}"
        subjects = [reader, *(each.senders[0] for each in group)]
        yield Problem("error", subjects, at.evidence, message, FIX, start=at.start, breaks=group)


RULE = Symptom("multicast-only-reader", __doc__, describe, ("misaddressed",))
