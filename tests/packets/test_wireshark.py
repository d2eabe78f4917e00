"""Our fields and filters against tshark's, and the command that users do that with."""

import re
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recordings import CAPTURES, frames_of, path_of, pcap
from rtpslens import wire
from rtpslens.capture import pcapng
from rtpslens.packets import FIELDS
from rtpslens.packets.crosscheck import shared_fields
from rtpslens.wire import Kind, NumberSet, Pid, entities
from simulation import Network, locator
from wireshark import field_options, filters, needs_tshark, tshark, values_in

SOME = "mixed-vendors secured ipv6 blind-snap-length large-samples initial-peer-range discovery-server qos-mismatch"


#: Where `known_differences` says that Wireshark is wrong: anywhere, and on the first fragment of an announcement.
FAULTS = re.compile(r"compression_id|^ip\.fragment(\.count)?$")
NOTES = re.compile(r"^_ws\.expert|too_small")


def sampler(name):
    """One frame of each size, with the fragments of the first few datagrams."""
    frames = frames_of(name)
    first_of_size = {len(frame.data): index for index, frame in reversed(list(enumerate(frames)))}
    return [frame for index, frame in enumerate(frames) if index < 150 or first_of_size[len(frame.data)] == index]


def rare_traffic():
    network = Network()
    a, b = network.participant("10.0.0.1"), network.participant("10.0.0.2", order=">")
    b.announce(0).endpoint(1, 0x103, "rt/x", to=a, extra=[(Pid.PARTITION, ["a", "bc"]), (Pid.GROUP_DATA, b"abc")])
    gap = b.sub(Kind.GAP, writer_id=0x103, gap_start=2, gap_list=NumberSet(4, 3, (5,)))
    b.send(2, b.data(0x103, 1 << 33), b.heartbeat(0x103, 1, 5), b.acknack(0x104, 0x103, 3, [4, 40]), gap)
    b.send(3, b.sub(Kind.INFO_REPLY, unicast=[locator("1.2.3.4", 5)], multicast=None), b.sub(Kind.PAD))
    for pid, value in ((Pid.COHERENT_SET, 4), (Pid.DIRECTED_WRITE, bytes(range(16))), (Pid.STATUS_INFO, 1)):
        qos = [wire.encode_parameter(pid, value)]
        a.send(4, a.sub(Kind.DATA, 6, writer_id=0x102, sn=1, inline_qos=qos, payload=b"\0\1\0\0abcd"))
    a.send(5, a.data(0x102, 2, b"\0\7\0\0abcd"), a.sub(Kind.DATA, 8, writer_id=0x102, sn=3, payload=b"\0\1\0\0abcd"))
    a.send(6, *a.fragments(entities.PUBLICATIONS_WRITER, 5, a.description(0x203, "rt/big"), 32))
    a.send(7, a.sub(0x19, rest=struct.pack("<II" + "iI" * 4 + "I", 4, 3, 0, 1, 0, 2, 0, 3, 0, 4, 9)))
    return network.capture()


@pytest.fixture(scope="module")
def medley(tmp_path_factory):
    path = tmp_path_factory.mktemp("wireshark") / "medley.pcap"
    path.write_bytes(pcap([*rare_traffic(), *(frame for name in SOME.split() for frame in sampler(name))]))
    return path


def table(text, names):
    return [dict(zip(names, line.split("\t"), strict=True)) for line in text.splitlines()]


@needs_tshark
@pytest.mark.parametrize("name", [None, "any-interface"])
def test_every_shared_field_is_printed_as_tshark_prints_it(run, medley, name):
    names = [field.name for field in shared_fields()]
    arguments = ["-r", path_of(name) if name else medley, *field_options(names)]
    ours, theirs = table(run("packets", *arguments).stdout, names), table(tshark(*arguments), names)
    assert len(ours) == len(theirs) > 100
    for our_frame, their_frame in zip(ours, theirs, strict=True):
        is_fragment = our_frame["rtps.data_frag.number"] != ""
        differing = {name for name in names if our_frame[name] != their_frame[name]}
        assert not {name for name in differing if not FAULTS.search(name) and not (is_fragment and NOTES.search(name))}


