"""Two processes on the capturing host cannot use the shared memory that Fast DDS has chosen between them.

**On the wire.** Discovery works, since it uses UDP, and no sample passes. The host's state shows why: the writer's
segment was removed from `/dev/shm` while its process runs, or the two processes see different folders as `/dev/shm`, or
their files belong to different users. Fast DDS 2.9 announces its endpoints through shared memory too, so the capture
then lacks its topics.

**Why it matters.** Fast DDS takes the two for neighbours, and sends their samples only through shared memory. It
reports no error, and `ros2 topic list` shows the topics.

**Not reported.** A capture that rtpslens did not make on that host. A process whose files rtpslens may not see. A pair
whose samples pass all the same, or that uses data sharing.

**Severity.** Error. Warning if the capture lacks endpoints, and so does not show a topic that the two share.

**Fix.** Restart a process that has lost its files, and set `RemoveIPC=no` in `logind.conf`. Give containers
`--ipc=host`. Run all nodes as one user. Or else use only UDP.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import listed
from ...model import System
from ...model.breaks.base import Break, name_of, participant_of
from ...model.breaks.mute_nodes import endpoints
from ...wire import ros
from ..advice import without_shared_memory
from ..base import Problem, Severity, Symptom, labels_of

CAUSES = {
    "segment-removed": "The shared memory of {senders} was removed from /dev/shm while the program runs.",
    "other-folder": "{everyone} share the host's network, but not all see the same /dev/shm, as in containers.",
    "other-user": "{everyone} do not all run as one user, and only their owner may use the files in /dev/shm.",
}
FIXES = {
    "segment-removed": "Restart {senders}. systemd removes a user's files there at logout: set RemoveIPC=no in"
    " /etc/systemd/logind.conf, or use a system user. Let no script clean /dev/shm while nodes run.",
    "other-folder": "Give them one /dev/shm: in Docker, add --ipc=host to --net=host, and use one user.",
    "other-user": "Run them as the same user, with `--user` in Docker or `User=` in a systemd unit.",
}


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    for same in grouped(breaks, lambda at: at.detail.kind):
        same.sort(key=lambda at: min((ros.is_stock(each.topic) for each in endpoints(at.senders)), default=2))
        first, parties = same[0], list(dict.fromkeys(party for at in same for party in at.parties))
        participants = list(dict.fromkeys(map(participant_of, parties)))
        senders = labels_of(dict.fromkeys(participant_of(at.senders[0]) for at in same))
        names = {"senders": senders, "everyone": labels_of(participants)}
        own = [each for each in endpoints(parties) if not ros.is_stock(each.topic)]
        message = CAUSES[first.detail.kind].format(**names) + " Fast DDS sends their samples only that way, so"
        message += f" {name_of(first.receivers[0])} gets nothing from {name_of(first.senders[0])}."
        if own:
            message += f" This stops {listed(each.topic_name or '' for each in own)}."
        severity: Severity = "error" if endpoints(parties) else "warning"
        fix = f"{FIXES[first.detail.kind].format(**names)} Or else {without_shared_memory(participants)}."
        yield Problem(severity, parties, first.evidence, message, fix, start=min(at.start for at in same), breaks=same)


RULE = Symptom("shm-unreachable", __doc__, describe, ("shm-barred",))
