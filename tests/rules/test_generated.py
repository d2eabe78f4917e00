"""Runs of the generator in which the programs' own counts showed a fault."""

import pytest

from recordings import alarms, found, report_of


@pytest.mark.parametrize(
    ("name", "rule", "words"),
    [
        # A firewall on the planner's host drops its outgoing unicast, 5 s after the start.
        ("unicast-out-blocked", "path-broken", "Its samples and its acknowledgements stopped together"),
        # The same, from the start, with Cyclone.
        ("unicast-out-always-blocked", "path-broken", "No unicast ever came from base"),
        # The robot's clock is set back by 3 s, so that its samples seem to be late.
        ("clock-set-back", "clock-step", "jumped 3 s back"),
        # The planner's host gets a second interface in the same subnet, 5 s after the start.
        ("second-interface-added", "path-broken", "nobody answered ARP for 10.99.0.1"),
        # A VPN's route takes the driver's unicast, 5 s after the start.
        ("vpn-takes-the-route", "path-broken", "announcements that it repeated by unicast stopped"),
        # One host has ARP turned off, so only multicast passes.
        ("arp-unanswered", "path-broken", "neither ever addresses the other"),
        # Two Cyclone processes on one host look for peers at different ports.
        ("local-ports-differ", "port-mismatch", "239.255.0.1:11150"),
        # A Fast DDS reader announces only a multicast locator, and Cyclone sends to another port.
        ("no-unicast-locator", "multicast-only-reader", "listens only to a multicast group"),
        # A VPN's route again, in a capture that holds no announcement of the best-effort writer or of its reader.
        ("vpn-route-in-late-capture", "path-broken", "No unicast came from base"),
        # The same between two Cyclone programs that have only best-effort topics.
        ("heartbeats-unanswered", "path-broken", "its acknowledgements stopped together"),
        # With only best-effort topics, a firewall begins to drop all that one host receives. It then drops its peers.
        ("host-hears-nothing-more", "path-broken", "Other traffic between the same two hosts had stopped too"),
        # A host gets another address, before the capture has seen its participant's announcement.
        ("address-changed-in-late-capture", "participant-silent", "10.99.0.2"),
        # The only interface of a host goes down. Unicast between its programs goes on, and multicast does not.
        ("multicast-lost-on-one-host", "path-broken", "All other multicast of its participant stopped"),
        # A firewall begins to drop one host's multicast, in a capture that holds no announcement of the writer.
        ("multicast-lost-in-late-capture", "path-broken", "All other multicast of its participant stopped"),
        # Cyclone has no multicast and no list of peers, beside two that use multicast. It calls once, and waits.
        ("silent-after-one-call", "path-broken", "neither ever addresses the other"),
        # A Cyclone process announces a public address, at which the others of its host cannot reach it.
        ("external-address-on-one-host", "unreachable-locator", "203.0.113.9"),
        # A Fast DDS reader has a locator of its own, at an address that nobody has. Its Cyclone writer is on its host.
        ("reader-with-a-dead-locator", "unreachable-locator", "Its reader of /battery announces no other address"),
        # A ROS 2 node is frozen 2 s into a capture that holds no announcement of its writers.
        ("frozen-in-late-capture", "participant-silent", "has sent nothing since"),
        # A Fast DDS participant keeps only a locator of its peer that it cannot use. The capture has no filter.
        ("no-user-traffic-at-all", "path-broken", "they exchange nothing"),
        # A firewall drops the unicast to Cyclone's port, so it only calls for HEARTBEATs.
        ("only-multicast-gets-in", "discovery-stalled", "did not take in the endpoints"),
        # A Fast DDS reader disables positive acknowledgements, which a Cyclone writer cannot offer.
        ("reader-without-positive-acks", "qos-incompatible", "positive"),
        # A host's only interface goes down. Its programs renew their leases by multicast, and so drop each other.
        ("dropped-for-want-of-multicast", "path-broken", "multicast had stopped before"),
        # A reader listens only to a group, and its announcement is not captured. A firewall would look the same.
        ("reader-only-calls", "reader-stalled", "never answered"),
        # With listed peers and no multicast, the route to one of two hosts gets a dead gateway. The capture is late.
        ("one-of-two-routes-dies", "path-broken", "while its other traffic went on"),
        # A firewall drops the discovery ports, and the other program leaves after 5 s.
        ("discovery-blocked-for-five-seconds", "discovery-stalled", "did not take in the endpoints"),
        # Cyclone's route to a Fast DDS host is prohibited. That peer asks it nothing, so only the renewals are missed.
        ("renewals-missing", "path-broken", "The renewals of its lease"),
        # A Fast DDS participant calls two Cyclone processes on its own host at an address that they do not use.
        ("other-vendor-never-answers", "one-way-discovery", "never answers"),
        # A firewall lets in 10 packets a second. That is no limit on their size.
        ("packet-rate-limited", "discovery-stalled", "did not take in the endpoints"),
        # Captured on a third host. The switch floods the frames for a host whose interface has gone down.
        ("flooded-before-the-lease-ends", "participant-silent", "has sent nothing since"),
        # Cyclone's multicast has a TTL of 0, so its peers never learn of the writers that then call them.
        ("multicast-ttl-zero", "multicast-blocked", "none of its multicast"),
        # A plain DDS writer uses the name `cmd_vel`, and the readers use `rt/cmd_vel`.
        ("plain-name-beside-services", "ros-name-mangling", "rt/cmd_vel"),
    ],
)
def test_the_one_alarm_is_true(name, rule, words):
    report = report_of(f"generated/{name}")
    assert set(alarms(report)) == {rule}
    assert any(words in finding.message for finding in found(report, rule))


