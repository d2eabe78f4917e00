import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recordings import path_of, report_of
from rtpslens import InputError
from rtpslens.lookup.guid_text import parse_guid
from rtpslens.lookup.guids import explain
from rtpslens.wire import vendors

PREFIX = "010fbd213930aabb03000200"
GUID = PREFIX + "000001c1"


@pytest.fixture
def guid(run):
    def guid(*arguments):
        result = run("guid", *arguments, "--format", "json")
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return guid


def test_a_fast_dds_prefix(guid, run):
    found = guid(PREFIX)
    values = [found[key] for key in ("host_id", "pid_low16", "random", "participant_id", "reuse_counter", "guid")]
    assert values == ["bd21", 12345, "aabb", 3, 2, None]
    assert ".. .. .. .. 39 30 .. .. .. .. .. ..  pid bits        12345" in run("guid", PREFIX).stdout


@pytest.mark.parametrize(
    "text",
    [
        GUID,
        GUID.upper(),
        "0x" + GUID,
        GUID[1:],
        "01.0f.bd.21.39.30.aa.bb.03.00.02.00|0.0.1.c1",
        "1.f.bd.21.39.30.aa.bb.3.0.2.0|0.0.1.c1",
        "1.f.bd.21.39.30.aa.bb.3.0.2.0.0.0.1.c1",
        f"{PREFIX}|0.0.1.c1",
        f"{PREFIX} 000001c1",
        "10fbd21:3930aabb:3000200:1c1",
        "0x010FBD21,0x3930AABB,0x03000200:0x000001C1",
        'guid="0x010FBD21,0x3930AABB,0x03000200:0x000001C1"',
        "010fbd21.3930aabb.03000200.000001c1",
        "Participant GUID: 010fbd21 3930aabb 03000200 000001c1",
        "010fbd21-3930-aabb-0300-0200000001c1",
        "01:0f:bd:21:39:30:aa:bb:03:00:02:00:00:00:01:c1",
        " (01 0f bd 21 39 30 aa bb\u00a003 00 02 00 00 00 01 c1),\r\n",
        "GID: 01.0f.bd.21.39.30.aa.bb.03.00.02.00.00.00.01.c1.00.00.00.00.00.00.00.00",
        "[1, 15, 189, 33, 57, 48, 170, 187, 3, 0, 2, 0, 0, 0, 1, 193]",
    ],
)
def test_printed_forms(text):
    assert parse_guid(text).hex() == GUID


@pytest.mark.parametrize(
    "text",
    ["", "robot", PREFIX[:-1], GUID[:-1], GUID[:-2], "192.168.1.10", "01.0f.bd.21", GUID + "01" * 8, GUID + "|0.0.1.c1",
     PREFIX + "|0.1.c1", PREFIX + "|", "01..0f.bd.21.39.30.aa.bb.03.00.02.00", "1.f.bd.21.39.30.aa.bb.3.0.2.100",
     "|GUID UNKNOWN|", "9a3f5c1e22b07d41", "\x1b[2J", "1," * 5000],
)  # fmt: skip
def test_anything_else_shows_what_is_accepted(run, text):
    result = run("guid", text)
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert "|0.0.1.c1" in result.stderr and "\x1b" not in result.stderr


def test_spaces_need_no_quotes(guid, run):
    assert guid("010fbd21", "3930aabb", "03000200")["guid_prefix"] == PREFIX
    assert "one GUID or two" in run("guid", PREFIX, PREFIX, PREFIX).stderr


@given(st.binary(min_size=16, max_size=16), st.sampled_from([None, *vendors.NAMES]))
def test_any_guid_is_read_back_and_every_byte_is_drawn(raw, vendor):
    assert parse_guid(".".join(f"{byte:x}" for byte in raw)) == parse_guid(raw.hex()) == raw
    assert [at for f in explain(raw, vendor).fields for at in range(f.offset, f.offset + f.size)] == list(range(16))


