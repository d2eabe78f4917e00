"""A late reader asks for a writer's history, and gets none of it because it is best effort.

**On the wire.** A writer and a reader are both transient local, and the reader is best effort. The capture shows the
writer's samples going to other readers. This reader's participant starts after the last of them, and no sample goes its
way in the 2 s or more that both then live.

**Why it matters.** The two match, and the durability seems to promise the old samples. But a best-effort reader cannot
ask for them, and DDS does not promise them to it.

**Not reported.** A reader that gets a sample. Samples with a lifespan, or that may go through shared memory. A writer
whose samples the capture did not see, since a best-effort reader is not told what was written. A reader on another
host, if the capture sees no unicast to it.

**Severity.** Warning, since the reader asks for the old samples, and gets no sample at all.

**Fix.** Make both the writer and the reader reliable.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import listed
from ...model import Endpoint, System
from ...model.breaks.base import Break, name_of
from ..base import Problem, Symptom

FIX = (
    "If it needs the earlier samples, make both the writer and the reader `reliable`, and keep them `transient_local`."
)


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    for group in grouped(breaks, lambda at: (at.senders[0], at.doubt)):
        at, writer, readers = group[0], group[0].senders[0], [each.receivers[0] for each in group]
        assert isinstance(writer, Endpoint)
        message = f"{writer.owner} last wrote {writer.topic_name} at {system.seconds(at.detail.time):.1f} s."
        message += f" {listed(map(name_of, readers))} subscribed later as transient local but best effort, and the"
        message += " capture shows no sample going that way."
        frames = [evidence for each in group[:3] for evidence in each.evidence]
        yield Problem("warning", [*readers, writer], frames, message, FIX, start=at.start, breaks=group).unless(
            at.doubt
        )


RULE = Symptom("history-not-sent", __doc__, describe, ("no-history",))
