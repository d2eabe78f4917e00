"""Hosts on one switch, as network namespaces with no route out."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path


class Host:
    def __init__(self, lab: "Lab", name: str, address: str = "") -> None:
        self.lab, self.name, self.address = lab, name, address
        self.namespace = f"record-{os.getpid()}-{len(lab.hosts)}"
        subprocess.run(["ip", "netns", "add", self.namespace], check=True)
        lab.hosts[name] = self
        self.run("sysctl", "-qw", "net.ipv6.conf.default.disable_ipv6=1")
        self.run("ip", "link", "set", "lo", "up")

    def command(self, *argv: object) -> list[str]:
        named = ["unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', self.name]
        return ["ip", "netns", "exec", self.namespace, *named, *map(str, argv)]

    def run(self, *argv: object) -> None:
        subprocess.run(self.command(*argv), check=True, stdout=subprocess.DEVNULL)

    def start(self, *argv: object, **environment: str) -> None:
        self.lab.programs.append(subprocess.Popen(self.command(*argv), env={**os.environ, **environment}))

    def node(self, seconds: float, config: str = "", **spec: object) -> None:
        script = Path(__file__).with_name("node.py")
        self.start(sys.executable, script, json.dumps({"seconds": seconds, **spec}), CYCLONEDDS_URI=config)


class Lab:
    def __init__(self, output: Path) -> None:
        self.output = output
        self.hosts: dict[str, Host] = {}
        self.programs: list[subprocess.Popen] = []
        self.sniffer: subprocess.Popen | None = None
        self.switch = Host(self, "switch")
        self.switch.run("ip", "link", "add", "br0", "up", "type", "bridge", "mcast_snooping", 0)

    def cable(self, a: Host, b: Host, name: str, network: str) -> None:
        a.run("ip", "link", "add", name, "type", "veth", "peer", name, "netns", b.namespace)
        for number, host in enumerate((a, b), 1):
            host.run("ip", "address", "add", f"{network}.{number}/24", "dev", name)
            host.run("ip", "link", "set", name, "up")

    def host(self, name: str) -> Host:
        host = Host(self, name, f"10.99.0.{len(self.hosts)}")
        self.switch.run(
            "ip", "link", "add", name, "up", "master", "br0", "type", "veth", "peer", "eth0", "netns", host.namespace
        )
        host.run("ip", "address", "add", f"{host.address}/24", "dev", "eth0")
        host.run("ip", "link", "set", "eth0", "up")
        return host

    def behind_router(self, name: str, nat: bool = False) -> tuple[Host, Host]:
        outside = [host for host in self.hosts.values() if host.address]
        router, host = self.host("router"), Host(self, name, "10.77.0.2")
        self.cable(router, host, "eth1", "10.77.0")
        router.run("sysctl", "-qw", "net.ipv4.ip_forward=1")
        host.run("ip", "route", "add", "10.99.0.0/24", "via", "10.77.0.1")
        if nat:
            out = "chain out { type nat hook postrouting priority 100; oif eth0 masquerade; }"
            back = f"chain back {{ type nat hook prerouting priority -100; iif eth0 dnat to {host.address}; }}"
            router.run("nft", f"table ip nat {{ {out}; {back}; }}")
        for other in outside if not nat else ():
            other.run("ip", "route", "add", "10.77.0.0/24", "via", router.address)
        return router, host

    def drop(self, match: str) -> None:
        self.switch.run(
            "nft", f"table bridge lab {{ chain loss {{ type filter hook forward priority 0; {match} drop; }}; }}"
        )

    def capture(self, host: Host, interface: str = "eth0") -> None:
        command = host.command(
            "tcpdump", "-Z", "root", "-U", "--immediate-mode", "-B", 262144, "-i", interface, "-w", self.output
        )
        self.sniffer = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        while "listening" not in (self.sniffer.stderr.readline() or "listening"):
            pass

    def finish(self) -> None:
        for program in self.programs:
            program.wait(120)
        time.sleep(0.2)
        self.sniffer.send_signal(signal.SIGINT)
        if "\n0 packets dropped" not in (statistics := self.sniffer.communicate()[1]):
            raise RuntimeError(statistics)

    def close(self) -> None:
        for program in filter(None, [*self.programs, self.sniffer]):
            program.kill()
        for host in self.hosts.values():
            subprocess.run(["ip", "netns", "delete", host.namespace], check=False)
