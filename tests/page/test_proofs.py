"""The field at which the page opens a cited packet."""

import pytest

from recordings import CAPTURES
from rtpslens import page
from rtpslens.api import Analysis
from rtpslens.capture import source_of
from rtpslens.page.proofs import proof_in
from rtpslens.report.view.phrases import citations


def openings(capture, rule):
    """For each frame that the rule's findings cite: what it proves, and the line that opens or the remark."""
    analysis = Analysis([source_of(CAPTURES / capture)]).run()
    findings = [finding for finding in analysis.report().findings if finding.rule == rule]
    packets = page.cited_packets(findings, analysis, analysis.timeline.sources)
    for finding in findings:
        for cited in citations(finding):
            lines, text = packets.found[packets.places[cited.file, cited.frame]].nodes, ""
            proof = proof_in(lines, finding, cited)
            for number in proof.way:
                text, lines = lines[number].text, lines[number].children
            yield cited.proves, proof.absence or text


@pytest.mark.parametrize(
    ("capture", "rule", "proves", "opens"),
    [
        ("ros2/wrong-namespace.pcap.zst", "topic-name-mismatch", "announces", "PID_TOPIC_NAME"),
        ("ros2/latched-missed.pcap.zst", "latched-sample-missed", "announces", "PID_DURABILITY"),
        ("networks/vpn-mtu-data.pcap.zst", "large-datagrams-lost", "the largest datagram", "Length: "),
        ("frozen-reader.pcap", "reader-stalled", "the reader's last ACKNACK", "bitmapBase: "),
        ("frozen-reader.pcap", "reader-stalled", "a HEARTBEAT that offers more", "lastSeqNumber: "),
        ("ros2/kill9.pcap.zst", "participant-silent", "the last packet", "The proof is what does not come after"),
        ("wrong-domain.pcap", "domain-mismatch", "announces", "Destination Port: "),
    ],
)
def test_a_packet_opens_at_the_field_that_its_evidence_names(capture, rule, proves, opens):
    texts = [text for phrase, text in openings(capture, rule) if phrase.startswith(proves)]
    assert texts and all(text.startswith(opens) for text in texts)


def test_a_policy_that_is_not_announced_is_said_to_be_absent():
    texts = {phrase.split(" in ")[0]: text for phrase, text in openings("qos-mismatch.pcap", "qos-incompatible")}
    assert texts["announces the writer of /topic_3"] == "This announcement has no PID_DEADLINE, so the default applies."
    assert texts["announces the reader of /topic_3"] == "PID_DEADLINE"
