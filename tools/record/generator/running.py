"""Builds a drawn system from network namespaces, runs it, and writes its capture and its truth."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from string import Template
from typing import Any

import msgspec
from lab import COLOUR, Host, Lab

from . import profiles
from .kinds import KINDS
from .records import Log, Mutation, Program, System, Truth

PROGRAMS = Path(__file__).with_name("programs")
#: Seconds after all programs are ready. Timed mutations come between the two.
LATE_CAPTURE, DURATION = 2.5, 17.5
#: When a fault that only delays discovery ends.
UNDO = 1.5
#: The kernel hands frames to tcpdump once a second, so the capture goes on for a little longer than the run.
CAPTURE_LAG = 1.2
START_TIMEOUT = 90
#: Linux can take this long to mark a new interface as running. Fast DDS's host id would change if it started sooner.
LINK_DELAY = 1.0


class FailedToStart(Exception):
    pass


def build_fastdds_program(folder: Path) -> Path:
    source, program = PROGRAMS / "fastdds.cpp", folder / "fastdds"
    if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["g++", source, "-o", program, "-lfastrtps", "-lfastcdr", "-pthread"], check=True)
    return program


def record(system: System, folder: Path, fastdds: Path) -> Truth:
    """Leave SEED.json in the folder, and SEED.pcap.zst unless the run is void."""
    capture, before = folder / f"{system.seed}.pcap", sum(os.times()[:4])
    lab = Lab(capture)
    try:
        truth = Run(system, lab, fastdds).run()
        subprocess.run(["zstd", "--quiet", "--force", capture], check=True)
    except (FailedToStart, subprocess.CalledProcessError, RuntimeError) as error:
        truth = Truth(system, failure=str(error))
    finally:
        lab.close()
        capture.unlink(missing_ok=True)
    truth.cpu_seconds = round(sum(os.times()[:4]) - before, 2)
    capture.with_suffix(".json").write_bytes(msgspec.json.encode(truth))
    return truth


class Run:
    def __init__(self, system: System, lab: Lab, fastdds: Path) -> None:
        self.system, self.lab = system, lab
        self.commands: dict[str, list[object]] = {
            "cyclone": [sys.executable, PROGRAMS / "cyclone.py"],
            "fastdds": [fastdds],
            "ros": [os.environ["ROS_PYTHON"], PROGRAMS / "ros.py"],
        }
        self.processes: dict[str, subprocess.Popen[str]] = {}
        self.timed: list[tuple[float, Callable[[], object]]] = []

    def run(self) -> Truth:
        system = self.system
        self._build_network()
        for mutation in system.mutations:
            self._mutate(mutation)
        for program in system.programs:
            self._load(program)
        time.sleep(LINK_DELAY)
        self._wait_for("loaded")
        self._schedule(LATE_CAPTURE if system.late else None, self._capture)
        self._play(time.monotonic(), [(p.delay, partial(self._release, p)) for p in system.programs])
        self._wait_for("ready")
        origin, began = time.time(), time.monotonic()
        self._play(began, [*self.timed, (DURATION + CAPTURE_LAG, self.lab.stop_captures)])
        signalled = {mutation.program for mutation in system.mutations if KINDS[mutation.kind].change == "signal"}
        logs = {
            p.name: read_log(self._log(p).read_text(errors="replace"), round(began * 1000)) for p in system.programs
        }
        for name, log in logs.items():
            if name not in signalled and self.processes[name].poll() is not None:
                raise FailedToStart(f"{name} ended by itself: {log.remarks}")
            if name not in signalled and any(line.startswith("Exception in thread") for line in log.remarks):
                raise FailedToStart(f"a thread of {name} ended: {log.remarks}")
        addresses = {name: self.lab.hosts[name].address for name in system.hosts}
        return Truth(system, None, origin, round(DURATION * 1000), addresses, logs)

    def _build_network(self) -> None:
        system, lab = self.system, self.lab
        routed = system.topology == "router"
        hosts = [lab.host(name) for name in (system.hosts[:-1] if routed else system.hosts)]
        if routed:
            hosts.append(lab.behind_router(system.hosts[-1])[1])
        elif system.topology == "dual":
            lab.cable(hosts[0], hosts[1], "eth1", "10.88.0")
        elif system.topology == "spare":
            for number, host in enumerate(hosts):
                host.spare_interface("eth1", f"192.168.{number + 20}.1/24")
        peers = [host.address for host in hosts]
        for program in system.programs:
            if program.stack == "cyclone":
                program.settings["General/Interfaces"] = f'<NetworkInterface name="{self._host(program).interface}"/>'
                # Like most distributions of rmw_cyclonedds, it compares a service's type with Fast DDS's only by name.
                if any(endpoint.is_service for endpoint in program.endpoints):
                    program.settings["Compatibility/IgnoreTypeInformation"] = "1.15"
            if routed:
                _list_peers(program, peers)

    def _mutate(self, mutation: Mutation) -> None:
        kind, program = KINDS[mutation.kind], self.system.program(mutation.program)
        host, value = self._host(program), self._fill(mutation.value, mutation)
        endpoint = next((e for e in program.endpoints if e.label == mutation.label), program.endpoints[0])
        match kind.change:
            case "settings" | "environment":
                getattr(program, kind.change)[kind.key] = str(value)
            case "wrapper":
                program.wrapper = kind.key
                Path(self.lab.scratch.name).chmod(0o711)  # for another user
                for folder in (host.files, host.files / "shm"):
                    folder.chmod(0o1777)
            case "qos":
                endpoint.qos[kind.key] = value
            case "profile":
                endpoint.settings[kind.key] = value
            case "field":
                setattr(endpoint, kind.key, value)
            case "host" | "switch":
                command = self._fill(kind.key.replace("$VALUE", str(value)), mutation)
                self._schedule(
                    mutation.at, partial((host if kind.change == "host" else self.lab.switch).shell, command)
                )
                if kind.undo:
                    self._schedule(UNDO, partial(host.shell, kind.undo))
            case "clock":
                self._schedule(mutation.at, partial(self._fake_clock(host).write_text, value))
            case "signal":
                for number, step in enumerate(value.split()):
                    self._schedule((mutation.at or 0) + 3 * number, partial(self._signal, program, step))

    def _fill(self, value: Any, mutation: Mutation) -> Any:
        """Replace the variables in a mutation's text."""
        if not isinstance(value, str):
            return value
        program = self.system.program(mutation.program)
        host, peer = self._host(program), self._host(self.system.program(mutation.peer))
        first_port = 7410 + 250 * self.system.domain
        return Template(value).substitute(
            ADDRESS=host.address,
            UNUSED=host.address.rpartition(".")[0] + ".99",
            PEER=peer.address,
            IF=host.interface,
            PORT=host.name if host.interface == "eth0" else "router",
            FILES=host.files,
            PEER_FILES=peer.files,
            TOPIC=mutation.label or program.endpoints[0].label,
            DISCOVERY_PORTS=", ".join(str(first_port + 2 * index) for index in range(4)),
            DATA_PORTS=", ".join(str(first_port + 2 * index + 1) for index in range(4)),
        )

    def _fake_clock(self, host: Host) -> Path:
        """Make a host's programs read their clock's offset from a file, and return it. The machine's clock stays."""
        offset = host.files / "clock"
        offset.write_text("+0")
        for program in self.system.programs:
            if program.host == host.name:
                program.environment |= {
                    "LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
                    "FAKETIME_TIMESTAMP_FILE": str(offset),
                    "FAKETIME_NO_CACHE": "1",
                    "FAKETIME_DONT_FAKE_MONOTONIC": "1",
                    "FAKETIME_FORCE_MONOTONIC_FIX": "0",
                }
        return offset

    def _load(self, program: Program) -> None:
        host = self._host(program)
        home = host.files / program.name
        environment = {"ROS_DOMAIN_ID": str(self.system.domain), "NODE": program.name, "ROS_HOME": str(home)}
        if program.stack == "cyclone":
            environment["CYCLONEDDS_URI"] = profiles.xml(program.settings)
            environment["POLICIES"] = json.dumps({e.label: profiles.cyclone_policies(e) for e in program.endpoints})
        else:
            path = host.files / f"{program.name}.xml"
            path.write_text(profiles.fastdds_profiles(program))
            environment[
                "FASTDDS_DEFAULT_PROFILES_FILE" if program.stack == "ros" else "FASTRTPS_DEFAULT_PROFILES_FILE"
            ] = str(path)
        # `env` sets the variables last, so that libfaketime is loaded into the program alone.
        variables = [f"{name}={value}" for name, value in (environment | program.environment).items()]
        arguments = [w for e in program.endpoints for w in (e.role, e.label, e.topic, e.type, e.keyed, e.rate, e.size)]
        start = [*shlex.split(program.wrapper), "env", "OPENBLAS_NUM_THREADS=1", *variables]
        command = host.command(*start, *self.commands[program.stack], *arguments)
        with self._log(program).open("a") as log:
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log, text=True)
        self.processes[program.name], self.lab.programs[process] = process, host.name

    def _release(self, program: Program) -> None:
        print(file=self.processes[program.name].stdin, flush=True)

    def _signal(self, program: Program, step: str) -> None:
        if step == "start":
            self._load(program)
            self._release(program)
        else:
            self.processes[program.name].send_signal(signal.Signals[step])

    def _capture(self) -> None:
        host = self.lab.hosts[self.system.capture_host]
        if self.system.sniffed:
            self.lab.sniff(host)
        else:
            self.lab.capture(host, "any" if self.system.capture_any else host.interface)

    def _wait_for(self, event: str) -> None:
        deadline = time.monotonic() + START_TIMEOUT
        for program in self.system.programs:
            while f" {event}\n" not in (text := self._log(program).read_text(errors="replace")):
                if self.processes[program.name].poll() is not None or time.monotonic() > deadline:
                    raise FailedToStart(f"{program.name} never was {event}: {text[-500:]}")
                time.sleep(0.1)
            if "XMLPARSER" in text:  # Fast DDS goes on with its defaults
                raise FailedToStart(f"{program.name} refused its profiles: {text[:500]}")

    def _schedule(self, at: float | None, action: Callable[[], object]) -> None:
        if at is None:
            action()
        else:
            self.timed.append((at, action))

    def _play(self, began: float, actions: list[tuple[float, Callable[[], object]]]) -> None:
        for at, action in sorted(actions, key=lambda timed: timed[0]):
            time.sleep(max(began + at - time.monotonic(), 0))
            action()

    def _host(self, program: Program) -> Host:
        return self.lab.hosts[program.host]

    def _log(self, program: Program) -> Path:
        return self._host(program).files / f"{program.name}.log"


