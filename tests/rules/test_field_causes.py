"""The causes that ROS 2 users report: what each finding says, and the look-alikes that must not get it."""

import pytest

from recordings import analyzed, found, frames_of, pcap, report_of
from ros_messages import CDR, graph, time
from rtpslens.capture import pcapng
from rtpslens.capture.host_facts import InterfaceFact, LimitsFact, comment_of
from simulation import Network

WRITER, READER = 0x103, 0x104
STRING = "std_msgs::msg::dds_::String_"


def rules_of(report):
    return {finding.rule for finding in report.findings} - {"shm-unverified", "capture-loss"}


@pytest.mark.parametrize(
    ("name", "rule", "severity", "words"),
    [
        ("native-names", "ros-name-mangling", "warning", ["`rt/chatter`", f"`{STRING}`"]),
        ("sim-time-without-clock", "no-clock", "warning", ["/cmd_vel", "use_sim_time:=false"]),
        ("clock-bridge-silent", "no-clock", "warning", ["/bridge sends nothing"]),
        ("two-clocks", "clock-conflict", "warning", ["150 ms"]),
        ("two-action-servers", "duplicate-server", "warning", ["/docking and /docking_old", "/dock."]),
        ("two-service-servers", "duplicate-server", "warning", ["/reset"]),
        ("slow-link-blocks-publisher", "link-saturated", "warning", ["passes 2.92 Mbit/s", "4.1 Hz"]),
        ("slow-link-drops-samples", "link-saturated", "warning", ["is offered 7.2", "Still possible: other traffic"]),
        ("slow-link-late-capture", "link-saturated", "warning", ["passes 2.8"]),
        (
            "second-reader-slows-topic",
            "needless-multicast",
            "warning",
            ["fills the host's link", "AllowMulticast spdp"],
        ),
        ("dead-address-blocks-writer", "dead-locator-blocks", "warning", ["192.168.48.20", "interfaceWhiteList"]),
        ("dead-address-small-samples", "unreachable-locator", "warning", []),
        ("reassembly-memory-full", "reassembly-full", "warning", ["10.223.9.47", "ipfrag_time=3"]),
        ("started-before-network", "started-offline", "warning", ["Restart"]),
        ("static-transforms-overwritten", "latched-history-short", "info", ["6 messages and keeps 1", "not certain"]),
        ("static-transforms-replaced", "latched-history-short", "warning", ["link0, link1 and link2"]),
        ("tool-not-super-client", "not-super-client", "warning", ["ROS_SUPER_CLIENT", "ros2 daemon stop"]),
        ("lifecycle-only-configured", "lifecycle-inactive", "warning", ["run `ros2 lifecycle set /lidar activate`"]),
        ("lifecycle-unmanaged", "lifecycle-inactive", "info", ["set /lidar configure"]),
        ("executor-blocked", "topic-stopped", "warning", ["All its outputs", "blocks the executor"]),
    ],
)
def test_the_cause_is_the_only_finding_and_has_its_advice(name, rule, severity, words):
    report = report_of(f"field/{name}")
    finding = found(report, rule)[0]
    text = " ".join((finding.message, *finding.details, finding.fix))
    assert (rules_of(report), finding.severity) == ({rule}, severity)
    assert [word for word in words if word not in text] == []


@pytest.mark.parametrize(
    "name", ["fast-link", "one-clock", "clock-bridge", "super-client", "lifecycle", "one-server", "static-transforms"]
)
def test_the_same_system_with_the_fix_has_no_finding(name):
    assert rules_of(report_of(f"field/{name}-working")) == set()


def test_a_receiver_that_gives_fragments_up_early_is_not_said_to_be_full():
    assert "reassembly-full" not in rules_of(report_of("field/reassembly-memory-tuned"))


@pytest.mark.parametrize(("limit", "is_full"), [(256 << 10, True), (128 << 20, False)])
def test_the_limit_that_the_receiver_has_recorded_counts(limit, is_full):
    frames = frames_of("field/reassembly-memory-full")
    start = int(frames[0].time * 1e9)
    facts = [
        InterfaceFact("eth0", True, 1500, True, ("10.223.9.47/24",), time=start),
        LimitsFact({"net.ipv4.ipfrag_high_thresh": limit}, time=start),
    ]
    blocks = [pcapng.section(), pcapng.interface(276), pcapng.statistics(0, start, None, list(map(comment_of, facts)))]
    blocks += [pcapng.packet(0, int(frame.time * 1e9), frame.data) for frame in frames]
    messages = [finding.message for finding in found(analyzed(b"".join(blocks)), "reassembly-full")]
    assert ["its limit of 262 kB" in message for message in messages] == [True] * is_full


