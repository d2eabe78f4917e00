"""Reads the state of a Linux host while it captures. Like the capture, it covers only our own network namespace."""

import ipaddress
import os
import re
import socket
import stat
import struct
import sys
import threading
import time
from array import array
from collections import Counter
from collections.abc import Hashable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

import psutil
from msgspec.structs import replace

from ..wire import PortMapping
from .host_facts import (
    SYSCTLS,
    VARIABLES,
    ArrivalsFact,
    Fact,
    InterfaceFact,
    KernelFact,
    LimitsFact,
    ProcessFact,
    ReassemblyFact,
    Route,
    RoutesFact,
    ShmFilesFact,
    ShmUseFact,
    SocketFact,
)
from .live_interfaces import SHM_FOLDER
from .recorder import HostFacts
from .shm_poller import is_in_own_network

#: The time between two readings, which is longer where a reading would take more than this share of a core.
READING_SECONDS, CPU_SHARE = 1.0, 0.05
#: A count that goes on changing is recorded more and more rarely, down to this, so that a long capture stays small.
RAREST_SECONDS = 60
MOST_ROUTES = 256
#: By a DDS library's name: the variables that can name its XML file, and the file that it looks for otherwise.
_XML_SOURCES = {
    "fastdds": (("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"), "DEFAULT_FASTDDS_PROFILES.xml"),
    "fastrtps": (("FASTRTPS_DEFAULT_PROFILES_FILE",), "DEFAULT_FASTRTPS_PROFILES.xml"),
    "ddsc": (("CYCLONEDDS_URI",), ""),
    "nddscore": ((), "USER_QOS_PROFILES.xml"),
}
_DDS_LIBRARY = re.compile(r"/lib(fastdds|fastrtps|ddsc|nddscore|OpenDDS_Rtps|ddskernel)[-.]")
#: A Fast DDS participant keeps a lock file open beside its own segment.
_SHM_LOCK = re.compile(r"/dev/shm/(fast(?:dds|rtps)_[0-9a-f]{16})_el( \(deleted\))?")
#: The most characters that are kept of a name or a value.
_LONGEST_TEXT = 1024
#: From linux/sockios.h and linux/ethtool.h: the request for the name of an interface's driver, and its answer's size.
_SIOCETHTOOL, _ETHTOOL_GDRVINFO, _DRVINFO_SIZE = 0x8946, 3, 196
#: Each packet that IPv4 receives ends in one of these counts, unless a firewall drops it or it is a fragment.
_FATES = (
    "IpInDelivers", "IpForwDatagrams", "IpInHdrErrors", "IpInAddrErrors", "IpInUnknownProtos", "IpInDiscards",
    "IpExtInNoRoutes", "IpExtInTruncatedPkts", "TcpExtIPReversePathFilter",
)  # fmt: skip


def _text(value: str) -> str:
    return value[:_LONGEST_TEXT].encode(errors="replace").decode()


def _rows(name: str) -> list[list[str]]:
    """The words of each line of a table in /proc/net. psutil has none of the counts that are read from these."""
    with suppress(OSError):
        return [line.split() for line in Path("/proc/net", name).read_text(errors="replace").splitlines()]
    return []


def _address(digits: str) -> str:
    """Read an address that the kernel has printed as words of 32 bits."""
    words = (int(digits[at : at + 8], 16).to_bytes(4, sys.byteorder) for at in range(0, len(digits), 8))
    return str(ipaddress.ip_address(b"".join(words)))


def _udp_sockets() -> Iterator[SocketFact]:
    """Yield the sockets that anyone can send to, without their processes."""
    for row in _rows("udp")[1:] + _rows("udp6")[1:]:
        (address, port), remote, queues = row[1].split(":"), row[2], row[4]
        if remote.endswith(":0000"):
            queued = int(queues.partition(":")[2], 16)
            yield SocketFact(int(row[9]), 0, _address(address), int(port, 16), queued, int(row[12]))


