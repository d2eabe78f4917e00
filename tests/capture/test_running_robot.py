"""Sniffing real ROS 2 nodes that already run, with Fast DDS's default transports."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import rtpslens
from namespaces import RTPSLENS, needs, wait_for
from ros import needs_ros, ros_nodes

pytestmark = [needs("nsenter"), needs_ros]


class Host:
    """Namespaces with no route out, a /dev/shm of their own, and no process but the test's."""

    def __init__(self):
        script = "mount -t tmpfs none /dev/shm && ip link set lo up multicast on && ip route add 224.0.0.0/4 dev lo"
        spaces = ["--net", "--mount", "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc"]
        self.started = []
        keeper = self._start(["unshare", *spaces, "sh", "-c", f"{script} && echo ready && exec sleep 300"])
        wait_for("ready", keeper.stdout)
        [first] = Path(f"/proc/{keeper.pid}/task/{keeper.pid}/children").read_text().split()
        self._enter = ["nsenter", "--target", first, "--net", "--mount", "--ipc", "--pid"]

    def _start(self, argv, **options):
        self.started.append(subprocess.Popen(argv, text=True, stdout=subprocess.PIPE, **options))
        return self.started[-1]

    def start(self, *argv, **options):
        return self._start([*self._enter, *argv], **options)

    def analyze(self, options, *files, under=()):
        argv = [*self._enter, *under, *RTPSLENS, "analyze", *options.split(), *files]
        done = subprocess.run(argv, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def close(self):
        for process in self.started:  # the end of the first ends all
            with process:
                process.kill()


@pytest.fixture(scope="module")
def robot():
    host = Host()
    try:
        environment = {**os.environ, "ROS_DOMAIN_ID": "7", "API_TOKEN": "hunter2"}
        host.start(*ros_nodes("talker"), env=environment)
        wait_for("ready", host.start(*ros_nodes("listener"), env=environment).stdout)
        yield host
    finally:
        host.close()


def test_any_with_ask_gives_a_full_report_and_the_saved_file_gives_the_same(robot, tmp_path):
    saved = tmp_path / "saved.pcapng"
    live = json.loads(robot.analyze("-i any --ask --duration 10 --format json -w", saved))
    [chatter] = [topic for topic in live["topics"] if topic["name"] == "rt/chatter"]
    assert chatter["status"] == "ok" and 5 < chatter["rate"] < 21  # a busy machine slows the talker
    assert [process["program"] for process in live["processes"]] == ["python", "python"]
    again = json.loads(rtpslens.analyze(saved).to_json())
    assert {**live, "capture": None} == {**again, "capture": None}
    content = saved.read_bytes()
    assert b'"ROS_DOMAIN_ID":"7"' in content and b"hunter2" not in content and b"ros_nodes.py" not in content


def test_shm_alone_needs_no_privilege(robot):
    powerless = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    report = json.loads(robot.analyze("-i shm -c 20 --format json", under=powerless))
    assert report["capture"]["rtps_messages"] == 20 and max(row["samples"] or 0 for row in report["endpoints"]) > 5


def test_any_leaves_the_programs_of_another_network_namespace_alone(robot, tmp_path):
    apart = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    saved = tmp_path / "saved.pcapng"
    robot.analyze("-i any --duration 1 -w", saved, under=apart)
    assert rtpslens.analyze(saved).capture.frames == 0 and b'"process"' not in saved.read_bytes()


def test_each_part_of_a_ring_buffer_holds_the_hosts_facts(robot, tmp_path):
    robot.analyze("-i shm --duration 3 --ring-size 0.002 -w", tmp_path / "ring.pcapng")
    _, *_, last = sorted(tmp_path.iterdir())
    assert "python" in {process.program for process in rtpslens.analyze(last).processes}


@pytest.mark.parametrize(("option", "cause"), [(["--ask"], "use -i any"), (["-f", "udp"], "cannot filter")])
def test_what_shm_alone_cannot_do_is_refused(robot, option, cause):
    refused = robot.start(*RTPSLENS, "analyze", "-i", "shm", *option, stderr=subprocess.PIPE)
    assert cause in refused.stderr.read() and refused.wait() == 2
