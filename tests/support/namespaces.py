"""Hosts for live tests: network namespaces on a veth pair, with no route out."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

RTPSLENS = [sys.executable, "-m", "rtpslens"]


def needs(*programs):
    missing = [program for program in ("ip", *programs) if not shutil.which(program)]
    usable = sys.platform == "linux" and os.geteuid() == 0 and not missing
    usable = usable and subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode == 0
    return pytest.mark.skipif(not usable, reason=f"needs root, network namespaces and {', '.join(('ip', *programs))}")


class Namespace:
    def __init__(self, name, address):
        self.name, self.address, self.started = name, address, []

    def run(self, *argv, **options):
        command = ["ip", "netns", "exec", self.name, *map(str, argv)]
        return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)

    def start(self, *argv):
        command = ["ip", "netns", "exec", self.name, *map(str, argv)]
        self.started.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        return self.started[-1]

    def sniff(self, *arguments):
        """Start a command, and wait until it listens."""
        process = self.start(*RTPSLENS, *arguments)
        assert "Listening" in (line := process.stderr.readline()) or "Listening" in process.stderr.readline(), line
        return process


@contextmanager
def two_hosts():
    """Each has an `eth0`, and IPv6 off so that the link is silent."""
    hosts = [Namespace(f"rtpslens-{os.getpid()}-{n}", f"10.99.0.{n}") for n in (1, 2)]
    try:
        for host in hosts:
            subprocess.run(["ip", "netns", "add", host.name], check=True)
            host.run("sh", "-c", "echo 1 > /proc/sys/net/ipv6/conf/default/disable_ipv6")
        hosts[0].run("ip", "link", "add", "eth0", "type", "veth", "peer", "eth0", "netns", hosts[1].name, check=True)
        for host in hosts:
            for command in (f"address add {host.address}/24 dev eth0", "link set eth0 up", "link set lo up"):
                host.run("ip", *command.split(), check=True)
        yield hosts
    finally:
        for host in hosts:
            for process in host.started:
                process.kill()
                process.communicate()
            subprocess.run(["ip", "netns", "delete", host.name], check=False)
