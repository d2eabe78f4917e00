"""The user's command, as a task of a live capture."""

import json
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import IO

from ..capture.live_events import CommandFailed, Event, Stopped
from ..common import privileges
from ..errors import InputError
from . import supervisor

_WAY_OUT = (
    "Run it under sudo; or allow user namespaces (on Ubuntu, `sysctl kernel.apparmor_restrict_unprivileged_userns=0`;"
    " in Docker, `--security-opt seccomp=unconfined --security-opt apparmor=unconfined`);"
    " or use the real network, as root, with -i any"
)


class Command:
    """A command that is ready to run. It starts at the first `advance`, and nothing of it outlives `close`."""

    hides_nothing = False
    """Whether the command has a private network, and settings that keep its samples out of shared memory."""

    def __init__(
        self,
        command: str | Sequence[str],
        environment: Mapping[str, str],
        *,
        private_network: bool,
        output: IO[bytes] | None = None,
    ) -> None:
        """A string goes to the shell. `output` takes the place of standard error."""
        self.has_ended = self.ends_capture = self._is_started = self._is_stopped = False
        self._channel, theirs = socket.socketpair()
        user = privileges.sudo_user()
        plan = supervisor.Plan(
            command=_arguments(command),
            channel=theirs.fileno(),
            private_network=private_network,
            user=user.uid if user else None,
            groups=user.groups if user else [],
        )
        with theirs:
            self._supervisor = subprocess.Popen(
                [sys.executable, "-I", "-S", supervisor.__file__, json.dumps(plan._asdict())],
                # Whoever started Python may have had a right to its folder that this user lacks.
                executable=None if os.access(sys.executable, os.X_OK) else "/proc/self/exe",
                env={**environment, **(user.environment if user else {})},
                stdin=subprocess.DEVNULL,
                stdout=output or 2,
                stderr=output or 2,
                pass_fds=[plan.channel],
                start_new_session=True,  # Ctrl-C reaches the command once, from the supervisor
            )
        reply, descriptors, _flags, _address = socket.recv_fds(self._channel, 1024, 2)
        self.packet_socket = socket.socket(fileno=descriptors[0]) if descriptors else None
        """A socket on the private network's loopback."""
        self.udp_socket = socket.socket(fileno=descriptors[1]) if descriptors else None
        """An unbound socket that sends and receives in the private network."""
        if reply != supervisor.READY:
            self.close()
            cause = reply.decode() or "its supervisor did not start"
            if private_network:
                raise InputError(f"this system does not let --run make a private network ({cause}). {_WAY_OUT}")
            raise InputError(f"cannot run the command: {cause}")
        self._channel.setblocking(False)

    def advance(self, blocks: bytes, stopping: bool) -> Iterator[Event]:
        if stopping and not self._is_stopped:
            self._is_stopped = True
            self._send(supervisor.STOP)
        elif not self._is_started and not stopping:
            self._is_started = True
            self._send(supervisor.START)
        try:
            status = self._channel.recv(64)
        except BlockingIOError:
            return
        except ConnectionError:
            status = b""
        if status and int(status):
            yield CommandFailed(int(status))
        elif not status and not (self._is_stopped or self.ends_capture):
            yield Stopped("the supervisor of the command was ended")
        self.ends_capture, self.has_ended = True, not status

    def _send(self, message: bytes) -> None:
        with suppress(ConnectionError):
            self._channel.sendall(message)

    def close(self) -> None:
        self._channel.close()
        for inside in filter(None, (self.packet_socket, self.udp_socket)):
            inside.close()
        self._supervisor.wait()


def _arguments(command: str | Sequence[str]) -> list[str]:
    if not isinstance(command, str):
        return ["/bin/sh", "-c", 'exec "$@"', "sh", *map(os.fspath, command)]  # the shell reports a missing program
    if not (bash := shutil.which("bash")):  # ROS 2's setup files are usually read with its `source`
        return ["/bin/sh", "-c", command]
    # Without job control, a program that `&` starts ignores SIGINT. With it, the program has a process group of its
    # own, where only Linux lets the supervisor find it.
    return [bash, "-c", f"set -m; {command}" if sys.platform == "linux" else command]