def _is_veth(name: str) -> bool:
    """Ask the driver, since /sys may show the interfaces of another network namespace."""
    from fcntl import ioctl

    answer = array("B", struct.pack("I", _ETHTOOL_GDRVINFO).ljust(_DRVINFO_SIZE, b"\0"))
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as handle:
        ioctl(handle, _SIOCETHTOOL, struct.pack("16sP16x", os.fsencode(name), answer.buffer_info()[0]))
    return answer[4:9].tobytes() == b"veth\0"


def _rp_filter(name: str) -> int:
    with suppress(OSError):
        return max(int(Path("/proc/sys/net/ipv4/conf", each, "rp_filter").read_text()) for each in ("all", name))
    return 0


def _interfaces() -> Iterator[InterfaceFact]:
    groups: dict[str, list[str]] = {}
    joined: list[str] = []
    for row in _rows("igmp")[1:]:  # a line for each interface, and below it one for each group
        if ":" in row[1] + row[2] and not re.fullmatch("[0-9A-F]{8}", row[0]):
            joined = groups.setdefault(row[1].partition(":")[0], [])
        else:
            joined.append(_address(row[0]))
    addresses = psutil.net_if_addrs()
    for name, state in psutil.net_if_stats().items():
        own = [
            f"{each.address.partition('%')[0]}/{int(ipaddress.ip_address(each.netmask)).bit_count()}"
            for each in addresses.get(name, ())
            if each.family in (socket.AF_INET, socket.AF_INET6) and each.netmask
        ]
        has_multicast = "multicast" in state.flags.split(",")
        member_of = tuple(sorted(groups.get(name, ())))
        fact = InterfaceFact(_text(name), state.isup, state.mtu, has_multicast, tuple(own), member_of)
        yield replace(fact, is_veth=_is_veth(name), rp_filter=_rp_filter(name)) if own else fact


def _routes() -> Iterator[RoutesFact]:
    routes = (
        Route(
            f"{_address(destination)}/{int(mask, 16).bit_count()}",
            "" if interface == "*" else _text(interface),
            _address(gateway) if int(gateway, 16) else None,
            int(metric) & 0xFFFFFFFF,  # older kernels print it with a sign
        )
        for interface, destination, gateway, _, _, _, metric, mask, *_ in _rows("route")[1 : MOST_ROUTES + 1]
    )
    yield RoutesFact(tuple(routes))


def _limits() -> Iterator[LimitsFact]:
    values = {}
    for name in SYSCTLS:
        with suppress(OSError):  # older kernels show some only in the first namespace
            values[name] = int(Path("/proc/sys", *name.split(".")).read_text())
    yield LimitsFact(values)


def _ip_counts() -> Iterator[ReassemblyFact | ArrivalsFact]:
    """The counts have the names that `nstat` gives them."""
    rows = _rows("snmp") + _rows("netstat")
    counts = Counter({name: int(value) for name, value in _rows("snmp6")})
    for names, values in zip(rows[::2], rows[1::2], strict=False):
        counts.update({names[0][:-1] + name: int(value) for name, value in zip(names[1:], values[1:], strict=False)})
    yield ReassemblyFact(counts["IpReasmFails"] + counts["Ip6ReasmFails"])
    if "IpInReceives" in counts:
        whole = counts["IpInReceives"] - counts["IpReasmReqds"] + counts["IpReasmOKs"]
        not_udp = counts["TcpInSegs"] + counts["IcmpInMsgs"] + counts["Icmp6InMsgs"]  # TCP has one count for both IPs
        yield ArrivalsFact(
            counts["IpInDelivers"] + counts["Ip6InDelivers"] - not_udp,
            whole - sum(counts[name] for name in _FATES),
            counts["IpExtInMcastPkts"],
            counts["TcpExtIPReversePathFilter"],
        )


def _kernel() -> Iterator[KernelFact]:
    release = os.uname().release
    if "microsoft-standard" in release:  # WSL 1, which has no network of its own, ends with "-Microsoft"
        yield KernelFact("WSL 2")
    elif release.endswith("-linuxkit"):
        yield KernelFact("Docker Desktop")


def _shm_use() -> Iterator[ShmUseFact]:
    usage = psutil.disk_usage(SHM_FOLDER)
    yield ShmUseFact(usage.total, int(usage.percent))