@given(st.text("019afx.:,| -[]", max_size=60))
def test_any_text_is_read_or_refused(text):
    try:
        assert len(parse_guid(text)) in (12, 16)
    except InputError as error:
        assert "Cyclone" in str(error)


@pytest.mark.parametrize(
    ("entity", "kind", "role"),
    [
        ("000100c2", "built-in writer with key", "SPDP participant writer"),
        ("000004c7", "built-in reader with key", "SEDP subscriptions reader"),
        ("000200c2", "built-in writer with key", "liveliness (participant message) writer"),
        ("000301c4", "built-in reader without key", "type lookup reply reader"),
        ("ff0202c3", "built-in writer without key", "security key exchange (volatile message) writer"),
        ("00001203", "user writer without key", None),
    ],
)
def test_entities(guid, entity, kind, role):
    found = guid(PREFIX + entity)
    assert (found["entity_key"], found["entity_kind"], found["entity_role"]) == (entity[:6], kind, role)


def test_other_layouts(guid, run):
    cyclone = guid("110b2d2:ef55130d:74cc0ce6:1603")
    assert (cyclone["vendor"], cyclone["host_id"], cyclone["pid_low16"]) == ("Cyclone DDS", None, None)
    assert guid("01030242ac11000230390007")["pid_low16"] == 12345
    assert guid("44.53.00.5f.45.50.52.4f.53.49.4d.41")["layout"] == "configured"
    by_address = "c0a8010a0001e24000000001"
    assert guid(by_address)["pid"] is None
    assert [guid(by_address, "--vendor", "RTI")[key] for key in ("address", "pid")] == ["192.168.1.10", 123456]
    assert all(guid(PREFIX, "--vendor", name)["host_id"] == "bd21" for name in ("fastdds", "Fast-DDS", "010f"))
    assert "unknown vendor" in run("guid", PREFIX, "--vendor", "acme").stderr


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (PREFIX, GUID, [True, True, True, False]),
        (PREFIX, "010fbd213930aabb03000500", [True, True, False, True]),
        (PREFIX, "010fbd213930aabb04000200", [True, True, False, False]),
        (PREFIX, "010fbd213930aacc03000200", [True, False, False, False]),
        (PREFIX, "010fbd223930aabb03000200", [False, False, False, False]),
        (PREFIX, "0110bd213930aabb03000200", [None, None, False, None]),
        ("0110c119fa73c3bb0cd051f0", "0110c119fd8cfd082497fd2d", [None, None, False, None]),
        ("01030242ac11000230390007", "01030242ac11000230400007", [True, False, False, None]),
        ("00" * 12, "00" * 12, [None] * 4),
    ],
)
def test_two(guid, a, b, expected):
    for found in guid(a, b), guid(b, a):
        assert [found[key] for key in ("same_host", "same_process", "same_participant", "other_generation")] == expected


def test_how_sure(guid):
    assert guid(PREFIX, "010fbd213930aabb04000200")["certainty"]["same_host"] == "strong"
    assert guid(PREFIX, "010fbd214030aacc00000000")["certainty"]["same_host"] == "hint"
    offline = guid("010f7f013930aabb00000000", "010f7f014030aacc00000000")
    assert (offline["same_host"], offline["certainty"]["same_host"]) == (True, "none")


def test_counter_zero_is_mentioned_where_it_matters(run):
    early = PREFIX[:20] + "0000"
    cases = [(early,), (early, PREFIX), (PREFIX,), (early, "010fbd214030aacc00000000")]
    assert ["before" in run("guid", *case).stderr for case in cases] == [True, True, False, False]


def test_a_capture_finds_a_guid_that_was_logged_before_enabling(guid, run):
    rows = report_of("id-reuse-late-capture").participants
    early = next(row.guid_prefix for row in rows if row.reuse_counter)[:20] + "0000"
    found = guid(early, "--capture", path_of("id-reuse-late-capture"))["found"]
    assert [it["participant"]["guid_prefix"] for it in found] == [
        row.guid_prefix for row in rows if row.guid_prefix[:20] == early[:20]
    ]
    assert {it["match"] for it in found} == {"before-enabling"}
    assert "Not in the capture." in run("guid", PREFIX, "--capture", path_of("healthy")).stdout


