"""Many captures at once."""

import asyncio
import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path
from unittest import mock

import pytest

from namespaces import RTPSLENS, needs, two_hosts
from recordings import frames_of, path_of, pcap
from rtpslens.fleet.spread import spread
from simulation import Network

NAMES = ["healthy", "firewall", "lossy-link", "id-reuse", "qos-mismatch"]


def fleet(folder, count):
    folder.mkdir()
    for number in range(count):
        (folder / f"{number:04}.pcap").symlink_to(path_of(NAMES[number % len(NAMES)]))
    (folder / "broken.pcap").write_text("not a capture")
    return folder


def outcome(run, *arguments):
    return json.loads(run(*arguments, "--format", "json").stdout)


def test_one_summary_whatever_the_number_of_processes(run, tmp_path):
    folder = fleet(tmp_path / "fleet", 20)
    alone = outcome(run, "analyze", "--each", folder, "--jobs", 1)
    assert alone == outcome(run, "analyze", "--each", folder, "--jobs", 2)
    totals = {total["rule"]: (total["findings"], len(total["captures"])) for total in alone["summary"]["rules"]}
    assert (totals["qos-incompatible"], totals["one-way-discovery"]) == ((20, 4), (4, 4))
    assert (alone["summary"]["unreadable"], alone["summary"]["across"]) == ([str(folder / "broken.pcap")], [])


def test_each_exits_0_whatever_it_finds_and_2_on_a_bad_file(run, tmp_path):
    assert run("analyze", "--each", path_of("firewall"), path_of("healthy")).exit_code == 0
    result = run("analyze", "--each", fleet(tmp_path / "fleet", 2))
    assert result.exit_code == 2 and "one-way-discovery" in result.stdout


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("host-id-collision", "host-id-collision"),
        ("cloned-machine-id", "machine-id-cloned"),
        ("custom-prefixes", "guid-reused"),
    ],
)
def test_what_only_shows_across_captures(run, tmp_path, name, rule):
    frames = [frame for frame in frames_of(name) if frame.data[42:46] == b"RTPS"]
    for source in {frame.data[26:30] for frame in frames}:
        (tmp_path / f"{source.hex()}.pcap").write_bytes(
            pcap([frame for frame in frames if frame.data[26:30] == source])
        )
    summary = outcome(run, "check", tmp_path)["summary"]
    assert rule not in {total["rule"] for total in summary["rules"]}
    assert [(found["rule"], len(found["captures"])) for found in summary["across"]] == [(rule, 2)]


def test_one_machine_with_a_new_address_is_no_clone(run, tmp_path):
    for day, address in enumerate(("10.0.0.1", "10.0.0.2")):
        network = Network()
        network.participant(address, machine_id="a" * 32).live(day * 86400, day * 86400 + 5)
        (tmp_path / f"{day}.pcap").write_bytes(pcap(network.capture()))
    assert outcome(run, "check", tmp_path)["summary"]["across"] == []


def test_urls(run, tmp_path):
    pytest.importorskip("fsspec")
    with zipfile.ZipFile(tmp_path / "runs.zip", "w") as archive:
        archive.write(path_of("healthy"), "night/a.pcap")
        archive.write(path_of("large-samples"), "night/b.pcap.zst")
    shutil.copy(path_of("firewall"), tmp_path / "c.pcap")
    urls = [f"zip://night::{tmp_path / 'runs.zip'}", f"file://{tmp_path}/*.pcap", f"file://{tmp_path}/missing.pcap"]
    assert [case["status"] for case in outcome(run, "check", *urls)["cases"]] == [
        "passed",
        "passed",
        "failed",
        "unreadable",
    ]


def dies_on_three(number):
    return os._exit(1) if number == 3 else number * 2


def test_a_capture_that_kills_its_worker_fails_alone():
    results = dict(spread(dies_on_three, lambda number, reason: reason, range(12), 2, None))
    assert "worker died" in results.pop(3)
    assert results == {number: number * 2 for number in range(12) if number != 3}


KILLER = """
import os, sys, time
from distributed import Client
with Client(sys.argv[1], timeout=40) as client:
    client.wait_for_workers(2)
    print("ready", flush=True)
    done = lambda dask_scheduler: sum(group.states["forgotten"] for group in dask_scheduler.task_groups.values())
    while client.run_on_scheduler(done) < 20:
        time.sleep(0.01)
    os.kill(int(sys.argv[2]), 9)
    print(client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)), flush=True)
"""


