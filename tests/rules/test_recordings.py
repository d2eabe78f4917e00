"""Real traffic against its ground truth, which comes from the recorded programs themselves."""

import itertools
from collections import Counter
from functools import cache

import pytest

import rtpslens
from recordings import CAPTURES, analyzed, found, frames_of, path_of, report_of, truth_of

NAMES = sorted(str(path.relative_to(CAPTURES)).removesuffix(".truth.json") for path in CAPTURES.rglob("*.truth.json"))
STATES = {"no": "alive", "deleted": "disposed", "killed": "expired"}


@cache
def case_of(name):
    truth = truth_of(name)
    return truth, rtpslens.analyze(path_of(name), port_mapping=rtpslens.PortMapping(**truth.get("port_mapping", {})))


@pytest.fixture
def case(name):
    return case_of(name)


def recordings(holds=lambda truth: True):
    """Run a test on each recording whose truth file has something for it to check."""
    return pytest.mark.parametrize("name", [name for name in NAMES if holds(truth_of(name))])


def paired(truth, report):
    """Each true participant with its row. Those that share a prefix are in order of appearance in both."""
    assert Counter(row.guid_prefix for row in report.participants) == Counter(
        p["guid_prefix"] for p in truth["participants"]
    )
    expected = sorted(truth["participants"], key=lambda row: row["guid_prefix"])
    return list(zip(expected, sorted(report.participants, key=lambda row: row.guid_prefix), strict=True))


@recordings(lambda truth: truth.get("participants"))
def test_participants(case):
    truth, _ = case
    for expected, row in paired(*case):
        assert row.vendor.split()[0] == expected["stack"].split()[0]
        for key in {"domain", "participant_id", "reuse_counter", "port_index"} & expected.keys():
            assert getattr(row, key) == expected[key], key
        assert "ended" not in expected or row.state == STATES[expected["ended"]]
        if truth.get("partial_view") and row.vendor == "OpenSplice":  # it tells its pid only to other OpenSplice peers
            assert row.pid in (None, expected["pid"])
            continue
        assert row.pid == expected["pid"] or (row.pid is None and row.pid_low16 == expected["pid"] & 0xFFFF)


@recordings(lambda truth: len(truth.get("participants", ())) > 1)
@pytest.mark.parametrize("key", ["host", "process"])
def test_grouping(case, key):
    for (a, row_a), (b, row_b) in itertools.combinations(paired(*case), 2):
        assert (getattr(row_a, key) == getattr(row_b, key)) == (a[key] == b[key])


@recordings()
def test_traffic(case):
    truth, report = case
    assert report.capture.frames == truth["frames"]
    assert report.capture.malformed == 0
    assert truth.get("submessages", {}).items() <= report.capture.submessages.items()
    rows = {row.guid: row for row in report.endpoints}
    assert set(truth.get("topics", ())) <= {row.topic for row in report.endpoints}
    assert truth.get("samples", {}).items() <= {topic.name: topic.samples for topic in report.topics}.items()
    for expected in truth.get("endpoints", ()):
        if expected["announced"]:
            row = rows[expected["guid"]]
            assert (row.kind, row.topic, row.type) == (expected["kind"], expected["topic"], expected["type"])
        if "samples_on_wire" in expected:
            assert rows[expected["guid"]].samples == expected["samples_on_wire"]


@recordings()
def test_findings(case):
    truth, report = case
    allowed = set(truth["may_find"])
    for wanted in truth["must_find"]:
        rules = wanted["rule"].split("|")
        allowed.update(rules)
        alike = [f for f in report.findings if f.rule in rules and f.severity in wanted["severity"]]
        assert alike, wanted["rule"]
        assert set(wanted["subjects"]) <= {subject for finding in alike for subject in finding.subjects}
        text = " ".join(line for finding in alike for line in (finding.message, *finding.details))
        assert all(word in text for word in wanted.get("mentions", ()))
    assert {finding.rule for finding in report.findings if finding.severity != "info"} <= allowed
    assert {finding.rule for finding in report.findings}.isdisjoint(truth.get("must_not_find", ()))
    for finding in report.findings:
        assert finding.message and finding.fix
        assert finding.frames or finding.rule == "capture-loss"
        assert all(0 < number <= truth["frames"] for number in finding.frames)


