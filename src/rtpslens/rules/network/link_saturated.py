"""A link is full, so samples queue for it.

**On the wire.** One of these, for 2 s or more:

- The time from a writer's stamp to the capture point grows from sample to sample, and stays 100 ms or more above what
  it was.
- Samples are lost, and the others all come much later after their stamps than the host's announcement did.
- The fragments of each large sample take until the next sample begins.

**Why it matters.** Everything on that link is late. Once the socket's buffer is full, `publish` blocks, so the rate
also falls for the readers on the writer's own host.

**Not reported.** A delay that is constant or changes in one step, as with another clock or a long link. A burst that
the link clears within 2 s. A writer that fills its link with multicast that no other host reads, which is
`needless-multicast`. A flow controller that holds samples back looks the same as a link.

**Severity.** Warning.

**Fix.** The finding counts only the writers that are held up, so look for other traffic first. Then send less over
that link: a lower rate, smaller samples, or compression.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import listed
from ...model import Endpoint, System
from ...model.breaks.base import Break, participant_of
from ...model.breaks.queues import Queue
from ...model.contrasts.volumes import has_only_local_readers
from ..base import Cause, Problem


def _writer(at: Break) -> Endpoint:
    (writer,) = at.senders
    assert isinstance(writer, Endpoint)
    return writer


def check(system: System) -> Iterator[Problem]:
    queued = (at for at in system.breaks if isinstance(at.detail, Queue))
    for group in grouped(queued, lambda at: system.place_of(participant_of(at.senders[0]))):
        group.sort(key=lambda at: -at.detail.bytes_a_second)
        at, heaviest = group[0], _writer(group[0])
        if has_only_local_readers(system, heaviest):
            continue
        load = f"{sum(each.detail.bytes_a_second for each in group) * 8 / 1e6:,.3g} Mbit/s"
        message = f"The link from {system.place_of(heaviest.participant)} is full:"
        message += f" it {'is offered' if at.detail.overflows else 'passes'} {load} from the writers that it holds up."
        message += f" The most of that comes from {heaviest.label}, at {at.detail.rate:,.1f} Hz. {at.text}"
        others = [_writer(each).topic_name or _writer(each).label for each in group[1:]]
        details = [f"The samples of {listed(others, 6)} wait in the queue too."] if others else []
        details.append("Still possible: other traffic, which is not counted here, fills the link.")
        topic = heaviest.topic_name or "that topic"
        less = "much less" if at.detail.overflows else "well under that"
        fix = (
            f"If the link should carry more than {load}, look for other traffic on it (`ip -s link`), or for a flow"
            f" controller in the writer. If not, send {less}: lower the rate or the size of {topic}, or"
            " compress it."
        )
        ends = [each.end for each in group if each.end]
        writers, end = list(map(_writer, group)), max(ends) if len(ends) == len(group) else None
        start, host = min(each.start for each in group), system.host_of.get(heaviest.participant)
        culprits = [*writers, *(host.participants if host else ())]
        yield Problem("warning", writers, at.evidence, message, fix, details, start, end, culprits, breaks=group)


RULE = Cause(
    "link-saturated",
    __doc__,
    check,
    ("paused", "incomplete-samples", "incomplete-datagrams", "lost", "storm", "repaired"),
)
