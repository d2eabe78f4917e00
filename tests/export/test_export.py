"""Tables, pcapng, and what every export promises."""

import csv
import json
import os
import shutil
import stat
import struct
import subprocess
import sys
from bisect import insort
from collections import Counter, defaultdict
from operator import itemgetter
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

import rtpslens
from namespaces import RTPSLENS, needs, two_hosts
from recordings import frames_of, path_of, pcap, report_of
from rtpslens.capture import source_of
from rtpslens.export.tables import TABLES
from rtpslens.packets import FIELDS, Reader, field_named
from rtpslens.packets.fields.per_submessage import by_submessage
from simulation import EPOCH, Network

ENDINGS = ["mcap", "parquet", "csv", "pcapng"]
needs_tshark = pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark, to read the file as Wireshark does")


def tshark(path, *fields, options=("-n",)):
    command = ["tshark", *options, "-r", path, "-T", "fields", *(word for field in fields for word in ("-e", field))]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [line.split("\t") for line in output.splitlines()]


def csv_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    "name", ["healthy", "any-interface", "firewall", "ipv6", "tcp-cyclone", "secured", "blind-snap-length"]
)
def test_a_row_for_each_submessage_that_the_report_counts(run, tmp_path, name):
    for ending in ("parquet", "csv"):
        assert run("export", path_of(name), "-o", tmp_path / f"out.{ending}").exit_code == 0
    table = parquet.read_table(tmp_path / "out.parquet")
    assert Counter(table["rtps.sm.id"].to_pylist()) == report_of(name).capture.submessages
    assert table.equals(rtpslens.to_arrow(path_of(name)))
    assert [row["rtps.topic"] or None for row in csv_rows(tmp_path / "out.csv")] == table["rtps.topic"].to_pylist()


def test_a_row_has_its_own_values_and_those_of_its_frame():
    network = Network()
    talker = network.participant("10.0.0.1", name="talker").announce(0).endpoint(2, 0x103, "rt/a")
    talker.send(1, talker.data(0x103, 7), talker.heartbeat(0x103, 3, 7))
    table = rtpslens.to_arrow(pcap(network.capture()), display_filter="frame.number == 2")
    assert table["frame.time"].cast(pa.int64()).to_pylist() == [(EPOCH + 1) * 10**9] * 3
    expected = {
        "ip.src": ["10.0.0.1"] * 3,
        "ipv6.src": [None] * 3,
        "udp.dstport": [7400] * 3,
        "rtps.participant": ["talker"] * 3,
        "rtps.sm.id": ["INFO_TS", "DATA", "HEARTBEAT"],
        "rtps.topic": [None, "rt/a", "rt/a"],
        "rtps.writer_guid": [None, *[f"{talker.hex}00000103"] * 2],
        "rtps.sm.seqNumber": [None, 7, 3],
        "rtps.resend": [None, False, None],
    }
    assert table.select(list(expected)).to_pydict() == expected


def test_the_default_tables_do_not_load_pandas(tmp_path):
    for name in ("out.csv", "out.parquet"):
        command = [sys.executable, "-X", "importtime", "-m", "rtpslens", "export", path_of("healthy"), "-o", name]
        loaded = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
        assert "pyarrow" in loaded
        assert "pandas" not in loaded


def test_every_field_can_be_a_column_in_batches_and_groups_of_any_size(run, tmp_path, monkeypatch):
    field_named("frame")
    names = [name for name in FIELDS if name != "frame.time_delta_displayed"]
    whole = rtpslens.to_arrow(path_of("id-reuse"), columns=names)
    monkeypatch.setattr("rtpslens.packets.reader.BATCH_BYTES", 30_000)
    monkeypatch.setattr("rtpslens.export.table_files.GROUP_BYTES", 1_000_000)
    for ending in ("parquet", "csv"):
        run("export", path_of("id-reuse"), "-o", tmp_path / f"out.{ending}", *(f"-e{name}" for name in names))
    assert parquet.read_table(tmp_path / "out.parquet").equals(whole)
    assert len(csv_rows(tmp_path / "out.csv")) == len(whole) > 500


