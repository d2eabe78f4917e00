"""`--run`, with real ROS 2 where it matters."""

import json
import os
import re
import shlex
import signal
import sys
import time
from pathlib import Path

import pytest

from namespaces import RTPSLENS, needs, two_hosts, wait_for
from ros import needs_ros, ros_nodes

pytestmark = needs("unshare")
#: A user with no privilege, who can still read a Python that is installed in root's home.
PLAIN_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]


@pytest.fixture
def host():
    with two_hosts() as hosts:
        yield hosts[0]


def start_nodes(host, tmp_path, processes, *options, before=(), environment=None):
    command = " & ".join(shlex.join(ros_nodes(*names)) for names in processes) + "; wait"
    arguments = ["analyze", "--run", command, "--format", "json", *options]
    return host.start(
        *before, *RTPSLENS, *arguments, cwd=tmp_path, env={**os.environ, "HOME": tmp_path, **(environment or {})}
    )


def stop_nodes(process):
    """Return the report, and the number of samples by each node's own count."""
    process.send_signal(signal.SIGINT)
    output, counts = process.stdout.read(), {}
    for account in re.findall(r"\{.*?\}", process.stderr.read()):
        counts |= json.loads(account)
    return json.loads(output), counts


def chatter(report):
    return [row["samples"] for row in report["endpoints"] if row["topic"] == "rt/chatter" and row["kind"] == "writer"]


@needs_ros
def test_two_runs_at_once_without_root_each_give_their_own_nodes_and_every_sample(host, tmp_path):
    runs = {n: start_nodes(host, tmp_path, [[f"talker_{n}"], [f"listener_{n}"]], before=PLAIN_USER) for n in (1, 2)}
    for process in runs.values():
        wait_for("ready", process.stderr)
    for n, process in runs.items():
        report, counts = stop_nodes(process)
        assert sorted(node["name"] for node in report["nodes"]) == [f"/listener_{n}", f"/talker_{n}"]
        assert (chatter(report), len(report["participants"])) == ([counts[f"talker_{n}"]], 2)
        assert [finding["rule"] for finding in report["findings"] if finding["severity"] != "info"] == []


@needs_ros
def test_localhost_mode_shows_every_sample_and_stays_on_the_host(host, tmp_path):
    environment = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    process = start_nodes(host, tmp_path, [["talker"], ["listener"]], "-i", "any", environment=environment)
    wait_for("ready", process.stderr)
    report, counts = stop_nodes(process)
    assert chatter(report) == [counts["talker"]]
    assert host.run("cat", "/sys/class/net/eth0/statistics/tx_packets").stdout == "0\n"


@needs_ros
def test_nodes_of_one_process_are_seen_talking(host, tmp_path):
    process = start_nodes(host, tmp_path, [["talker", "listener"]], "-w", "run.pcapng")
    wait_for("ready", process.stderr)
    for _ in range(600):  # alone, it would announce neither its writer nor its reader
        if (tmp_path / "run.pcapng").read_bytes().count(b"rt/chatter") >= 2:
            break
        time.sleep(0.1)
    report, counts = stop_nodes(process)
    assert chatter(report) == [counts["talker"]]
    assert [topic["status"] for topic in report["topics"] if topic["name"] == "rt/chatter"] == ["ok"]


