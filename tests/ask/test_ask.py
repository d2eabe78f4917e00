"""`--ask`, on real systems that have finished their discovery."""

import json
import signal
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import namespaces
import rtpslens
from namespaces import RTPSLENS, needs, two_hosts, wait_for
from recordings import path_of
from ros import discovery_server, needs_ros, ros_nodes

pytestmark = needs()
needs_cyclone = pytest.mark.skipif(not find_spec("cyclonedds"), reason="needs the cyclonedds package")
CYCLONE = [sys.executable, Path(namespaces.__file__).with_name("cyclone_program.py")]
OFTEN = "CYCLONEDDS_URI=<Discovery><SPDPInterval>1s</SPDPInterval></Discovery>"
NO_TYPES = """<profiles xmlns="http://www.eprosima.com"><participant profile_name="p" is_default_profile="true"><rtps>
<propertiesPolicy><properties><property><name>fastdds.type_propagation</name><value>disabled</value></property>
</properties></propertiesPolicy></rtps></participant></profiles>"""


def topology(report):
    return {
        "participants": sorted(row.guid_prefix for row in report.participants),
        "nodes": sorted((node.name, node.participant, node.publishes, node.subscribes) for node in report.nodes),
        "endpoints": sorted((row.guid, row.topic, row.type) for row in report.endpoints),
        "hosts": len(report.hosts),
    }


def asked(host, saved, *options):
    """Sniff until our participant has come and gone, and return the report of the saved file."""
    sniffer = host.sniff("analyze", "-i", "any", "--ask", "-w", saved, "--format", "json", *options)
    wait_for("Left domain", sniffer.stderr)
    sniffer.send_signal(signal.SIGINT)
    live, report = json.loads(sniffer.stdout.read()), rtpslens.analyze(saved)
    assert live["endpoints"] == json.loads(report.to_json())["endpoints"]
    return report


@needs_ros
def test_a_running_system_of_two_hosts_looks_as_it_does_from_the_start(tmp_path, run):
    with two_hosts() as hosts:
        early = hosts[0].sniff("analyze", "-i", "any", "-w", tmp_path / "early")
        hosts[0].start_apart(*ros_nodes("talker"))
        wait_for("ready", hosts[1].start_apart(*ros_nodes("listener")).stdout)
        early.terminate()
        early.wait()
        report = asked(hosts[0], tmp_path / "late")
    assert topology(report) == topology(rtpslens.analyze(tmp_path / "early"))
    assert ([node.name for node in report.nodes].count("/listener"), len(report.hosts)) == (1, 2)
    assert (report.findings, report.capture.notes) == ([], [])
    own_type = run("types", tmp_path / "late", "/own_type").stdout
    assert "float64_value" in own_type
    # Our announcements have no vendor, and describe no type. On Fast DDS 2, the nodes' type service is called.
    ours = "rtps.vendorId == 0 && rtps.param.topicName"
    fields = ["-Tfields", "-ertps.param.topicName"]
    topics = run("packets", tmp_path / "late", "-Y", ours, *fields).stdout.replace(",", " ").split()
    assert {topic for topic in topics if "/get_type_description" not in topic} == {"ros_discovery_info"}
    assert not run("calls", tmp_path / "late", "--format", "json").stdout
    assert not any(row.samples for row in report.endpoints if "get_type_description" in row.topic)
    assert not run("packets", tmp_path / "late", "-Y", f"{ours} && rtps.param.id == 0x0075").stdout
    assert run("packets", tmp_path / "late", "-Y", "rtps.vendorId == 0").stdout.count("DATA(p[UD])") > 0


@needs_ros
def test_localhost_mode_is_reached_without_leaving_the_host(tmp_path):
    with two_hosts() as (host, _):
        localhost = ["env", "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST"]
        wait_for("ready", host.start_apart(*localhost, *ros_nodes("talker", "listener")).stdout)
        report = asked(host, tmp_path / "late")
        assert host.run("cat", "/sys/class/net/eth0/statistics/tx_packets").stdout == "0\n"
    assert sorted(node.name for node in report.nodes) == ["/listener", "/talker"]


