"""Samples never reach a reader.

**On the wire.** For a best-effort reader: holes in the writer's sequence numbers, up to the capture point, or samples
that come after a later one. For a reliable one: a GAP or a HEARTBEAT tells it that a sample which it lacks is gone.
With a capture from each host: samples that one holds and the other lacks.

**Why it matters.** Messages are skipped. Loss beyond the capture point cannot be seen, so no best-effort sample is
ever known to have been delivered.

**Not reported.** Late joiners, content and time filters, replies meant for another client, holes that a resend
fills, a hole in the capture, a reader that is shutting down. Nor a reliable topic such as `ros_discovery_info` that
keeps only its newest sample, where each replaces the one before.

**Severity.** Warning. Info for a few best-effort samples.

**Fix.** Find what drops packets on the way. Reliable QoS with a deep enough history repairs the loss.
"""

from collections.abc import Hashable, Iterator

from msgspec import Struct as Record

from ...common.grouping import grouped
from ...common.units import duration
from ...common.wording import counted, listed, sentence
from ...model import Endpoint, System
from ...model.breaks.base import Break
from ...model.delivery.losses import Loss
from ...model.delivery.transit import Transit
from ..base import Problem, Severity, Symptom


class _WriterLoss(Record, frozen=True):
    """What one writer lost on the way to its readers. The reader that lost the most comes first."""

    writer: Endpoint
    readers: list[Endpoint]
    loss: Loss
    transit: Transit | None
    breaks: list[Break]

    def __str__(self) -> str:
        lost, total = self.loss.lost, self.loss.total
        share = f"{lost:,} of {counted(total, 'sample')} ({lost / total:.1%})"
        # A reliable reader does not ask for what is gone by the time that it hears of it, and not every jump is kept.
        if self.loss.is_reliable or self.loss.reordered:
            share = f"at least {share}"
        return f"{sentence(self.writer.label)} lost {share} on the way to {listed(r.owner for r in self.readers)}."


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    yield from _known_readers(system, [at for at in breaks if at.receivers])
    for at in breaks:
        if not at.receivers:
            writer, loss = at.senders[0], at.detail.loss
            message = f"{sentence(writer.label)} lost at least {loss.lost:,} of {counted(loss.total, 'sample')} on the"
            message += f" way to {at.detail.socket}."
            problem = Problem("warning", [writer], at.evidence, message, _fix(loss, None), (), at.start, at.end)
            problem.breaks = [at]
            yield problem.unless(at.doubt)


def _losses(breaks: list[Break]) -> Iterator[_WriterLoss]:
    for group in grouped(breaks, lambda at: at.senders[0]):
        paths = sorted((at.detail for at in group), key=lambda path: (bool(path.loss.doubt), -path.loss.lost))
        yield _WriterLoss(paths[0].writer, [path.reader for path in paths], paths[0].loss, paths[0].transit, group)


def _known_readers(system: System, breaks: list[Break]) -> Iterator[Problem]:
    def cause(item: _WriterLoss) -> Hashable:
        """A key for the cause.

        Topics that lose samples in the same way between two hosts share a cause. A writer that fragments its samples
        has its own.
        """
        if system.fragmentation(item.writer).is_fragmented:
            return item.writer
        hosts = [system.host_of.get(side.participant) for side in (item.writer, item.readers[0])]
        return *hosts, item.loss.is_few, item.loss.is_reliable, item.loss.doubt

    for group in grouped(sorted(_losses(breaks), key=lambda item: -item.loss.lost), cause):
        loss, message = group[0].loss, str(group[0])
        if loss.is_reliable:
            message += " They left the writer's history before they could be sent again."
        if loss.reordered:
            message += f" {loss.reordered:,} came out of order, and a best-effort reader drops those."
        if stretch := loss.stretch:
            length = duration(stretch.after.time - stretch.before.time)
            message += f" {min(stretch.samples, loss.lost):,} fell into one stretch of {length}"
            message += f" from {system.seconds(stretch.before.time):.1f} s."
        if transit := group[0].transit:
            message += f" {transit.lost:,} left {transit.upstream}, the first at {system.seconds(transit.start):.1f} s,"
            message += f" and never reached {transit.downstream}."
        if len(group) > 1:
            message += f" The same goes for {counted(len(group) - 1, 'other writer')} there."
        subjects = [endpoint for item in group for endpoint in (item.writer, *item.readers)]
        severity: Severity = "info" if loss.is_few else "warning"
        start, end = min(item.loss.start for item in group), max(item.loss.end for item in group)
        details, told = list(map(str, group[1:])), [at for item in group for at in item.breaks]
        yield Problem(
            severity, subjects, loss.evidence, message, _fix(loss, transit), details, start, end, breaks=told
        ).unless(loss.doubt)


def _fix(loss: Loss, transit: Transit | None) -> str:
    if 2 * loss.reordered > loss.lost:
        return (
            "Find what reorders packets, such as bonded links or several routes, or use reliable QoS, which sorts them."
        )
    if loss.stretch:
        return "Find what cut the link or blocked this flow for that time. No buffer bridges so long a gap."
    if loss.is_reliable:
        return "Give the writer a deeper history, or lower its rate, and find why packets are lost on the way."
    # The samples never came as far as the capture point, so the reader's own buffer is not the cause.
    where = "between the two capture points" if transit else "before the capture point"
    return (
        f"They were lost {where}. Check the link and the queues on the way (`ip -s link`,"
        " `tc -s qdisc`), and lower the rate if it is full. Use reliable QoS if every sample matters."
    )


RULE = Symptom("sample-loss", __doc__, describe, ("lost",))
