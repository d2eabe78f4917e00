"""Whole command lines, against what tshark prints for them."""

import json
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import pytest

from recordings import path_of
from wireshark import needs_tshark, tshark

pytestmark = needs_tshark
LINES = [line for line in Path(__file__).with_name("command_lines.txt").read_text().splitlines() if line[0] != "#"]


def arguments(line):
    name, *options = shlex.split(line)
    return ["-n", "-r", path_of(name), *options]


@pytest.fixture(scope="module")
def answers():
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(LINES, pool.map(lambda line: tshark(*arguments(line)), LINES), strict=True))


@pytest.mark.parametrize("line", LINES, ids=lambda line: line[:70])
def test_the_output_is_tsharks(run, answers, line):
    assert answers[line].strip()
    assert run("packets", *arguments(line)).stdout.splitlines() == answers[line].splitlines()


def both(run, line):
    return run("packets", *arguments(line)).stdout, tshark(*arguments(line))


def test_ek_has_the_values_of_each_field_that_both_know(run):
    ours, theirs = ([json.loads(line) for line in text.splitlines()] for text in both(run, "healthy -c 70 -T ek"))
    assert ours[::2] == theirs[::2]
    compared = set()
    for mine, other in zip(ours[1::2], theirs[1::2], strict=True):
        assert mine["timestamp"] == other["timestamp"]
        for layer in ("frame", "ip", "udp", "rtps"):
            known, given = mine["layers"].get(layer, {}), other["layers"].get(layer, {})
            for key in known.keys() & given.keys():  # tshark repeats some keys, of which a parser keeps the last
                assert given[key] == known[key] or given[key] in known[key], key
            compared |= known.keys() & given.keys()
    assert {"rtps_rtps_param_topicName", "rtps_rtps_flag_endianness", "frame_frame_time", "udp_udp_port"} <= compared


def test_pdml_has_tsharks_values_and_places(run):
    def fields(text):
        wanted = ("num", "ip.addr", "udp.port", "rtps.guidPrefix.src", "rtps.sm.seqNumber", "rtps.locator.ipv4")
        found = (field for field in ElementTree.fromstring(text).iter("field") if field.get("name") in wanted)
        return [[field.get(key) for key in ("name", "show", "value", "pos")] for field in found]

    ours, theirs = map(fields, both(run, "healthy -c 70 -T pdml"))
    assert ours == theirs != []


def test_json_nests_discovery_data_as_tshark_does(run):
    def topics(text):
        for document in json.loads(text):
            submessages = document["_source"]["layers"]["rtps"]["rtps.sm.id_tree"]
            for data in (each["serializedData"] for each in submessages if "serializedData" in each):
                yield data["serializedData:"]["PID_TOPIC_NAME"]["rtps.param.topicName"]

    ours, theirs = both(run, "healthy -Y rtps.param.endpoint_guid&&rtps.reliability_kind -T json --no-duplicate-keys")
    assert list(topics(ours)) == list(topics(theirs)) != []


def test_only_the_chosen_protocol_is_opened(run):
    ours, theirs = both(run, "healthy -Y rtps.sm.id==7 -O rtps")
    assert [line for line in ours.splitlines() if line[:1] != " "] == [
        line for line in theirs.splitlines() if line[:1] != " "
    ]
    assert "Source Port:" not in ours
    assert ours.count("        lastSeqNumber: ") == theirs.count("        lastSeqNumber: ") > 0


@pytest.mark.parametrize("form", ["pdml", "ek"])
def test_the_time_since_the_displayed_frame_holds_through_a_long_file(run, form):
    line = "scenarios/join-storm -c 1200"
    expected = tshark(*arguments(f"{line} -T fields -e frame.time_delta_displayed")).split()
    text = run("packets", *arguments(f"{line} -T {form} -J frame")).stdout
    assert re.findall(r'time_delta_displayed"(?::|.* show=)"([\d.]+)"', text) == expected