@needs_ros
def test_a_node_whose_middleware_offers_no_types_is_called_and_the_call_is_in_no_report(tmp_path, run):
    """Fast DDS 3 is set to be as silent about types as Jazzy's Fast DDS 2. The nodes are asked from another host."""
    (tmp_path / "profile.xml").write_text(NO_TYPES)
    with two_hosts() as (robot, laptop):
        profile = f"FASTDDS_DEFAULT_PROFILES_FILE={tmp_path}/profile.xml"
        wait_for("ready", (nodes := robot.start_apart("env", profile, *ros_nodes("talker", "listener"))).stdout)
        report = asked(laptop, tmp_path / "late")
        nodes.send_signal(signal.SIGINT)
        assert nodes.communicate()[1] == ""
    assert "from a reply of get_type_description" in run("types", tmp_path / "late", "/own_type").stdout
    assert not run("calls", tmp_path / "late", "--format", "json").stdout
    assert not any(row.samples for row in report.endpoints if "get_type_description" in row.topic)
    assert laptop.address not in report.to_json()


@needs_ros
@pytest.mark.parametrize(("option", "named"), [("--ask", []), ("--ask-nodes", ["/forgotten_listener"])])
def test_only_ask_nodes_calls_the_nodes_and_finds_the_one_that_is_not_spun(tmp_path, run, option, named):
    with two_hosts() as (robot, laptop):
        robot.start_apart(*ros_nodes("talker"))
        wait_for("ready", (nodes := laptop.start_apart(*ros_nodes("listener", "forgotten_listener"))).stdout)
        report = asked(laptop, tmp_path / "late", option)
        nodes.send_signal(signal.SIGINT)
        counts, errors = nodes.communicate()
    assert (json.loads(counts)["forgotten_listener"], errors) == (0, "")
    messages = [f.message for f in report.findings if f.rule == "node-not-spinning"]
    assert [each.split()[0] for each in messages if "though /listener in the same process does" in each] == named
    assert len(messages) == len(named)
    assert ("get_parametersRequest" in run("packets", tmp_path / "late").stdout) == bool(named)


@needs("ddsperf", "nft")
def test_nested_types_of_cyclone_0_10_are_fetched_over_a_lossy_link(tmp_path, run):
    with two_hosts() as (robot, laptop):
        rule = "add table ip f; add chain ip f i { type filter hook input priority 0; };"
        for host in (robot, laptop):
            host.run("nft", f"{rule} add rule ip f i numgen inc mod 5 == 1 drop", check=True)
        program = robot.start("env", OFTEN, "ddsperf", "pub", "10Hz")
        report = asked(laptop, tmp_path / "late")
        program.terminate()
        assert program.communicate()[1] == ""
    assert report.capture.notes == []
    assert "struct CPUStatThread" in run("types", tmp_path / "late").stdout


@needs("ddsperf")
def test_a_system_without_multicast_keeps_its_first_ports_free(tmp_path, run):
    unicast = "<General><AllowMulticast>false</AllowMulticast></General><Discovery><SPDPInterval>1s</SPDPInterval>"
    unicast += '<ParticipantIndex>auto</ParticipantIndex><Peers><Peer address="{}"/></Peers></Discovery>'
    with two_hosts() as (robot, _):
        robot.start("env", f"CYCLONEDDS_URI={unicast.format(robot.address)}", "ddsperf", "pub", "10Hz")
        report = asked(robot, tmp_path / "late")
    assert "DDSPerfRDataKS" in [topic.name for topic in report.topics]
    ours = run("packets", tmp_path / "late", "-Y", "rtps.vendorId == 0", "-T", "fields", "-e", "udp.srcport").stdout
    assert set(ours.split()) == {"7648"}


@needs_cyclone
def test_echo_holds_samples_back_until_their_type_has_come():
    with two_hosts() as hosts:
        hosts[0].start("env", OFTEN, *CYCLONE, "writer")
        wait_for("ready", hosts[1].start("env", OFTEN, *CYCLONE, "reader").stdout)
        echo = hosts[1].sniff("echo", "-i", "any", "--ask", "--topic", "Readings", "--format", "json")
        samples = [json.loads(echo.stdout.readline()) for _ in range(60)]  # they come while the capture goes on
    assert [sample["value"]["number"] for sample in samples] == [samples[0]["sn"] - 1 + n for n in range(60)]
    assert samples[0]["frame"] < 10


