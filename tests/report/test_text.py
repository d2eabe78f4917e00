"""The text report, and the view model that it shares with the page and the inspector."""

import io
import json
import re
import sys

import pytest
from msgspec.structs import replace
from rich.console import Console

import rtpslens
from namespaces import needs, two_hosts
from recordings import CAPTURES, path_of, pcap, report_of
from rtpslens.report.ros_records import Log, Transform
from rtpslens.report.text import print_report
from rtpslens.report.view import phrases, timeline
from rtpslens.report.view.index import ReportIndex
from rtpslens.report.view.transforms import frame_tree
from rtpslens.wire import Pid
from simulation import Network, fast_prefix


def ros2(name):
    return CAPTURES / "ros2" / f"{name}.pcap.zst"


def printed(report, width=120):
    console = Console(file=io.StringIO(), width=width)
    print_report(console, report)
    return console.file.getvalue()


def line_of(text, start):
    return next(line for line in text.splitlines() if line.startswith(start))


@pytest.mark.parametrize("width", [80, 120])
def test_the_first_screen_names_every_node_and_no_stock_endpoint(width):
    text = printed(rtpslens.analyze(ros2("onehost-kilted")), width)
    nodes = json.loads((CAPTURES / "ros2" / "onehost-kilted.truth.json").read_text())["nodes"]
    assert len(nodes) == 13 and "13 nodes in 6 processes on 1 host" in text
    assert {node if isinstance(node, str) else node["name"] for node in nodes} <= set(text.split())
    assert not re.search("rq/|rr/|get_parameters|rosout|_action", text)
    assert len(text.splitlines()) <= 40 and max(map(len, text.splitlines())) <= width


def test_hundreds_of_nodes_still_fit_one_screen():
    network = Network()
    for number in range(300):
        address = f"10.0.{number // 10}.1"
        node = network.participant(address, prefix=fast_prefix(address, 1000 + number), index=number % 10).live(0, 1)
        node.endpoint(0.5, 0x104, f"rq/robot{number // 10}/node{number}/get_parametersRequest")
        node.endpoint(0.5, 0x203, f"rr/robot{number // 10}/node{number}/get_parametersReply")
        node.endpoint(0.5, 0x303, f"rt/out{number}")
    text = printed(network.report())
    assert "300 nodes in 300 processes on 30 hosts" in text and "10 nodes, in /robot0/" in text
    assert len(text.splitlines()) <= 40


def test_a_service_shows_who_calls_whom_and_how_that_ends(run):
    text = run("analyze", ros2("service-never")).stdout
    assert line_of(text, "/robot1/reset_odom").split()[1:] == ["/mission", "/robot1/base", "2", "unanswered", "failed"]
    assert re.match(r"warning  service-unanswered  since 3\.5 s  frames", text.splitlines()[3])
    text = run("analyze", ros2("service-never"), "--topic", "/robot1/navigate").stdout
    assert re.search("/mission → /robot1/navigator: succeeded after 1.0. s, with . feedback messages", text)


def test_a_node_reads_like_ros2_node_info(run):
    text = run("analyze", ros2("service-never"), "--node", "/robot1/base").stdout
    assert "  Subscribers:\n    /robot1/cmd_vel: geometry_msgs/msg/Twist\n  Publishers:\n    /robot1/odom: " in text
    assert "  Service Servers:\n    /robot1/reset_odom: std_srvs/srv/Trigger\n" in text
    assert text.count("Subscribers:") == 1
    assert line_of(text, "/robot1/cmd_vel").split()[1:3] == ["/robot1/navigator", "/robot1/base"]


def test_a_log_line_stands_beside_the_finding_of_its_time():
    report = rtpslens.analyze(ros2("service-never"))
    finding = report.findings[0]
    near = Log(finding.start, finding.start, "error", "/robot1/base", "motor stalled", 1, finding.subjects[0][:24], 9)
    other = replace(near, time=0, last_time=0, text="early", participant="0" * 24)
    text = printed(replace(report, logs=[near, other]))
    assert text.index("motor stalled") < text.index("Fix: ") < text.index("early")
    assert text.count("motor stalled") == 1


