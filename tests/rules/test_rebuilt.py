"""Public bug reports that were rebuilt with real programs, and sniffed with `analyze -i any --ask -w`."""

import pytest

from recordings import alarms, found, path_of, report_of
from rtpslens import analyze, rules
from rtpslens.api import Analysis, sources_of


def test_a_result_that_is_not_sent_after_its_goal_has_ended():
    """The server ends a goal after 9 s, and drops the request for its result. The client got no result."""
    report = report_of("rebuilt/result-never-sent")
    (finding,) = found(report, "service-unanswered")
    assert "the result of a goal" in finding.message
    assert round(finding.start) == 11  # when the goal ended, and not when the client asked
    assert [service.status for service in report.services if service.name == "/fibonacci"] == ["failed"]


def test_a_host_with_only_commands_hears_nobody():
    """`ros2 topic echo` and the daemon run on a PC. The access point drops the multicast of the robot."""
    (finding,) = found(report_of("rebuilt/only-commands"), "nobody-heard")
    assert "multicast does not pass" in finding.fix


def test_a_host_whose_nodes_have_work_of_their_own_misses_nobody():
    assert found(report_of("one-host/healthy"), "nobody-heard") == []


def test_an_idle_process_that_ends_with_the_capture_is_no_alarm():
    """A Cyclone process announces itself every 8 s. It exits with no disposal, a second before the capture ends."""
    assert alarms(report_of("rebuilt/ends-with-the-capture")) == []


def test_a_slow_service_is_named_and_a_quick_one_is_not():
    (finding,) = found(report_of("situations/client-waits-for-reply"), "service-slow")
    assert (finding.severity, len(finding.frames)) == ("info", 2)
    assert found(report_of("one-host/healthy"), "service-slow") == []


def test_a_missing_route_to_a_computer_behind_the_robot():
    """A PC lacks its route through the robot's Pi. /odom still arrives, and /cmd_vel and /tf_static do not."""
    report = report_of("rebuilt/route-missing")
    (finding,) = found(report, "wrong-route")
    assert alarms(report) == ["wrong-route"]
    assert "ip route replace 192.168.186.2 via 10.99.0.2" in finding.fix


def test_answers_that_only_leave_the_capturing_host_do_not_prove_the_way_back():
    others = [rule for name, rule in rules.all_rules().items() if name != "wrong-route"]
    system = Analysis(sources_of([path_of("rebuilt/route-missing")])).run().system()
    (finding,) = (each for _, each in rules.judge(system, others) if "/tf_static" in each.message)
    (possible,) = (line for line in finding.details if line.startswith("Still possible"))
    assert "do not get back" in possible
    assert not any("packets reach the other" in line for line in finding.details)


def test_a_route_through_a_gateway_that_is_not_there():
    """The same PC's route names an unused address."""
    report = report_of("rebuilt/gateway-dead")
    (finding,) = found(report, "wrong-route")
    assert alarms(report) == ["wrong-route"]
    assert "10.99.0.77, which answers no ARP" in finding.message


def test_a_detour_that_works_is_no_wrong_route():
    """The same PC sends by its access point, which has the route through the Pi. Every sample arrives."""
    assert found(report_of("rebuilt/route-by-a-detour"), "wrong-route") == []


def test_a_callback_that_waits_for_its_own_call():
    """The callback of /capture_images calls a camera's service, with one thread and then with a group of its own."""
    (finding,) = found(report_of("rebuilt/nested-call"), "service-unanswered")
    assert "it called /camera_1/get_image itself" in finding.message
    assert "callback group of its own" in finding.fix
    assert alarms(report_of("rebuilt/nested-call-in-own-group")) == []


def test_a_cable_that_is_pulled_before_any_announcement():
    """A Cyclone talker and listener share a host, whose cable is pulled after 2 s. Kept to loopback, they go on."""
    assert alarms(report_of("rebuilt/unplugged-early")) == ["interface-lost"]
    assert alarms(report_of("rebuilt/unplugged-on-loopback")) == []


def test_our_own_capture_knows_the_addresses_of_its_host():
    """Its frames have no mark for their direction, as those of `tcpdump -i any` have."""
    system = Analysis(sources_of([path_of("rebuilt/route-missing")])).run().system()
    assert system.links.local_addresses == {"10.99.0.3"}


