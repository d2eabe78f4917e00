"""A socket on the capturing host dropped datagrams that had reached it.

**On the wire.** Nothing: the capture holds the datagrams. The kernel counts the drops for each socket, and rtpslens
records those counts while it sniffs.

**Why it matters.** A large sample comes as a burst, and a busy process reads its socket late. A best-effort reader
loses the whole sample for one dropped fragment, and a reliable one has to ask again.

**Not reported.** Drops from before the capture; a process that is frozen; another host's sockets.

**Severity.** Warning if a topic loses samples or stalls. Otherwise info, as when every dropped sample is repaired.

**Fix.** Raise `net.core.rmem_max`, and with it `net.core.rmem_default` or the vendor's receive buffer.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.units import size
from ...common.wording import counted, listed, sentence
from ...model import Endpoint, Participant, System
from ...model.basics.host_state import HostSocket
from ...model.breaks.base import Break, Kind, Party, announcements
from ...model.breaks.presence import presence_breaks
from ...model.thresholds import EVIDENCE_DELAY, LEAST_SAMPLES
from ..advice import larger_receive_buffer
from ..base import Cause, Problem, Severity, labels_of

EXPLAINS: tuple[Kind, ...] = ("overflowed", "stalled", "lost", "storm", "repaired")


def _harmed(system: System, participants: list[Participant], socket: HostSocket) -> Iterator[Break]:
    """Yield the breaks of the paths whose samples came to this socket while it dropped datagrams."""
    drops = socket.drops
    for path in system.paths.all:
        if path.reader.participant not in participants or not (
            path.delivery and path.delivery.has_data_for(socket.port)
        ):
            continue
        for at in path.troubles:
            # A few drops do not explain a greater loss, or trouble that outlasts them.
            is_enough = drops.growth >= max(LEAST_SAMPLES, path.loss.lost / 2 if path.loss else 0)
            lasts_as_long = (at.end or path.reader.last.time) <= drops.until + EVIDENCE_DELAY
            if at.kind == "overflowed" or (at.kind in EXPLAINS and is_enough and lasts_as_long):
                yield at.source or at


def check(system: System) -> Iterator[Problem]:
    for participants in grouped(system.participants, system.host_process):
        process = system.host_process(participants[0])
        if process is None or any(system.once(presence_breaks, each) for each in participants):
            continue
        for socket in process.overflowing_sockets:
            breaks = list(dict.fromkeys(_harmed(system, participants, socket)))
            writers = [party for at in breaks for party in at.senders if isinstance(party, Endpoint)]
            message = (
                f"The socket of {labels_of(participants)} at port {socket.port} dropped"
                f" {counted(socket.drops.growth, 'datagram')} that had reached {system.place_of(participants[0])}."
            )
            if topics := sorted({writer.topic_name for writer in writers if writer.topic_name}):
                message += f" That harms {listed(topics)}."
            limits = system.window.host_state(participants[0]).sysctls
            details = [f"{name} is {size(value)}." for name, value in limits.items() if ".rmem_" in name]
            frames = [each for at in breaks for each in at.evidence] or announcements(participants[:1])
            fix = f"{sentence(larger_receive_buffer(participants))}."
            end = socket.drops.until if socket.drops.until < system.window.ended - EVIDENCE_DELAY else None
            subjects: list[Party] = [*participants, *writers]
            severity: Severity = "warning" if any(at.kind != "repaired" for at in breaks) else "info"
            yield Problem(severity, subjects, frames, message, fix, details, socket.drops.since, end, breaks=breaks)


RULE = Cause("receive-buffer-full", __doc__, check, EXPLAINS)
