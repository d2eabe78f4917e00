"""Each identity rule where it must fire, and on its look-alikes. `test_recordings` has the real cases."""

import pytest

from recordings import about_the_system, alarms, found
from rtpslens.wire import entities
from simulation import Network, fast_prefix

ROBOT, WRITER, READER = "10.0.0.1", 0x103, 0x104
FIXED = bytes(range(1, 13))


@pytest.fixture
def network():
    network = Network()
    network.observer = network.participant("10.0.0.9", name="observer").live(0, 60)
    return network


def generation(network, counter, start, end, pid=900, **options):
    node = network.participant(ROBOT, prefix=fast_prefix(ROBOT, pid, 3, counter), index=3, **options)
    return node.live(start, end).dispose(end + 0.1)


def severities(network, rule):
    return [finding.severity for finding in found(network.report(), rule)]


class TestParticipantIdReused:
    def test_wrap_around(self, network):
        nodes = [generation(network, counter, 3 * n, 3 * n + 2) for n, counter in enumerate((65534, 65535, 0))]
        (finding,) = about_the_system(network.report())
        assert finding.subjects == [node.hex for node in nodes]
        assert "wrapped" in finding.message and "65,534 times before" in finding.message
        assert [line.split(":")[0] for line in finding.details] == ["counter 65534", "counter 65535", "counter 0"]

    def test_one_generation_of_a_late_capture(self, network):
        generation(network, 7, 0, 2)
        assert "7 times before" in found(network.report(), "participant-id-reused")[0].message

    def test_not_across_processes_nor_when_alive_together(self, network):
        generation(network, 0, 0, 2), generation(network, 0, 3, 5, pid=901)
        generation(network, 0, 0, 9, pid=902), generation(network, 1, 3, 9, pid=902)
        assert about_the_system(network.report()) == []


class TestGuidReused:
    @staticmethod
    def run(network, start, count, reliable=True, source_port=None):
        node = network.participant(ROBOT, prefix=FIXED, index=0)
        node.source_port = source_port or node.source_port
        node.live(start, start + 4).endpoint(start + 0.1, WRITER, "t", to=network.observer, reliable=reliable)
        if reliable:
            node.send(start + 0.2, node.heartbeat(WRITER, 1, 0, count=1), to=network.observer, user=True)
        for sn in range(1, count + 1):
            beat = [node.heartbeat(WRITER, 1, sn, count=sn + 1)] if reliable else []
            node.send(start + 1 + sn / 10, node.data(WRITER, sn), *beat, to=network.observer, user=True)
        return node

    @pytest.mark.parametrize("source_port", [None, 7410])
    @pytest.mark.parametrize("reliable", [True, False])
    def test_numbers_restart_under_the_same_announcement(self, network, source_port, reliable):
        self.run(network, 0, 20, reliable, source_port)
        self.run(network, 8, 5, reliable, source_port).dispose(13)
        report = network.report()
        assert [(f.rule, f.severity) for f in about_the_system(report)] == [("guid-reused", "warning")]
        assert [row.state for row in report.participants if row.guid_prefix == FIXED.hex()] == ["expired", "disposed"]
        assert [row.samples for row in report.endpoints] == [20, 5]

    def test_an_error_once_a_peer_acknowledges_the_old_numbers(self, network):
        self.run(network, 0, 20)
        node = self.run(network, 8, 5)
        network.observer.send(10, network.observer.acknack(READER, WRITER, 21), to=node, user=True)
        assert severities(network, "guid-reused") == ["error"]

    def test_only_info_after_the_lease(self, network):
        self.run(network, 0, 20), self.run(network, 40, 5).dispose(45)
        assert severities(network, "guid-reused") == ["info"]
        assert severities(network, "lease-expired") == ["warning"]

    def test_not_resends_nor_reordering(self, network):
        node = self.run(network, 0, 20)
        node.send(3.1, node.data(WRITER, 2), node.heartbeat(WRITER, 1, 19, count=19), to=network.observer, user=True)
        node.dispose(5).send(5.01, node.data(entities.SPDP_WRITER, 1, node.announcement()), stamp=0)
        report = network.report()
        assert (about_the_system(report), len(report.participants)) == ([], 2)

    def test_not_a_discovery_servers_fixed_prefix(self, network):
        for start, pid in ((0, "900"), (6, "901")):
            properties = {"PARTICIPANT_TYPE": "SERVER", "fastdds.physical_data.process": pid}
            node = network.participant(ROBOT, prefix=b"DS\0_EPROSIMA", properties=properties).live(start, start + 4)
        node.dispose(11)
        assert about_the_system(network.report()) == []


