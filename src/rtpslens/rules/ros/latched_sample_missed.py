"""A volatile subscription joined after a latched topic was published, and so got nothing.

**On the wire.** A transient-local writer's HEARTBEAT shows that it has written. A volatile reader that matches it is
sent none of those samples, and no newer one comes in the 2 s or more that the reader then lives.

**Why it matters.** A map or a robot description is published once. The two sides match and ROS 2 gives no warning, but
only a transient-local subscription is sent what was published before it joined.

**Not reported.** A subscription that got a sample, or whose process did. A best-effort subscription, which is not told
what was written. The topics that every node has, and those of actions.

**Severity.** Info.

**Fix.** Give the subscription the durability `transient_local`, and make it reliable.
"""

from collections.abc import Iterator

from ...common.wording import counted, listed
from ...model import Endpoint, System
from ...model.participants import SECOND
from ...wire import ros
from ..base import Evidence, Problem, announcements

#: A reader that lived for less may only have left before the next sample.
LEAST_LIFE = 2 * SECOND
FIX = "Give the subscription the durability `transient_local` and the reliability `reliable`."


def check(system: System) -> Iterator[Problem]:
    for writer in system.endpoints:
        state, topic = writer.writer_state, writer.topic or ""
        if not (state and writer.qos and writer.qos.durability == "transient_local" and topic.startswith("rt/")):
            continue
        if ros.is_stock(topic) or ros.action_name(topic) or not (written := max(state.offered, state.seen.end - 1)):
            continue
        if readers := [reader for reader in _matching_readers(system, writer) if _has_missed(system, writer, reader)]:
            message = f"{listed(reader.owner for reader in readers)} subscribed to {writer.topic_name} as volatile"
            message += f" after {writer.owner} had latched {counted(written, 'sample')}, and was sent none."
            offers = (to.heartbeat_frame for to in system.destinations[state] if to.offered)
            frames = [*announcements([writer, *readers]), Evidence(next(offers, state.first_frame), "it has written")]
            yield Problem("info", [*readers, writer], frames, message, FIX)


def _matching_readers(system: System, writer: Endpoint) -> Iterator[Endpoint]:
    """The volatile readers that a writer sent anything to, or that answered it."""
    for reader in system.deliveries[writer]:
        if reader.qos and reader.qos.durability == "volatile" and not reader.participant.is_tool:
            yield reader


def _has_missed(system: System, writer: Endpoint, reader: Endpoint) -> bool:
    delivery, state = system.deliveries[writer][reader], writer.writer_state
    if state is None or reader.announced is None or reader.last.time - reader.seen.time < LEAST_LIFE:
        return False
    # A reader that was there before the capture began may have had the sample then.
    if not reader.participant.stats.sent_initial_announcements and reader.seen.time - system.window.began < LEAST_LIFE:
        return False
    is_fed = any(to.data and to.last_data >= reader.seen.time for to in delivery.destinations)
    has_received = bool(delivery.proxy and delivery.proxy.received and not state.skipped.count)
    if is_fed or has_received or not (delivery.proxy and delivery.proxy.answered):
        return False
    return not system.coverage.doubt(writer.participant, reader.participant, reader.seen.time)
