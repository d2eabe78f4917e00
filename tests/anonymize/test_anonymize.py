"""An anonymous copy has the same fault and none of the secrets."""

import ipaddress
import json
import shutil
import stat
import zlib
from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rtpslens
from anonymous import copy_of, diagnosis, leaks, tshark_faults
from encapsulations import LINKS
from recordings import CAPTURES, Frame, frames_of, path_of, pcap, report_of, shifted
from rtpslens.anonymize.addresses import Addresses
from rtpslens.anonymize.key import Key
from rtpslens.anonymize.names import Names
from rtpslens.model.breaks.names import _is_slip
from rtpslens.wire import prefixes
from simulation import ip_frame, udp

EVERY = sorted(str(path.relative_to(CAPTURES)).split(".")[0] for path in CAPTURES.rglob("*.pcap*"))
#: Every main recording, and a third of the others: by name, so that a new recording does not change the choice.
NAMES = [name for name in EVERY if "/" not in name or (zlib.crc32(name.encode()) % 3 == 0 and "partitions" not in name)]
ALWAYS = (
    "generated/own-link-flaps",
    "networks/wrong-interface",
    "ros2/calls-cyclonedds",
    "ros2/asked-just-after-discovery",
    "situations/two-permissions-authorities",
    "vendors/opensplice-restart",
)
NAMES += [name for name in ALWAYS if name not in NAMES]
#: In these, whether two endpoints match follows from descriptions of their types, which the copy lacks.
JUDGED_BY_TYPES = (
    "dds/evolve-",
    "dds/types-connext-cyclone",
    "dds/types-connext-fast3",
    "field/message-grew",
    "interop/type-object-refused",
    "scenarios/distro-mix",
)
#: In these, a finding rests on the name of a sensor's type, a node or an interface, or on when the recording ended.
JUDGED_BY_WHAT_IS_REPLACED = (
    "one-host/driver-with-unused-input",
    "own-host/firewall-all-cyclone",
    "own-host/firewall-all-fast",
    "own-host/firewall-unicast-cyclone",
    "own-host/firewall-unicast-fast",
    "rebuilt/bridge-without-subscriber",
    "rebuilt/route-by-a-detour",
    "silences/uneven-scans-stop",
    "situations/driver-in-sibling-namespace",
    "situations/own-interface-goes-down",
    "situations/two-cameras-on-one-topic",
)
#: In these, the finding rests on the contents of samples. The command must say that the copy lacks it.
JUDGED_BY_SAMPLES = {
    "rebuilt/result-never-sent": "service-unanswered",
    "field/lifecycle-only-configured": "lifecycle-inactive",
    "field/static-transforms-replaced": "latched-history-short",
    "silences/simulation-at-half-speed": "slow-simulation",
}
#: In these, a status rests on which interfaces were sniffed. The copy lacks their names, so it knows less.
JUDGED_BY_INTERFACE_NAMES = ("situations/server-asked-late-remapped",)
KEY = Key(bytes(32))


@pytest.fixture
def copy(tmp_path):
    return tmp_path / "copy.pcapng"


@pytest.mark.parametrize("name", NAMES)
def test_the_same_diagnosis_and_no_name(name, copy):
    key, outcome = copy_of(path_of(name), copy)
    assert leaks(report_of(name), copy) == []
    expected, got = diagnosis(report_of(name)), diagnosis(rtpslens.analyze(copy), key)
    if name in JUDGED_BY_SAMPLES:
        assert [finding.rule for finding in outcome.lost_findings] == [JUDGED_BY_SAMPLES[name]]
    if name in JUDGED_BY_WHAT_IS_REPLACED:
        assert outcome.lost_findings and got["hosts"] == expected["hosts"]
    elif name.startswith((*JUDGED_BY_TYPES, *JUDGED_BY_SAMPLES)):
        assert (got["hosts"], got["participants"]) == (expected["hosts"], expected["participants"])
    elif name in JUDGED_BY_INTERFACE_NAMES:
        assert {topic[1] for topic in got["topics"] if topic not in expected["topics"]} == {"unknown"}
        assert got | {"topics": []} == expected | {"topics": []}
    else:
        assert got == expected and outcome.new_findings == []


@pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")
@pytest.mark.parametrize(
    "name", ["mixed-vendors", "ipv6", "tcp-fastdds", "large-samples", "secured", "dds/connext-batching"]
)
def test_tshark_finds_no_bad_checksum_and_nothing_malformed(name, copy):
    copy_of(path_of(name), copy)
    assert not tshark_faults(copy)


@pytest.mark.parametrize("link", LINKS)
def test_other_links_and_tunnels(link, copy):
    number, wrap = LINKS[link]
    key, _ = copy_of(pcap([Frame(frame.time, wrap(frame.data)) for frame in frames_of("ipv6")], number), copy)
    assert diagnosis(rtpslens.analyze(copy), key) == diagnosis(report_of("ipv6"))
    assert leaks(report_of("ipv6"), copy) == [] and bytes((192, 0, 2, 1)) not in copy.read_bytes()


@pytest.mark.parametrize("name", ["large-samples", "scenarios/large-announcement", "tcp-cyclone"])
def test_a_mirror_ports_copies_are_still_copies(name, copy):
    key, _ = copy_of(pcap([twice for frame in frames_of(name) for twice in (frame, frame)]), copy)
    assert diagnosis(rtpslens.analyze(copy), key) == diagnosis(report_of(name))


def test_a_capture_larger_than_what_is_held(copy):
    frames = list(frames_of("fragment-loss"))
    times = 12_000_000 // len(pcap(frames)) + 1
    original = pcap([frame for run in range(times) for frame in shifted(frames, 100 * run)])
    key, _ = copy_of(original, copy)
    assert diagnosis(rtpslens.analyze(copy), key) == diagnosis(rtpslens.analyze(original))


def test_foreign_traffic_is_emptied(copy):
    secret = b"password=correct horse"
    foreign = [
        ip_frame("10.1.1.1", "10.1.1.2", 17, udp(5353, 53, secret)),
        ip_frame("10.1.1.1", "10.1.1.2", 6, bytes.fromhex("c000 0050 00000001 00000001 5018 ffff 00000000") + secret),
        ip_frame("10.1.1.1", "10.1.1.2", 1, b"\x08" + bytes(7) + secret),
        bytes(12) + b"\x88\xcc" + secret,
    ]
    _, outcome = copy_of(pcap([Frame(1, data) for data in foreign]), copy)
    assert outcome.foreign_frames == rtpslens.analyze(copy).capture.frames == 4
    assert b"horse" not in copy.read_bytes() and b"\x14\xe9\x00\x35" not in copy.read_bytes()


def test_payloads_go_unless_they_are_kept(run, copy):
    original = path_of("scenarios/ros-nodes")
    writer = next(row for row in report_of("scenarios/ros-nodes").topics if row.samples and row.name.startswith("rt/"))

    def payloads(path):
        return run(
            "packets", path, "-Y", f'rtps.topic == "{writer.name}"', "-T", "fields", "-e", "rtps.issueData"
        ).stdout

    assert run("anonymize", original, "-o", copy, "--keep", writer.name).exit_code == 0
    assert payloads(copy) == payloads(original) and payloads(copy).strip("0\n,")
    run("anonymize", original, "-o", copy, "--keep", "topic-names")
    assert {row.name for row in rtpslens.analyze(copy).topics} == {
        row.name for row in report_of("scenarios/ros-nodes").topics
    }
    assert set(payloads(copy)) <= set("0f\n,")
    refused = run("anonymize", original, "-o", copy, "--keep", "/no_such_topic")
    assert refused.exit_code == 2 and "no topic /no_such_topic" in refused.stderr