@needs_cyclone
def test_a_cyclone_program_s_own_type_is_decoded_with_no_idl(tmp_path, run):
    with two_hosts() as hosts:
        hosts[0].start("env", OFTEN, *CYCLONE, "writer")
        wait_for("ready", hosts[1].start("env", OFTEN, *CYCLONE, "reader").stdout)
        report = asked(hosts[1], tmp_path / "late")
    assert (len(report.participants), report.findings) == (2, [])
    samples = [json.loads(line) for line in run("echo", tmp_path / "late", "--format", "json").stdout.splitlines()]
    assert len(samples) > 20
    assert all(
        sample["value"] == {"number": sample["sn"] - 1, "crop": "barley", "place": {"row": 3}} for sample in samples
    )


@needs("tcpreplay")
@pytest.mark.parametrize(("name", "cause"), [("secured", "DDS Security"), ("no-discovery-server", "Discovery Server")])
def test_those_who_cannot_answer_are_named_and_not_greeted(name, cause):
    with two_hosts() as hosts:
        sniffer = hosts[0].sniff("analyze", "-i", "eth0", "--ask", "-c", 3, "--format", "json")
        hosts[1].run("tcpreplay", "-i", "eth0", "--topspeed", path_of(name), check=True)
        output, errors = sniffer.communicate()
    assert any(cause in note for note in json.loads(output)["capture"]["notes"]) and "Joining" not in errors


@needs_cyclone
def test_it_asks_within_the_private_network_of_run():
    with two_hosts() as (host, _):
        programs = " & ".join(f"{CYCLONE[0]} {CYCLONE[1]} {role}" for role in ("writer", "reader"))
        sniffer = host.sniff("types", "--run", programs, "--ask")
        wait_for("Left domain 7", sniffer.stderr)
        sniffer.terminate()
        assert "string crop;" in sniffer.stdout.read()
        assert host.run("cat", "/sys/class/net/lo/statistics/tx_packets").stdout == "0\n"


def test_nothing_is_sent_where_no_one_is_heard():
    with two_hosts() as (host, _):
        assert "heard no participant" in host.run(*RTPSLENS, "analyze", "-i", "any", "--ask", "--duration", 1).stdout
        assert {line.split()[10] for line in host.run("cat", "/proc/net/dev").stdout.splitlines()[2:]} == {"0"}


@needs_cyclone
def test_each_cyclone_process_gives_its_nodes_and_its_static_transforms(tmp_path):
    program = (
        "import sys, time; from tf_node import *; own = DomainParticipant(); announce_nodes(own, sys.argv[1:], 24);"
        "writer = DataWriter(own, Topic(own, 'rt/tf_static', Edges), qos_of({'durable': True, 'depth': 1}));"
        "writer.write(edges([['base', sys.argv[1]]])); print('ready', flush=True); time.sleep(600)"
    )
    names, tools = ["arm", "camera", "lidar"], Path(__file__).parents[2] / "tools" / "record"
    with two_hosts() as (host, _):
        for name in names:
            node = host.start("env", OFTEN, f"PYTHONPATH={tools}", sys.executable, "-c", program, name)
            wait_for("ready", node.stdout)
        report = asked(host, tmp_path / "late")
    assert sorted(node.name for node in report.nodes) == [f"/{name}" for name in names]
    assert sorted(edge.child for edge in report.transforms) == names


@needs_ros
@pytest.mark.parametrize("is_on_robot", [True, False])
def test_a_discovery_server_tells_of_its_running_clients(tmp_path, run, is_on_robot):
    with two_hosts() as (robot, laptop):
        server = robot.start_apart(*discovery_server(robot.address))
        client = ["env", f"ROS_DISCOVERY_SERVER={robot.address}:11811"]
        talker = robot.start_apart(*client, *ros_nodes("talker"))
        wait_for("ready", laptop.start_apart(*client, *ros_nodes("listener")).stdout)
        report = asked(robot if is_on_robot else laptop, tmp_path / "late")
        assert (server.poll(), talker.poll()) == (None, None)
    assert sorted(node.name for node in report.nodes) == ["/listener", "/talker"]
    assert (report.findings, report.capture.notes) == ([], [])
    assert "float64_value" in run("types", tmp_path / "late", "/own_type").stdout
