"""Two machines have the same Fast DDS host id.

**On the wire.** Bytes 2 and 3 of the prefix, a 16-bit hash of the machine's IPv4 addresses, are equal for
participants with different machine ids, or with no address in common. `7f01` means that no interface was up when the
process started. A lone container at 172.17.0.2 always gets `eb7d`.

**Why it matters.** Fast DDS believes that the other machine is its own, and sends to it through shared memory, so the
two discover each other and no data arrives.

**Not reported.** One machine with several interfaces, NAT or a new DHCP lease; the first bytes of a configured or
secured prefix.

**Severity.** Error if a matching reliable writer and reader on the two machines exchange nothing at all. Info if data
crosses anyway, or they have not met. Otherwise a warning.

**Fix.** Start after the network is up, change one machine's address, or turn shared memory off.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import counted, listed
from ...model import Evidence, Participant, System
from ...model.basics.participants import concurrent
from ...model.breaks.base import announcements
from ...model.identity.host_evidence import two_machines
from ...wire.prefixes import OFFLINE_HOST_ID
from ..advice import without_shared_memory
from ..base import Cause, Problem, Severity


def check(system: System) -> Iterator[Problem]:
    for alike in grouped(system.host_of, lambda participant: participant.decoded.host_id):
        participants = concurrent(alike, system.host_of.get)
        hosts = list(dict.fromkeys(system.host_of[participant] for participant in participants))
        if not any(
            two_machines(a, b) for host in hosts[1:] for a in hosts[0].host_evidence for b in host.host_evidence
        ):
            continue
        host_id = participants[0].decoded.host_id or b""
        message = (
            f"{counted(len(hosts), 'machine')}, {listed(host.label for host in hosts)}, have the same Fast DDS host id"
        )
        if host_id == OFFLINE_HOST_ID:
            message += " 7f01, because no interface was up when their processes started."
            fix = "Start these processes after the network is up,"
        else:
            message += f" {host_id.hex()}, because their addresses hash alike."
            fix = "Change or add an IPv4 address on one of them and restart its processes,"
        fix += f" or {without_shared_memory(participants)}."
        severity, effect, frames = _effect(system, participants)
        frames += announcements(participants)
        culprits = participants if severity == "error" else ()
        yield Problem(severity, participants, frames, f"{message} {effect}", fix, culprits=culprits, peers=culprits)


def _effect(system: System, participants: list[Participant]) -> tuple[Severity, str, list[Evidence]]:
    members = set(participants)
    paths = [
        path
        for path in system.paths.all
        if path.writer.participant in members and path.reader.participant in members
        if system.remote(path.writer.participant, path.reader.participant)
    ]
    delivered = next((first for path in paths if path.delivery and (first := path.delivery.first_data)), None)
    for path in paths:
        if not delivered and not path.delivery and (at := path.worst) and at.kind == "not-sent" and not at.doubt:
            effect = f"The writer and the reader of {path.writer.topic_name} match, yet exchange nothing: each looks"
            return "error", f"{effect} for the other in its own shared memory.", list(at.evidence)
    if delivered:
        return (
            "info",
            "Data crosses between them over the network all the same.",
            [Evidence(delivered.frame, "a sample")],
        )
    if not any(
        concurrent(alike, system.host_of.get)
        for alike in grouped(participants, lambda participant: (participant.domain,))
    ):
        return "info", "They share no domain, so it does no harm yet.", []
    if not any(peer in members for participant in participants for peer in system.contacts.addressed_by(participant)):
        return "info", "They have not heard of each other, so it does no harm yet.", []
    return "warning", "Each may look for the other in its own shared memory, and then no data arrives.", []


RULE = Cause("host-id-collision", __doc__, check, ("not-sent",), stands_alone=True)