def test_a_host_id_follows_from_the_new_address(copy):
    copy_of(path_of("id-reuse"), copy)
    assert all(host.host_ids == [prefixes.host_id_of(host.addresses).hex()] for host in rtpslens.analyze(copy).hosts)


def test_a_key_file_makes_two_copies_agree_and_translates_back(run, tmp_path):
    key, first, second, other = (tmp_path / name for name in ("key", "1.pcapng", "2.pcapng", "3.pcapng"))
    said = run("anonymize", path_of("healthy"), "-o", first, "--key", key).stderr
    run("anonymize", "-", "-o", second, "--key", key, stdin=path_of("healthy").read_bytes())
    run("anonymize", path_of("healthy"), "-o", other)
    assert first.read_bytes() == second.read_bytes() != other.read_bytes()
    assert "Kept: times" in said and "same findings" in said and stat.S_IMODE(key.stat().st_mode) == 0o600
    table = json.loads(key.read_text())["stand_ins"]["addresses"]
    assert [table[host.addresses[0]] for host in rtpslens.analyze(first).hosts] == [
        host.addresses[0] for host in report_of("healthy").hosts
    ]


@pytest.mark.parametrize("mistake", ["output is input", "key is input", "key is output", "no key file"])
def test_no_file_is_lost(run, tmp_path, mistake):
    original, copy, notes = tmp_path / "a.pcap", tmp_path / "b.pcapng", tmp_path / "notes.txt"
    shutil.copy(path_of("healthy"), original)
    notes.write_text("mine")
    arguments = {
        "output is input": ["-o", original],
        "key is input": ["-o", copy, "--key", original],
        "key is output": ["-o", copy, "--key", copy],
        "no key file": ["-o", copy, "--key", notes],
    }
    assert run("anonymize", original, *arguments[mistake]).exit_code == 2
    assert (
        original.read_bytes() == path_of("healthy").read_bytes() and notes.read_text() == "mine" and not copy.exists()
    )


@given(st.ip_addresses(), st.integers(0, 255))
def test_addresses_keep_their_class_and_subnet(address, last):
    neighbour = ipaddress.ip_address(address.packed[:-1] + bytes([last]))
    a, b = (ipaddress.ip_address(Addresses(KEY).ip(each.packed)) for each in (address, neighbour))
    assert (a.is_multicast, a.is_loopback) == (address.is_multicast, address.is_loopback)
    assert (a == b) == (address == neighbour)
    if address.version == 4 and address.packed[0] == 10:
        assert a.packed[:3] == b.packed[:3] and a.packed[0] == 10 and a != address


@given(st.text("abcXY019_/é", max_size=20), st.text("abc_/", max_size=5))
def test_names_keep_their_size_and_patterns_still_match(start, rest):
    names = Names(KEY, False, set())
    name, pattern = names.plain(f"zz{start}{rest}".encode()), names.plain(f"zz{start}*".encode())
    assert len(name) == len(f"zz{start}{rest}".encode()) and not name.startswith(b"z")
    assert fnmatchcase(name, pattern)


def test_a_node_and_its_services_still_belong_together():
    names = Names(KEY, False, set())
    node = names.ros_name(b"/robot1/base")
    assert names.topic(b"rq/robot1/base/get_parametersRequest") == b"rq" + node + b"/get_parametersRequest"
    assert names.topic(b"rt/dock/_action/status").endswith(b"/_action/status") and b"robot" not in node


@pytest.mark.parametrize(
    "slipped", ["/robot/batery_state", "/robot/batteyr_state", "/robot/bettery_state", "/robot/BatteryState"]
)
def test_a_slip_in_a_name_is_still_a_slip(slipped):
    names = Names(KEY, False, set())
    names.keep_slip(b"/robot/battery_state", slipped.encode())
    meant, typed = (names.ros_name(name.encode()).decode() for name in ("/robot/battery_state", slipped))
    assert _is_slip(meant, typed) and meant != typed and len(typed) == len(slipped) and "atte" not in typed
