"""Each rule where it must fire, and on a look-alike where it must stay quiet.

`captures/scenarios` is recorded by tools/record, and `test_recordings` holds the cases that have a truth file.
"""

import json

import pytest

import rtpslens
from recordings import alarms, analyzed, found, frames_of, path_of, pcap, report_of, shifted
from rtpslens.capture import pcapng
from rtpslens.wire import Kind, Locator, NumberSet, Pid, entities, vendors
from simulation import Network, fast_prefix

WRITER, READER = 0x103, 0x104

#: For each rule: a recording where it fires, with its severity, and a recording that looks alike.
RECORDED = {
    "capture-loss": ("blind-dropped-frames", "warning", "lossy-link"),
    "discovery-server-silent": ("no-discovery-server", "error", "discovery-server"),
    "initial-peer-range": ("initial-peer-range", "warning", "scenarios/routed"),
    "unreachable-locator": ("scenarios/nat-hidden", "error", "scenarios/nat-forwarded"),
    "one-way-discovery": ("scenarios/no-multicast", "warning", "blind-third-host"),
    "ros-distro-mix": ("scenarios/distro-mix", "error", "scenarios/ros-nodes"),
    "discovery-storm": ("scenarios/join-storm", "warning", "mixed-vendors"),
    "discovery-stalled": ("scenarios/large-announcement", "error", "secured"),
    "domain-mismatch": ("wrong-domain", "warning", "healthy"),
    "partition-mismatch": ("qos-mismatch", "warning", "tcp-cyclone"),
    "type-mismatch": ("qos-mismatch", "error", "mixed-vendors"),
    "key-mismatch": ("scenarios/key-mismatch", "error", "tcp-cyclone"),
    "qos-incompatible": ("qos-mismatch", "error", "rerecorded/unnamed-fleet-qos"),
    "type-hash-mismatch": ("scenarios/type-hash", "warning", "scenarios/ros-nodes"),
    "fragment-loss": ("fragment-loss", "warning", "large-samples"),
    "ip-fragmentation": ("scenarios/torn-datagrams", "warning", "blind-port-filter"),
    "reader-stalled": ("frozen-reader", "error", "scenarios/resend-storm"),
    "sample-loss": ("scenarios/shallow-history", "warning", "scenarios/mild-loss"),
    "retransmission-storm": ("scenarios/resend-storm", "warning", "scenarios/mild-loss"),
    "service-reply-race": ("scenarios/reply-race", "warning", "scenarios/slow-server"),
    "clock-step": ("scenarios/clock-step", "warning", "skewed-clock"),
    "clock-skew": ("skewed-clock", "info", "scenarios/routed"),
    "burst-over-buffer": ("scenarios/burst", "info", "large-samples"),
    "needless-multicast": ("scenarios/multicast-data", "info", "scenarios/mild-loss"),
    "shm-unverified": ("one-host-shm", "info", "healthy"),
    "ephemeral-domain-ports": ("scenarios/high-domain", "info", "participant-index-modes"),
    "guid-conflict": ("custom-prefixes", "error", "discovery-server"),
    "guid-reused": ("guid-reuse-restart", "error", "id-reuse"),
    "process-restarted": ("containers-pid1", "info", "scenarios/join-storm"),
    "lease-expired": ("containers-pid1", "warning", "frozen-reader"),
    "host-id-collision": ("host-id-collision", "error", "secured"),
    "host-id-changed": ("address-change", "warning", "mixed-vendors"),
    "machine-id-cloned": ("cloned-machine-id", "warning", "address-change"),
    "participant-id-reused": ("id-reuse", "info", "custom-prefixes"),
}


@pytest.mark.parametrize("rule", RECORDED)
def test_it_fires(rule):
    name, severity, _ = RECORDED[rule]
    assert {finding.severity for finding in found(report_of(name), rule)} == {severity}
    assert not name.startswith("scenarios/") or alarms(report_of(name)) == [rule] * (severity != "info")


