"""Samples the messages of Fast DDS's shared-memory transport. It only reads: it writes nothing and takes no lock.

Each participant owns a *segment*, into which it writes whole RTPS messages, and a *port*, which holds a ring of
descriptors of the messages that were sent to it. A message stays in its segment until its readers are done with it and
its sender writes another. So the rings tell of every message, but only some can still be copied.

The layouts are those of SharedMemGlobal.hpp, SharedMemManager.hpp and MultiProducerConsumerRingBuffer.hpp. They are the
same from Fast DDS 2.1 to 3.6, which all name them ABI 5.

This is a program of its own, which is run by its path and imports only the standard library. So the analysis cannot
keep it waiting, and a mapped file that is cut short ends only this process. Its arguments are the folder and a scope,
`ALL` or `OWN_NETWORK`. It writes records to standard output, and ends when its standard input does.
"""

import mmap
import os
import re
import resource
import select
import struct
import sys
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

ALL, OWN_NETWORK = "all", "own-network"
#: Before each record: its kind, its time, a port, a message's number, and the size of the content that follows.
RECORD = struct.Struct("=BqIHI")
#: The kinds: polling has begun; a message; a note for the user; a port's owner no longer reads it, or does again;
#: messages were written over before the port's owner took them.
READY, MESSAGE, NOTE, PORT_UNREAD, PORT_READ, OVERWRITTEN = range(6)
#: The content of the last kind: the low 16 bits of the sender's pid, the writer's entity id, and a count.
LOSS = struct.Struct("=HII")

#: The pause between two polls is as short as this share of a core allows, within these bounds in seconds.
CPU_SHARE, SHORTEST_PAUSE, LONGEST_PAUSE = 0.07, 0.0001, 0.002
#: A new participant greets its peers' endpoints in one burst, and only those greetings show what it wrote before they
#: matched. So for this many seconds after a port appears, the pause is this short.
HURRY_SECONDS, HURRIED_PAUSE = 1, 0.00002
#: On average, no more than this share of the time is spent so. Up to this many seconds of it can be saved up.
HURRY_SHARE, LONGEST_HURRY = 0.1, 20
#: How often new ports are looked for, and removed files are let go.
RESCAN_SECONDS = 0.1
#: A change of the folder is noticed within this time, and brings an early rescan.
LOOK_SECONDS = 0.025
#: A port that is being made or closed has no listener either, but for fewer rescans than this.
UNREAD_RESCANS = 5
#: The messages that were written over are told of at most this often.
LOSS_SECONDS = 1
#: The removed ports that are still followed. That of a process which was killed seems to be read for ever.
MOST_REMOVED = 256
#: With no message for this long, the pause is the longest.
IDLE_SECONDS = 10
#: A capture's record can hold no larger message.
LARGEST_MESSAGE = 8 << 20

_PORT_FILE = re.compile(r"(fastdds|fastrtps)_port(\d{1,5})")
_SEGMENT_FILE = re.compile(r"(fastdds|fastrtps)_[0-9a-f]{16}")
_LOCK_SUFFIX = "_el"
_PORT_NODE_NAME = b"port_node_abi5\0"
#: Of a PortNode: where its ring's cells and its ring's node are, its port, and its number of cells.
_PORT_NODE = struct.Struct("=12xIII12xI")
#: Of the same: its number of listeners, and flags of which the lowest says that the port is in order.
_PORT_HEALTH = struct.Struct("=24xI16xI")
#: Boost's own records come before the PortNode, and their size depends on the platform.
_PORT_NODE_PLACES = range(0, 512, 8)
#: Of a ring's node: the write pointer, and the number of cells. The pointer's top bit changes with each lap.
_RING_NODE = struct.Struct("=I4xI")
_LAP_BIT = 1 << 31
#: A cell is a count of readers and then a descriptor: the segment's id, where its BufferNode is, and a validity id.
_CELL_SIZE = 20
_DESCRIPTOR = struct.Struct("=8sII")
#: A BufferNode: its status, and the size and place of its message. The validity id is the lowest part of the status.
_BUFFER_NODE = struct.Struct("=QII")
_VALIDITY_MASK = 0xFFFFFF
#: So many bytes of a message hold the id of its first sample's writer.
_HEAD_SIZE = 96
_RTPS_HEADER_SIZE, _DATA, _DATA_FRAG = 20, 0x15, 0x16