def _open_files(pid: int) -> Iterator[tuple[Path, str]]:
    with suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                yield descriptor, str(descriptor.readlink())


def _socket_inodes(pid: int) -> Iterator[int]:
    return (int(name.removeprefix("socket:[")[:-1]) for _, name in _open_files(pid) if name.startswith("socket:["))


class _ShmFiles:
    """Follows the files of one process in /dev/shm, as that process sees the folder."""

    def __init__(self, pid: int) -> None:
        self._pid, self._folder = pid, Path(f"/proc/{pid}/root/dev/shm")
        self._changed = 0
        self._fact: ShmFilesFact | None = None

    def read(self) -> ShmFilesFact | None:
        """If the process can no longer be seen, its last state stays."""
        with suppress(OSError):
            folder, fact = self._folder.stat(), self._fact
            if folder.st_mtime_ns != self._changed or (fact and fact.has_lost_segment):  # it may be closing
                self._fact, self._changed = self._look(folder), folder.st_mtime_ns
        return self._fact

    def _look(self, folder: os.stat_result) -> ShmFilesFact | None:
        fact = None
        for descriptor, name in _open_files(self._pid):
            if lock := _SHM_LOCK.fullmatch(name):
                file, is_removed = self._folder / lock[1], lock[2]
                fact = fact or ShmFilesFact(self._pid, (folder.st_dev, folder.st_ino))
                if is_removed or not file.exists():
                    fact = replace(fact, has_lost_segment=True)
                    continue
                status = file.stat()
                fact = replace(fact, segment_size=max(status.st_size, fact.segment_size or 0))
                if not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
                    fact = replace(fact, user=descriptor.stat().st_uid)
        return fact


def _xml_file(process: psutil.Process, environment: dict[str, str], library: str) -> str | None:
    variables, default = _XML_SOURCES.get(library, ((), ""))
    for value in filter(None, map(environment.get, variables)):
        return "XML in CYCLONEDDS_URI" if "<" in value else _text(value)
    path = Path(process.cwd(), default)
    return _text(str(path)) if path.is_file() else None


