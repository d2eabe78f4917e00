"""The report page as a file: what it holds, and what it must not."""

import io
import json
import random
import re
import subprocess
import sys

import pytest

from fleet import fleet
from namespaces import needs, two_hosts
from recordings import CAPTURES, path_of, pcap, report_of
from rtpslens import page
from rtpslens.api import Analysis
from rtpslens.capture import source_of
from rtpslens.page import maps, packets, plots
from rtpslens.report.view.index import ReportIndex
from simulation import EPOCH, Network, fast_prefix

needs_map = pytest.mark.skipif(not page.can_draw_map(), reason="pygraphviz is not installed")


def data_of(html):
    return json.loads(re.search(r'id="data">(.*?)</script>', html)[1])


@pytest.mark.parametrize("name", sorted(path.name.partition(".")[0] for path in CAPTURES.glob("*.pcap*"))[::3])
def test_each_cited_frame_is_on_the_page(run, name):
    html = run("analyze", path_of(name), "--format", "html").stdout
    cited = {frame for finding in report_of(name).findings for frame in finding.frames}
    assert {int(packet["summary"].split()[0]) for packet in data_of(html)["packets"]} == cited
    assert html.count('class="finding"') == len(report_of(name).findings)
    assert html.isascii()
    assert not re.search(r'(src|href)="(?!#|data:,")|url\((?!#)|@import', html)


def test_frames_of_several_files_are_told_apart(run, tmp_path):
    frames = fleet(1, 4, 1).capture()
    middle = next(n for n, frame in enumerate(frames) if frame.time >= EPOCH + 2)
    for name, part in (("a.pcap", frames[:middle]), ("b.pcap", frames[middle:])):
        (tmp_path / name).write_bytes(pcap(part))
    arguments = "analyze", tmp_path / "b.pcap", tmp_path / "a.pcap", "--format"
    [finding] = json.loads(run(*arguments, "json").stdout)["findings"]
    shown = [
        re.match(r"(.*): *(\d+) ", p["summary"]).groups() for p in data_of(run(*arguments, "html").stdout)["packets"]
    ]
    assert shown == list(zip(finding["files"], map(str, finding["frames"]), strict=True))


def test_a_pipe_gives_frame_numbers_and_the_reason(run):
    html = run("analyze", "-", "--format", "html", stdin=path_of("id-reuse").read_bytes()).stdout
    assert f"See frames {', '.join(map(str, report_of('id-reuse').findings[0].frames))}." in html
    assert "could not be read again" in html
    assert data_of(html)["packets"] == []


@needs("tcpreplay")
def test_a_live_page_has_packets_only_if_the_capture_is_saved(tmp_path):
    with two_hosts() as (listener, sender):
        arguments = "analyze", "-i", "eth0", "-c", report_of("qos-mismatch").capture.frames, "--format", "html"
        sniffers = listener.sniff(*arguments, "-w", tmp_path / "saved"), listener.sniff(*arguments)
        sender.run("tcpreplay", "--pps", 500, "-i", "eth0", path_of("qos-mismatch"), check=True)
        saved, unsaved = (sniffer.communicate(timeout=30)[0] for sniffer in sniffers)
    assert any("DATA(w)" in packet["summary"] for packet in data_of(saved)["packets"])
    assert "could not be read again" in unsaved
    assert "could not be read again" not in saved


def test_past_the_limit_every_finding_still_has_a_packet(run, monkeypatch):
    monkeypatch.setattr(packets, "MOST_PACKETS", 8)
    findings = run("analyze", path_of("qos-mismatch"), "--format", "html").stdout.split('class="finding"')[1:]
    assert [text.count('class="packet"') for text in findings] == [1] * 8
    assert all("at most 8 packets" in text for text in findings)