@needs_tshark
def test_our_own_fields_do_not_take_a_name_of_wiresharks():
    theirs = {line.split("\t")[2] for line in tshark("-G", "fields").splitlines()}
    assert {name for name, field in FIELDS.items() if (name in theirs) != field.shared and "_ws" not in name} == set()


@needs_tshark
@settings(max_examples=8)
@given(st.data())
def test_generated_filters_choose_what_tshark_chooses(medley, data):
    from click.testing import CliRunner

    from rtpslens.cli import cli

    names = data.draw(st.lists(st.sampled_from(sorted(values_in(medley))), max_size=2, unique=True))
    arguments = ["-r", str(medley), "-Y", data.draw(filters(medley)), *field_options({"frame.number", *names})]
    assert CliRunner().invoke(cli, ["packets", *arguments]).stdout == tshark(*arguments)


@needs_tshark
@pytest.mark.parametrize(
    "options",
    [
        "-T fields -e rtps.sm.id -e tcp.port -e ip.src -E header=y -E quote=d -E separator=, -E aggregator=/s",
        "-T fields -e frame.time_delta_displayed -e rtps.sm.id -E occurrence=l -Y rtps.sm.id==7",
        "-T json -e frame.number -e rtps.guidPrefix.src -e rtps.sm.id -e tcp.port",
        "-x",
    ],
)
def test_the_forms_of_output_are_tsharks(run, options):
    arguments = ["-r", path_of("healthy"), "-c", 30, *options.split()]
    assert run("packets", *arguments).stdout == tshark(*arguments)


@needs_tshark
def test_tshark_reads_what_we_save(run, tmp_path):
    run("packets", path_of("large-samples"), "-Y", "rtps.data_frag.number == 2", "-w", tmp_path / "saved")
    fields = field_options(["frame.time_epoch", "rtps.sm.seqNumber"])
    original = tshark("-r", path_of("large-samples"), "-Y", "rtps.data_frag.number == 2", *fields)
    assert tshark("-r", tmp_path / "saved", "-Y", "rtps", *fields) == original != ""


@needs_tshark
def test_crosscheck_agrees_and_says_what_it_could_not_compare(run):
    pytest.importorskip("pyshark")
    result = run("crosscheck", "-", "-c", 30, stdin=path_of("tcp-cyclone").read_bytes())
    assert result.exit_code == 0
    assert result.stdout.startswith("30 frames, ")
    assert "no difference\nKnown, in 11 frames: Wireshark sees no RTPS in this TCP framing" in result.stdout


@needs_tshark
def test_crosscheck_exits_with_1_only_on_a_difference_with_no_known_cause(run, tmp_path, monkeypatch):
    pytest.importorskip("pyshark")
    network = Network()
    sender = network.participant("10.0.0.1")
    sender.send(0, sender.heartbeat(0x103, 1, 2), target=("10.0.0.2", 7150))
    (tmp_path / "low-port.pcap").write_bytes(pcap(network.capture()))
    result = run("crosscheck", tmp_path / "low-port.pcap")
    assert (result.exit_code, "Known, in 1 frame: Wireshark takes a domain" in result.stdout) == (0, True)
    monkeypatch.setattr(FIELDS["rtps.heartbeat_count"], "finders", FIELDS["udp.dstport"].finders)
    result = run("crosscheck", tmp_path / "low-port.pcap")
    assert result.exit_code == 1
    assert "frame 1: rtps.heartbeat_count is 7150; Wireshark has " in result.stdout


@needs_tshark
def test_crosscheck_compares_an_odd_file_as_far_as_both_sides_read_it(run, tmp_path):
    pytest.importorskip("pyshark")
    custom_block = struct.pack("<4L", 0xBAD, 16, 32473, 16)
    packets = [pcapng.packet(0, 10**18 + index, frame.data) for index, frame in enumerate(frames_of("healthy")[:5])]
    whole = pcapng.section() + pcapng.interface(1, "two\r\nlines") + custom_block + b"".join(packets)
    (tmp_path / "odd.pcapng").write_bytes(whole[:-20])
    result = run("crosscheck", tmp_path / "odd.pcapng")
    assert result.exit_code == 0 and result.stdout.startswith("4 frames, ")
    assert "counts from 1970" in result.stdout and "both sides stop" in result.stdout


def test_crosscheck_says_how_to_get_tshark(run, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = run("crosscheck", CAPTURES / "healthy.pcap")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "apt install tshark" in result.stderr
