"""A reliable reader stops acknowledging what its writer offers.

**On the wire.** For 5 s of HEARTBEATs, the reader's ACKNACKs stay at or below the writer's last sample, or it sends
none. A matching reader that never answers at all counts too.

**Why it matters.** That subscriber gets nothing new, and a keep-all writer blocks once its history is full.

**Not reported.** Best-effort readers, idle writers, HEARTBEATs that want no answer, disabled positive ACKs, a reader
that has left. One that stays silent past its lease is `lease-expired`.

**Severity.** Error if it lasts to the end of the capture, else a warning.

**Fix.** Find why the reader's process does not run or take samples. Use keep-last history, and check the way back to
the writer.
"""

from collections.abc import Iterator

from ...common.units import duration
from ...common.wording import listed, sentence
from ...model import System
from ...model.deliveries import Delivery
from ...model.pairings import obstacles
from ...model.participants import SECOND
from ..base import Problem, grouped
from ..stalls import Stall, stall_of

#: Longer than any vendor's default HEARTBEAT period (Fast DDS's is 3 s), so that at least two went unmet.
STALL_TIMEOUT = 5 * SECOND


def _stall(system: System, delivery: Delivery) -> Stall | None:
    writer, reader = delivery.writer, delivery.reader
    if reader.removed or any(side.qos and side.qos.disable_positive_acks for side in (writer, reader)):
        return None
    if delivery.proxy:
        return stall_of(system, delivery.proxy, STALL_TIMEOUT)
    # It has never answered. That shows only if the capture saw it learn of the writer, and so sees its answers.
    writer_state, asked = (
        writer.writer_state,
        [
            destination
            for destination in delivery.destinations
            if destination.heartbeats > 1 and not destination.multicast
        ],
    )
    if (
        not (asked and writer_state and reader.qos and reader.qos.reliability == "reliable")
        or obstacles(writer, reader) != ()
    ):
        return None
    if (learnt := system.contacts.learnt(reader.participant, writer)) is None or not system.remote(
        writer.participant, reader.participant
    ):
        return None
    end = min(reader.last.time, asked[0].heartbeat_time)
    unmet = [demand for demand in writer_state.demands if max(learnt, reader.seen.time) <= demand[0] <= end]
    length = system.window.between(unmet[0][0], unmet[-1][0]) if unmet else 0
    return Stall(length, [unmet[0][1], asked[0].heartbeat_frame], True) if length >= STALL_TIMEOUT else None


def check(system: System) -> Iterator[Problem]:
    every = (delivery for deliveries in list(system.deliveries.values()) for delivery in deliveries.values())
    stalled = [(delivery, stall) for delivery in every if (stall := _stall(system, delivery))]
    for group in grouped(
        stalled, lambda item: system.process_of.get(item[0].reader.participant, item[0].reader.participant)
    ):
        delivery, stall = max(group, key=lambda item: (item[1].to_the_end, item[1].length))
        readers = list(dict.fromkeys(delivery.reader for delivery, _ in group))
        proxy, participant = delivery.proxy, delivery.reader.participant
        is_silent = system.window.silence(participant) > participant.period + SECOND
        message = f"{sentence(listed((reader.label for reader in readers), 2))} on {system.place_of(participant)}"
        fix = "Find why that process does not run or take its samples. With keep-last history, the writer goes on."
        if proxy is None:
            message += (
                f" never answered the HEARTBEATs of {delivery.writer.participant.label} in {duration(stall.length)}."
            )
            fix = "Discovery works and data does not, so open the user ports on both hosts."
        elif stall.to_the_end:
            message += f" has acknowledged nothing past sample {max(proxy.base - 1, 0):,} for {duration(stall.length)},"
            message += f" while {delivery.writer.participant.label} offers up to {proxy.writer_state.offered:,}."
            message += " Its whole participant is silent." * is_silent
        else:
            message += f" acknowledged nothing for {duration(stall.length)}, and then went on."
        problem = Problem(
            "error" if stall.to_the_end else "warning", readers, stall.frames, message, fix, is_symptom=True
        )
        problem.culprits = [participant] if is_silent else readers
        yield problem.unless(system.coverage.flaw)