class UnknownLayout(Exception):
    pass


class Port:
    """Follows the ring of one port, from the descriptor that is written next, or with `is_new` from its first."""

    def __init__(self, path: Path, family: str, number: int, is_new: bool) -> None:
        self.family, self.number = family, number
        with open(path, "rb", buffering=0, opener=_open_plainly) as file:
            self.inode = os.fstat(file.fileno()).st_ino
            self._memory = memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._node_at, self._cells_at, ring_at, self._cells = self._find_ring()
        self.pointer = memoryview(memory)[ring_at : ring_at + 4]
        self._position = 0 if is_new else self._write_position()
        #: Each cell's descriptor as it was last read. A cell that differs from this has been written since.
        self._known = [bytes(_DESCRIPTOR.size) if is_new else self._descriptor(cell) for cell in range(self._cells)]
        self.is_behind = is_new
        """Whether there may be more to read, even if the write pointer does not move."""
        self.waiting: deque[tuple[int, bytes, bytes]] = deque(maxlen=self._cells)
        """The copied messages that the owner may not have taken yet: each one's cell, descriptor and first bytes."""
        self.overwritten: deque[tuple[int, bytes, bytes]] = deque(maxlen=self._cells)
        """Those of them that their senders have written over."""

    def _find_ring(self) -> tuple[int, int, int, int]:
        memory = self._memory
        if memory.find(_PORT_NODE_NAME) >= 0:
            for place in _PORT_NODE_PLACES:
                with suppress(struct.error):
                    cells_at, ring_at, number, cells = _PORT_NODE.unpack_from(memory, place)
                    fits = cells > 1 and cells_at > place and cells_at + cells * _CELL_SIZE <= len(memory)
                    if number == self.number and fits and _RING_NODE.unpack_from(memory, ring_at)[1] == cells:
                        return place, cells_at, ring_at, cells
        raise UnknownLayout

    def is_read(self) -> bool:
        """Whether the port's owner reads it.

        Senders give up on a port that has not been read for a second or two, and drop their messages for it.
        """
        listeners, flags = _PORT_HEALTH.unpack_from(self._memory, self._node_at)
        return bool(listeners and flags & 1)

    def _write_position(self) -> int:
        """Return the write pointer as a count of cells, which starts again after two laps."""
        pointer = int.from_bytes(self.pointer, sys.byteorder)
        return (pointer % _LAP_BIT + pointer // _LAP_BIT * self._cells) % (2 * self._cells)

    def _descriptor(self, cell: int) -> bytes:
        end = self._cells_at + (cell + 1) * _CELL_SIZE
        return self._memory[end - _DESCRIPTOR.size : end]

    def is_waiting(self, cell: int, descriptor: bytes) -> bool:
        """Whether a listener has yet to take a descriptor."""
        at = self._cells_at + cell * _CELL_SIZE
        content = self._memory[at : at + _CELL_SIZE]
        return content.endswith(descriptor) and any(content[: -_DESCRIPTOR.size])

    def skip_if_lapped(self) -> bool:
        """Return whether the senders have written over descriptors that were not read, and if so pass them all."""
        before = (self._position - 1) % self._cells
        if self._descriptor(before) == self._known[before]:
            return False
        self._position = self._write_position()
        self._known = [self._descriptor(cell) for cell in range(self._cells)]
        return True

    def new_descriptors(self) -> Iterator[tuple[int, bytes]]:
        """Yield each with its cell."""
        end = self._write_position()
        self.is_behind = False
        while self._position != end:
            cell, following = self._position % self._cells, (self._position + 1) % (2 * self._cells)
            descriptor = self._descriptor(cell)
            # A sender moves the pointer before it fills the cell, so the newest cell may not be ready.
            if following == end and (descriptor == self._known[cell] or descriptor != self._descriptor(cell)):
                self.is_behind = True
                return
            self._known[cell], self._position = descriptor, following
            yield cell, descriptor


class Segment:
    """The messages of one sender. They are read with system calls, which are safe if the file is cut short."""

    def __init__(self, path: Path) -> None:
        self.file = open(path, "rb", buffering=0, opener=_open_plainly)  # noqa: SIM115 (the poller closes it)
        self.number = 0
        """The number of the sender's latest message to any port.

        It is 1 for the first that was copied, and then cycles from 2 to 65,535.
        """

    def count_message(self, is_copied: bool) -> None:
        if is_copied or self.number:
            self.number = self.number + 1 if self.number < 0xFFFF else 2

    def message(self, node_at: int, validity: int) -> bytes | None:
        """Copy a message, unless it has been replaced. A sender changes the validity id before it reuses the room."""
        file = self.file.fileno()
        with suppress(struct.error):
            status, size, place = _BUFFER_NODE.unpack(os.pread(file, _BUFFER_NODE.size, node_at))
            if status & _VALIDITY_MASK == validity and size <= LARGEST_MESSAGE:
                message = os.pread(file, size, place)
                status, *after = _BUFFER_NODE.unpack(os.pread(file, _BUFFER_NODE.size, node_at))
                if status & _VALIDITY_MASK == validity and after == [len(message), place] and message[:4] == b"RTPS":
                    return message
        return None

    def has_replaced(self, node_at: int, validity: int) -> bool:
        with suppress(struct.error):
            status: int = _BUFFER_NODE.unpack(os.pread(self.file.fileno(), _BUFFER_NODE.size, node_at))[0]
            return status & _VALIDITY_MASK != validity
        return False


def _writer_of(head: bytes) -> tuple[int, int] | None:
    """Return the low bits of the pid in a message's prefix, and the entity id of its first sample's writer."""
    at = _RTPS_HEADER_SIZE
    while at + 16 <= len(head):
        if head[at] in (_DATA, _DATA_FRAG):
            return int.from_bytes(head[12:14], "little"), int.from_bytes(head[at + 12 : at + 16], "big")
        at += 4 + int.from_bytes(head[at + 2 : at + 4], "little" if head[at + 1] & 1 else "big")
    return None


def _open_plainly(path: str, flags: int) -> int:
    """Anyone can make a file in /dev/shm, so a link is not followed, and a pipe is not waited for."""
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)


