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

from collections.abc import Iterator

from ..model import System
from ..model.deliveries import Delivery
from ..model.pairings import obstacles
from .base import Problem, counted, listed, sentence
from .settings import setting

#: Best effort means that some loss is expected. Below either of these it is only noted.
FEW_SAMPLES = 3
FEW_SHARE = 0.01


def _frames(delivery: Delivery) -> list[int]:
    if delivery.link and delivery.link.lost:
        return [delivery.link.request_frame, *delivery.link.lost_frames]
    starts = {start for start, _ in delivery.holes()}
    jumps = [jump for route in delivery.routes for jump in route.jumps]
    return (
        [frame for frame, sn in jumps if sn in starts]
        or [frame for frame, _ in jumps]
        or [delivery.routes[0].first_frame]
    )


def check(system: System) -> Iterator[Problem]:
    for writer, deliveries in list(system.deliveries.items()):
        losses = {d: lost for d in deliveries.values() if (lost := d.lost) and not obstacles(writer, d.reader)}
        losses = {d: lost for d, lost in losses.items() if not d.link or d.link.lost or not system.sight.flaw}
        if not losses or writer.stream is None:
            continue
        worst, readers = max(losses, key=losses.__getitem__), [delivery.reader for delivery in losses]
        spans = writer.stream.seen.spans()
        lost = losses[worst]
        total = max(spans[-1][1] - spans[0][0] if spans else 0, lost)
        message = (
            f"{sentence(writer.label)} lost {lost:,} of {counted(total, 'sample')} ({lost / total:.1%}) on the way to"
        )
        message += f" {listed(reader.owner for reader in readers)}."
        if worst.link:
            message += " They left the writer's history before they could be sent again."
            fix = "Give the writer a deeper history, or lower its rate, and find why the link loses packets."
        else:
            fix = "Use reliable QoS if every sample matters. Otherwise lower the rate, or raise the receive buffer"
            fix += f"{setting('receive buffer', (reader.life for reader in readers))}."
        few = not worst.link and (lost < FEW_SAMPLES or lost < FEW_SHARE * total)
        problem = Problem(
            "info" if few else "warning", [writer, *readers], _frames(worst), message, fix, is_symptom=True
        )
        unproved = worst.link and not worst.link.requests
        yield problem.unless(system.sight.flaw or ("the reader never asked for one" if unproved else None))