class TestGuidConflict:
    @pytest.mark.parametrize("other", [ROBOT, "10.0.0.2"])
    def test_two_sets_of_locators(self, network, other):
        network.participant(ROBOT, prefix=FIXED).live(0, 60)
        network.participant(other, prefix=FIXED).live(5.5, 60)
        assert alarms(network.report()) == ["guid-conflict"]

    def test_not_a_change_of_address(self, network):
        node = network.participant(ROBOT, prefix=FIXED).live(0, 5)
        node.address, node.listed = "10.0.0.2", ["10.0.0.2"]
        node.announce(*range(6, 60), sn=2)
        report = network.report()
        assert (about_the_system(report), len(report.participants)) == ([], 2)

    def test_not_one_announcement_on_two_interfaces(self, network):
        node = network.participant(ROBOT, prefix=FIXED, listed=[ROBOT, "192.168.1.1"]).live(0, 60)
        node.address = "192.168.1.1"
        node.live(0.001, 60)
        assert about_the_system(network.report()) == []


class TestProcessRestarted:
    def test_a_crash_loop_is_one_warning(self, network):
        nodes = [network.participant(ROBOT, name="planner", index=0).live(10 * n, 10 * n + 7) for n in range(3)]
        nodes[-1].live(28, 60)
        (finding,) = found(network.report(), "process-restarted")
        assert (finding.severity, finding.subjects) == ("warning", [node.hex for node in nodes])

    def test_known_by_its_endpoints(self, network):
        for start in (0, 10):
            network.participant(ROBOT, name="/").live(start, start + 7).endpoint(start, WRITER, "rt/scan")
        assert severities(network, "process-restarted") == ["info"]

    def test_not_twins_nor_another_program_on_the_same_port(self, network):
        network.participant(ROBOT, name="twin").announce(*range(0, 60, 3))
        network.participant(ROBOT, name="twin").announce(58.5)
        network.participant(ROBOT, name="first", index=50).live(0, 5)
        network.participant(ROBOT, name="second", index=50).live(8, 60)
        assert severities(network, "process-restarted") == []


class TestLeaseExpired:
    def test_an_outage_that_ends(self, network):
        network.participant(ROBOT).live(0, 5).live(40, 60)
        report = network.report()
        assert "came back at 40.0 s" in found(report, "lease-expired")[0].message
        assert report.participants[1].state == "alive"

    def test_one_finding_for_a_process(self, network):
        nodes = [network.participant(ROBOT, prefix=fast_prefix(ROBOT, 900, n)).live(0, 5) for n in range(3)]
        assert [finding.subjects for finding in about_the_system(network.report())] == [[node.hex for node in nodes]]

    def test_not_an_infinite_lease_nor_while_data_flows(self, network):
        network.participant(ROBOT, lease=float("inf")).live(0, 5)
        busy = network.participant(ROBOT).announce(0)
        for second in range(1, 60):
            busy.send(second, busy.data(WRITER, second), user=True)
        report = network.report()
        assert (found(report, "lease-expired"), {row.state for row in report.participants}) == ([], {"alive"})

    def test_not_a_hole_in_the_capture(self):
        network = Network()
        for address in (ROBOT, "10.0.0.2"):
            network.participant(address).live(0, 5).live(100, 105).live(300, 305)
        assert found(network.report(), "lease-expired") == []

    def test_not_when_its_only_listener_here_has_left(self, network):
        local = network.participant("10.0.0.2").live(0, 5).dispose(6)
        remote = network.participant(ROBOT).announce(*range(6), to=local)
        report = network.report()
        assert found(report, "lease-expired") == []
        assert next(row.state for row in report.participants if row.guid_prefix == remote.hex) is None


class TestHostIds:
    @staticmethod
    def offline(network, **options):
        made = ((ip, fast_prefix(ip, 900 + n, host_id=b"\x7f\1")) for n, ip in enumerate((ROBOT, "10.0.0.2")))
        a, b = (network.participant(ip, prefix=prefix).live(0, 60) for ip, prefix in made)
        return a.endpoint(1, WRITER, "t", to=b), b.endpoint(1, READER, "t", to=a, **options)

    def test_a_collision_that_stops_data(self, network):
        self.offline(network)
        assert severities(network, "host-id-collision") == ["error"]

    def test_silence_proves_nothing_for_a_best_effort_reader(self, network):
        self.offline(network, reliable=False)
        assert severities(network, "host-id-collision") == ["warning"]

    def test_only_info_if_data_crosses(self, network):
        a, b = self.offline(network)
        a.send(2, a.data(WRITER, 1), to=b, user=True)
        assert severities(network, "host-id-collision") == ["info"]

    def test_no_change_between_processes_that_never_meet(self, network):
        network.participant(ROBOT).live(0, 5).dispose(6)
        network.participant(ROBOT, prefix=fast_prefix("10.7.7.7", 900)).live(10, 60)
        assert about_the_system(network.report()) == []
