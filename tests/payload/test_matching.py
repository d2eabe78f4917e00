"""Matching as each vendor does it, and its growth."""

import math

import pytest

from recordings import found, path_of, report_of, truth_of
from rtpslens import api
from rtpslens.capture import source_of
from rtpslens.model.matching import judgement
from rtpslens.model.matching.types import type_digest
from rtpslens.wire import Pid, vendors
from rtpslens.wire.vendors import CONNEXT, CYCLONE, DUST, FAST_DDS, OPENDDS
from simulation import Network


def pairs_of(report):
    return {topic.name: [pair.match for pair in topic.pairs] for topic in report.topics}


def two(writer_vendor, reader_vendor, offered=(), requested=(), **announced):
    network = Network()
    for address, vendor, entity, extra in (
        ("10.0.0.1", writer_vendor, 0x103, offered),
        ("10.0.0.2", reader_vendor, 0x104, requested),
    ):
        network.participant(address, vendor=vendor, **announced).live(0, 5).endpoint(0.5, entity, "t", extra=extra)
    return network.report()


@pytest.mark.parametrize("name", ["dds/evolve-connext-connext", "dds/evolve-cyclone-cyclone", "dds/evolve-fast3-fast3"])
def test_types_match_as_the_programs_said(name):
    assert pairs_of(report_of(name)) == {topic: [match] for topic, match in truth_of(name)["matches"].items()}


@pytest.mark.parametrize("name", ["dds/evolve-connext-cyclone", "dds/evolve-cyclone-fast3"])
def test_two_vendors_match_only_where_both_programs_said_so(name):
    sides = [process["endpoints"].values() for process in truth_of(name)["programs_reported"]["processes"]]
    said = {
        writer["topic"]: [bool(writer["matched"] and reader["matched"])] for writer, reader in zip(*sides, strict=True)
    }
    assert pairs_of(report_of(name)) == said


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("dds/evolve-connext-connext", "member level is double for the writer and string<8> for the reader"),
        ("dds/evolve-connext-connext", "member unit is a key only for the writer"),
        ("dds/evolve-cyclone-cyclone", "only the writer has the member id_2"),
        ("dds/evolve-fast3-fast3", "only the reader has the member text, and Fast DDS 3.2.2 demands equal types"),
        ("dds/types-connext-cyclone-xcdr2", "Cyclone DDS 11.0.1 will misread what Connext 6.1.2 sends"),
        ("dds/types-connext-fast3-xcdr1", "counts padding in the length of member a_quartz (boolean)"),
    ],
)
def test_type_mismatch_names_what_differs(name, words):
    assert any(words in finding.message for finding in found(report_of(name), "type-mismatch"))


def test_a_dispose_by_digest_is_a_hazard_only_for_a_reader_that_needs_the_key():
    assert found(report_of("interop/dispose-by-digest-to-cyclone"), "key-mismatch")
    assert not found(report_of("interop/dispose-digest-only"), "key-mismatch")


def test_types_that_two_vendors_encode_alike_get_no_warning():
    (finding,) = found(report_of("dds/types-connext-cyclone-xcdr2"), "type-mismatch")
    assert "ValveTopic" in finding.message


@pytest.mark.parametrize("name", ["dds/evolve-connext-connext", "dds/evolve-cyclone-cyclone"])
def test_a_digest_changes_with_the_members_and_not_with_the_types_name(name):
    topics = api.Analysis([source_of(path_of(name))]).run().system().topics
    alike = {topic for topic, ((writer,), (reader,)) in topics.items() if type_digest(writer) == type_digest(reader)}
    assert alike == {"Same", "TwoNamesSame"}


def test_a_reader_must_take_the_writers_compression():
    report = report_of("dds/connext-compression")
    assert [topic for topic, pairs in pairs_of(report).items() if pairs == [False]] == ["Refused", "ToCyclone"]
    assert "offered LZ4, requested zlib" in " ".join(finding.message for finding in report.findings)


def test_opendds_writes_nanoseconds():
    assert [row.qos.deadline for row in report_of("faults/opendds-durations").endpoints] == [0.5, 0.25]


@pytest.mark.parametrize(
    ("vendor", "flags", "deadline"), [(DUST, 0, 0.5), (OPENDDS, 0, 0.5), (OPENDDS, 8, 0.116415322)]
)
def test_durations_follow_the_vendor_and_its_flag(vendor, flags, deadline):
    extra = {"extra": [(0xB005, flags)]} if flags else {}
    report = two(vendor, vendor, [(Pid.DEADLINE, 500_000_000 / 2**32)], **extra)
    assert report.endpoints[0].qos.deadline == deadline