def _list_peers(program: Program, addresses: list[str]) -> None:
    if program.stack == "cyclone":
        program.settings["General/AllowMulticast"] = "false"  # or it sends to groups, which no router passes
        program.settings["Discovery/ParticipantIndex"] = "auto"
        program.settings["Discovery/Peers"] = "".join(f'<Peer address="{address}"/>' for address in addresses)
    elif program.stack == "ros":
        program.environment["ROS_STATIC_PEERS"] = ";".join(addresses)
    else:
        program.settings["rtps/builtin/initialPeersList"] = "".join(map(profiles.locator, addresses))


def read_log(text: str, origin: int) -> Log:
    """Read what `programs/common.py` describes. `origin` is the monotonic time from which the result counts."""
    log = Log()
    for line in text.splitlines():
        event = line.rpartition("> ")[2]
        match event.split():
            case [_, "guid", label, guid]:
                log.guids.setdefault(label, []).append(guid)
            case [_, "wrote", label, mark]:
                log.wrote.setdefault(label, []).append(int(mark.rpartition("@")[2]) - origin)
            case [at, "took", label, mark]:
                log.took.setdefault(label, []).append((int(mark.rpartition("@")[2]) - origin, int(at) - origin))
            case [at, "stalled", since]:
                log.stalls.append((int(since) - origin, int(at) - origin))
            case [at, "left"]:
                log.left = int(at) - origin
            case [_, "loaded" | "ready"]:
                pass
            case _ if len(log.remarks) < 8:
                log.remarks.append(COLOUR.sub("", line)[:200])
    return log
