"""Opens a live capture with all that it may need: the interfaces, the command to run, and the participant that asks."""

import os
import shlex
import sys
from collections.abc import Callable, Sequence, Set
from contextlib import ExitStack, closing
from pathlib import Path
from typing import IO, TYPE_CHECKING

from .capture.live import Live, Task
from .capture.live_interfaces import ANY, SHM, SHM_FOLDER, interfaces, scapy_settings
from .capture.live_taps import RingTap, Tap, open_tap
from .capture.recorder import Ring
from .common.privileges import raised_once
from .errors import InputError
from .ring_files import RingMemory
from .wire import PortMapping

if TYPE_CHECKING:
    from .ask.asker import Asker
    from .launch.command import Command

#: The name of a capture of `--run` with no interface.
PRIVATE_NETWORK = "the private network"


def _say_nothing(text: str) -> None:
    pass


def open_live(
    names: Sequence[str],
    *,
    duration: float | None = None,
    count: int | None = None,
    capture_filter: str | None = None,
    write: "str | os.PathLike[str] | None" = None,
    ring: Ring | None = None,
    run: str | Sequence[str] | None = None,
    keep_transports: bool = False,
    ask: bool = False,
    ask_nodes: bool = False,
    mapping: PortMapping | None = None,
    say: Callable[[str], None] = _say_nothing,
    output: IO[bytes] | None = None,
    unnamed: Callable[[], Set[bytes]] | None = None,
) -> Live:
    """Listen on the named interfaces, or with none, in a private network for the command `run`.

    The command starts at the source's first `read`, and the source ends when it exits. Its output goes to `output`, or
    to standard error. `say` is given each note for the user. Raises `InputError` before any file is touched.

    A watch, which runs for days, passes `unnamed`, which gives the GUIDs of the endpoints that it cannot name. `ask`
    then asks again for those. To save memory, the kernel's ring is a small one, and frames that wait are compressed.
    """
    if not names and run is None:
        raise InputError("there is nothing to listen to: give an interface, or a command to run")
    ask = ask or ask_nodes
    if ask and set(names) == {SHM}:
        raise InputError("--ask needs an interface too, since it asks through the network: use -i any")
    scapy_settings()  # before root is taken back, since loading Scapy may write its cache
    watches_host = bool(names) and sys.platform == "linux"
    if watches_host:
        from .capture.host_watcher import HostWatcher
    mapping = mapping or PortMapping()
    with ExitStack() as stack:
        command = None
        with raised_once():
            if run is not None:
                command = _command(run, not names, keep_transports, say, output)
                stack.enter_context(closing(command))
            host = HostWatcher(mapping) if watches_host else None
            if command and command.packet_socket:
                tap: Tap = RingTap(["lo"], capture_filter, count, command.packet_socket, bool(unnamed))
            else:
                tap = open_tap(names, capture_filter, count, bool(unnamed))
            stack.callback(tap.close)
        if SHM in names or (ANY in names and watches_host and not capture_filter and Path(SHM_FOLDER).is_dir()):
            tap.sample_shared_memory(own_network_only=SHM not in names)
        is_private = bool(command and command.udp_socket)
        asker = _asker(names, command, mapping, say, ask, ask_nodes, unnamed) if ask or is_private else None
        tasks: list[Task] = [task for task in (host, command, asker) if task]
        path = Path(write) if write else None
        live = Live(
            ", ".join(names) or PRIVATE_NETWORK,
            tap,
            duration=duration,
            write=path,
            ring=ring and ring._replace(memory=RingMemory(mapping or PortMapping())),
            tasks=tasks,
            command=command,
            hides_nothing=bool(command and command.hides_nothing and not capture_filter),
            say=say,
            tasks_read_frames=bool(asker),
            packs_backlog=bool(unnamed),
        )
        stack.pop_all()
    return live


def _asker(
    names: Sequence[str],
    command: "Command | None",
    mapping: PortMapping,
    say: Callable[[str], None],
    ask: bool,
    ask_nodes: bool,
    unnamed: Callable[[], Set[bytes]] | None,
) -> "Asker":
    """Without `ask`, only a process that is alone in the private network is asked."""
    from .ask.addresses import HostNetwork, PrivateNetwork
    from .ask.asker import Asker
    from .ask.companion import Companion
    from .ask.standing import StandingAsker

    if command and command.udp_socket:
        private = PrivateNetwork(command.udp_socket)
        return Asker(mapping, private, say, ask_nodes) if ask else Companion(mapping, private, say)
    sniffed = [interface for interface in interfaces() if interface.name in names or ANY in names]
    network = HostNetwork([address for interface in sniffed for address in interface.addresses])
    if unnamed:
        return StandingAsker(mapping, network, say, ask_nodes, unnamed)
    return Asker(mapping, network, say, ask_nodes)


def _command(
    run: str | Sequence[str],
    private_network: bool,
    keep_transports: bool,
    say: Callable[[str], None],
    output: IO[bytes] | None,
) -> "Command":
    if not (run.strip() if isinstance(run, str) else run):
        raise InputError("the command to run is empty")
    if sys.platform == "win32":
        raise InputError("--run needs Linux or macOS")
    if private_network and sys.platform != "linux":
        raise InputError("only Linux can give --run a private network; name an interface with -i, such as lo0")
    from .launch.command import Command
    from .launch.settings import dds_settings_before_sudo
    from .launch.transports import OUR_PROFILES, changes_for

    environment = {**dds_settings_before_sudo(), **os.environ}
    text = run if isinstance(run, str) else shlex.join(map(os.fspath, run))
    changes = changes_for(text, environment, private_network, keep_transports)
    command = Command(run, {**environment, **changes.variables}, private_network=private_network, output=output)
    command.hides_nothing = private_network and str(OUR_PROFILES) in changes.variables.values()
    for note in changes.notes:
        say(note)
    return command