def test_members_of_messages_keep_their_types():
    network = Network()
    robot = network.participant("10.0.0.1").announce(0)
    robot.endpoint(0, 0x103, "rt/cmd_vel", type_name="geometry_msgs::msg::dds_::Twist_")
    robot.send(1, robot.data(0x103, 1, payload := b"\0\1\0\0" + struct.pack("<6d", -0.5, 0, 0, 1, 2, 3)))
    columns = ["ros.msg.linear.x", "ros.msg.angular", "ros.msg.header.frame_id", "rtps.sample"]
    (row,) = rtpslens.to_arrow(pcap(network.capture()), topic="/cmd_vel", columns=columns).to_pylist()
    assert list(row.values()) == [-0.5, '{"x":1.0,"y":2.0,"z":3.0}', None, payload]


@pytest.mark.parametrize("table", TABLES[1:])
def test_the_other_tables_are_the_reports_even_when_empty(run, tmp_path, table):
    rows = json.loads(report_of("qos-mismatch").to_json())[table]
    for ending in ("parquet", "csv"):
        run("export", path_of("qos-mismatch"), "--table", table, "-o", tmp_path / f"out.{ending}")
    found = parquet.read_table(tmp_path / "out.parquet")
    shared = [key for key in rows[0] if key in found.column_names and not pa.types.is_nested(found[key].type)]
    assert found.select(shared).to_pylist() == [{key: row[key] for key in shared} for row in rows]
    assert [list(row) for row in csv_rows(tmp_path / "out.csv")] == [found.column_names] * len(rows)
    assert rtpslens.to_arrow(pcap([]), table=table).schema == rtpslens.to_arrow(path_of("healthy"), table=table).schema


def test_a_csv_has_times_in_utc_and_lists_as_json(run, tmp_path):
    network = Network()
    network.participant("10.0.0.1").announce(0.25)
    run("export", "-", "-o", tmp_path / "out.csv", stdin=pcap(network.capture()))
    assert csv_rows(tmp_path / "out.csv")[0]["frame.time"] == "2027-01-15 08:00:00.250000000Z"
    run("export", "-", "-o", tmp_path / "out.csv", "--table", "participants", stdin=pcap(network.capture()))
    assert len(json.loads(csv_rows(tmp_path / "out.csv")[0]["locators"])["user_unicast"]) == 1


def test_the_other_tables_can_be_narrowed():
    def column(table, name, **options):
        return rtpslens.to_arrow(path_of("qos-mismatch"), table=table, columns=name, **options)[name].to_pylist()

    report = report_of("qos-mismatch")
    of_topic = [row.qos.reliability for row in report.endpoints if row.topic == "rt/topic_0"]
    assert column("endpoints", "qos.reliability", topic="/topic_0") == of_topic
    assert column("participants", "guid_prefix", display_filter="frame.number == 1") == [
        report.participants[0].guid_prefix
    ]
    frame = report.findings[0].frames[0]
    citing = [finding.message for finding in report.findings if frame in finding.frames]
    assert column("findings", "message", display_filter=f"frame.number == {frame}") == citing


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        *((f"{sign}SUM(1)", f"'{sign}SUM(1)") for sign in "=+-@"),
        ("  =1", "'  =1"),
        ("\t=1", "\\t=1"),
        ('a;=1;"@2', "a;'=1;'\"@2"),
        ('a",=1\r\n=2', 'a",=1\\r\\n=2'),
        ("café-1", "café-1"),
    ],
)
def test_text_in_a_csv_is_never_a_formula(run, tmp_path, name, cell):
    network = Network()
    network.participant("10.0.0.1", name=name).announce(0)
    for table, column in (("submessages", "rtps.participant"), ("participants", "name")):
        run("export", "-", "-o", tmp_path / "out.csv", "--table", table, stdin=pcap(network.capture()))
        assert csv_rows(tmp_path / "out.csv")[0][column] == cell
    assert rtpslens.to_arrow(pcap(network.capture()))["rtps.participant"][0].as_py() == name


@needs_tshark
def test_tshark_shows_each_finding_on_its_frames_and_names_the_hosts(run, tmp_path):
    run("export", path_of("qos-mismatch"), "-o", path := tmp_path / "out.pcapng")
    fields = "frame.time_epoch", "frame.len", "udp.payload"
    rows, report = tshark(path, "frame.comment", *fields), report_of("qos-mismatch")
    assert [row[1:] for row in rows] == tshark(path_of("qos-mismatch"), *fields)
    assert {n for n, row in enumerate(rows, 1) if row[0]} == {n for finding in report.findings for n in finding.frames}
    assert all(f"{f.rule}: {f.message[:20]}" in rows[n - 1][0] for f in report.findings for n in f.frames)
    named = {row[0] for row in tshark(path, "ip.src_host", options=("-Nn",))}  # without N, no name server is asked
    assert named >= {f"h1-{report.hosts[0].addresses[0]}", "base"}