def test_a_capture_gives_the_topic_and_the_layout(guid, run):
    endpoint = next(row for row in report_of("healthy").endpoints if row.topic)
    assert (endpoint.ros_topic or endpoint.topic) in run("guid", endpoint.guid, "--capture", path_of("healthy")).stdout
    for row in report_of("custom-prefixes").participants:
        assert guid(row.guid_prefix, "--capture", path_of("custom-prefixes"))["layout"] == row.layout


@pytest.mark.parametrize(
    ("addresses", "host_id"),
    [
        ("192.168.1.10", "bd21"),
        ("127.0.0.1/8 192.168.1.10/24 fe80::1", "bd21"),
        ("192.168.1.10, 172.17.0.1", "2f6a"),
        ("172.17.0.1,192.168.1.10", "dc3d"),
        ("none", "7f01"),
        ("", "7f01"),
    ],
)
def test_the_host_id_of_addresses(guid, addresses, host_id):
    assert guid("--addresses", addresses)["host_id"] == host_id


def test_a_name_is_not_an_address(run):
    assert "'robot.local' is not an IP address" in run("guid", "--addresses", "robot.local").stderr


@pytest.mark.parametrize("arguments", [["guid", PREFIX], ["ports", "--firewall", "ufw"]])
def test_nothing_heavy_is_loaded(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "rtpslens", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "click" in loaded and not loaded & {"rtpslens.scan", "scapy", "rich", "numpy"}


DOTTED = "01.0f.bd.21.39.30.aa.bb.03.00.02.00|0.0.1.c1"


@pytest.mark.parametrize(
    "line",
    [
        f"2025-03-01 12:00:01.123 [RTPS_READER Warning] Writer {DOTTED} is not matched at 10.0.0.1:7410 -> Function x",
        f"\x1b[33;1m[PDP Warning]\x1b[37m participant \x1b[1m{DOTTED}\x1b[m dropped.",
        "1700000000.123456 [0] recvUC: SPDP ST3 10fbd21:3930aabb:3000200:1c1 from fe80::1:2:3:4 lease 10000000000",
        "DDS_DataWriter_write: guid:0x010FBD21,0x3930AABB,0x03000200:0x000001C1, timed out",
        f"[INFO] [1700000000.123456789] [talker]: gid={GUID} matched",
        f"machine 3d1219c7c4c5404aaa1f6d2a48adfda4 lost {DOTTED} (prefix {DOTTED[:35]}).",
        "publisher_gid: array('B', [1, 15, 189, 33, 57, 48, 170, 187, 3, 0, 2, 0, 0, 0, 1, 193]) at 5 Hz",
        "[  1  15 189  33  57  48 170 187   3   0   2   0   0   0   1 193]",
    ],
)
def test_a_guid_is_found_in_a_line(guid, line):
    assert guid(line)["guid"] == guid(*line.replace("->", "").split())["guid"] == GUID


def test_two_guids_in_a_line_are_related_and_more_are_listed(guid, run):
    others = [DOTTED.replace("03.00", f"0{n}.00") for n in (4, 5)]
    assert guid(f"matched {DOTTED} with {others[0]}")["same_process"] is True
    assert GUID in run("guid", f"{DOTTED}, {others[0]} and {others[1]}").stderr


@pytest.mark.parametrize("before", ["", "the gid is now "])
def test_numbers_that_may_be_decimal_or_hex_are_not_guessed(run, guid, before):
    numbers = "1 15 18 33 57 48 17 18 3 0 2 0"
    result = run("guid", before + numbers)
    assert result.exit_code == 2 and "ambiguous" in result.stderr
    assert guid(numbers.replace(" ", ","))["guid_prefix"] == "010f12213930111203000200"
    assert guid(numbers.replace(" ", "."))["guid_prefix"] == "011518335748171803000200"