def is_in_own_network(process: int | str) -> bool:
    """Whether a process is in this network namespace. Each namespace has its own of these files, which all can see."""
    with suppress(OSError):
        return Path(f"/proc/{process}/net/udp").stat().st_ino == Path("/proc/self/net/udp").stat().st_ino
    return False


def _is_owned_in_own_network(path: Path) -> bool:
    """The owner of a segment or a port holds a lock on a file beside it."""
    with suppress(OSError):
        lock = path.with_name(path.name + _LOCK_SUFFIX).stat()
        place = f"{os.major(lock.st_dev):02x}:{os.minor(lock.st_dev):02x}:{lock.st_ino}"
        for line in Path("/proc/locks").read_text().splitlines():
            *_, owner, locked, _start, _end = line.split()
            if locked == place:
                return is_in_own_network(owner)
    return False


class Poller:
    def __init__(self, folder: Path, scope: str) -> None:
        self._folder, self._scope = folder, scope
        self._ports: dict[str, Port] = {}
        #: By file name. None stands for a segment that is not to be read.
        self._segments: dict[str, Segment | None] = {}
        self._pointers: list[memoryview] = []
        self._last_pointers = b""
        #: For each port that could not be opened, by its inode: since when, or None once the user has been told.
        self._refused: dict[int, float | None] = {}
        #: For each port that has an owner and no listener: for how many rescans.
        self._unread: dict[str, int] = {}
        self._told_unread: set[str] = set()
        #: By port, pid and writer: the messages that were written over since they were last told of.
        self._losses: Counter[tuple[int, int, int]] = Counter()
        self._losses_due = 0.0
        self._notes: set[str] = set()
        self._records: list[bytes] = []
        self._add(READY)
        self.rescan(is_first=True)

    @property
    def has_ports(self) -> bool:
        return bool(self._ports)

    def _add(self, kind: int, port: int = 0, content: bytes = b"") -> None:
        self._records += RECORD.pack(kind, time.time_ns(), port, 0, len(content)), content

    def _is_in_scope(self, name: str) -> bool:
        return self._scope == ALL or _is_owned_in_own_network(self._folder / name)

    def _refuse(self, reason: str | None) -> None:
        if (text := f"some of Fast DDS's shared memory was not read: {reason}") not in self._notes:
            self._notes.add(text)
            self._add(NOTE, content=text.encode())

    def rescan(self, is_first: bool = False, is_early: bool = False) -> bool:
        """Open the ports that are new, and let go of the files that were removed. Return whether a port is new."""
        inodes = {entry.name: entry.inode() for entry in os.scandir(self._folder) if entry.name.startswith("fast")}
        removed = [port for name, port in self._ports.items() if inodes.get(name) != port.inode]
        self._ports = {name: port for name, port in self._ports.items() if inodes.get(name) == port.inode}
        # Those that have mapped a port go on using it when its file is removed.
        self._ports |= {f"removed {port.inode}": port for port in removed[-MOST_REMOVED:] if port.is_read()}
        for name in self._segments.keys() - inodes.keys():
            if segment := self._segments.pop(name):
                segment.file.close()
        refused, self._refused, known = self._refused, {}, len(self._ports)
        for name in inodes.keys() - self._ports.keys():
            if match := _PORT_FILE.fullmatch(name):
                since = refused.get(inodes[name], time.monotonic())
                if since is None or (reason := self._open_port(match, is_new=not is_first)):
                    if since is not None and time.monotonic() - since > 1:  # until then, it may be half made
                        self._refuse(reason)
                        since = None
                    self._refused[inodes[name]] = since
        self._pointers, self._last_pointers = [port.pointer for port in self._ports.values()], b""
        if not is_early:  # it measures time in rescans
            self._find_unread_ports(inodes)
            self._tell_losses()
        if len(self._ports) == known:
            return False
        if self._scope == ALL:  # a message can be gone in the time that it takes to open its segment
            for name in filter(_SEGMENT_FILE.fullmatch, inodes.keys() - self._segments.keys()):
                with suppress(OSError):
                    self._segments[name] = Segment(self._folder / name)
        return True

    def _find_unread_ports(self, inodes: dict[str, int]) -> None:
        """What is sent to such a port leaves no trace in a ring, so its senders would seem to have stopped."""
        before, self._unread = self._unread, {}
        for lock in inodes:
            if lock.endswith(_LOCK_SUFFIX) and (match := _PORT_FILE.fullmatch(lock.removesuffix(_LOCK_SUFFIX))):
                name, number = match[0], int(match[2])
                if name in self._ports and self._ports[name].is_read():
                    if name in self._told_unread:
                        self._told_unread.remove(name)
                        self._add(PORT_READ, number)
                elif name in self._ports or name not in inodes:
                    self._unread[name] = before.get(name, 0) + 1
                    if self._unread[name] == UNREAD_RESCANS and self._is_in_scope(name):
                        self._told_unread.add(name)
                        self._add(PORT_UNREAD, number)
                else:  # it could not be opened, perhaps because a sender was just making it anew
                    self._unread[name] = before.get(name, 0)

    def _find_losses(self, port: Port) -> None:
        """A message is lost if its sender writes over it while its descriptor still waits in the ring.

        It counts only once the owner has passed that descriptor, since an owner that has died takes nothing either.
        """
        while port.waiting:
            cell, descriptor, _ = oldest = port.waiting[0]
            if port.is_waiting(cell, descriptor):
                segment_id, node_at, validity = _DESCRIPTOR.unpack(descriptor)
                if segment := self._segments.get(f"{port.family}_{segment_id.hex()}"):
                    if not segment.has_replaced(node_at, validity):
                        break
                    if port.is_waiting(cell, descriptor):  # else it may have been taken just before
                        port.overwritten.append(oldest)
            port.waiting.popleft()
        while port.overwritten and not port.is_waiting(*port.overwritten[0][:2]):
            if writer := _writer_of(port.overwritten.popleft()[2]):
                self._losses[(port.number, *writer)] += 1

    def _tell_losses(self) -> None:
        if self._losses and time.monotonic() >= self._losses_due:
            for (port, pid, entity), count in self._losses.items():
                self._add(OVERWRITTEN, port, LOSS.pack(pid, entity, count))
            self._losses, self._losses_due = Counter(), time.monotonic() + LOSS_SECONDS

    def _open_port(self, name: re.Match[str], is_new: bool) -> str | None:
        """Return why the port cannot be opened, if it cannot."""
        try:
            self._ports[name[0]] = Port(self._folder / name[0], name[1], int(name[2]), is_new)
        except (UnknownLayout, ValueError):  # the latter is for an empty file
            return "its layout is not that of versions 2.1 to 3.6"
        except OSError as error:
            return error.strerror
        return None

    def _segment(self, name: str) -> Segment | None:
        if name not in self._segments:
            self._segments[name] = None
            try:
                if self._is_in_scope(name):
                    self._segments[name] = Segment(self._folder / name)
            except FileNotFoundError:  # its owner has ended
                pass
            except OSError as error:
                self._refuse(error.strerror)
        return self._segments[name]

    def poll(self) -> bytes:
        """Return the records of the messages that are new."""
        pointers = b"".join(self._pointers)
        if pointers != self._last_pointers:
            before, self._last_pointers = self._last_pointers, pointers
            now = time.time_ns()
            copied: dict[bytes, bytes | None] = {}  # one message can go to several ports
            for index, port in enumerate(self._ports.values()):
                if pointers[4 * index : 4 * index + 4] != before[4 * index : 4 * index + 4] or port.is_behind:
                    self._read(port, now, copied)
        elif not self._records:
            return b""
        records, self._records = self._records, []
        return b"".join(records)

    def _read(self, port: Port, now: int, copied: dict[bytes, bytes | None]) -> None:
        if port.skip_if_lapped():  # any sender may have sent what was passed
            for sender in filter(None, self._segments.values()):
                sender.count_message(False)
        for cell, descriptor in port.new_descriptors():
            segment_id, node_at, validity = _DESCRIPTOR.unpack(descriptor)
            if segment := self._segment(f"{port.family}_{segment_id.hex()}"):
                if descriptor not in copied:
                    copied[descriptor] = segment.message(node_at, validity)
                segment.count_message(bool(message := copied[descriptor]))
                if message:
                    self._records += RECORD.pack(MESSAGE, now, port.number, segment.number, len(message)), message
                    port.waiting.append((cell, descriptor, message[:_HEAD_SIZE]))
        self._find_losses(port)
        if port.is_behind:
            self._last_pointers = b""