@needs()
def test_a_dask_cluster_that_loses_a_worker_gives_the_same_summary(tmp_path):
    pytest.importorskip("distributed")
    folder, address, dask = fleet(tmp_path / "fleet", 300), "tcp://127.0.0.1:8786", [sys.executable, "-m", "dask"]
    quiet = ["env", "DASK_LOGGING__DISTRIBUTED=error", f"DASK_TEMPORARY_DIRECTORY={tmp_path}"]
    command = [*RTPSLENS, "check", folder, "--format", "json", "-o"]
    with two_hosts() as (host, _):
        host.start(*quiet, *dask, "scheduler", "--host", "127.0.0.1", "--no-dashboard")
        options = ["--no-nanny", "--nthreads", 1, "--no-dashboard", "--host", "127.0.0.1"]
        workers = [host.start(*quiet, *dask, "worker", address, *options) for _ in range(2)]
        killer = host.start(sys.executable, "-c", KILLER, address, workers[0].pid)
        subprocess.run([*command, tmp_path / "alone", "--jobs", "1"], capture_output=True)
        assert killer.stdout.readline() == "ready\n"
        assert host.start(*command, tmp_path / "cluster", "--scheduler", address).wait(300) == 2
        assert int(killer.stdout.readline()) > 50 and workers[0].wait(10) == -9
    assert (tmp_path / "cluster").read_text() == (tmp_path / "alone").read_text()


def names_and_statuses(run, folder):
    return [
        (Path(case["name"]).relative_to(folder).as_posix(), case["status"])
        for case in outcome(run, "check", folder)["cases"]
    ]


def test_links_in_a_folder_are_followed_once(run, tmp_path):
    runs = tmp_path / "runs"
    for folder, name in ((runs / "night", "healthy"), (tmp_path / "elsewhere", "firewall")):
        folder.mkdir(parents=True)
        shutil.copy(path_of(name), folder / "a.pcap")
    for link, target in {"latest": "night", "linked": "../elsewhere", "circle": "."}.items():
        (runs / link).symlink_to(target)
    assert names_and_statuses(run, runs) == [("linked/a.pcap", "failed"), ("night/a.pcap", "passed")]


def test_a_part_of_a_folder_that_cannot_be_searched_is_no_pass(run, tmp_path, monkeypatch):
    (tmp_path / "locked").mkdir()
    (tmp_path / "unmounted").symlink_to("/nowhere")
    shutil.copy(path_of("healthy"), tmp_path / "a.pcap")
    iterdir = Path.iterdir

    def refusing(path):  # root may read a folder whatever its mode
        if path.name == "locked":
            raise PermissionError(errno.EACCES, "Permission denied")
        return iterdir(path)

    monkeypatch.setattr(Path, "iterdir", refusing)
    expected = [("a.pcap", "passed"), ("locked", "unreadable"), ("unmounted", "unreadable")]
    assert names_and_statuses(run, tmp_path) == expected
    assert run("check", tmp_path).exit_code == 2


@pytest.mark.skipif(sys.platform != "linux", reason="needs named pipes")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_signal_leaves_no_worker_behind(tmp_path, name):
    pipes = [tmp_path / "a.pcap", tmp_path / "b.pcap"]
    for pipe in pipes:
        os.mkfifo(pipe)
    command = [sys.executable, "-m", "rtpslens", "check", *pipes, "--jobs", "2", "--junit", tmp_path / "out.xml"]
    # From Python 3.14, a process of Python's own removes the pool's semaphores after a kill, and says so.
    quiet = os.environ | {"PYTHONWARNINGS": "ignore:resource_tracker"}
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, env=quiet) as parent,
        pipes[0].open("wb"),
        pipes[1].open("wb"),
    ):
        parent.send_signal(getattr(signal, name))  # both workers are reading by now
        _, errors = parent.communicate(timeout=20)  # this ends once no process holds standard error
    assert errors == b""
    assert name == "SIGKILL" or (parent.returncode, sorted(tmp_path.iterdir())) == (130, pipes)


def test_a_cluster_without_workers_is_named(run, monkeypatch):
    distributed = pytest.importorskip("distributed")
    client = mock.MagicMock(**{"wait_for_workers.side_effect": asyncio.TimeoutError, "__exit__.return_value": False})
    monkeypatch.setattr(distributed, "Client", lambda *_, **__: client)
    result = run("check", path_of("healthy"), "--scheduler", "inproc://none")
    assert result.exit_code == 2 and "has no worker" in result.stderr
