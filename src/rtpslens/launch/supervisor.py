"""The parent of the user's command: a program of its own, so that it can end the command even if rtpslens is killed.

It is run by its path, possibly as root, and imports only the standard library. Its argument is a `Plan` as JSON. On the
plan's channel it sends READY, with two sockets if the network is private, or else the reason why it failed. After
START it runs the command, and sends the exit status if the command ends by itself. After STOP, or if the channel
closes, it ends every process that the command started, and exits.
"""

import ctypes
import fcntl
import json
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

READY, START, STOP = b"ready", b"+", b"-"
#: How long the processes get to obey a signal. `ros2 launch` allows its nodes as long.
_PATIENCE_SECONDS = 5.0
#: How long the command gets to end its own children. It ends before a launcher that never sent SIGINT sends SIGTERM.
_HEAD_START_SECONDS = 4.5
_SHELLS = ("sh", "bash", "dash", "ash", "zsh", "ksh")
_POLL_SECONDS = 0.02

_CLONE_NEWNS, _CLONE_NEWUSER, _CLONE_NEWNET = 0x00020000, 0x10000000, 0x40000000
_MS_NOSUID, _MS_NODEV, _MS_REC, _MS_SLAVE = 2, 4, 1 << 14, 1 << 19
_PR_SET_CHILD_SUBREAPER = 36
_SIOCADDRT, _SIOCSIFFLAGS = 0x890B, 0x8914
_IFF_UP, _IFF_MULTICAST, _RTF_UP, _ETH_P_ALL = 0x1, 0x1000, 0x1, 3


class Plan(NamedTuple):
    command: list[str]
    channel: int
    private_network: bool
    user: int | None
    """Whom to run the command as, if not as ourselves."""
    groups: list[int]
    """That user's groups, the primary one first."""


def _system_call(name: str, *arguments: object) -> None:
    """Call a function of the C library that Python 3.10 has no wrapper for."""
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _enter_private_network() -> list[int]:
    """Move to a network that has only loopback. Return a packet socket on it, and a UDP socket for `--ask`."""
    try:
        _system_call("unshare", _CLONE_NEWNET | _CLONE_NEWNS)
    except PermissionError:  # in a user namespace, anyone may
        user, group = os.geteuid(), os.getegid()
        _system_call("unshare", _CLONE_NEWUSER | _CLONE_NEWNET | _CLONE_NEWNS)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    # Fast DDS would otherwise meet other runs in shared memory.
    _system_call("mount", None, b"/", None, ctypes.c_ulong(_MS_REC | _MS_SLAVE), None)
    _system_call("mount", b"tmpfs", b"/dev/shm", b"tmpfs", ctypes.c_ulong(_MS_NOSUID | _MS_NODEV), None)
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP | _IFF_MULTICAST))
        _route_multicast_to_loopback(control)
    packets = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    packets.bind(("lo", _ETH_P_ALL))
    return [packets.detach(), socket.socket(socket.AF_INET, socket.SOCK_DGRAM).detach()]


def _route_multicast_to_loopback(control: socket.socket) -> None:
    def address(text: str) -> bytes:
        return struct.pack("H2x4s8x", socket.AF_INET, socket.inet_aton(text))

    device = ctypes.create_string_buffer(b"lo")
    target, gateway, mask = address("224.0.0.0"), address("0.0.0.0"), address("240.0.0.0")
    rtentry = struct.pack(
        "L16s16s16sHhLPhP32x", 0, target, gateway, mask, _RTF_UP, 0, 0, 0, 0, ctypes.addressof(device)
    )
    fcntl.ioctl(control, _SIOCADDRT, rtentry)


def _leaves_ctrl_c_to_the_terminal(process: int) -> bool:
    """Whether a process is known not to pass SIGINT on, since a terminal would send it to its children too."""
    with suppress(OSError):
        words = [Path(word).name for word in os.fsdecode(Path(f"/proc/{process}/cmdline").read_bytes()).split("\0")]
        return words[0] in _SHELLS or ("ros2", "run") in pairwise(words[:4])
    return False