class HostWatcher:
    """A task of a live capture. It is made before the capture begins, and while rtpslens still has root.

    Root shows it the processes of other users.

    It reads in a thread of its own, since each of its many system calls may have to wait for the analysis.
    """

    ends_capture = False

    def __init__(self, mapping: PortMapping) -> None:
        self._mapping, self.has_ended = mapping, False
        self._processes: dict[psutil.Process, ProcessFact] = {}
        self._shm_files: dict[psutil.Process, _ShmFiles] = {}
        self._owners: dict[int, int | None] = {}
        """For each socket by its inode: its process, or None if that does not use DDS or cannot be seen."""
        self._recorded: dict[Hashable, Fact] = {}
        self._last_reading = 0
        self._times_recorded: Counter[Hashable] = Counter()
        self._changes: SimpleQueue[list[Fact]] = SimpleQueue()
        self._stopping = threading.Event()
        self._thread = ThreadPoolExecutor(1, "rtpslens-host")
        self._watching: Future[None] | None = None
        self._find_owners(list(_udp_sockets()))
        self._counts_before = [fact for fact in _ip_counts() if isinstance(fact, ArrivalsFact)]
        """They stand for the first reading, so that the kernel's counts cover every captured packet."""

    def advance(self, blocks: bytes, stopping: bool) -> Iterator[HostFacts]:
        if stopping:
            self._stopping.set()
        self._watching = self._watching or self._thread.submit(self._watch)
        if self._watching.done():
            self.has_ended = True
            self._watching.result()
        while not self._changes.empty():
            if changes := self._changes.get():
                yield HostFacts(changes)

    def close(self) -> None:
        self._stopping.set()
        self._thread.shutdown()

    def _watch(self) -> None:
        while not self._stopping.is_set():
            cpu_before = time.thread_time()
            self._changes.put(self._new_facts(is_last=False))
            self._stopping.wait(max(READING_SECONDS, (time.thread_time() - cpu_before) / CPU_SHARE))
        self._changes.put(self._new_facts(is_last=True))

    def _new_facts(self, is_last: bool) -> list[Fact]:
        now = time.time_ns()
        unwatched, self._last_reading = now - self._last_reading, now
        facts = {fact.key: fact for fact in (*self._read(), *self._counts_before)}
        self._counts_before = []
        changes = [replace(fact, time=now) for fact in facts.values() if self._is_due(fact, now, is_last)]
        self._recorded.update((fact.key, fact) for fact in changes)
        self._times_recorded.update(fact.key for fact in changes)
        for key in self._recorded.keys() - facts.keys():
            gone = self._recorded.pop(key)
            del self._times_recorded[key]
            if isinstance(gone, ProcessFact):
                changes.append(replace(gone, has_ended=True, unwatched=unwatched, time=now))
            elif isinstance(gone, InterfaceFact):
                changes.append(InterfaceFact(gone.name, time=now))
        return changes

    def _is_due(self, fact: Fact, now: int, is_last: bool) -> bool:
        before = self._recorded.get(fact.key)
        if before is None or replace(before, time=0) == fact:
            return before is None
        if is_last or not isinstance(fact, SocketFact | ReassemblyFact | ArrivalsFact | ShmUseFact):
            return True
        if isinstance(fact, SocketFact) and isinstance(before, SocketFact) and fact.drops == before.drops:
            return False  # the queue of a busy socket is never the same twice
        return (now - before.time) / 1e9 >= min(self._times_recorded[fact.key] / 10, RAREST_SECONDS)

    def _read(self) -> Iterator[Fact]:
        for source in (_ip_counts, _interfaces, _routes, _limits, _kernel, _shm_use):
            with suppress(OSError):  # a sandbox may forbid any of them, and the capture matters more
                yield from source()
        sockets = list(_udp_sockets())
        self._processes = {process: fact for process, fact in self._processes.items() if _is_alive(process)}
        self._find_owners(sockets)
        yield from self._processes.values()
        self._shm_files = {process: files for process, files in self._shm_files.items() if process in self._processes}
        yield from filter(None, (files.read() for files in self._shm_files.values()))
        yield from (replace(each, pid=pid) for each in sockets if (pid := self._owners[each.inode]))

    def _find_owners(self, sockets: list[SocketFact]) -> None:
        """Look through the processes, if there are sockets that were not there before."""
        ports = {each.inode: each.port for each in sockets}
        is_unchanged = ports.keys() <= self._owners.keys()
        self._owners = {inode: self._owners.get(inode) for inode in ports}
        if is_unchanged:
            return
        for pid in filter(is_in_own_network, psutil.pids()):
            if pid != os.getpid() and (inodes := ports.keys() & set(_socket_inodes(pid))):
                with suppress(psutil.Error, OSError):
                    process = psutil.Process(pid)
                    if process in self._processes or self._add_if_dds(process, [ports[inode] for inode in inodes]):
                        self._owners.update((inode, self._owners[inode] or pid) for inode in inodes)

    def _add_if_dds(self, process: psutil.Process, ports: list[int]) -> bool:
        """A DDS process has loaded a DDS library, or else listens on a domain's two ports for discovery."""
        library = _DDS_LIBRARY.search(Path(f"/proc/{process.pid}/maps").read_text(errors="replace"))
        domains = {self._mapping.multicast_domain(port) for port in ports} - {None}
        if not library and domains.isdisjoint(map(self._mapping.unicast_domain, ports)):
            return False
        self._processes[process] = fact = ProcessFact(process.pid, _text(process.name()))
        if not library or library[1].startswith("fast"):
            self._shm_files[process] = _ShmFiles(process.pid)
            self._shm_files[process].read()
        with suppress(psutil.AccessDenied, PermissionError):
            environment = process.environ()
            variables = {name: _text(environment[name]) for name in VARIABLES if name in environment}
            xml_file = _xml_file(process, environment, library[1]) if library else None
            self._processes[process] = replace(fact, variables=variables, xml_file=xml_file)
        return True


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