def test_a_link_that_has_room_only_for_first_fragments_is_full_and_has_no_size_limit():
    assert set(alarms(report_of("generated/slow-link-drops-fragments"))) == {"link-saturated", "fragment-loss"}


def test_samples_that_a_reader_asks_for_were_not_written_before_the_match():
    """The reader's network card drops long frames. Only one in fifty of the capture's later frames was kept."""
    assert alarms(report_of("generated/mtu-too-small-to-receive")) == ["sample-loss"]


def test_processes_that_call_once_at_the_start_of_the_capture_and_get_no_answer_raise_an_alarm():
    """Cyclone with listed peers. A VPN's route takes all that the capturing host sends to the other."""
    assert alarms(report_of("generated/answers-go-into-a-vpn")) == ["one-way-discovery"]


def test_a_socket_that_lags_behind_a_full_link_is_no_second_participant():
    report = report_of("generated/one-socket-lags")
    assert len(report.participants) == 3 and "guid-conflict" not in alarms(report)


@pytest.mark.parametrize(
    "name",
    [
        # One of two readers leaves, and the samples for the other go by unicast, past the capture point.
        "group-becomes-unicast",
        # Captured on a third host, which sees some unicast while the switch has forgotten a port.
        "flooded-during-a-flap",
        # A Cyclone process is alone in its domain, and stops calling its listed peers.
        "lone-process-stops-calling",
    ],
)
def test_a_silence_that_the_capture_cannot_judge_is_no_alarm(name):
    assert alarms(report_of(f"generated/{name}")) == []


@pytest.mark.parametrize("name", ["random-loss", "repairs-are-no-queue"])
def test_a_loss_of_40_percent_is_neither_a_size_limit_nor_a_full_link(name):
    found_rules = set(alarms(report_of(f"generated/{name}")))
    assert found_rules and found_rules <= {"sample-loss", "reader-stalled", "retransmission-storm"}


@pytest.mark.parametrize(
    ("name", "topic", "status"),
    [
        # The writer is Cyclone's, so the reader's shared memory hides nothing.
        ("writer-killed-beside-fast-dds", "/image", "stopped"),
        # A switch begins to drop long frames, and the flow was too short to count as steady.
        ("long-frames-dropped", "/cmd_vel", "failed"),
        # The samples draw ICMP errors, and the writer seldom asks for an acknowledgement.
        ("firewall-rejects", "/status", "failed"),
        # One latched sample goes to a group, and the reader's host has no route back.
        ("answers-have-no-route", "/joints", "failed"),
        # The reader calls its writer, whose participant never takes in the reader's announcement.
        ("reader-never-learnt", "/map", "failed"),
        # A latched sample has a lifespan of 1 s, and the second reader comes later.
        ("latched-sample-expired", "/odom", "failed"),
        # Long frames are dropped from a host whose small datagrams are rare. Other flows were filtered out.
        ("long-frames-dropped-from-quiet-host", "/cmd_vel", "failed"),
        # One of two readers is killed. Its samples went through shared memory, and the other's go on.
        ("reader-killed-in-shared-memory", "/joints", "degraded"),
        # The writer is killed. Some of its samples went to this reader by UDP, although both have shared memory.
        ("writer-killed-with-shared-memory", "/odom", "stopped"),
        # A firewall makes the writer's host deaf, so the writer drops its reader when that one's lease runs out.
        ("deaf-writer-drops-its-reader", "/cmd_vel", "stopped"),
        # The reader's host gets another address, and all traffic ends just as its lease does.
        ("capture-ends-with-the-lease", "/cmd_vel", "stopped"),
    ],
)
def test_a_dead_topic_is_not_ok(name, topic, status):
    assert {row.ros_name: row.status for row in report_of(f"generated/{name}").topics}[topic] == status