@needs_ros
def test_a_user_s_own_profile_stays_in_force(host, tmp_path):
    (tmp_path / "own.xml").write_text(
        """<dds xmlns="http://www.eprosima.com"><profiles><participant profile_name="own" is_default_profile="true">
        <rtps><participantID>17</participantID></rtps></participant></profiles></dds>"""
    )
    environment = {"FASTDDS_DEFAULT_PROFILES_FILE": "own.xml", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    process = start_nodes(host, tmp_path, [["talker"], ["listener"]], environment=environment)
    wait_for("keeps your own.xml", process.stderr)
    wait_for("ready", process.stderr)
    report, counts = stop_nodes(process)
    assert ([row["participant_id"] for row in report["participants"]], chatter(report)) == (
        [17, 17],
        [counts["talker"]],
    )


@needs("ddsperf")
def test_cyclone_keeps_its_own_xml_but_for_shared_memory(host, tmp_path):
    own = f"file://{tmp_path}/own.xml"
    (tmp_path / "own.xml").write_text(
        """<CycloneDDS><Domain><Discovery><ExternalDomainId>9</ExternalDomainId></Discovery>
        <SharedMemory><Enable>true</Enable></SharedMemory></Domain></CycloneDDS>"""
    )
    command = ["analyze", "--run", "ddsperf -D1.5 sub & ddsperf -D1 pub 50Hz; wait", "--format", "json"]
    report = json.loads(host.run("env", f"CYCLONEDDS_URI={own}", *RTPSLENS, *command).stdout)
    assert [row["domain"] for row in report["participants"]] == [9, 9]
    assert max(row["samples"] or 0 for row in report["endpoints"]) > 20


@needs_ros
def test_a_system_on_shared_memory_alone_stays_off_the_network(host, tmp_path):
    environment = {"FASTDDS_BUILTIN_TRANSPORTS": "SHM"}
    process = start_nodes(host, tmp_path, [["talker"], ["listener"]], "-i", "any", environment=environment)
    wait_for("ready", process.stderr)
    stop_nodes(process)
    assert host.run("cat", "/sys/class/net/eth0/statistics/tx_packets").stdout == "0\n"


@needs_ros
def test_a_profile_that_a_script_names_keeps_its_system_off_the_network(host, tmp_path):
    (tmp_path / "own.xml").write_text(
        """<dds xmlns="http://www.eprosima.com"><profiles><participant profile_name="own" is_default_profile="true">
        <rtps><builtinTransports>SHM</builtinTransports></rtps></participant></profiles></dds>"""
    )
    (tmp_path / "start").write_text(
        f"FASTRTPS_DEFAULT_PROFILES_FILE=own.xml {shlex.join(ros_nodes('talker', 'listener'))}"
    )
    process = host.sniff(
        "analyze", "-i", "any", "--run", "sh start", cwd=tmp_path, env={**os.environ, "HOME": tmp_path}
    )
    wait_for("ready", process.stderr)
    assert host.run("cat", "/sys/class/net/eth0/statistics/tx_packets").stdout == "0\n"


@needs_ros
def test_clients_of_a_discovery_server_meet_in_the_private_network(host, tmp_path):
    environment = {"ROS_DISCOVERY_SERVER": "10.99.0.2:11811"}
    process = start_nodes(host, tmp_path, [["talker"], ["listener"]], environment=environment)
    wait_for("ready", process.stderr)
    report, counts = stop_nodes(process)
    assert chatter(report) == [counts["talker"]]


@needs("ddsperf")
@pytest.mark.parametrize(
    "interface",
    [
        '<Interfaces><NetworkInterface name="eth0" multicast="default"/></Interfaces>',
        "<NetworkInterfaceAddress>10.99.0.1</NetworkInterfaceAddress><AllowMulticast>false</AllowMulticast>",
        '<AllowMulticast>false</AllowMulticast></General><Discovery><Peers><Peer Address="10.99.0.1"/></Peers>'
        "</Discovery><General>",
    ],
)
def test_cyclone_whose_xml_names_an_interface_runs_in_the_private_network(host, tmp_path, interface):
    (tmp_path / "own.xml").write_text(
        f"""<?xml version="1.0" ?>\n<!-- a, b -->\n<CycloneDDS xmlns="https://cdds.io/config"><Domain Id="any">
        <General>{interface}</General><Discovery><ExternalDomainId>9</ExternalDomainId></Discovery></Domain></CycloneDDS>"""
    )
    command = ["analyze", "--run", "ddsperf -D2 sub & ddsperf -D2 pub 50Hz; wait", "--format", "json"]
    report = json.loads(host.run("env", f"CYCLONEDDS_URI=file://{tmp_path}/own.xml", *RTPSLENS, *command).stdout)
    assert [row["domain"] for row in report["participants"]] == [9, 9]
    assert max(row["samples"] or 0 for row in report["endpoints"]) > 20


#: Writes how many times SIGINT came. It takes a while to end, so that a second signal would be counted.
NODE = """import signal, time
count = []
signal.signal(signal.SIGINT, lambda *_: count.append(1))
print("running", flush=True)
while not count: time.sleep(0.01)
time.sleep(0.5)
with open("n", "w") as file: print(len(count), file=file)"""
LAUNCHER = """import signal, subprocess, sys, time
node = subprocess.Popen([sys.executable, "node.py"])
signal.signal(signal.SIGINT, lambda *_: sys.argv[1] == "launch" and (time.sleep(0.2), node.send_signal(signal.SIGINT)))
node.wait()"""


@pytest.mark.parametrize(
    "command",
    ["{} ros2 launch", "true && {} ros2 launch | cat", "{} ros2 launch & wait", "{} ros2 run", "{} ros2 deaf"],
)
def test_a_node_gets_sigint_once_whether_or_not_its_launcher_passes_it_on(host, tmp_path, command):
    (tmp_path / "node.py").write_text(NODE)
    (tmp_path / "ros2").write_text(LAUNCHER)
    process = host.sniff("analyze", "--run", command.format(shlex.quote(sys.executable)), cwd=tmp_path)
    wait_for("running", process.stderr)
    process.terminate()
    process.stderr.read()
    assert (tmp_path / "n").read_text() == "1\n"


def test_the_dds_settings_that_sudo_clears_reach_the_command(host, tmp_path):
    (tmp_path / "sudo").symlink_to("/bin/sh")
    as_sudo_does = ["-c", 'env -i SUDO_UID=65534 SUDO_GID=65534 PATH="$PATH" "$@"; true', "sudo"]
    command = [*RTPSLENS, "analyze", "-i", "eth0", "--run", 'echo "[$ROS_LOCALHOST_ONLY][$UNRELATED]"']
    done = host.run("env", "ROS_LOCALHOST_ONLY=1", "UNRELATED=1", tmp_path / "sudo", *as_sudo_does, *command)
    assert "[1][]" in done.stderr


def test_the_output_goes_to_standard_error_and_an_option_leaves_the_transports(host):
    command = [*RTPSLENS, "analyze", "--format", "json", "--run", 'echo "[$FASTDDS_BUILTIN_TRANSPORTS]"']
    changed, kept = host.run(*command), host.run(*command, "--keep-transports")
    assert "[UDPv4]" in changed.stderr and "--keep-transports" in changed.stderr and json.loads(changed.stdout)
    assert "[]" in kept.stderr and "--keep-transports" not in kept.stderr


def test_a_command_that_fails_makes_check_fail_and_so_does_its_saved_file(host, tmp_path, run):
    baseline = ["--baseline", tmp_path / "dds.toml", "--update"]
    done = host.run(*RTPSLENS, "check", "--run", "exit 3", "-w", tmp_path / "saved", *baseline)
    assert (done.returncode, "status 3" in done.stdout, (tmp_path / "dds.toml").exists()) == (1, True, False)
    assert "status 3" in run("check", tmp_path / "saved").stdout


def test_a_command_that_we_stop_has_not_failed(host):
    done = host.run(*RTPSLENS, "analyze", "--run", "trap 'echo interrupted; exit 1' INT; sleep 60", "--duration", 0.5)
    assert "interrupted" in done.stderr and "--run" not in done.stdout


def test_a_program_in_the_background_gets_ctrl_c_too(host):
    program = "import time\ntry: print('running', flush=True); time.sleep(60)\nfinally: print('cleaned up')"
    process = host.sniff("analyze", "--run", f"{shlex.join([sys.executable, '-c', program])} & wait")
    wait_for("running", process.stderr)
    process.terminate()
    assert "cleaned up" in process.stderr.read()


def is_running(pid):
    return Path(f"/proc/{pid}").exists()


def test_even_a_stubborn_daemon_ends_when_we_are_killed(host):
    stubborn = "import os, signal, time; os.fork() and os._exit(0); os.setsid(); signal.signal(2, signal.SIG_IGN)"
    stubborn += "; print(os.getpid(), flush=True); time.sleep(60)"
    process = host.sniff("analyze", "--run", f"{shlex.join([sys.executable, '-c', stubborn])}; sleep 60")
    pid = int(process.stderr.readline())
    process.kill()
    process.stderr.read()  # it ends when the last process that holds it has
    time.sleep(0.2)
    assert not is_running(pid)


@pytest.mark.parametrize("interface", [(), ("-i", "eth0")])
def test_under_sudo_the_command_is_not_root(host, interface):
    sudo = ["env", "SUDO_UID=65534", "SUDO_GID=65534"]
    done = host.run(*sudo, *RTPSLENS, "analyze", *interface, "--run", "cat /proc/self/status; ip -o link")
    assert "Uid:\t65534\t65534\t65534" in done.stderr and "CapPrm:\t0000000000000000" in done.stderr
    assert ("eth0@" in done.stderr) == bool(interface)


def test_a_system_that_forbids_a_private_network_gets_the_way_out(host, tmp_path):
    # Limits that are set in a user namespace hold only within it.
    script = 'echo 0 > /proc/sys/user/max_net_namespaces && exec "$@"'
    done = host.run("unshare", "-Ur", "sh", "-c", script, "sh", *RTPSLENS, "check", "--run", f"touch {tmp_path}/ran")
    assert (done.returncode, "-i any" in done.stderr, list(tmp_path.iterdir())) == (2, True, [])


def test_a_plain_user_gets_a_private_network(host):
    done = host.run(*PLAIN_USER, *RTPSLENS, "analyze", "--run", "id -u; ip -o link", cwd="/")
    assert done.returncode == 0 and "1000\n1: lo" in done.stderr and "eth0" not in done.stderr


def test_the_api_runs_a_list_of_words(host):
    script = "import rtpslens; print(rtpslens.sniff(run=['sh', '-c', 'exit 4']).capture.notes)"
    assert "status 4" in host.run(sys.executable, "-c", script).stdout


@pytest.mark.parametrize("command", ["packets", "echo"])
def test_the_command_inherits_no_setting_of_our_libraries(host, command):
    environment = {name: value for name, value in os.environ.items() if name != "OPENBLAS_NUM_THREADS"}
    done = host.run(*RTPSLENS, command, "--run", 'echo "[$OPENBLAS_NUM_THREADS]"', env=environment)
    assert "[]" in done.stderr
