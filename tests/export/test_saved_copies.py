"""What `export` and `packets -w` promise about the files that they write."""

import csv
import stat

import pytest

from recordings import CAPTURES, frames_of, path_of, pcap
from rtpslens import analyze
from rtpslens.capture import pcapng, source_of
from rtpslens.cli.traffic import Traffic
from rtpslens.packets import Reader
from simulation import Network

SAVING = pytest.mark.parametrize("command", ["export -o", "packets -w"])


def save(run, command, original, copy, *options):
    name, flag = command.split()
    result = run(name, original, flag, copy, *options)
    assert result.exit_code == 0, result.output
    return copy


def diagnosis(path):
    report = analyze(path)
    return report.capture.dropped, [(f.rule, f.severity, f.message) for f in report.findings], report.topics


def annotated():
    """A recording with comments in each place that pcapng has for them, and both kinds of drop count."""
    blocks = [pcapng.section(["second try"]), pcapng.interface(1, "eth0", "udp", 9000, "uplink", ["the robot's side"])]
    for index, frame in enumerate(frames_of("healthy")):
        options = {2: [(1, b"one"), (1, b"two")], 6: [(4, (7).to_bytes(8, "little"))]}.get(index, ())
        blocks.append(pcapng.packet(0, stamp := round(frame.time * 1e9), frame.data, options=options))
        if index == 100:
            blocks.append(pcapng.statistics(0, stamp, 20, ["cable pulled"]))
    return b"".join(blocks)


@SAVING
@pytest.mark.parametrize("name", ["drops.pcapng.zst", "epb-dropcount.pcapng", "appended.pcapng.zst"])
def test_a_copy_gives_the_diagnosis_of_its_original(run, tmp_path, command, name):
    original = CAPTURES / "faults" / name
    assert diagnosis(save(run, command, original, tmp_path / "copy.pcapng")) == diagnosis(original)


@SAVING
def test_a_copy_keeps_comments_interfaces_and_the_times_of_drops(run, tmp_path, command):
    def recording(path):
        reader = Reader([source_of(path)], needs=())
        (batch,) = reader
        (file,), (face,) = reader.context.records, reader.context.records[0].interfaces
        return file.comments, file.drops, face.name, face.snap_length, face.comments, face.remarks, batch.options[2]

    (tmp_path / "original").write_bytes(annotated())
    kept = recording(save(run, command, tmp_path / "original", tmp_path / "copy.pcapng"))
    assert kept == recording(tmp_path / "original")
    assert kept[-2:] == (["cable pulled"], [(1, b"one"), (1, b"two")])


@SAVING
@pytest.mark.parametrize("choice", ["frame.number > 30", "frame.number < 3"])
def test_drops_are_kept_when_the_frame_that_counts_them_is_not(run, tmp_path, command, choice):
    original = CAPTURES / "faults" / "epb-dropcount.pcapng"
    copy = save(run, command, original, tmp_path / "copy.pcapng", "-Y", choice)
    assert analyze(copy).capture.dropped == analyze(original).capture.dropped == 500


def test_exporting_twice_does_not_repeat_the_findings(run, tmp_path):
    first = save(run, "export -o", path_of("qos-mismatch"), tmp_path / "first.pcapng")
    second = save(run, "export -o", first, tmp_path / "second.pcapng")
    assert second.read_bytes().count(b"rtpslens error") == first.read_bytes().count(b"rtpslens error") > 0


@SAVING
def test_a_copy_is_no_more_readable_than_a_private_capture(run, tmp_path, command):
    original, copy = tmp_path / "original", tmp_path / "copy.pcapng"
    original.write_bytes(path_of("healthy").read_bytes())
    save(run, command, original, copy)
    for path, mode in ((original, 0o600), (copy, 0o644)):
        path.chmod(mode)
    assert stat.S_IMODE(save(run, command, original, copy).stat().st_mode) == 0o600


@pytest.mark.parametrize("arguments", ["export -o {}/x.csv", "packets -w {}/x.csv"])
def test_no_output_replaces_the_configuration(run, tmp_path, arguments):
    (tmp_path / "x.csv").write_text(content := "<CycloneDDS><Domain/></CycloneDDS>")
    name, *options = arguments.format(tmp_path).split()
    result = run(name, path_of("healthy"), *options, "--dds-config", tmp_path / "x.csv")
    assert (result.exit_code, (tmp_path / "x.csv").read_text()) == (2, content)
    assert "also an input" in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "export -o {}/x.mcap --msg-path /missing",
        "export -o {}/x.csv -e rtps.topik",
        "export -o {}/x.csv --table hosts -e nmae",
        "export -o {}/missing/x.csv",
        "export -o {}/x.csv -Y (",
        "packets --msg-path /missing -w {}/x",
        "packets -w {}/missing/x",
    ],
)
def test_options_are_checked_before_anything_is_recorded(run, tmp_path, monkeypatch, arguments):
    monkeypatch.setattr(Traffic, "live", lambda *_: pytest.fail("sniffing began"))
    result = run(*arguments.format(tmp_path).split(), "-i", "lo", "--duration", 5)
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])


def test_the_table_has_every_participant_that_came_and_went(run, tmp_path):
    network = Network()
    first = network.participant("10.0.0.1").announce(0)
    first.dispose(0.001)
    frames = [
        frame._replace(
            time=frame.time + index / 100,
            data=frame.data.replace(first.prefix, first.prefix[:4] + index.to_bytes(4, "little") + first.prefix[8:]),
        )
        for index in range(12_000)
        for frame in network.capture()
    ]
    result = run(
        "export", "-", "--table", "participants", "-e", "guid_prefix", "-o", tmp_path / "p.csv", stdin=pcap(frames)
    )
    assert result.exit_code == 0, result.output
    with (tmp_path / "p.csv").open() as file:
        assert len({row["guid_prefix"] for row in csv.DictReader(file)}) == 12_000


def test_several_files_are_surveyed_only_once(run, tmp_path, monkeypatch):
    from rtpslens.capture.sources import Stream

    frames, opened, open_stream = frames_of("healthy"), [], Stream._open
    for name, part in (("a", frames[:100]), ("b", frames[100:])):
        (tmp_path / name).write_bytes(pcap(part))
    monkeypatch.setattr(Stream, "_open", lambda self: opened.append(self.name) or open_stream(self))
    assert len(run("packets", tmp_path / "a", tmp_path / "b").stdout.splitlines()) == len(frames)
    assert opened.count(str(tmp_path / "a")) == 3  # to place it, to learn the names, and to list it
