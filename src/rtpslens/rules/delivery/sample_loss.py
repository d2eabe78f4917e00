"""Samples never reach a reader.

**On the wire.** For a best-effort reader: holes in the writer's sequence numbers, up to the capture point. For a
reliable one: a GAP or a HEARTBEAT tells it that a sample which it lacks is gone.

**Why it matters.** Messages are skipped. Loss beyond the capture point cannot be seen, so no best-effort sample is
ever known to have been delivered.

**Not reported.** Late joiners, content and time filters, replies meant for another client, holes that are filled
later, a hole in the capture.

**Severity.** Warning. Info for a few best-effort samples.

**Fix.** Reliable QoS, a deeper history, larger buffers, or a lower rate.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from ...common.wording import counted, listed, sentence
from ...model import Endpoint, System
from ...model.deliveries import Delivery
from ...model.pairings import obstacles
from ..advice import setting
from ..base import Problem, Severity, grouped

#: Best effort means that some loss is expected. Below either of these it is only noted.
FEW_SAMPLES = 3
FEW_SHARE = 0.01


def _frames(delivery: Delivery) -> list[int]:
    if delivery.proxy and delivery.proxy.lost:
        return [delivery.proxy.request_frame, delivery.proxy.losses.first_frame]
    starts = {start for start, _ in delivery.holes()}
    jumps = [jump for destination in delivery.destinations for jump in destination.jumps or ()]
    return (
        [frame for _, _, _, frame, sn, _ in jumps if sn in starts]
        or [frame for _, _, _, frame, _, _ in jumps]
        or [delivery.destinations[0].first_frame]
    )


class _Loss(NamedTuple):
    """One writer's, by the reader that lost most."""

    worst: Delivery
    readers: list[Endpoint]
    lost: int
    total: int

    @property
    def is_few(self) -> bool:
        return not self.worst.proxy and (self.lost < FEW_SAMPLES or self.lost < FEW_SHARE * self.total)

    def __str__(self) -> str:
        share = f"{self.lost:,} of {counted(self.total, 'sample')} ({self.lost / self.total:.1%})"
        return (
            f"{sentence(self.worst.writer.label)} lost {share} on the way to {listed(r.owner for r in self.readers)}."
        )


def _losses(system: System) -> Iterator[_Loss]:
    for writer, deliveries in list(system.deliveries.items()):
        # What a reliable reader never asked for, a capture that loses frames has more likely lost itself.
        judged = (d for d in deliveries.values() if not d.proxy or d.proxy.lost or not system.coverage.flaw)
        losses = {d: lost for d in judged if (lost := d.lost) and not obstacles(writer, d.reader)}
        if losses and writer.writer_state is not None:
            worst, spans = max(losses, key=losses.__getitem__), writer.writer_state.seen.spans()
            total = max(spans[-1][1] - spans[0][0] if spans else 0, losses[worst])
            yield _Loss(worst, [delivery.reader for delivery in losses], losses[worst], total)


def check(system: System) -> Iterator[Problem]:
    def cause(loss: _Loss) -> Hashable:
        """The topics that lose in one way between two hosts have one cause. A writer that fragments has its own."""
        writer, proxy = loss.worst.writer, loss.worst.proxy
        if writer.writer_state and (writer.writer_state.incomplete_datagrams or writer.writer_state.data_fragments):
            return writer
        hosts = (system.host_of.get(writer.participant), system.host_of.get(loss.worst.reader.participant))
        return hosts, loss.is_few, proxy and bool(proxy.requests)

    for group in grouped(sorted(_losses(system), key=lambda loss: -loss.lost), cause):
        worst, message = group[0].worst, str(group[0])
        if worst.proxy:
            message += " They left the writer's history before they could be sent again."
            fix = "Give the writer a deeper history, or lower its rate, and find why the link loses packets."
        else:
            fix = "Use reliable QoS if every sample matters. Otherwise lower the rate, or raise the receive buffer"
            fix += f"{setting('receive buffer', [worst.reader.participant])}."
        message += f" The same goes for {counted(len(group) - 1, 'other writer')} there." * (len(group) > 1)
        subjects = [endpoint for loss in group for endpoint in (loss.worst.writer, *loss.readers)]
        severity: Severity = "info" if group[0].is_few else "warning"
        problem = Problem(severity, subjects, _frames(worst), message, fix, list(map(str, group[1:])), is_symptom=True)
        unproved = "the reader never asked for one" if worst.proxy and not worst.proxy.requests else None
        yield problem.unless(system.coverage.flaw or unproved)