def test_a_capture_from_each_end_still_shows_the_wrong_interface():
    """A Cyclone reader uses a spare interface of its host, and then the right one. Both hosts are sniffed."""
    wrong, right = (
        [path_of(f"rebuilt/{x}-interface-{end}") for end in ("reader", "writer")] for x in ("wrong", "right")
    )
    for paths in (wrong, wrong[::-1]):
        report = analyze(paths)
        (finding,) = found(report, "wrong-interface")
        assert alarms(report) == ["wrong-interface"]
        assert "with 10.99.0.1" in finding.fix
    assert alarms(analyze(right)) == []


def test_a_client_behind_a_nat_whose_discovery_server_runs():
    """The server's host has no route to the address that the client announces."""
    report = report_of("rebuilt/server-client-behind-nat")
    (finding,) = found(report, "unreachable-locator")
    assert alarms(report) == ["unreachable-locator"]
    assert "announces 10.77.0.2, but its packets arrive from 10.99.0.2" in finding.message
    assert found(report_of("discovery-server"), "unreachable-locator") == []


def test_the_client_alone_cannot_tell_whether_its_discovery_server_runs():
    (finding,) = found(report_of("rebuilt/server-client-behind-nat-inside"), "discovery-server-silent")
    assert "If the server runs" in finding.fix


def test_a_client_that_comes_after_its_server_has_left():
    """The server exits after its first call, and a second client waits. In the other run, the server stays."""
    (finding,) = found(report_of("rebuilt/server-left"), "service-no-server")
    assert "The server /name_0 left at 3.5 s" in finding.message
    assert found(report_of("rebuilt/server-stays"), "service-no-server") == []
    for name, status in (("server-left", "no server"), ("server-stays", "ok")):
        assert [each.status for each in report_of(f"rebuilt/{name}").services if not each.is_stock] == [status]


@pytest.mark.parametrize(("name", "outcome"), [("rebuilt/route-missing", "unknown"), ("discovery-server", "proved")])
def test_a_match_through_a_discovery_server_does_not_prove_that_the_clients_reach_each_other(name, outcome):
    carrying = [topic for topic in report_of(name).topics if topic.samples and topic.name != "ros_discovery_info"]
    assert {path.stages["reach"] for topic in carrying for path in topic.paths} == {outcome}


def test_a_writer_that_sends_only_on_request_is_not_taken_for_a_lossy_link():
    """A Fast DDS writer has `fastdds.push_mode` off, and sends a HEARTBEAT once a second."""
    (finding,) = report_of("rebuilt/writer-in-pull-mode").findings
    assert (finding.rule, finding.severity) == ("sent-on-request", "warning")
    assert "fastdds.push_mode" in finding.fix


def test_the_same_nodes_on_two_hosts_are_one_finding_that_advises_two_domains():
    """Two people run the same four nodes on one network."""
    report = report_of("rebuilt/same-system-on-two-hosts")
    (finding,) = found(report, "duplicate-node-name")
    assert "ROS_DOMAIN_ID" in finding.fix
    assert len(finding.subjects) == 8


def test_one_capturing_host_s_address_is_not_taken_for_an_interface_of_the_other():
    """A router passes no multicast. One listener is behind it, and another beside the talker."""
    report = analyze(path_of("rebuilt/behind-a-router"), path_of("rebuilt/behind-a-router-seen-by-talker"))
    assert alarms(report) == ["multicast-blocked"]


def test_a_topic_fails_between_captures_that_share_no_packet():
    """The talker runs in a container on a bridge, and each side is captured."""
    captures = path_of("rebuilt/container-bridge"), path_of("rebuilt/container-bridge-seen-by-container")
    (topic,) = analyze(*captures, topic="/chatter").topics
    assert [(step.stage, step.status) for step in topic.steps] == [("discovery", "failed")]


def test_another_host_s_wrong_clock_is_shown_for_one_topic_too():
    """The base, which publishes the transforms, is two weeks ahead of the lidar's host."""
    assert found(analyze(path_of("rebuilt/base-clock-ahead"), topic="/scan"), "clock-skew")


def test_a_bridge_that_hears_itself_is_a_loop():
    """It publishes each sample of /chatter on /chatter again. A command has published one."""
    (finding,) = found(report_of("rebuilt/bridge-hears-itself"), "topic-loop")
    assert finding.message.startswith("/my_bridge_2")


def test_two_cameras_in_turn_are_no_conflict_and_one_period_is_no_queue():
    assert not {f.rule for f in report_of("situations/camera-takes-over").findings} & {"topic-shared", "stale-stamps"}