@needs_tshark
def test_comments_follow_their_frames_across_files(run, tmp_path):
    frames, parts = frames_of("qos-mismatch"), [tmp_path / "a.pcap", tmp_path / "b.pcap"]
    cut = report_of("qos-mismatch").findings[0].frames[0]
    parts[0].write_bytes(pcap(frames[cut:]))
    parts[1].write_bytes(pcap(frames[:cut]))
    run("export", *parts, "-o", tmp_path / "two.pcapng")
    run("export", path_of("qos-mismatch"), "-o", tmp_path / "one.pcapng")
    assert tshark(tmp_path / "two.pcapng", "frame.comment") == tshark(tmp_path / "one.pcapng", "frame.comment")


def test_a_topics_frames_come_with_their_fragments_and_its_announcements(run, tmp_path):
    topic = next(topic for topic in report_of("large-samples").topics if topic.samples)
    run("export", path_of("large-samples"), "--topic", topic.ros_name, "-o", tmp_path / "out.pcapng")
    report = rtpslens.analyze(tmp_path / "out.pcapng")
    assert [found.samples for found in report.topics if found.name == topic.name] == [topic.samples]
    assert report.capture.frames < report_of("large-samples").capture.frames


def test_hosts_get_their_own_names_and_a_shared_address_gets_none(run, tmp_path):
    network = Network()
    for number, name in ((1, "arm one"), (2, "base")):
        listed = [f"10.0.0.{number}", "172.17.0.1"]
        network.participant(listed[0], listed=listed, properties={"__Hostname": name}).announce(0)
    run("export", "-", "-o", tmp_path / "out.pcapng", stdin=pcap(network.capture()))
    content = (tmp_path / "out.pcapng").read_bytes()
    assert b"\x0a\0\0\1arm-one\0" in content and b"\x0a\0\0\2base\0" in content
    assert b"\xac\x11\0\1arm" not in content and b"\xac\x11\0\1base" not in content


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_pipe_gives_what_its_file_gives(run, tmp_path, ending):
    (tmp_path / "a").mkdir()
    run("export", path_of("healthy"), "-c", 200, "-o", by_name := tmp_path / "a" / f"out.{ending}")
    command = [*RTPSLENS, "export", "-", "-c", "200", "-o", piped := tmp_path / by_name.name]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdin.write(pcap(frames_of("healthy")[:200]))
        process.stdin.flush()
        assert process.wait(30) == 0  # the pipe is still open
    content = parquet.read_table if ending == "parquet" else Path.read_bytes
    assert content(piped) == content(by_name)
    assert stat.S_IMODE(piped.stat().st_mode) == 0o600


def earlier_export(run, folder, ending):
    output = folder / f"out.{ending}"
    assert run("export", path_of("qos-mismatch"), "-o", output).exit_code == 0
    return output, output.read_bytes()


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_failure_leaves_the_earlier_file_and_nothing_else(run, tmp_path, monkeypatch, ending):
    output, earlier = earlier_export(run, tmp_path, ending)
    result = run("export", "-", "-o", output, stdin=b"not a capture, and long enough to tell")
    assert (result.exit_code, result.stderr) == (2, "rtpslens: standard input is not a pcap or pcapng capture\n")

    def interrupted(reader, choose):
        yield next(iter(reader))
        raise KeyboardInterrupt

    monkeypatch.setattr("rtpslens.packets.reader.Reader.matching", interrupted)
    assert run("export", path_of("healthy"), "-o", output).exit_code == 130
    assert (list(tmp_path.iterdir()), output.read_bytes()) == ([output], earlier)


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_cut_or_empty_capture_gives_what_it_holds(run, tmp_path, ending):
    result = run("export", "-", "-o", tmp_path / f"out.{ending}", stdin=path_of("healthy").read_bytes()[:-10])
    assert result.exit_code == 0 and "standard input is cut off" in result.stderr
    result = run("export", "-", "-o", tmp_path / f"out.{ending}", stdin=pcap([]))
    assert result.exit_code == 0 and f"out.{ending}: 0 " in result.stderr


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_full_disk_is_one_line_and_leaves_the_earlier_file(run, tmp_path, ending):
    output, earlier = earlier_export(run, tmp_path, ending)
    command = ["sh", "-c", 'ulimit -f 2; exec "$@"', "sh", *RTPSLENS, "export", path_of("healthy"), "-o", output]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (2, f"rtpslens: cannot write {output}: File too large\n")
    assert (list(tmp_path.iterdir()), output.read_bytes()) == ([output], earlier)


