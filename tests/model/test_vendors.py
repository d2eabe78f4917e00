"""What is particular to OpenSplice and OpenDDS, on real traffic."""

import json

import pytest

import rtpslens
from recordings import alarms, analyzed, frames_of, path_of, report_of
from rtpslens.lookup.guid_text import find_guids, parse_guid


def test_a_process_has_its_application_and_its_services():
    report = report_of("vendors/opensplice-healthy")
    assert [(row.pid, row.program) for row in report.processes] == [
        (2247, "pumpctl"),
        (2553, "pumpctl"),
        (2734, "pumpctl"),
    ]
    titles = sorted(row.title for row in report.participants if row.process == report.processes[1].id)
    assert titles == ["Built-in participant", "ddsi2", "durability", "pumpctl", "splicedaemon"]


@pytest.mark.parametrize("name", ["healthy", "squashed"])
def test_its_own_topics_are_neither_listed_nor_judged(name):
    report = report_of(f"vendors/opensplice-{name}")
    assert {row.name for row in report.topics} <= {"Command", "Level", "Pressure"}
    assert {row.topic for row in report.endpoints} == {row.name for row in report.topics}
    assert alarms(report) == []


def test_its_own_topics_stay_hidden_in_a_part_of_the_capture(run):
    printed = run("analyze", path_of("vendors/opensplice-healthy"), "--from", "8", "--format", "json").stdout
    assert {row["topic"] for row in json.loads(printed)["endpoints"]} == {"Command", "Level", "Pressure"}


def test_echo_shows_its_own_topics_only_when_asked(run):
    def topics(*options):
        printed = run("echo", path_of("vendors/opensplice-types"), "--format", "json", *options).stdout
        return {json.loads(line)["topic"] for line in printed.splitlines()}

    assert topics() == {"Pumps", "Valves"}
    assert topics("--topic", "d_status") == {"d_status"}


def test_the_reader_that_fills_its_store_is_no_partner_of_a_writer():
    (topic,) = report_of("vendors/opensplice-transient").topics
    assert (len(topic.writers), len(topic.readers)) == (1, 1)


def test_services_end_with_an_application_that_exits_and_expire_with_one_that_is_killed():
    def states(name):
        report = report_of(name)
        return {row.state for row in report.participants if row.process == report.processes[0].id}

    assert states("vendors/opensplice-clean-exit") == {"disposed"}
    assert states("vendors/opensplice-restart") == {"expired"}


def test_participants_that_share_a_message_are_heard_directly():
    assert all(row.lease and row.state == "alive" for row in report_of("vendors/opensplice-tcp").participants)
    assert len(report_of("vendors/opensplice-tcp").hosts) == 2


@pytest.mark.parametrize("name", ["opensplice-qos-other-ports", "opendds-qos-other-ports"])
def test_participants_that_exchange_endpoints_are_matched_whatever_their_ports(name):
    report = report_of(f"vendors/{name}")
    assert {row.domain for row in report.participants} == {None}
    assert [row.status for row in report.topics] == ["failed"]
    assert "--dds-config" in " ".join(report.capture.notes)


def test_an_announced_domain_outranks_a_peers_ports():
    report = rtpslens.analyze(path_of("vendors/opendds-deadlines"), port_mapping="base=7150")
    assert {row.domain for row in report.participants} == {0}


def test_a_group_address_is_no_address_of_a_host():
    assert all(len(host.addresses) == 1 for host in analyzed(frames_of("vendors/opendds-types")).hosts)


@pytest.mark.parametrize(
    ("text", "guid"),
    [
        ("1065924113:720:1:449", "3f88b611000002d000000001000001c1"),
        ("46123411:129:1:515", "02bfc993000000810000000100000203"),
        ("46123411:81:1:203", "46123411000000810000000100000203"),  # as Cyclone prints it
        ("1102345:12345678:87654321:1603", "01102345123456788765432100001603"),
    ],
)
def test_a_guid_in_decimal_words_is_told_from_one_in_hex(text, guid):
    assert parse_guid(text).hex() == guid
    assert find_guids(f"1700000000.25/ dq.builtins: SEDP ST0 {text} reliable") == [bytes.fromhex(guid)]


def test_fixes_name_the_settings_of_its_own_version():
    assert "OpenSplice: Discovery/MaxAutoParticipantIndex" in report_of("vendors/opensplice-peer-range").findings[0].fix
    old_opendds = report_of("vendors/opendds-wrong-peer-port").findings[0].fix
    assert "before 3.14" in old_opendds and "PortMode" not in old_opendds


def test_the_decimal_form_names_its_vendor(run):
    assert json.loads(run("guid", "1065924113:720:1:449", "--format", "json").stdout)["vendor"] == "OpenSplice"