def test_a_map_whose_bursts_overflow_a_socket_is_not_ok():
    """A best-effort reader took 1 of 12 maps of 4 MB. The socket gets more small datagrams than it drops."""
    report = report_of("rebuilt/map-overflows-socket")
    assert alarms(report) == ["receive-buffer-full"]
    assert [topic.status for topic in report.topics if topic.ros_name == "/map"] == ["degraded"]


def test_a_plain_client_with_no_topic_of_its_own_is_told_that_it_cannot_list_any():
    """It calls `get_topic_names_and_types`, beside a talker and a daemon that is a super client."""
    report = report_of("rebuilt/plain-client-lists-topics")
    (finding,) = report.findings
    assert (finding.rule, finding.severity) == ("not-super-client", "info")
    assert finding.message.startswith("/topic_checker")
    assert report.fast_dds_verdicts == []


def test_a_host_s_nodes_that_ignore_the_bridge_of_its_own_container_use_the_wrong_interface():
    """Cyclone DDS has picked the laptop's Wi-Fi."""
    report = report_of("rebuilt/host-ignores-its-container")
    assert alarms(report) == ["wrong-interface"]
    assert "also use the interface with 172.18.0.1" in report.findings[0].fix


def test_readers_with_the_default_history_are_named_when_writers_send_in_step():
    """Three writers answer one tick. The two readers took 181 and 187 of 534 samples. The tick has one writer."""
    (finding,) = found(report_of("rebuilt/writers-in-step"), "reader-keeps-one")
    assert finding.message.startswith("The reader of object")


def test_a_bridge_that_subscribes_to_nothing_is_named_beside_the_unread_topic():
    """It would subscribe to /chatter only if its other side had a subscriber."""
    (finding,) = report_of("rebuilt/bridge-without-subscriber").findings
    assert finding.message.startswith("/ros_bridge subscribes to no topic, and nobody else subscribes to /chatter.")


def test_only_the_slow_transform_of_a_tree_is_named():
    """`target` is sent once a second, and the others at over 90 Hz. Most look-ups at the present time failed."""
    (finding,) = found(report_of("rebuilt/slow-transform"), "tf-slow")
    assert "from `earth` to `target` only every 1 s" in finding.message


def test_a_link_that_holds_some_packets_up_is_named():
    """A relay holds a flow of 100 Hz for 40 to 60 ms now and then, and loses nothing."""
    (finding,) = found(report_of("rebuilt/link-holds-packets"), "uneven-delay")
    assert "/readings are held up on their way from 10.99.0.2" in finding.message


def test_a_flow_that_ceased_before_its_reader_came_is_named():
    """A talker wrote 5 samples, and was then taken out of its executor."""
    (finding,) = report_of("rebuilt/talker-left-its-executor").findings
    assert (finding.rule, finding.severity) == ("publisher-silent", "info")
    assert "had written 5 samples of /chatter before" in finding.message


def test_a_command_in_another_domain_is_shown_for_a_topic_that_only_its_own_node_reads():
    report = analyze(path_of("rebuilt/console-in-another-domain"), topic="/microROS/ping")
    assert alarms(report) == ["domain-mismatch"]


def test_a_process_that_cannot_list_the_interfaces_is_not_told_to_restart():
    """Its `getifaddrs` fails, as on Android 11. Its host's interface was up all along."""
    captures = path_of("rebuilt/cannot-list-interfaces"), path_of("rebuilt/cannot-list-interfaces-seen-by-phone")
    (finding,) = analyze(*captures).findings
    assert finding.rule == "started-offline"
    assert "a restart does not help" in finding.fix
    assert finding.effects == []  # its announcements went over loopback, so they were not lost in transit


def test_a_node_that_reads_only_transforms_must_be_spun_too():
    (finding,) = found(report_of("rebuilt/tf-listener-not-spun"), "node-not-spinning")
    assert "though /tf2_monitor_main in the same process does" in finding.message


def test_callbacks_of_some_tens_of_milliseconds_are_too_slow_for_100_hz():
    """The viewer took 382 of 2,992 transforms."""
    (finding,) = found(report_of("rebuilt/viewer-too-slow-for-tf"), "callbacks-slow")
    assert finding.message.startswith("/rviz")


def test_the_time_that_a_large_sample_takes_gives_the_speed_of_its_link():
    """Images of 922 kB cross a link of 100 Mbit/s, ten times a second. All arrive."""
    (finding,) = report_of("rebuilt/images-on-a-slow-cable").findings
    assert finding.rule == "slow-transfer"
    assert "70 ms" in finding.message