def test_the_timeline_shows_a_pause_and_a_new_pace_where_they_happened(run):
    text = run("analyze", ros2("rate-drop-gap")).stdout
    axis, odom, scan = (line_of(text, start) for start in ("timeline", "/robot1/odom", "/robot1/scan"))
    zero, five = axis.index("|0 s"), axis.index("|5 s")
    assert (odom.index("·") - zero) / (five - zero) * 5 == pytest.approx(4.8, abs=0.5)
    assert odom.endswith("paused from 4.8 s to 7.9 s") and scan.endswith("went from 10.0 Hz to 2.0 Hz")
    assert scan[zero + 3] > scan[five + 10]  # a taller block


def test_a_restart_ends_the_silence_of_the_process_that_it_replaces(run):
    text = run("analyze", ros2("kill9-respawn")).stdout
    assert "4 nodes in 3 processes" in text
    assert re.search("━x·*━━━+.*silent from 5.7 s to 6.9 s; restarted", text)
    assert re.search("▇.?·+.*▇▇▇.*stopped from 5.. s to ", line_of(text, "/robot1/odom"))


def test_a_topics_trouble_ends_when_the_restarted_writer_takes_over():
    tracks = timeline.topic_tracks(ReportIndex(rtpslens.analyze(ros2("kill9-respawn"))))
    [mark] = next(track.troubles for track in tracks if track.name == "/robot1/scan")
    assert (mark.kind, round(mark.start), round(mark.end)) == ("degraded", 6, 10)


def test_a_topic_starts_with_its_type_and_the_qos_of_each_side(run):
    lines = run("analyze", ros2("latched-missed"), "--topic", "/map").stdout.splitlines()
    assert lines[3].split() == ["/map", "nav_msgs/msg/OccupancyGrid"]
    assert re.match(r"  Publishers: +/map_server  reliable, transient_local", lines[4])
    assert re.match(r"  Subscribers: +/robot1/navigator  reliable, volatile", lines[5])
    text = run("analyze", path_of("qos-mismatch"), "--topic", "/topic_7").stdout
    assert len({line_of(text, side).split("  ")[-1] for side in ("  Writers:", "  Readers:")}) == 2  # their types
    assert "Subscribers: none in the capture" in run("analyze", ros2("wrong-namespace"), "--topic", "/scan").stdout


def test_a_prefix_stands_only_beside_a_name_that_is_not_unique(run):
    label = r"/robot1/base \+1 \([0-9a-f]{24}\)"
    assert "/robot1/base +1 on 10.1.135.10 has sent nothing" in run("analyze", ros2("kill9")).stdout
    assert not re.search("[0-9a-f]{24}", run("analyze", ros2("kill9"), "--topic", "/robot1/scan").stdout)
    for options in (["-v"], ["--format", "json"]):
        assert re.search(label, run("analyze", ros2("kill9"), *options).stdout)
    assert re.search(label, run("analyze", ros2("kill9-respawn")).stdout)  # two processes have had that name


def test_ros_discovery_info_is_neither_counted_nor_listed_until_it_is_asked_for(run):
    text = run("analyze", ros2("kill9")).stdout
    assert text.splitlines()[1] == "1 warning; 3 topics stopped" and "ros_discovery_info" not in text
    assert "delivery: stopped" in run("analyze", ros2("kill9"), "--topic", "ros_discovery_info").stdout
    assert "That stops ROS 2's list of nodes." in rtpslens.analyze(ros2("own-firewall-kilted")).findings[0].message


@pytest.mark.parametrize("width", [80, 120])
def test_no_line_is_cut_off(width):
    for capture, ending in (
        (ros2("service-never"), "Whether their data arrives is unknown."),
        (ros2("kill9-respawn"), "restarted, pid 24016 at 6.9 s"),
    ):
        text = printed(rtpslens.analyze(capture), width)
        assert ending in " ".join(text.split())
        assert not re.search("…$", text, re.MULTILINE)


@pytest.mark.parametrize("options", [[], ["-o", "-"], ["--topic", "/nowhere"]])
def test_a_note_is_printed_once(run, options):
    result = run("analyze", ros2("kill9"), "--topic", "/nowhere", *options)
    assert (result.stdout + result.stderr).count("no topic /nowhere") == 1


@needs()
def test_what_a_live_capture_has_said_is_not_said_again():
    with two_hosts() as (listener, _):
        command = [sys.executable, "-m", "rtpslens", "analyze", "--run", "false", "--format", "json"]
        result = listener.run(*command)
    assert result.stderr.count("exited with status 1") == result.stdout.count("exited with status 1") == 1


