"""ROS 2 Lyrical's buffer channels are one topic, in every command."""

import pytest

from recordings import path_of, pcap, report_of
from ros_messages import CDR, graph, with_string
from rtpslens.payload import standard
from simulation import Network

CAPTURE = str(path_of("ros2-cyclone/buffer-topic-imitation"))
CPU, GPU = "rt/image/_buf_cpu", "rt/image/_buf/010f0a0b0c0d0e0f0000000000000104"


def test_the_report_has_one_topic_with_one_writer_and_one_reader():
    (row,) = (row for row in report_of("ros2-cyclone/buffer-topic-imitation").topics if "image" in row.name)
    assert (row.name, row.status, row.samples, len(row.writers), len(row.readers)) == ("rt/image", "ok", 80, 1, 1)


def test_echo_filters_and_the_bag_have_its_samples(run, tmp_path):
    from rosbags.rosbag2 import Reader

    assert (
        len(run("echo", CAPTURE, "--topic", "/image", "--node", "/cam", "--format", "json").stdout.splitlines()) == 80
    )
    assert len(run("packets", CAPTURE, "-Y", 'ros.topic == "/image" && ros.msg.width >= 0').stdout.splitlines()) == 80
    run("export", CAPTURE, "-o", tmp_path / "run.mcap")
    with Reader(tmp_path / "run.mcap") as bag:
        assert {name: topic.msgcount for name, topic in bag.topics.items() if "image" in name} == {"/image": 80}


class Camera:
    """A process with two nodes, whose camera has a Lyrical subscription on another host."""

    def __init__(self):
        self.network = Network()
        self.robot = self.network.participant("10.0.0.1").live(0, 12)
        self.viewer = self.network.participant("10.0.0.2").live(0, 12)
        self.robot.endpoint(0.1, 0x903, "ros_discovery_info", to=self.viewer)
        nodes = graph(self.robot.prefix, [("/camera", [0x103]), ("/other", [])])
        self.robot.send(0.2, self.robot.data(0x903, 1, nodes), user=True)
        self.numbers = {}
        for key, topic in enumerate(("rt/image", CPU), 1):
            self.add(self.robot, self.viewer, key << 8 | 3, topic)
            self.add(self.viewer, self.robot, key << 8 | 4, topic)

    def add(self, owner, peer, entity, topic, reliable=False):
        owner.endpoint(0.3, entity, topic, to=peer, type_name="std_msgs::msg::dds_::String_", reliable=reliable)

    def publish(self, writer, start, end, to=None):
        for step in range(start * 10, end * 10):
            self.numbers[writer] = sn = self.numbers.get(writer, 0) + 1
            data = self.robot.data(writer, sn, CDR + with_string(b"", "abc"))
            self.robot.send(step / 10, data, to=to or self.viewer, user=True)

    def outcome(self):
        report = self.network.report()
        (row,) = (row for row in report.topics if "image" in row.name)
        assert {each.ros_node for each in report.endpoints if each.guid in row.writers} == {"/camera"}
        return row.status, row.rate and round(row.rate), [finding.rule for finding in report.findings]


@pytest.mark.parametrize("returns", [False, True])
def test_a_publisher_that_falls_back_to_the_plain_topic_has_not_stopped(returns):
    camera = Camera()
    camera.publish(0x203, 1, 4)
    camera.publish(0x103, 4, 8)
    camera.publish(0x203 if returns else 0x103, 8, 12)
    assert camera.outcome() == ("ok", 10, [])


def test_a_sample_on_two_channels_counts_once(run, tmp_path):
    camera = Camera()
    fast = camera.network.participant("10.0.0.3").live(0, 12)
    camera.add(fast, camera.robot, 0x104, "rt/image")
    camera.add(fast, camera.robot, 0x204, GPU)
    camera.add(camera.robot, fast, 0x303, GPU)
    camera.publish(0x203, 1, 12)
    camera.publish(0x303, 1, 12, to=fast)
    assert camera.outcome()[:2] == ("ok", 10)
    (tmp_path / "run.pcap").write_bytes(pcap(camera.network.capture()))
    assert len(run("echo", tmp_path / "run.pcap", "--topic", "/image", "--format", "json").stdout.splitlines()) == 110


def test_an_older_subscription_that_does_not_match_is_still_found():
    camera = Camera()
    camera.add(camera.viewer, camera.robot, 0x504, "rt/image", reliable=True)
    camera.publish(0x203, 1, 12)
    assert camera.outcome() == ("failed", 10, ["qos-incompatible"])


def test_lyricals_types_are_known_beside_those_that_it_dropped():
    assert {"nav_msgs/msg/Trajectory", "geometry_msgs/msg/Pose2D"} <= set(standard.all_names())
    assert standard.text_of("lifecycle_msgs/msg/TransitionEvent", "ros2_lyrical") != standard.text_of(
        "lifecycle_msgs/msg/TransitionEvent", "ros2_jazzy"
    )


def test_the_gate_meets_expectations_under_the_plain_name_and_records_no_channel(run, tmp_path):
    settings, baseline = tmp_path / "rtpslens.toml", tmp_path / "baseline.toml"
    settings.write_text('[expect]\ndelivered = ["/image"]\nmin-rate = { "/image" = 9 }\n')
    assert run("check", CAPTURE, "--config", settings, "--baseline", baseline, "--update").exit_code == 0
    assert run("check", CAPTURE, "--config", settings, "--baseline", baseline).exit_code == 0
    assert "rt/image" in baseline.read_text() and "_buf" not in baseline.read_text()
