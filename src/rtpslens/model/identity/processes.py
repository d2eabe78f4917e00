"""Groups the participants of each host into processes."""

from collections import defaultdict
from collections.abc import Hashable
from itertools import combinations

from ...wire import vendors
from ..basics.host_state import HostProcess
from ..basics.participants import Participant
from .host_evidence import differ
from .hosts import Host

#: On a Linux host, pids below this are the kernel's and early boot's. A DDS process with one is in a container,
#: where other containers' processes have the same.
CONTAINER_PIDS = 300
_MOST_COMPARED = 32


class Process:
    """One process of a host, with its participants."""

    def __init__(self, host: Host, participants: list[Participant]) -> None:
        self.host, self.participants, self.id = host, participants, ""
        self.joined_by_pid = False
        self.on_host: HostProcess | None = None
        """The process as the capturing host knows it, if it runs there."""

    @property
    def pid(self) -> int | None:
        announced = (participant.pid for participant in self.participants if participant.pid is not None)
        return next(announced, self.on_host.pid if self.on_host else None)

    @property
    def pid_low16(self) -> int | None:
        return next((each.pid_low16 for each in self.participants if each.pid_low16 is not None), None)

    @property
    def program(self) -> str | None:
        announced = (each.data.program for each in self.participants if each.data and each.data.program)
        return next(announced, self.on_host.name if self.on_host else None)

    @property
    def label(self) -> str:
        """How messages name the process. If only 16 bits of its pid are known, the pid starts with an ellipsis."""
        if self.pid is not None:
            return f"pid {self.pid}"
        return f"pid …{self.pid_low16}" if self.pid_low16 is not None else f"process {self.id}"

    @property
    def evidence(self) -> list[str]:
        found: dict[str, None] = {}
        for participant in self.participants:
            if key := participant.decoded.process_key:
                hidden = (
                    "the generated prefix behind a configured one"
                    if participant.decoded.layout == "configured"
                    else "prefix"
                )
                vendor = vendors.name(participant.vendor_id)
                found[f"{hidden} starts {key.hex()}, which {vendor} keeps for {participant.decoded.shared_by}"] = None
            if participant.data and participant.data.pid is not None:
                found[f"announces pid {participant.data.pid}"] = None
            elif participant.pid is not None:
                found[f"prefix holds pid {participant.pid}"] = None
        if self.on_host:
            found[f"the capturing host knows it as {self.on_host.name}, pid {self.on_host.pid}"] = None
        if self.joined_by_pid:
            found["its participants have one pid on one host"] = None
        return list(found)


def _instances(participants: list[Participant]) -> list[list[Participant]]:
    """Group the participants that one instance of a DDS library made, by the bytes that are equal in their prefixes."""
    by_key: dict[Hashable, list[Participant]] = defaultdict(list)
    for participant in participants:
        # A prefix whose numbers restarted, or that announced another process, is not the old process.
        restart, decoded = participant.restart, participant.decoded
        restarted = restart and restart.cause != "disposed" and decoded.layout != "configured"
        if decoded.process_key and not restarted:
            by_key[participant.vendor_id, decoded.process_key].append(participant)
        elif decoded.process_key or participant.pid is not None:
            by_key[participant].append(participant)
    instances: list[list[Participant]] = []
    for alike in by_key.values():
        parts: dict[Hashable, list[Participant]] = defaultdict(list)
        for participant in alike:
            parts[_distinction(participant)].append(participant)
        if len(parts) == 2 and None in parts:  # one that was never announced can only belong to the other
            parts = {None: alike}
        instances += parts.values()
    return instances


def _distinction(participant: Participant) -> Hashable:
    """Return what tells two processes apart if their prefixes start with the same bytes by chance.

    In Cyclone, only 16 bits are shared.
    """
    if participant.pid is None and participant.vendor_id == vendors.CYCLONE and participant.data:
        return participant.data.discovery_unicast or None
    return participant.pid


def _two_processes(a: Participant, b: Participant) -> bool:
    if a.data and b.data and (differ(a.data.program, b.data.program) or differ(a.data.host_name, b.data.host_name)):
        return True
    if a.vendor_id == b.vendor_id and differ(a.decoded.process_key, b.decoded.process_key):
        return not vendors.of(a.vendor_id).instance_for_each_domain or (a.domain == b.domain and a.together(b))
    return differ(a.pid, b.pid) or (a.prefix == b.prefix and not (a.disposed or b.disposed))


def _by_pid(host: Host, instances: list[list[Participant]]) -> list[Process]:
    """Join the instances with one pid: a process can hold two vendors' libraries, or instances for two domains."""
    processes = [Process(host, participants) for participants in instances]
    by_pid: dict[int, list[Process]] = defaultdict(list)
    for process in processes:
        if (pid := process.pid or process.pid_low16 or 0) >= CONTAINER_PIDS:
            by_pid[pid & 0xFFFF].append(process)
    for alike in by_pid.values():
        pairs = combinations((process.participants[0] for process in alike[:_MOST_COMPARED]), 2)
        if len(alike) > 1 and not any(_two_processes(a, b) for a, b in pairs):
            kept, *merged = alike
            for other in merged:
                kept.participants, other.participants = kept.participants + other.participants, []
            kept.participants.sort(key=lambda participant: participant.seen)
            kept.joined_by_pid = True
    return [process for process in processes if process.participants]


def group_processes(hosts: list[Host]) -> list[Process]:
    """Return the processes in order of first sight. A participant with no sign of its process is in none."""
    processes = [process for host in hosts for process in _by_pid(host, _instances(host.participants))]
    processes.sort(key=lambda process: process.participants[0].seen)
    for number, process in enumerate(processes, 1):
        process.id = f"p{number}"
    return processes