def test_every_flow_of_a_host_stops_with_its_unicast():
    topics = {topic.ros_name: topic.status for topic in report_of("generated/unicast-out-blocked").topics}
    assert (topics["/cmd_vel"], topics["/map"]) == ("stopped", "stopped")


def test_frames_that_a_switch_floods_for_a_lost_host_prove_nothing_of_earlier_times():
    """Recorded on a third host. The other two use TCP, and each is taken off the network after some seconds."""
    assert set(alarms(report_of("generated/flooded-after-hosts-left"))) == {"lease-expired"}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        # One of two Fast DDS 2.9 programs has a /dev/shm of its own, so they never exchange their endpoints.
        ("own-shm-in-fastdds-2", "not all see the same /dev/shm"),
        # The locks of two ROS 2 nodes are removed, in a capture that holds no announcement of their endpoints.
        ("shm-removed-in-late-capture", "was removed from /dev/shm"),
    ],
)
def test_shared_memory_is_blamed_without_a_known_topic(name, words):
    (finding,) = found(report_of(f"generated/{name}"), "shm-unreachable")
    assert finding.severity == "warning" and words in finding.message


@pytest.mark.parametrize(
    ("name", "status"),
    [
        # The host of a client and its server loses its address. 12 of 39 calls were answered.
        ("generated/service-loses-its-address", "failed"),
        # The client made 38 calls, and the capture is from a third host.
        ("generated/calls-between-other-hosts", "unknown"),
        ("one-host/healthy", "ok"),
    ],
)
def test_a_service_has_the_fate_of_its_paths(name, status):
    assert [service.status for service in report_of(name).services if not service.is_stock] == [status]


def test_icmp_errors_of_a_host_that_is_offline_blame_no_locator():
    """The link of the capturing host is down for 4 s, and that host reports that it has no route to its peers."""
    assert set(alarms(report_of("generated/own-link-flaps"))) == {"interface-lost"}


@pytest.mark.parametrize(
    ("name", "severity"), [("generated/dropped-and-repaired", "info"), ("one-host/full-receive-buffer", "warning")]
)
def test_a_full_socket_is_a_warning_only_if_samples_are_lost(name, severity):
    """In the first, two networks each bring a copy of every sample of 70 kB, and the reader asks again for some."""
    assert {finding.severity for finding in found(report_of(name), "receive-buffer-full")} == {severity}


def test_a_reader_with_only_ip_locators_does_not_use_the_shared_memory_of_its_participant():
    """Four Fast DDS programs share a host. One has an unused address as its only locator, and takes no sample."""
    report = report_of("generated/dead-locator-beside-shared-memory")
    statuses = {topic.ros_name: topic.status for topic in report.topics}
    assert alarms(report) == ["unreachable-locator"]
    assert [statuses[name] for name in ("/status", "/joints", "/odom")] == ["failed", "failed", "ok"]


def test_a_request_that_went_only_to_a_dead_server_is_no_race_with_its_successor():
    assert alarms(report_of("generated/call-as-server-restarts")) == ["lease-expired"]


def test_repairs_by_unicast_are_no_sign_of_loss_before_the_capture_point():
    """Each sample passes whole by multicast, and the switch then drops its IP fragments."""
    (finding,) = found(report_of("generated/switch-drops-fragments"), "retransmission-storm")
    assert finding.fix.startswith("The samples are lost beyond the capture point.")