class Pace:
    """Chooses the pause between two polls, and whether waking up may take a core from another program."""

    def __init__(self) -> None:
        self._usual, self._saved, self._hurry = LONGEST_PAUSE / 8, float(LONGEST_HURRY), 0.0

    def pause(self, idle: float) -> float:
        """`idle` is the time since the last message."""
        if self._hurry > 0:
            return HURRIED_PAUSE
        return self._usual if idle < IDLE_SECONDS else LONGEST_PAUSE

    @property
    def policy(self) -> int:
        """Under the usual policy, the poller waits for a free core. A burst would be over by then."""
        return os.SCHED_OTHER if self._hurry > 0 else os.SCHED_BATCH

    def hurry(self) -> None:
        self._hurry = min(HURRY_SECONDS, self._saved)

    def adapt(self, seconds: float, cpu_seconds: float) -> None:
        """Take account of the time since the last call."""
        if self._hurry > 0:
            self._hurry, self._saved = self._hurry - seconds, self._saved - seconds
        else:
            pause = self._usual * (1 + cpu_seconds / seconds / CPU_SHARE) / 2
            self._usual = min(max(pause, SHORTEST_PAUSE), LONGEST_PAUSE)
        self._saved = min(self._saved + seconds * HURRY_SHARE, LONGEST_HURRY)


