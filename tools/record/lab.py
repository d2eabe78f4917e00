"""Hosts on one switch, as network namespaces with no route out."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

#: Gives a program its host's name, machine id and /dev/shm, so that DDS takes each namespace for a machine of its own.
_AS_HOST = (
    'hostname "$0" && mount --bind "$1/shm" /dev/shm && mount --bind "$1/id" /etc/machine-id && shift && exec "$@"'
)
COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class Host:
    def __init__(self, lab: "Lab", name: str, address: str = "", interface: str = "eth0") -> None:
        self.lab, self.name, self.address, self.interface = lab, name, address, interface
        self.namespace = f"{os.environ.get('RECORD_PREFIX', 'record')}-{os.getpid()}-{len(lab.hosts)}"
        self.files = Path(lab.scratch.name) / name
        (self.files / "shm").mkdir(parents=True)
        (self.files / "id").write_text(uuid.uuid4().hex + "\n")
        subprocess.run(["ip", "netns", "add", self.namespace], check=True)
        lab.hosts[name] = self
        self.shell("sysctl -qw net.ipv6.conf.default.disable_ipv6=1; ip link set lo up")

    def command(self, *argv: object) -> list[str]:
        isolated = ["unshare", "--uts", "--ipc", "sh", "-c", _AS_HOST, self.name, str(self.files)]
        return ["ip", "netns", "exec", self.namespace, *isolated, *map(str, argv)]

    def run(self, *argv: object) -> None:
        """Run a command that needs only the host's network."""
        command = ["nsenter", f"--net=/run/netns/{self.namespace}", *map(str, argv)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    def shell(self, script: str) -> None:
        self.run("sh", "-ec", script)

    def start(self, *argv: object, **environment: str) -> subprocess.Popen[str]:
        program = subprocess.Popen(self.command(*argv), env=os.environ | environment, stdout=subprocess.PIPE, text=True)
        self.lab.programs[program] = self.name
        return program

    def node(self, seconds: float, config: str = "", **spec: object) -> subprocess.Popen[str]:
        """Start a Cyclone DDS program."""
        script = Path(__file__).with_name("node.py")
        return self.start(sys.executable, script, json.dumps({"seconds": seconds, **spec}), CYCLONEDDS_URI=config)

    def ros_node(
        self, seconds: float, name: str, endpoints: list[dict[str, object]], profile: str = "", **environment: str
    ) -> subprocess.Popen[str]:
        """Start a ROS 2 node on Fast DDS. `profile` is the inside of a <profiles> element."""
        if profile:
            path = self.files / f"{name}.xml"
            path.write_text(f'<profiles xmlns="http://www.eprosima.com">{profile}</profiles>')
            environment["FASTDDS_DEFAULT_PROFILES_FILE"] = str(path)
        script, spec = (
            Path(__file__).with_name("ros_node.py"),
            {"seconds": seconds, "name": name, "endpoints": endpoints},
        )
        return self.start(os.environ["ROS_PYTHON"], script, json.dumps(spec), ROS_HOME=str(self.files), **environment)

    def spare_interface(self, name: str, address: str) -> None:
        """Add a running interface that leads nowhere."""
        self.shell(f"ip link add name {name} type veth peer name {name}-end; ip address add {address} dev {name}")
        self.shell(f"ip link set {name} up; ip link set {name}-end up")

    def drop_input(self, match: str, verdict: str = "drop") -> None:
        self.run("nft", f"table inet own {{ chain in {{ type filter hook input priority 0; {match} {verdict}; }}; }}")


class Lab:
    def __init__(self, output: Path) -> None:
        self.output = output
        self.scratch = tempfile.TemporaryDirectory()
        self.hosts: dict[str, Host] = {}
        self.programs: dict[subprocess.Popen[str], str] = {}
        self.sniffers: dict[Path, subprocess.Popen[str]] = {}
        self.wires: list[subprocess.Popen[str]] = []
        self.switch = Host(self, "switch", interface="br0")
        self.switch.run("ip", "link", "add", "br0", "up", "type", "bridge", "mcast_snooping", 0)

    def cable(self, a: Host, b: Host, name: str, network: str) -> None:
        a.run("ip", "link", "add", name, "type", "veth", "peer", name, "netns", b.namespace)
        for number, host in enumerate((a, b), 1):
            host.run("ip", "address", "add", f"{network}.{number}/24", "dev", name)
            host.run("ip", "link", "set", name, "up")

    def host(self, name: str, address: str = "") -> Host:
        host = Host(self, name, address or f"10.99.0.{len(self.hosts)}")
        self.plug(host)
        return host

    def plug(self, host: Host) -> None:
        """Give a host its interface to the switch."""
        self.switch.shell(f"ip link add name {host.name} up master br0 type veth peer eth0 netns {host.namespace}")
        host.shell(f"ip address add {host.address}/24 dev eth0; ip link set eth0 up; ip route add 224.0.0.0/4 dev eth0")

    def behind_router(self, name: str, nat: bool = False, forwards: bool = True) -> tuple[Host, Host]:
        """Add a router and a host behind it. A NAT that `forwards` passes all its ports on to that host."""
        outside = [host for host in self.hosts.values() if host.address]
        router, host = self.host("router"), Host(self, name, "10.77.0.2", "eth1")
        self.cable(router, host, "eth1", "10.77.0")
        router.run("sysctl", "-qw", "net.ipv4.ip_forward=1")
        host.shell("ip route add 10.99.0.0/24 via 10.77.0.1; ip route add 224.0.0.0/4 dev eth1")
        if nat:
            out = "chain out { type nat hook postrouting priority 100; oif eth0 masquerade; };"
            back = f"chain back {{ type nat hook prerouting priority -100; iif eth0 dnat to {host.address}; }};"
            router.run("nft", f"table ip nat {{ {out} {back if forwards else ''} }}")
        else:
            for other in outside:
                other.run("ip", "route", "add", "10.77.0.0/24", "via", router.address)
        return router, host

    def drop(self, match: str) -> None:
        """Make the switch drop the packets that an nftables expression matches."""
        chain = f"chain loss {{ type filter hook forward priority 0; {match} drop; }};"
        self.switch.run("nft", f"table bridge lab {{ {chain} }}")

    def delay(self, host: Host, milliseconds: int, jitter: int = 0, reorders: bool = False) -> None:
        """Delay a host's link in both directions. It takes VDE's wirefilter, which needs no netem in the kernel."""
        hub = self.switch.files / "hub"
        self.switch.shell(
            "ip link add br1 up type bridge mcast_snooping 0; ip tuntap add near mode tap; ip tuntap add far mode tap;"
            f" ip link set {host.name} master br1; ip link set near up master br1; ip link set far up master br0"
        )
        wire = ["wirefilter", "-v", f"{hub}:tap://far", "-d", f"{milliseconds}+{jitter}", *(["-N"] if reorders else [])]
        for argv in (["vde_switch", "--hub", "--tap", "near", "--sock", hub], wire):
            command = self.switch.command(*argv)  # each runs for as long as its input is open
            self.wires.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True))
            time.sleep(1)

    def mend(self) -> None:
        self.switch.run("nft", "delete table bridge lab")

    def capture(self, host: Host, interface: str = "eth0") -> None:
        """Start a capture. A second one goes to a file that is named after its host."""
        path = self.output.with_stem(f"{self.output.stem}-seen-by-{host.name}") if self.sniffers else self.output
        command = host.command("tcpdump", "-Z", "root", "-B", 16384, "-i", interface, "-w", path)
        sniffer = self.sniffers[path] = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        while sniffer.stderr and "listening" not in (sniffer.stderr.readline() or "listening"):
            pass

    def sniff(self, host: Host, *options: str) -> None:
        """Capture with rtpslens itself, which also records the host's state and samples its shared memory."""
        command = host.command(sys.executable, "-m", "rtpslens", "analyze", "-i", "any", *options, "-w", self.output)
        self.sniffers[self.output] = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        while not self.output.exists() and self.sniffers[self.output].poll() is None:
            time.sleep(0.1)
        time.sleep(1)

    def finish(self) -> list[str]:
        """Wait for the programs, stop the captures, and return what the programs said."""
        said = [
            f"{host}: {COLOUR.sub('', line)}"
            for program, host in self.programs.items()
            for line in program.communicate(timeout=120)[0].splitlines()
        ]
        time.sleep(1.2)  # the kernel hands frames to tcpdump once a second
        self.stop_captures()
        return said

    def stop_captures(self) -> None:
        for sniffer in self.sniffers.values():
            sniffer.send_signal(signal.SIGINT)
            statistics = sniffer.communicate()[1]
            if sniffer.returncode or re.search(r"\n[1-9]\d* packets? dropped by kernel", statistics):
                raise RuntimeError(statistics)

    def close(self) -> None:
        for program in [*self.programs, *self.sniffers.values(), *self.wires]:
            program.kill()
            program.wait()
        for host in self.hosts.values():
            subprocess.run(["ip", "netns", "delete", host.namespace], check=False)
        self.scratch.cleanup()
