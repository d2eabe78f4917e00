"""A report's records can be looked up by name, and lead to each other."""

import copy
import pickle

import msgspec
import pytest

import rtpslens
from recordings import path_of


@pytest.fixture(scope="module")
def report():
    return rtpslens.analyze(path_of("ros2/healthy-kilted"))


def test_an_endpoint_leads_to_its_topic_node_process_and_host(report):
    scan = report.topic("/robot1/scan")
    assert scan is report.topic("robot1/scan") is report.topic("rt/robot1/scan")
    writer = next(endpoint for endpoint in report.endpoints_of(scan) if endpoint.kind == "writer")
    assert writer.guid in scan.writers
    assert report.topic_of(writer) is scan
    node, process = report.node_of(writer), report.process_of(writer)
    assert node is report.node(writer.ros_node)
    assert "/robot1/scan" in node.publishes
    assert report.participant_of(writer) is report.participant(writer.guid[:24]) in report.participants_of(process)
    assert report.host_of(writer) is report.host_of(process) is report.host(process.host)
    assert all(writer in report.endpoints_of(holder) for holder in (node, process, report.host_of(node)))


def test_a_service_leads_to_its_findings():
    report = rtpslens.analyze(path_of("ros2/service-never"))
    failed = next(service for service in report.services if service.status == "failed")
    assert [finding.rule for finding in report.findings_of(report.service(failed.name))] == ["service-unanswered"]


def test_a_name_must_fit_exactly_one_record(report):
    with pytest.raises(KeyError, match=r"no topic /robot1/scna\. The nearest: .*/robot1/scan"):
        report.topic("/robot1/scna")
    with pytest.raises(KeyError, match=r"has \d+ records"):
        report.node("*")
    with pytest.raises(ValueError, match="not a record of this report"):
        report.topic_of(copy.copy(report.endpoints[0]))


def test_a_stored_report_has_its_links_again(report):
    report.node_of(report.endpoints[0])
    for stored in (msgspec.json.decode(report.to_json(), type=rtpslens.Report), pickle.loads(pickle.dumps(report))):
        assert stored == report
        assert stored.participant_of(stored.endpoints[0]).guid_prefix == stored.endpoints[0].guid[:24]


def test_the_summary_is_short_and_its_text_stays_text():
    report = rtpslens.analyze(path_of("id-reuse"))
    report.findings[0].message = "<script>\x1b[2J"
    assert report.findings[0].rule in repr(report)
    assert len(repr(report)) < 2000
    assert "\x1b" not in repr(report)
    assert "<table>" in report._repr_html_()
    assert "&lt;script&gt;" in report._repr_html_()


def test_the_command_prints_the_same_json_in_parts(run, report):
    assert len(report.endpoints) > 100
    assert run("analyze", path_of("ros2/healthy-kilted"), "--format", "json").stdout == report.to_json() + "\n"
