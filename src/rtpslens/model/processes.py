"""Groups the participants of each host into processes."""

from collections import defaultdict
from collections.abc import Hashable
from itertools import combinations

from ..wire import vendors
from .host_evidence import differ
from .hosts import Host
from .participants import Life

#: On a Linux host, pids below this are the kernel's and early boot's. A DDS process with one is in a container,
#: where other containers' processes have the same.
CONTAINER_PIDS = 300
_MOST_COMPARED = 32


class Process:
    def __init__(self, host: Host, lives: list[Life]) -> None:
        self.host, self.lives, self.id = host, lives, ""
        self.joined_by_pid = False

    @property
    def pid(self) -> int | None:
        return next((life.pid for life in self.lives if life.pid is not None), None)

    @property
    def pid_low16(self) -> int | None:
        return next((life.pid_low16 for life in self.lives if life.pid_low16 is not None), None)

    @property
    def program(self) -> str | None:
        return next((life.data.program for life in self.lives if life.data and life.data.program), None)

    @property
    def label(self) -> str:
        """A pid of which only 16 bits are known starts with an ellipsis."""
        if self.pid is not None:
            return f"pid {self.pid}"
        return f"pid …{self.pid_low16}" if self.pid_low16 is not None else f"process {self.id}"

    @property
    def evidence(self) -> list[str]:
        found: dict[str, None] = {}
        for life in self.lives:
            if key := life.decoded.process_key:
                hidden = (
                    "the generated prefix behind a configured one" if life.decoded.layout == "configured" else "prefix"
                )
                found[f"{hidden} starts {key.hex()}, which {vendors.name(life.vendor_id)} keeps for one process"] = None
            if life.data and life.data.pid is not None:
                found[f"announces pid {life.data.pid}"] = None
            elif life.pid is not None:
                found[f"prefix holds pid {life.pid}"] = None
        return [*found, *["its participants have one pid on one host"] * self.joined_by_pid]


def _instances(lives: list[Life]) -> list[list[Life]]:
    """The participants that one library instance made, by what it keeps equal in their prefixes."""
    by_key: dict[Hashable, list[Life]] = defaultdict(list)
    for life in lives:
        # A prefix whose numbers restarted, or that announced another process, is not the old process.
        restarted = life.rebirth and life.rebirth.cause != "disposed" and life.decoded.layout != "configured"
        if life.decoded.process_key or life.pid is not None:
            by_key[
                (life.vendor_id, life.decoded.process_key) if life.decoded.process_key and not restarted else life
            ].append(life)
    instances: list[list[Life]] = []
    for alike in by_key.values():
        parts: dict[Hashable, list[Life]] = defaultdict(list)
        for life in alike:
            parts[_distinction(life)].append(life)
        if len(parts) == 2 and None in parts:  # one that was never announced can only belong to the other
            parts = {None: alike}
        instances += parts.values()
    return instances


def _distinction(life: Life) -> Hashable:
    """What tells apart two processes whose prefixes start alike by chance. Cyclone's share only 16 bits."""
    if life.pid is None and life.vendor_id == vendors.CYCLONE and life.data:
        return life.data.discovery_unicast or None
    return life.pid


def _two_processes(a: Life, b: Life) -> bool:
    if a.data and b.data and (differ(a.data.program, b.data.program) or differ(a.data.host_name, b.data.host_name)):
        return True
    if a.vendor_id == b.vendor_id and differ(a.decoded.process_key, b.decoded.process_key):
        return a.vendor_id != vendors.CYCLONE or (a.domain == b.domain and a.together(b))
    return differ(a.pid, b.pid) or (a.prefix == b.prefix and not (a.disposed or b.disposed))


def _by_pid(host: Host, instances: list[list[Life]]) -> list[Process]:
    """One process can hold two vendors' libraries, or one library's instances for two domains."""
    processes = [Process(host, lives) for lives in instances]
    by_pid: dict[int, list[Process]] = defaultdict(list)
    for process in processes:
        if (pid := process.pid or process.pid_low16 or 0) >= CONTAINER_PIDS:
            by_pid[pid & 0xFFFF].append(process)
    for alike in by_pid.values():
        pairs = combinations((process.lives[0] for process in alike[:_MOST_COMPARED]), 2)
        if len(alike) > 1 and not any(_two_processes(a, b) for a, b in pairs):
            for other in alike[1:]:
                alike[0].lives, other.lives = sorted(alike[0].lives + other.lives, key=lambda life: life.seen), []
            alike[0].joined_by_pid = True
    return [process for process in processes if process.lives]


def group_processes(hosts: list[Host]) -> list[Process]:
    """In order of first sight. A life whose prefix and announcement say nothing of its process is in none."""
    processes = [process for host in hosts for process in _by_pid(host, _instances(host.lives))]
    processes.sort(key=lambda process: process.lives[0].seen)
    for number, process in enumerate(processes, 1):
        process.id = f"p{number}"
    return processes
