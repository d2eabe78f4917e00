"""Hosts for live tests: network namespaces on a veth pair, with no route out."""

import hashlib
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest

RTPSLENS = [sys.executable, "-m", "rtpslens"]


def needs(*programs):
    missing = [program for program in ("ip", *programs) if not shutil.which(program)]
    usable = sys.platform == "linux" and os.geteuid() == 0 and not missing
    usable = usable and subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode == 0
    return pytest.mark.skipif(not usable, reason=f"needs root, network namespaces and {', '.join(('ip', *programs))}")


def wait_for(text, stream):
    """Read lines until one holds the text."""
    before = []
    for line in stream:
        if text in line:
            return
        before.append(line)
    raise AssertionError(f"the program ended without saying {text!r}: {''.join(before)}")


class Namespace:
    def __init__(self, name, address):
        self.name, self.address, self.started = name, address, []

    def _inside(self, argv):
        return ["ip", "netns", "exec", self.name, *map(str, argv)]

    def run(self, *argv, **options):
        return subprocess.run(self._inside(argv), capture_output=True, text=True, timeout=90, **options)

    def start(self, *argv, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.started.append(subprocess.Popen(self._inside(argv), text=True, **(pipes | options)))
        return self.started[-1]

    def start_apart(self, *argv, **options):
        """Start a program with a /dev/shm and a machine id of its own, as it would have on another machine."""
        machine_id = hashlib.sha256(self.name.encode()).hexdigest()[:32]
        script = f"""mount -t tmpfs none /dev/shm && echo {machine_id} > /dev/shm/id
            mount --bind /dev/shm/id /etc/machine-id; exec "$@" """
        return self.start("sh", "-c", script, "sh", *argv, **options)

    def kill_started(self):
        for process in self.started:
            process.kill()

    def sniff(self, *arguments, **options):
        """Start a command, and wait until it listens."""
        process = self.start(*RTPSLENS, *arguments, **options)
        wait_for("Listening", process.stderr)
        return process


@contextmanager
def two_hosts(patience=100):
    """Each has an `eth0`, and IPv6 off so that the link is silent. Programs are killed after `patience` seconds."""
    hosts = [Namespace(f"rtpslens-{os.getpid()}-{n}", f"10.99.0.{n}") for n in (1, 2)]
    watchdog = threading.Timer(patience, lambda: [host.kill_started() for host in hosts])
    watchdog.start()
    try:
        for host in hosts:
            subprocess.run(["ip", "netns", "add", host.name], check=True)
            host.run("sh", "-c", "echo 1 > /proc/sys/net/ipv6/conf/default/disable_ipv6")
        hosts[0].run("ip", "link", "add", "eth0", "type", "veth", "peer", "eth0", "netns", hosts[1].name, check=True)
        for host in hosts:
            for command in (f"address add {host.address}/24 dev eth0", "link set eth0 up", "link set lo up"):
                host.run("ip", *command.split(), check=True)
        for host in hosts:  # DDS passes over an interface until the kernel has noticed its carrier
            while "state UP" not in host.run("ip", "link", "show", "eth0").stdout and watchdog.is_alive():
                time.sleep(0.05)
        yield hosts
    finally:
        watchdog.cancel()
        for host in hosts:
            host.kill_started()
            for process in host.started:
                with process:  # closes its pipes, and waits
                    pass
            subprocess.run(["ip", "netns", "delete", host.name], check=False)
