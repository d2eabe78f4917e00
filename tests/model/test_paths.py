"""A topic's status comes from its paths, and a stage that is refuted is reported."""

import io
from copy import copy

import pytest
from msgspec.structs import astuple

from recordings import alarms, analyzed, found, frames_of, path_of, pcap, report_of
from rtpslens import rules
from rtpslens.api import Analysis, sources_of
from rtpslens.model.basics.spans import covers
from rtpslens.rules import registry
from rtpslens.wire import Pid, tool, vendors
from simulation import Network

WRITER, READER, OTHER_WRITER, OTHER_READER = 0x103, 0x104, 0x203, 0x204


def topic(name, wire_name):
    return next(row for row in report_of(name).topics if row.name == wire_name)


def meeting(seconds=30, reliable=True):
    network = Network()
    a, b = (network.participant(f"10.0.0.{n}", vendor=vendors.CYCLONE).live(0, seconds) for n in (1, 2))
    a.endpoint(0.1, WRITER, "t", to=b)
    b.endpoint(0.1, READER, "t", to=a, reliable=reliable)
    return network, a, b


def exchange(a, b, seconds, writer=WRITER, reader=READER):
    for second in seconds:
        a.send(second, a.data(writer, second), a.heartbeat(writer, 1, second), to=b, user=True)
        b.send(second + 0.01, b.acknack(reader, writer, second + 1), to=a, user=True)


@pytest.mark.parametrize(
    ("name", "wire_name", "status", "stage"),
    [
        ("dds/link-good", "Tracks", "ok", None),
        ("dds/link-bad", "Tracks", "degraded", "receive"),
        ("lossy-link", "rt/imu", "degraded", "receive"),
        ("networks/cable-pulled", "rt/chatter", "degraded", "announce"),
        ("ros2/publisher-stops", "rt/robot1/scan", "stopped", "send"),
        ("ros2/kill9", "rt/robot1/odom", "stopped", "send"),
        ("networks/vpn-mtu-data-robot", "rt/map", "failed", "receive"),
        ("networks/vpn-mtu-discovery-robot", "rt/odom", "failed", "endpoints"),
        ("guid-reuse-restart", "rt/chatter", "failed", "receive"),
        ("host-id-collision", "rt/chatter", "failed", "send"),
        ("qos-mismatch", "rt/topic_10", "failed", "match"),
        ("faults/opendds-lease", "T1", "failed", "announce"),
    ],
)
def test_the_status_and_the_stage_that_gives_it(name, wire_name, status, stage):
    row = topic(name, wire_name)
    assert row.status == status
    assert stage in {path.stage for path in row.paths if path.status == status}
    assert row.steps[-1].frames


def test_ok_is_earned_stage_by_stage():
    (reliable,), (best_effort,) = (topic("dds/link-good", name).paths for name in ("Tracks", "Video"))
    assert set(reliable.stages.values()) == {"proved"}
    assert [stage for stage, outcome in best_effort.stages.items() if outcome != "proved"] == ["receive"]


def test_a_process_that_dies_fails_no_topic_that_carried_nothing():
    assert {row.status for row in report_of("ros2/kill9").topics if not row.samples}.isdisjoint({"failed", "stopped"})


def test_a_writer_that_is_replaced_only_degrades_its_topic():
    row = topic("ros2/kill9-respawn", "rt/robot1/odom")
    assert (row.status, sorted(path.status for path in row.paths)) == ("degraded", ["ok", "stopped"])


def test_one_name_in_two_domains_is_two_topics():
    rows = report_of("faults/two-domains").topics
    assert [(row.name, row.domains, round(row.rate)) for row in rows] == [("rt/scan", [0], 10), ("rt/scan", [1], 10)]


def test_the_walk_points_to_the_other_domain():
    rows = report_of("wrong-domain").topics
    assert sorted(row.status for row in rows) == ["no reader", "no writer"]
    assert all("There is one in domain" in row.steps[-1].text for row in rows)


def test_a_reader_that_names_no_destination_can_stall():
    assert alarms(report_of("faults/no-info-dst-stalled")) == ["reader-stalled"]


def test_loss_on_the_way_to_a_readers_own_locator():
    report = report_of("faults/opendds-endpoint-locator")
    assert (alarms(report), report.topics[0].lost) == (["sample-loss"], 49)