@pytest.mark.parametrize("rule", RECORDED)
def test_it_stays_quiet_on_a_look_alike(rule):
    assert found(report_of(RECORDED[rule][2]), rule) == []


@pytest.mark.parametrize(
    "name", ["routed", "nat-forwarded", "mild-loss", "multicast-data", "slow-server", "ros-nodes", "burst"]
)
def test_no_part_of_a_healthy_recording_raises_an_alarm(name):
    frames = frames_of(f"scenarios/{name}")
    cuts = [len(frames) * tenth // 10 for tenth in range(11)]
    for part in [frames[:cut] for cut in cuts[1:]] + [frames[cut:] for cut in cuts[1:-1]]:
        assert [f.message for f in analyzed(part).findings if f.severity != "info"] == []


def test_two_interfaces_are_neither_two_hosts_nor_a_fault():
    report = report_of("scenarios/two-interfaces")
    assert (len(report.hosts), alarms(report)) == (2, [])


@pytest.mark.parametrize("name", ["healthy", "lossy-link", "large-samples", "scenarios/routed", "scenarios/mild-loss"])
def test_a_capture_of_one_direction_blames_no_one_new(name):
    frames = frames_of(name)
    source = next(frame.data[26:30] for frame in frames if frame.data[42:46] == b"RTPS")

    def is_hidden(frame):
        is_arp = frame.data[12:14] == b"\x08\x06"
        return (
            not frame.data[0] & 1 and frame.data[28:32] == source
            if is_arp
            else not frame.data[0] & 1 and frame.data[26:30] == source
        )

    assert set(alarms(analyzed([frame for frame in frames if not is_hidden(frame)]))) <= set(alarms(report_of(name)))


@pytest.mark.parametrize(("seconds", "severity"), [(7, "info"), (100, "error")])
def test_without_arp_a_missing_answer_is_certain_only_once_the_caller_has_gone_on_for_long(seconds, severity):
    frames = frames_of("firewall")
    kept = [f for f in frames if f.data[12:14] != b"\x08\x06" and f.time < frames[0].time + seconds]
    (finding,) = found(analyzed(kept), "one-way-discovery")
    assert (finding.severity, "not certain" in finding.message) == (severity, severity == "info")


def test_loss_in_a_capture_that_dropped_frames_is_only_info():
    packets = b"".join(pcapng.packet(0, int(frame.time * 1e9), frame.data) for frame in frames_of("lossy-link"))
    report = analyzed(pcapng.section() + pcapng.interface(1) + packets + pcapng.statistics(0, 0, 15))
    assert [(f.severity, f.lowered_from) for f in found(report, "sample-loss")] == [("info", "warning")]


def test_a_hole_in_the_capture_is_no_loss():
    frames = frames_of("scenarios/routed")
    start = frames[0].time
    assert alarms(analyzed([frame for frame in frames if not 2.5 < frame.time - start < 4.5])) == []


def test_the_captures_own_clock_step_is_no_hosts():
    frames = frames_of("scenarios/routed")
    for step in (-30, 30):
        report = analyzed(frames[:700] + shifted(frames[700:], step))
        assert (found(report, "clock-step"), found(report, "clock-skew")) == ([], [])


def test_symptoms_are_listed_under_their_cause():
    (finding,) = report_of("scenarios/torn-datagrams").findings
    assert [effect.split(":")[0] for effect in finding.effects] == ["sample-loss"]


def test_loss_is_what_the_reader_itself_counted():
    assert [(t.ros_name, t.lost, t.resends) for t in report_of("lossy-link").topics if t.lost] == [
        ("/imu", 206 - 191, 0)
    ]
    assert report_of("scenarios/shallow-history").topics[0].lost == 289 - 232
    assert report_of("fragment-loss").topics[0].lost == 20 - 11


def test_pairs_match_as_the_readers_themselves_said():
    truth = json.loads(path_of("qos-mismatch").with_suffix(".truth.json").read_text())
    said = {row["topic"]: bool(row["matched"]) for row in truth["endpoints"] if "matched" in row}
    assert {topic.name: topic.pairs[0].match for topic in report_of("qos-mismatch").topics} == said


def test_a_qos_finding_shows_offered_beside_requested_and_marks_defaults():
    messages = [finding.message for finding in found(report_of("qos-mismatch"), "qos-incompatible")]
    assert any("offered infinite (default), requested 1 s" in message for message in messages)


@pytest.mark.parametrize(
    ("name", "topic", "stops"),
    [
        ("firewall", "/chatter", ("discovery", "unknown")),
        ("qos-mismatch", "topic_10", ("match", "failed")),
        ("host-id-collision", "/chatter", ("delivery", "failed")),
        ("frozen-reader", "/chatter", ("delivery", "failed")),
        ("qos-mismatch", "/topic_2", ("delivery", "idle")),
        ("healthy", "/scan", ("delivery", "ok")),
    ],
)
def test_the_walk_says_where_a_topic_stops(name, topic, stops):
    report = rtpslens.analyze(path_of(name), topic=topic)
    assert [(row.steps[-1].stage, row.status) for row in report.topics] == [stops]
    assert bool(alarms(report)) == (stops[1] in ("failed", "unknown")) == ("See " in report.topics[0].steps[-1].text)


@pytest.mark.parametrize(
    ("name", "count", "rule"),
    [("scenarios/join-storm", None, "discovery-storm"), ("booted-offline", 40, "host-id-collision")],
)
def test_a_mere_risk_fails_no_topic(name, count, rule):
    report = rtpslens.analyze(path_of(name), count=count)
    assert alarms(report) == [rule]
    assert report.topics and "failed" not in {topic.status for topic in report.topics}


def test_narrowing_to_a_node_or_to_what_is_not_there(run):
    report = rtpslens.analyze(path_of("scenarios/ros-nodes-with-tools"), node="planner")
    assert [topic.ros_name for topic in report.topics if topic.ros_name] == ["/scan"]
    assert "no topic /scna. The nearest: /scan" in run("analyze", path_of("healthy"), "--topic", "/scna").stdout
    assert "shm-unverified" in run("analyze", path_of("one-host-shm"), "--topic", "/chatter").stdout


class Pair:
    """A writer and a reader that have discovered each other, for what no program here can be made to do."""

    def __init__(self, writer=None, reader=None, seconds=30, vendor=vendors.CYCLONE, base=None):
        self.network = Network()
        self.a = self.network.participant("10.0.0.1", vendor=vendor).live(0, seconds)
        self.b = self.network.participant("10.0.0.2", vendor=vendor, **base or {}).live(0, seconds)
        self.a.endpoint(0.1, WRITER, "t", to=self.b, **writer or {})
        self.b.endpoint(0.1, READER, "t", to=self.a, **reader or {})

    def write(self, time, sn, *more):
        self.a.send(time, self.a.data(WRITER, sn), *more, to=self.b, user=True)

    def acknowledge(self, time, base, missing=()):
        self.b.send(time, self.b.acknack(READER, WRITER, base, missing), to=self.a, user=True)

    def findings(self):
        """All but the note that the few samples of a test come to an end."""
        return [(f.rule, f.severity) for f in self.network.report().findings if f.rule != "topic-stopped"]


POLICIES = [
    (Pid.LATENCY_BUDGET, 2.0, 1.0),
    (Pid.LIVELINESS, {"kind": 0, "lease_duration": 1}, {"kind": 2, "lease_duration": 1}),
    (Pid.LIVELINESS, {"kind": 0, "lease_duration": 5}, {"kind": 0, "lease_duration": 1}),
    (Pid.DESTINATION_ORDER, 0, 1),
    (Pid.PRESENTATION, *({"access_scope": 1, "coherent_access": on, "ordered_access": False} for on in (False, True))),
    (Pid.DATA_REPRESENTATION, [2, 0], [0]),
]


@pytest.mark.parametrize(("pid", "weak", "strong"), POLICIES)
def test_each_policy_in_both_directions(pid, weak, strong):
    assert Pair({"extra": [(pid, weak)]}, {"extra": [(pid, strong)]}).findings() == [("qos-incompatible", "error")]
    assert Pair({"extra": [(pid, strong)]}, {"extra": [(pid, weak)]}).findings() == []


def test_what_fast_dds_does_not_test_is_info():
    pair = Pair(reader={"extra": [(Pid.DESTINATION_ORDER, 1)]}, vendor=vendors.FAST_DDS)
    assert pair.findings() == [("qos-incompatible", "info")]


def test_a_pair_that_talks_all_the_same_is_info():
    pair = Pair(reader={"type_name": "Other"})
    pair.write(1, 1, pair.a.heartbeat(WRITER, 1, 1))
    pair.acknowledge(1.1, 2)
    assert pair.findings() == [("type-mismatch", "info")]


@pytest.mark.parametrize(
    ("offered", "requested", "meet"), [(["a*"], ["ab"], True), (["a*"], ["a*"], False), (["*"], [], True)]
)
def test_partition_patterns(offered, requested, meet):
    pair = Pair({"extra": [(Pid.PARTITION, offered)]}, {"extra": [(Pid.PARTITION, requested)]})
    assert pair.network.report().topics[0].pairs[0].match == meet


def test_one_wrong_domain_is_one_finding():
    network = Network()
    robot = network.participant("10.0.0.1", domain=0).live(0, 8)
    laptop = network.participant("10.0.0.2", domain=7).live(0, 8)
    friends = {robot: network.participant("10.0.0.3", domain=0), laptop: network.participant("10.0.0.4", domain=7)}
    for friend in friends.values():
        friend.live(0, 8)
    for number in range(1, 8):
        writer, reader = (robot, laptop) if number < 6 else (laptop, robot)
        writer.endpoint(0.1, number << 8 | 3, f"t{number}", to=friends[writer])
        reader.endpoint(0.1, number << 8 | 4, f"t{number}", to=friends[reader])
    [finding] = [each for each in network.report().findings if each.rule in ("domain-mismatch", "path-broken")]
    assert (finding.rule, len(finding.subjects), len(finding.details)) == ("domain-mismatch", 14, 6)
    assert all(f"t{number}" in finding.message for number in range(1, 8))


def test_a_domain_tag_divides():
    assert [rule for rule, _ in Pair(base={"tag": "lab"}).findings()] == ["domain-mismatch"]


def test_a_reader_that_stalls_and_goes_on_is_a_warning():
    pair = Pair()
    for second in range(1, 20):
        pair.write(second, second, pair.a.heartbeat(WRITER, 1, second))
        if not 4 < second < 13:
            pair.acknowledge(second + 0.01, second + 1)
    assert pair.findings() == [("reader-stalled", "warning")]


@pytest.mark.parametrize(("reliable", "expected"), [(True, [("unreachable-locator", "error")]), (False, [])])
def test_a_reader_that_never_answers(reliable, expected):
    pair = Pair(reader={"reliable": reliable})
    for second in range(1, 20):
        pair.write(second, second, pair.a.heartbeat(WRITER, 1, second))
    assert pair.findings() == expected


def test_a_reader_past_its_lease_is_one_finding():
    pair = Pair(seconds=3)
    pair.a.live(4, 40)
    pair.write(1, 1, pair.a.heartbeat(WRITER, 1, 1))
    pair.acknowledge(1.1, 2)
    for second in range(4, 22):
        pair.write(second, second - 2, pair.a.heartbeat(WRITER, 1, second - 2))
    (finding,) = pair.network.report().findings
    assert (finding.rule, finding.effects[0].split(":")[0]) == ("lease-expired", "reader-stalled")


@pytest.mark.parametrize(("joined_late", "expected"), [(False, [("sample-loss", "warning")]), (True, [])])
def test_a_request_that_is_answered_by_a_gap(joined_late, expected):
    pair = Pair()
    if not joined_late:
        pair.write(1, 1, pair.a.heartbeat(WRITER, 1, 1))
        pair.acknowledge(1.01, 2)
    pair.write(1.2, 3, pair.a.heartbeat(WRITER, 1, 3))
    pair.acknowledge(1.21, 2, [2])
    pair.a.send(1.22, pair.a.sub(Kind.GAP, writer_id=WRITER, gap_start=2, gap_list=NumberSet(3)), to=pair.b, user=True)
    pair.acknowledge(1.3, 4)
    assert pair.findings() == expected


@pytest.mark.parametrize(
    ("extra", "expected"), [([], [("sample-loss", "warning")]), ([(Pid.TIME_BASED_FILTER, 0.2)], [])]
)
def test_a_filtered_reader_is_not_sent_every_sample(extra, expected):
    pair = Pair(reader={"reliable": False, "extra": extra})
    for sn in range(1, 40, 2):
        pair.write(1 + sn / 10, sn)
    assert pair.findings() == expected


@pytest.mark.parametrize(("lifespan", "severity"), [(1.0, "warning"), (9.0, "info")])
def test_skew_beyond_a_lifespan(lifespan, severity):
    pair = Pair({}, {"reliable": False, "extra": [(Pid.LIFESPAN, lifespan)]}, vendor=vendors.FAST_DDS)
    pair.b.endpoint(0.2, 0x203, "back", to=pair.a)
    pair.a.clock = -3
    for sn in range(1, 20):
        pair.write(sn, sn)
        pair.b.send(sn, pair.b.data(0x203, sn), to=pair.a, user=True)
    assert pair.findings() == [("clock-skew", severity)]


@pytest.mark.parametrize(("times", "expected"), [((5, 6, 7), [("unreachable-locator", "warning")]), ((30.1, 30.2), [])])
def test_icmp_counts_only_while_the_owner_is_alive(times, expected):
    pair = Pair()
    pair.write(1, 1)
    quoted = pair.network.frames[-1].data[14:]
    for time in times:
        pair.network.add(time, "10.0.0.2", "10.0.0.1", 1, b"\3\3" + bytes(6) + quoted)
    assert pair.findings() == expected


def test_only_a_loopback_locator():
    network = Network()
    lost = network.participant("10.0.0.1", listed=["127.0.0.1"], prefix=fast_prefix("10.0.0.1", 900)).live(0, 10)
    peer = network.participant("10.0.0.2").live(0, 10)
    network.add(0.1, "10.0.0.2", "10.0.0.1", 1, bytes(8))
    for second in range(10):
        lost.send(second + 0.2, lost.heartbeat(entities.PUBLICATIONS_WRITER, 1, 1), to=peer)
    (finding,) = network.report().findings
    assert (finding.rule, finding.severity, finding.subjects) == ("unreachable-locator", "error", [lost.hex])


def test_a_local_topic_is_unknown_rather_than_silent():
    network = Network()
    shared = [(Pid.DEFAULT_UNICAST_LOCATOR, Locator(19, 7411, b"U" + fast_prefix("10.0.0.1", 1)[2:4] + bytes(13)))]
    a, b = (network.participant("10.0.0.1", extra=shared).live(0, 5) for _ in range(2))
    a.endpoint(0.1, WRITER, "t", to=b), b.endpoint(0.1, READER, "t", to=a)
    report = rtpslens.analyze(pcap(network.capture()))
    assert ([f.rule for f in report.findings], report.topics[0].status) == (["shm-unverified"], "unknown")