def test_vendors_that_misread_each_others_durations_are_told_to_use_whole_seconds():
    report = two(CYCLONE, OPENDDS, [(Pid.DEADLINE, 0.2)], [(Pid.DEADLINE, 500_000_000 / 2**32)])
    (finding,) = found(report, "qos-incompatible")
    assert "whole seconds" in finding.fix


@pytest.mark.parametrize(
    ("name", "match", "findings"),
    [
        ("opendds-destination-order", True, [("qos-incompatible", "info")]),
        ("fastdds-two-patterns", True, []),
        ("fastdds-star-default", False, [("partition-mismatch", "warning")]),
        ("must-understand", False, [("announcement-rejected", "error")]),
    ],
)
def test_each_vendors_verdict(name, match, findings):
    report = report_of(f"faults/{name}")
    assert pairs_of(report) == {"T1": [match]}
    assert [(each.rule, each.severity) for each in report.findings if each.rule in dict(findings)] == findings
    assert not match or all(each.severity != "error" for each in report.findings)


@pytest.mark.parametrize(
    ("writer", "reader", "offered", "requested", "match"),
    [
        (CYCLONE, CYCLONE, [(Pid.PARTITION, ["a*"])], [(Pid.PARTITION, ["a*"])], False),
        (FAST_DDS, CYCLONE, [(Pid.PARTITION, ["a*"])], [(Pid.PARTITION, ["a*"])], False),
        (CYCLONE, CYCLONE, [(Pid.PARTITION, ["a[12]"])], [(Pid.PARTITION, ["a1"])], False),
        (CYCLONE, CYCLONE, [(Pid.PARTITION, ["a[12]"])], [(Pid.PARTITION, ["a[1*"])], True),
        (OPENDDS, OPENDDS, [(Pid.PARTITION, ["a[12]"])], [(Pid.PARTITION, ["a1"])], True),
        (CYCLONE, CYCLONE, [], [(Pid.PARTITION, ["*"])], True),
        (OPENDDS, OPENDDS, [(Pid.DATA_REPRESENTATION, [2, 0])], [], True),
        (OPENDDS, CYCLONE, [(Pid.DATA_REPRESENTATION, [2, 0])], [], False),
        (OPENDDS, CYCLONE, [], [(Pid.DESTINATION_ORDER, 1)], False),
        (DUST, DUST, [(Pid.LIVELINESS, {"kind": 0, "lease_duration": 1})], [], False),
        (DUST, DUST, [(Pid.LIVELINESS, {"kind": 1, "lease_duration": 1})], [], True),
        (CYCLONE, CYCLONE, [(Pid.LIVELINESS, {"kind": 0, "lease_duration": 1})], [], True),
        (DUST, FAST_DDS, [], [(Pid.DEADLINE, math.inf)], True),  # with no type information, it is older than 0.16
        (CYCLONE, FAST_DDS, [(0x4099, bytes(4))], [], True),
        (FAST_DDS, OPENDDS, [(0x4099, bytes(4))], [], False),
    ],
)
def test_both_vendors_must_agree(writer, reader, offered, requested, match):
    assert pairs_of(two(writer, reader, offered, requested)) == {"t": [match]}


@pytest.mark.parametrize(
    ("version", "match"), [((3, 2, 2), False), ((3, 2, 3), True), ((3, 3, 0), False), ((3, 4, 0), True)]
)
def test_a_star_matches_the_default_partition_in_later_fast_dds(version, match):
    report = two(FAST_DDS, FAST_DDS, [], [(Pid.PARTITION, ["*"])], extra=[(0x8000, [*version, 0])])
    assert pairs_of(report) == {"t": [match]}


def test_cyclone_honours_forced_type_validation():
    forced = {"kind": 1, "force_type_validation": True} | dict.fromkeys(
        ("ignore_sequence_bounds", "ignore_string_bounds", "ignore_member_names", "prevent_type_widening"), False
    )
    (finding,) = found(two(CYCLONE, CYCLONE, [], [(Pid.TYPE_CONSISTENCY, forced)]), "type-mismatch")
    assert "forces type validation" in finding.message