def test_a_frozen_participants_bar_shows_its_silence(run):
    assert re.search(r"\.00000000  ━+·+", run("analyze", path_of("frozen-reader")).stdout)


def test_a_plain_dds_system_keeps_its_tree_and_has_no_timeline(run):
    text = run("analyze", path_of("id-reuse")).stdout
    assert "├─ worker     id 4, reuse 1  010f5ccb.545a4206.04000100     ━━━╸" in text
    assert "timeline" not in text


def test_the_verdict_counts_topics_in_trouble_even_without_a_finding():
    report = replace(rtpslens.analyze(CAPTURES / "dds" / "link-bad.pcap.zst"), findings=[])
    assert printed(report).splitlines()[1] == "1 topic degraded"
    assert line_of(printed(report), "Tracks").endswith(" 1.52 s")  # how long its samples were held up


def test_a_topics_walk_says_where_it_stops_and_what_each_frame_proves(run):
    text = run("analyze", path_of("qos-mismatch"), "--topic", "/topic_0").stdout
    assert re.search(r"\n  discovery: ok.*\n  match: failed", text, re.DOTALL)
    assert re.search(r"frame \d+: announces the writer of /topic_0", text)


def test_verbose_shows_policies_filters_and_bandwidth(run):
    network = Network()
    a, b = (network.participant(address).live(0, 2) for address in ("10.0.0.1", "10.0.0.2"))
    policies = [(Pid.DEADLINE, 0.5), (Pid.LIVELINESS, {"kind": 2, "lease_duration": 3}), (Pid.OWNERSHIP, 1)]
    a.endpoint(0.1, 0x103, "t", to=b, extra=[*policies, (Pid.OWNERSHIP_STRENGTH, 7)])
    chosen = {"filtered_topic": "f", "related_topic": "t", "filter_class": "DDSSQL", "arguments": []}
    b.endpoint(
        0.1, 0x104, "t", to=a, extra=[*policies, (Pid.CONTENT_FILTER_PROPERTY, chosen | {"expression": "x > 42"})]
    )
    text = run("analyze", "-v", "-", stdin=pcap(network.capture())).stdout
    assert "deadline 0.5 s, liveliness manual_by_topic 3 s, exclusive ownership of strength 7" in text
    assert "filter x > …" in text
    assert line_of(text, "sent by").split() == ["sent", "by", "discovery", "other"]


def test_reuse_restart_and_expiry_share_lanes():
    network = Network()
    for counter in range(3):
        worker = network.participant("10.0.0.1", name="worker", prefix=fast_prefix("10.0.0.1", 7, 4, counter))
        worker.live(counter * 3, counter * 3 + 1).dispose(counter * 3 + 2)
    network.participant("10.0.0.2", name="driver", index=0, lease=3).live(0, 5)
    network.participant("10.0.0.2", name="driver", index=0, lease=3).live(10, 20)
    tracks = [track for group in timeline.participant_tracks(ReportIndex(network.report())).values() for track in group]
    assert {track.name: [(bar.origin, bar.state, bar.start, bar.expiry) for bar in track.bars] for track in tracks} == {
        "worker": [("first", "disposed", 0, None), ("reuse", "disposed", 3, None), ("reuse", "disposed", 6, None)],
        "driver": [("first", "expired", 0, 8), ("restart", "alive", 10, None)],
    }


def test_records_of_one_name_are_told_apart():
    index = ReportIndex(report_of("id-reuse"))
    names = [index.distinct_name(ref) for ref in index.every("participant")]
    assert len(set(names)) == len(names) and {"observer", "worker (id 4, reuse 2)"} <= set(names)


def test_a_tf_tree_with_a_circle_lists_each_edge_once():
    edges = [("map", "odom"), ("odom", "base"), ("a", "b"), ("b", "a")]
    transforms = [Transform(parent, child, "rt/tf", 0, [], False, 1, None, 0, 0) for parent, child in edges]
    outline = [(frame.depth, frame.name) for frame in frame_tree(transforms)]
    assert outline == [(0, "map"), (1, "odom"), (2, "base"), (0, "a"), (1, "b"), (2, "a")]


@pytest.mark.parametrize(
    ("length", "times"), [(0, []), (0.3, [0, 0.1, 0.2]), (14.3, [0, 5, 10]), (7200, [0, 2000, 4000, 6000])]
)
def test_an_axis_has_round_times(length, times):
    assert phrases.round_times(length, 4) == pytest.approx(times)