def _processes(command: int, descend: Callable[[int], bool] | None = None) -> list[int]:
    """List what the command started, parents first. With `descend`, only the children of those that it accepts."""
    if sys.platform != "linux":  # only Linux can find the processes that left the command's group
        target = command if descend else -command
        return [target] if _signal([target], 0) else []
    children = defaultdict(list)
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, ValueError):
            _state, parent, *_ = status.read_bytes().rpartition(b")")[2].split()
            children[int(parent)].append(int(status.parent.name))
    found = list(children[os.getpid()])
    for process in found:
        if descend is None or descend(process):
            found += children[process]
    return found


def _signal(processes: list[int], number: int) -> bool:
    """Return whether the signal reached any of the processes."""
    reached = False
    for process in processes:
        with suppress(OSError):
            os.kill(process, number)
            reached = True
    return reached


def _reap() -> dict[int, int]:
    """Return the exit status of each child that has ended."""
    ended = {}
    with suppress(ChildProcessError):
        while True:
            process, status = os.waitpid(-1, os.WNOHANG)
            if not process:
                break
            ended[process] = os.waitstatus_to_exitcode(status)
    return ended


def _runs_until(command: int, deadline: float) -> bool:
    """Wait a moment. Return whether any process is left, and there is time to wait for it."""
    _reap()
    if not _signal(_processes(command), 0):
        return False
    time.sleep(2 * _POLL_SECONDS)
    return time.monotonic() < deadline


def _interrupt(command: int) -> None:
    """Send SIGINT to each process at most once, starting with the command itself.

    `ros2 launch` passes the signal on, and an rclcpp node that gets a second SIGINT dies without its disposal. So we
    signal a process only if its parent does not pass signals on, has ended, or has had enough time to do so. A
    process that starts after this point is part of the shutdown, and is left alone.
    """
    waiting = {*_processes(command), *_processes(command, _leaves_ctrl_c_to_the_terminal)}
    began = last_sent = time.monotonic()
    while True:
        is_early = time.monotonic() < began + _HEAD_START_SECONDS
        due = _processes(command, _leaves_ctrl_c_to_the_terminal if is_early else None)
        if _signal([process for process in due if process in waiting], signal.SIGINT):
            last_sent = time.monotonic()
        waiting.difference_update(due)
        if not _runs_until(command, last_sent + _PATIENCE_SECONDS):
            return


def _end_all(command: int) -> None:
    _interrupt(command)
    _signal(_processes(command), signal.SIGTERM)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while _runs_until(command, deadline):
        pass
    while _signal(_processes(command), signal.SIGKILL) and _runs_until(command, deadline + _PATIENCE_SECONDS):
        pass


def _supervise(plan: Plan, channel: socket.socket) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # a handler, unlike ignoring, is not inherited
        signal.signal(number, lambda *_: channel.shutdown(socket.SHUT_RD))
    if sys.platform == "linux":  # a process whose parent ends becomes our child
        _system_call("prctl", _PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0)
    child = subprocess.Popen(plan.command, stdin=subprocess.DEVNULL, start_new_session=True)
    command = child.pid
    try:
        while True:
            is_stopped = select.select([channel], [], [], _POLL_SECONDS)[0]
            status = _reap().get(command)
            if status is not None:
                channel.sendall(str(status).encode())
            if is_stopped or status is not None:
                return
    finally:
        _end_all(command)


def main(plan: Plan) -> None:
    with socket.socket(fileno=plan.channel) as channel, suppress(ConnectionError):
        try:
            sockets = _enter_private_network() if plan.private_network else []
            if plan.user is not None:
                os.setgroups(plan.groups)
                os.setgid(plan.groups[0])
                os.setuid(plan.user)
        except OSError as error:
            channel.sendall(str(error.strerror).encode())
            return
        socket.send_fds(channel, [READY], sockets)
        for descriptor in sockets:
            os.close(descriptor)
        if channel.recv(1) == START:
            _supervise(plan, channel)


if __name__ == "__main__":
    main(Plan(**json.loads(sys.argv[1])))