def test_locators_are_read_in_each_vendors_terms():
    def locators(name):
        system = api.Analysis([source_of(path_of(f"faults/{name}"))]).run().system()
        own = [locator for each in system.endpoints if each.data for locator in each.data.unicast]
        return {str(locator) for each in system.participants for locator in (*each.locators, *own)}

    assert "tcp/10.0.0.1:7400" in locators("connext-locator-kind-8")
    assert locators("opendds-endpoint-locator") == {
        f"udp/10.0.0.{host}:{port}" for host in (1, 2) for port in (7410, 7411)
    }


def test_vendors_have_names_and_can_be_found_by_them():
    assert not any(vendors.name(bytes([1, number])).startswith("vendor") for number in range(1, 0x1A))
    assert [vendors.named(text).id for text in ("RTI", "fast-rtps", "0x0110")] == [CONNEXT, FAST_DDS, CYCLONE]


def test_a_partition_for_each_robot_gives_no_finding():
    assert found(report_of("faults/partitions-200"), "partition-mismatch") == []


SHAPES = {
    "partitions": lambda n: ({}, [(Pid.PARTITION, [f"robot{n}", f"own{n}"])], [(Pid.PARTITION, [f"robot{n}"])]),
    "patterns": lambda n: ({}, [(Pid.PARTITION, [f"robot{n}/a"])], [(Pid.PARTITION, [f"robot{n}/*"])]),
    "middles": lambda n: ({}, [(Pid.PARTITION, [f"a/r{n}x/b"])], [(Pid.PARTITION, [f"*r{n}x*"])]),
    "monitors": lambda n: ({}, [(Pid.PARTITION, [f"robot{n}"])], [(Pid.PARTITION, ["*", f"own{n}"])]),
    "strays": lambda n: ({}, [(Pid.PARTITION, [f"a{n}"])], [(Pid.PARTITION, [f"b{n}"])]),
    "deadlines": lambda n: ({}, [(Pid.DEADLINE, 2.0 * n + 1)], [(Pid.DEADLINE, 2.0 * n + 2)]),
    "domains": lambda n: ({"domain": n}, [], []),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_comparisons_and_findings_grow_with_the_endpoints_and_not_the_pairs(monkeypatch, shape):
    network, count, compared = Network(), 100, []
    for number in range(count):
        options, offered, requested = SHAPES[shape](number)
        robot = network.participant(f"10.0.0.{number + 1}", **options).announce(0, 3)
        robot.endpoint(1, 0x103, "t", extra=offered).endpoint(1, 0x104, "t", extra=requested)
    obstacles = judgement.obstacles
    monkeypatch.setattr(judgement, "obstacles", lambda *pair: compared.append(pair) or obstacles(*pair))
    report = network.report()
    assert len(compared) <= 10 * count
    assert len([each for each in report.findings if each.rule in ("partition-mismatch", "qos-incompatible")]) <= 1
    matched = sum(len(pair.writers) * len(pair.readers) for row in report.topics for pair in row.pairs if pair.match)
    assert matched == {"strays": 0, "monitors": count * count, "deadlines": count * (count + 1) // 2}.get(shape, count)


@pytest.mark.parametrize("read", ["T{}", "T0", "other{}"])
def test_a_crowd_of_types_on_one_topic_is_compared_by_examples(monkeypatch, read):
    network, count, compared = Network(), 100, []
    robots = [network.participant(f"10.0.0.{number + 1}").announce(0, 3) for number in range(count)]
    for number, robot in enumerate(robots):
        robot.endpoint(1, 0x103, "t", type_name=f"T{number}").endpoint(1, 0x104, "t", type_name=read.format(number))
    robots[90].send(2, robots[90].data(0x103, 1), to=robots[95], user=True)
    obstacles = judgement.obstacles
    monkeypatch.setattr(judgement, "obstacles", lambda *pair: compared.append(pair) or obstacles(*pair))
    report = network.report()
    pairs = {(w, r): p.match for p in report.topics[0].pairs for w in p.writers for r in p.readers}
    assert len(compared) <= 3 * count and "more than 32 types on t" in report.capture.notes[0]
    assert sum(pairs.values()) == (0 if read == "other{}" else count) and len({r for _, r in pairs}) == count
    assert pairs[f"{robots[90].hex}00000103", f"{robots[95].hex}00000104"] is False
    assert found(report, "type-mismatch")