def test_the_plot_sums_up_the_quiet_topics():
    report = fleet(2, 10, 1).report()
    plot, busiest = plots.traffic(ReportIndex(report)), max(report.topics, key=lambda topic: topic.bytes)
    assert (plot.series[0].name, plot.series[-1].name) == (busiest.ros_name, "12 other topics")
    assert len(plot.series) == 8
    assert ",0 " in plot.series[-1].polygon and ",0 " not in plot.series[0].polygon


@needs_map
def test_the_map_nests_boxes_and_marks_broken_pairs():
    [whole] = maps.maps(ReportIndex(report_of("qos-mismatch")))
    assert {arrow.style: len(arrow.labels) for arrow in whole.arrows} == {"broken": 8, "ok": 4}
    assert [box.style.split()[0] for box in whole.boxes] == ["host", "process", "participant"] * 2
    for outer in whole.boxes:
        for box in outer.boxes:
            assert outer.x < box.x < box.x + box.width < outer.x + outer.width
            assert outer.y < box.y < box.y + box.height < outer.y + outer.height


@needs_map
def test_the_map_blames_no_bystander_of_a_failed_topic():
    network = Network()
    writer, fine, strict = (
        network.participant(f"10.0.0.{n}", name=name).live(0, 3)
        for n, name in enumerate(("writer", "fine", "strict"), 1)
    )
    writer.endpoint(1, 0x103, "t", to=fine, reliable=False)
    fine.endpoint(1, 0x104, "t", to=writer, reliable=False)
    strict.endpoint(1, 0x104, "t", to=writer)
    [whole] = maps.maps(ReportIndex(network.report()))
    assert {arrow.head.lines[0]: arrow.style for arrow in whole.arrows} == {"fine": "ok", "strict": "broken"}


def tangle(seed):
    chance, network = random.Random(seed), Network()
    hosts = chance.choice([1, 2, 4, 30])
    addresses = [f"10.0.{chance.randrange(hosts)}.1" for _ in range(chance.choice([3, 8, 20, 60]))]
    members = [
        network.participant(ip, prefix=fast_prefix(ip, chance.randrange(5) + 1, n)).live(0, 1)
        for n, ip in enumerate(addresses)
    ]
    for number in range(chance.choice([10, 30, 90])):
        entity, topic = (number + 1) << 8 | chance.choice([3, 4]), f"t{chance.randrange(8)}"
        chance.choice(members).endpoint(0.5, entity, topic, reliable=chance.random() < 0.7)
    return network.report()


@needs_map
@pytest.mark.parametrize("seed", range(8))
def test_a_map_of_any_tangle_is_bounded_and_whole(seed):
    for drawn in maps.maps(ReportIndex(tangle(seed))):
        assert sum(not box.boxes for box in drawn.boxes) <= maps.MOST_BOXES
        assert len(drawn.arrows) <= maps.MOST_ARROWS
        assert all(arrow.path for arrow in drawn.arrows)


def test_without_graphviz_the_page_names_the_extra(run, monkeypatch):
    monkeypatch.setattr("rtpslens.page.document.find_spec", lambda name: None)
    result = run("analyze", path_of("healthy"), "--format", "html")
    assert "pip install '.[map]'" in result.stderr
    assert '<details id="hosts" open>' in result.stdout


def test_a_narrowed_page_says_so(run):
    html = run("analyze", path_of("qos-mismatch"), "--format", "html", "--topic", "/topic_3").stdout
    assert "only what concerns /topic_3" in html
    assert "topic_7" not in html


def test_a_capture_without_rtps_gives_a_page_that_says_so():
    analysis = Analysis([source_of(io.BytesIO(pcap([])))]).run()
    assert "holds no frames" in page.render(analysis.report(), packets.Packets(), [])


def test_other_formats_do_not_load_the_page():
    command = [sys.executable, "-X", "importtime", "-m", "rtpslens", "analyze", path_of("healthy")]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "rtpslens.report" in loaded
    assert not re.search(r"rtpslens\.page|jinja2", loaded)