#: Their samples go into shared memory, or are best effort and refused without a word. No capture can show the fault.
HIDDEN_FAULTS = ("networks/host-network-private-shm", "interop/type-object-refused-best-effort")
#: The only writer of this topic is killed, as the recording's own account says, so its truth file errs.
KNOWN_WRONG = {("ros2/kill9", "rt/tf"): ["stopped"]}


@recordings(lambda truth: truth.get("status"))
def test_statuses(case, name):
    truth, report = case
    for topic, allowed in truth["status"].items():
        row = next((row for row in report.topics if row.name == topic), None)
        assert (row.status if row else "absent") in KNOWN_WRONG.get((name, topic), allowed), topic
        if "failed" in allowed and row and row.writers and row.readers and name not in HIDDEN_FAULTS:
            assert row.status != "unknown", topic


@recordings(lambda truth: truth["must_find"])
def test_each_finding_says_when_it_began_and_what_its_frames_prove(case):
    _, report = case
    assert report.findings
    for finding in report.findings:
        assert 0 <= finding.start <= (finding.start if finding.end is None else finding.end), finding.rule
        assert len(finding.proofs) == len(finding.frames) and all(finding.proofs), finding.rule


def test_each_participant_with_a_reused_guid_counts_its_own_samples():
    writers = [row for row in report_of("guid-reuse-restart").endpoints if row.kind == "writer"]
    assert [(row.life, row.topic, row.samples) for row in writers] == [
        (1, "rt/chatter", 60),
        (2, "rt/chatter", 20),
    ]


def test_configured_and_secured_prefixes_are_not_decoded():
    lookalike = next(row for row in report_of("custom-prefixes").participants if row.name == "right")
    assert (lookalike.layout, lookalike.participant_id, lookalike.reuse_counter) == ("configured", None, None)
    assert {(row.layout, row.pid_low16) for row in report_of("secured").participants} == {("secured", None)}


def test_fast_dds_verdict_is_given_only_where_it_is_wrong():
    def verdicts(name):
        return {(v.relation, v.test, v.same) for v in report_of(name).fast_dds_verdicts}

    assert verdicts("healthy") == set()
    assert verdicts("host-id-collision") == {("host", "first 4 bytes", True)}
    assert verdicts("address-change") == {("host", "first 4 bytes", False)}
    assert verdicts("cloned-machine-id") == {("host", "machine id", True)}
    assert ("process", "first 8 bytes", True) in verdicts("custom-prefixes")


def test_a_domain_is_not_guessed_from_ports_that_fit_no_mapping():
    report = rtpslens.analyze(path_of("booted-offline"), port_mapping="base=7000,domain_gain=300")
    assert {(row.domain, row.port_index) for row in report.participants} == {(None, None)}


HEALTHY = [
    name
    for name in NAMES
    if {wanted["rule"] for wanted in truth_of(name)["must_find"]}
    <= {"capture-loss", "participant-id-reused", "shm-unverified"}
    and set(truth_of(name)["may_find"]) <= {"capture-loss"}
    and name not in ("any-interface", "one-host-shm")  # these two are not Ethernet
]


@pytest.mark.parametrize("name", HEALTHY)
def test_no_part_of_a_healthy_capture_blames_the_system(name):
    frames = frames_of(name)
    for cut in (len(frames) * tenth // 10 for tenth in range(1, 10)):
        for part in (frames[:cut], frames[cut:]):
            blamed = [f.message for f in analyzed(part).findings if f.severity != "info" and f.rule != "capture-loss"]
            assert blamed == [], cut


def test_a_peer_that_skips_a_restarted_prefixs_discovery_proves_that_it_is_misled():
    assert [f.severity for f in found(analyzed(frames_of("guid-reuse-restart")[:168]), "guid-reused")] == ["error"]