def test_the_input_is_never_written_over(run, tmp_path):
    (capture := tmp_path / "in.pcapng").write_bytes(content := path_of("healthy").read_bytes())
    os.link(capture, tmp_path / "link.pcapng")
    for output in (capture, tmp_path / "link.pcapng"):
        assert "is also an input" in run("export", capture, "-o", output).stderr
    with capture.open("rb") as file:
        assert (
            subprocess.run([*RTPSLENS, "export", "-", "-o", capture], stdin=file, capture_output=True).returncode == 2
        )
    assert capture.read_bytes() == content


def test_a_private_capture_gives_a_private_file(run, tmp_path):
    (capture := tmp_path / "in.pcap").write_bytes(path_of("healthy").read_bytes())
    capture.chmod(0o600)
    run("export", capture, "-o", tmp_path / "out.mcap")
    assert stat.S_IMODE((tmp_path / "out.mcap").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("-o", "out.bag"), "must be one of .mcap, .parquet, .csv, .pcapng"),
        (("-o", "out.mcap", "-e", "ip.src"), "-e is for .parquet and .csv"),
        (("-o", "out.csv", "-e", "rtps.topc"), "did you mean rtps.topic?"),
        (("-o", "out.csv", "--table", "endpoints", "-e", "topc"), "The nearest: topic"),
        (("-o", "out.csv", "-Y", "ip.src =="), "bad filter"),
        (("-o", "missing/out.mcap"), "cannot write missing/out.mcap: No such file"),
    ],
)
def test_bad_usage_names_its_cause(run, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    result = run("export", path_of("healthy"), *options)
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, []) and cause in result.stderr


def test_the_missing_extra_is_named_and_other_formats_do_without_it(tmp_path):
    program = "import sys; sys.modules['pyarrow'] = None; from rtpslens.cli import main; main()"
    for ending, code in (("parquet", 2), ("mcap", 0), ("pcapng", 0)):
        command = [sys.executable, "-c", program, "export", path_of("healthy"), "-o", tmp_path / f"out.{ending}"]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == code and ("pip install '.[arrow]'" in result.stderr) == bool(code)


@needs("tcpreplay")
def test_an_interface_is_exported_when_the_sniffing_ends(tmp_path):
    with two_hosts() as hosts:
        count = len(frames_of("healthy"))
        sniffer = hosts[0].sniff("export", "-i", "eth0", "-c", count, "--duration", 3, "-o", tmp_path / "out.mcap")
        hosts[1].run("tcpreplay", "-i", "eth0", "--pps", 5000, path_of("healthy"), check=True)
        notes = sniffer.communicate(timeout=20)[1]
    assert f"{sum(topic.samples for topic in report_of('healthy').topics)} messages" in notes


@pytest.mark.parametrize("name", ["tcp-cyclone", "blind-snap-length", "firewall", "secured"])
def test_a_cell_is_the_first_value_in_its_submessage_or_the_last_before_its_end(name):
    field_named("frame")
    whole = next(iter(Reader([source_of(path_of(name))], count=120)))
    batch = whole.only(whole.all_frames.number % 3 > 0)
    rows = list(batch.rows("submessages").each("frame", "start", "end"))
    for field in FIELDS.values():
        columns = [field.filled(batch, find(batch)) for find in field.finders + field.decoders * (not field.inherited)]
        found = defaultdict(list)
        for column in columns:
            for frame, at, value in zip(column.frame.tolist(), column.at.tolist(), column.values, strict=True):
                insort(found[frame], (at, value), key=itemgetter(0))
        expected = [
            next((value for at, value in reversed(found[frame]) if at < end), None)
            if field.inherited
            else next((value for at, value in found[frame] if start <= at < end), None)
            for frame, start, end in rows
        ]
        present, values, spread = by_submessage(field, batch)
        cells = [value if present is None or present[row] else None for row, value in enumerate(spread(values))]
        assert cells == expected