def test_a_short_loss_of_fragments_does_not_fill_the_receiver():
    frames = frames_of("field/reassembly-memory-full")
    rules = rules_of(analyzed(pcap(frames[:2500] + frames[5500:], link=276)))
    assert "ip-fragmentation" in rules and "reassembly-full" not in rules


def two_hosts(seconds=12):
    network = Network()
    return network, *(network.participant(f"10.0.0.{number}").live(0, seconds) for number in (1, 2))


def flow(sender, receiver, topic, times, key=1, delay=lambda at: 0, payload=lambda at: CDR + b"data"):
    sender.endpoint(0.1, key << 8 | 3, topic, to=receiver, reliable=False)
    receiver.endpoint(0.1, key << 8 | 4, topic, to=sender, reliable=False)
    for sn, at in enumerate(times, 1):
        sender.send(at + delay(at), sender.data(key << 8 | 3, sn, payload(at)), to=receiver, user=True, stamp=at)


def tenths(start, end):
    return [step / 10 for step in range(round(start * 10), round(end * 10))]


@pytest.mark.parametrize(
    ("delay", "is_full"),
    [
        pytest.param(lambda at: min(max(at - 3, 0) / 2, 0.5), True, id="a queue that builds up"),
        pytest.param(lambda at: 0.5, False, id="a long link"),
        pytest.param(lambda at: 0.5 * (at > 3), False, id="a clock that is set back"),
        pytest.param(lambda at: at * 0.02, False, id="a clock that is slewed"),
        pytest.param(lambda at: max(0.3 - abs(at - 4) / 2, 0), False, id="a burst that clears"),
    ],
)
def test_only_a_delay_that_builds_up_and_stays_is_a_full_link(delay, is_full):
    network, a, b = two_hosts()
    flow(a, b, "t", tenths(1, 11), delay=delay)
    assert bool(found(network.report(), "link-saturated")) == is_full


@pytest.mark.parametrize(("second", "conflicts"), [(tenths(3, 11), True), (tenths(6, 11), False), ([], False)])
def test_clocks_conflict_only_while_both_are_sent(second, conflicts):
    network, a, b = two_hosts()
    flow(a, b, "rt/clock", tenths(1, 6), payload=lambda at: CDR + time(at))
    flow(a, b, "rt/clock", second, key=2, payload=lambda at: CDR + time(at + 50))
    assert bool(found(network.report(), "clock-conflict")) == conflicts


@pytest.mark.parametrize(
    ("topic", "type_name", "severities"),
    [
        ("/chatter", "String", ["warning"]),
        ("rt//chatter", STRING, ["warning"]),
        ("chatter", "fleet::Chat", ["info"]),
        ("talk", STRING, []),
    ],
)
def test_a_plain_topic_is_meant_for_ros_only_if_its_name_and_type_say_so(topic, type_name, severities):
    network, a, b = two_hosts()
    for participant, peer, entity, options in (
        (a, b, WRITER, (topic, type_name)),
        (b, a, READER, ("rt/chatter", STRING)),
    ):
        participant.endpoint(0.1, entity, options[0], to=peer, type_name=options[1])
        participant.endpoint(0.2, entity ^ 0x307, "other", to=peer)
    assert [finding.severity for finding in found(network.report(), "ros-name-mangling")] == severities


def test_a_node_whose_input_stopped_first_is_not_said_to_hang():
    network, a, b = two_hosts()
    for participant, peer, name, entities in (
        (a, b, "/lidar", [0x103, 0x204, 0x304]),
        (b, a, "/map", [0x104, 0x203, 0x303]),
    ):
        participant.endpoint(0.05, 0x903, "ros_discovery_info", to=peer)
        participant.endpoint(0.05, 0xA03, "rt/rosout", to=peer)
        participant.send(0.2, participant.data(0x903, 1, graph(participant.prefix, [(name, entities)])), user=True)
    flow(a, b, "rt/scan", tenths(1, 5))
    flow(b, a, "rt/pose", [at + 0.02 for at in tenths(1, 5)], key=2)
    flow(b, a, "rt/grid", [at + 0.03 for at in tenths(1, 5)], key=3)
    findings = {finding.message.split()[0]: finding for finding in found(network.report(), "topic-stopped")}
    assert findings["/map"].fix.startswith("Look at /lidar first")
    assert "Look at /map" not in findings["/lidar"].fix