def test_a_refuted_stage_is_reported_when_no_rule_knows_why():
    network, a, b = meeting()
    a.endpoint(0.2, OTHER_WRITER, "works", to=b)
    b.endpoint(0.2, OTHER_READER, "works", to=a)
    exchange(a, b, range(1, 30), OTHER_WRITER, OTHER_READER)
    report = network.report()
    (finding,) = report.findings
    assert (finding.rule, finding.severity, round(finding.start, 1), finding.end) == (
        "path-broken",
        "warning",
        0.1,
        None,
    )
    assert all(finding.proofs) and any("works gets through" in line for line in finding.details)
    assert [(row.name, row.status) for row in report.topics] == [("t", "failed"), ("works", "ok")]


def test_silence_proves_nothing_in_a_capture_without_any_user_traffic():
    report = meeting()[0].report()
    assert (alarms(report), report.topics[0].status) == ([], "unknown")


def test_a_writer_that_drops_one_best_effort_reader():
    network, a, b = meeting(reliable=False)
    c = network.participant("10.0.0.3", vendor=vendors.CYCLONE).live(0, 30)
    c.endpoint(0.1, READER, "t", to=a, reliable=False)
    for second in range(1, 31):
        for reader in (b, c) if second < 10 else (c,):
            a.send(second, a.data(WRITER, second), to=reader, user=True)
    (finding,) = network.report().findings
    assert (finding.rule, finding.start, finding.subjects[1][:24]) == ("path-broken", 9, b.hex)


def test_a_long_stall_keeps_its_start_and_outlives_a_clean_shutdown():
    network, a, b = meeting(seconds=90)
    exchange(a, b, range(1, 10))
    for second in range(10, 90):
        a.send(second, a.data(WRITER, second), a.heartbeat(WRITER, 1, second), to=b, user=True)
        b.send(second + 0.01, b.acknack(READER, WRITER, 10), to=a, user=True)
    b.send(89.5, b.disposal(0x4C2, 2, READER), to=a)
    (finding,) = found(network.report(), "reader-stalled")
    assert (finding.severity, round(finding.start)) == ("error", 9)
    assert "takes its samples" in finding.fix and "firewall" not in finding.fix
    assert any(line.startswith("Ruled out: the process") for line in finding.details)


@pytest.mark.parametrize("name", ["dds/connext-filters", "ros2/latched-missed", "ros2/service-no-server"])
def test_filters_and_state_topics_lose_nothing(name):
    assert found(report_of(name), "sample-loss") == []


def test_a_filtered_reader_on_a_lossy_link_loses_nothing():
    assert topic("dds/connext-lossy-features", "Filtered").lost == 0


@pytest.mark.parametrize(("leaves", "expected"), [(10.5, []), (20, ["sample-loss"])])
def test_a_reader_that_is_shutting_down_loses_nothing(leaves, expected):
    network, a, b = meeting(seconds=leaves)
    exchange(a, b, range(1, 10))
    a.send(10, a.heartbeat(WRITER, 1, 10), to=b, user=True)
    b.send(10.01, b.acknack(READER, WRITER, 10, [10]), to=a, user=True)
    a.send(10.1, a.heartbeat(WRITER, 11, 10), to=b, user=True)
    b.send(10.11, b.acknack(READER, WRITER, 11), to=a, user=True)
    b.dispose(leaves)
    assert alarms(network.report()) == expected


def test_a_storm_beyond_the_capture_point_advises_a_larger_buffer_and_not_best_effort():
    (finding,) = found(report_of("ros2/healthy-kilted"), "retransmission-storm")
    assert "rmem_max" in finding.fix and "best effort" not in finding.fix


@pytest.mark.parametrize(
    ("name", "wire_name", "resends"), [("dds/link-bad", "Tracks", 24), ("scenarios/resend-storm", "rt/data", 88)]
)
def test_the_report_and_the_packet_list_agree_on_resends(run, name, wire_name, resends):
    listed = run("packets", path_of(name), "--topic", wire_name).stdout
    assert topic(name, wire_name).resends == listed.count(f"{wire_name} (resend)") == resends