def main(folder: str, scope: str) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with suppress(OSError):  # by default, Linux may make a pause 0.05 ms longer
        Path("/proc/self/timerslack_ns").write_text("1000")
    poller, output = Poller(Path(folder), scope), sys.stdout.buffer
    pace, last_message, last_rescan = Pace(), time.monotonic(), time.monotonic()
    while not select.select([sys.stdin], [], [], 0)[0]:
        with suppress(OSError):
            os.sched_setscheduler(0, pace.policy, os.sched_param(0))
        began, cpu_before, changed = time.monotonic(), time.process_time(), Path(folder).stat().st_mtime_ns
        while (now := time.monotonic()) < began + LOOK_SECONDS:
            if records := poller.poll():
                output.write(records)
                output.flush()
                last_message = now
            time.sleep(pace.pause(now - last_message) if poller.has_ports else RESCAN_SECONDS)
        has_new_port = False
        if now >= last_rescan + RESCAN_SECONDS:
            has_new_port, last_rescan = poller.rescan(), now
        elif Path(folder).stat().st_mtime_ns != changed:
            has_new_port = poller.rescan(is_early=True)
        pace.adapt(time.monotonic() - began, time.process_time() - cpu_before)
        if has_new_port:
            pace.hurry()


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        main(*sys.argv[1:])