def test_building_a_system_writes_nothing_into_the_tracker():
    def state():
        return [
            (
                [
                    copy(getattr(p, name))
                    for name in p.__slots__
                    if name not in ("stats", "ros", "types", "stock_endpoints", "handshakes")
                ],
                *map(astuple, p.endpoints.values()),
            )
            for p in analysis.tracker.participants
        ]

    analysis = Analysis(sources_of([path_of("blind-late-start")])).run()
    before = state()
    assert analysis.report().endpoints and state() == before


def test_later_discovery_leaves_a_system_as_it_was():
    analysis, systems = Analysis(sources_of([io.BytesIO(pcap(frames_of("healthy")))])), []

    def snapshot(participant):
        system = analysis.system()
        systems.append((system, [(p.disposed, len(p.endpoints)) for p in system.participants]))

    analysis.tracker.on_change = snapshot
    analysis.run()
    assert len(systems) > 4
    assert all(then == [(p.disposed, len(p.endpoints)) for p in system.participants] for system, then in systems)


def test_the_participant_that_asks_is_left_out_and_what_it_was_told_is_kept():
    network = Network()
    node = network.participant("10.0.0.1").live(0, 10)
    asker = network.participant("10.0.0.2", extra=[(Pid.USER_DATA, tool.USER_DATA)]).announce(2).dispose(5)
    node.endpoint(2.1, WRITER, "t", to=asker)
    report = network.report()
    assert ([row.guid_prefix for row in report.participants], len(report.hosts)) == ([node.hex], 1)
    assert [(row.name, row.status) for row in report.topics] == [("t", "unknown")]


def test_paths_grow_with_the_traffic_and_not_with_the_pairs():
    network = Network()
    for n in range(60):
        node = network.participant(f"10.0.1.{n + 1}").live(0, 1)
        node.endpoint(0.1, WRITER, "t").endpoint(0.1, READER, "t")
    (path,) = network.report().topics[0].paths
    assert (len(path.writers), len(path.readers), path.status) == (60, 60, "unknown")


def test_a_rule_that_raises_costs_only_its_own_findings(monkeypatch):
    monkeypatch.setattr(registry, "_added", {"broken": rules.Check("broken", "", lambda system: 1 / 0)})
    report = analyzed(frames_of("frozen-reader"))
    assert "broken failed" in found(report, "rule-failed")[0].message and found(report, "reader-stalled")


def test_a_symptom_long_after_a_cause_has_ended_is_its_own_finding():
    network = Network()
    a = network.participant("10.0.0.1", vendor=vendors.CYCLONE).live(0, 100)
    b = network.participant("10.0.0.2", vendor=vendors.CYCLONE, lease=5).live(0, 3).live(15, 100)
    a.endpoint(0.1, WRITER, "t", to=b)
    b.endpoint(0.1, READER, "t", to=a)
    exchange(a, b, range(20, 60))
    for second in range(60, 100):
        a.send(second, a.data(WRITER, second), a.heartbeat(WRITER, 1, second), to=b, user=True)
    assert {"lease-expired", "reader-stalled"} <= set(alarms(network.report()))


def test_every_rule_has_a_page_in_the_usual_parts():
    for rule in rules.RULES:
        assert all(f"**{part}.**" in rules.page(rule) for part in ("On the wire", "Severity", "Fix")), rule


def test_a_best_effort_topic_is_not_ok_behind_a_port_that_answers_nothing():
    network, a, b = meeting()
    a.endpoint(0.2, OTHER_WRITER, "scan", to=b)
    b.endpoint(0.2, OTHER_READER, "scan", to=a, reliable=False)
    for second in range(1, 31):
        a.send(second, a.data(WRITER, second), a.heartbeat(WRITER, 1, second), to=b, user=True)
        a.send(second, a.data(OTHER_WRITER, second), to=b, user=True)
    assert [(row.name, row.status) for row in network.report().topics] == [("scan", "unknown"), ("t", "failed")]


@pytest.mark.parametrize(
    ("span", "is_covered"), [((1, 3), True), ((6, 9), True), ((0, 2), False), ((2, 6), False), ((8, 10), False)]
)
def test_a_span_is_covered_only_by_one_that_holds_all_of_it(span, is_covered):
    assert covers([(1, 3), (5, 9)], span) is is_covered
