"""The inspector, driven by Textual's pilot and judged by what is on its screen."""

import asyncio
import gzip
import html
import io
import os
import re
import select
import signal
import stat
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

import rtpslens
from recordings import CAPTURES, frames_of, path_of, pcap, report_of, zstd
from rtpslens.common.files import Inputs
from rtpslens.common.time_span import TimeSpan
from rtpslens.packets import FIELDS, Filter, detail, summaries
from rtpslens.report.view.index import ReportIndex
from rtpslens.tui import queries
from rtpslens.tui.app import Inspector
from rtpslens.tui.completion import offers
from rtpslens.tui.frame_store import chunk_at
from rtpslens.tui.recording import Recording
from rtpslens.tui.report_trees import ReportTrees
from rtpslens.tui.rows import rows_of
from rtpslens.tui.selection import FrameSelection
from rtpslens.tui.tasks import Save
from simulation import Network

WIDE = (170, 50)
CHARACTER_WIDTH = 12.2


def screen_text(app):
    """Rebuild the text from Textual's screenshot, which is the one public way to what is on the screen."""
    lines, pattern = defaultdict(str), r'<text [^>]* x="([\d.]+)" y="([\d.]+)" textLength[^>]*>(.*?)</text>'
    for x, y, text in re.findall(pattern, app.export_screenshot()):
        lines[y] = lines[y].ljust(round(float(x) / CHARACTER_WIDTH)) + html.unescape(text).replace("\xa0", " ")
    return "\n".join(lines.values())


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def screen(self):
        return screen_text(self.app)

    @property
    def listed(self):
        return re.findall(r"([\d:]+) +\d+\.\d{6} ", self.screen)

    @property
    def chosen(self):
        batch, row = self.app.packets.frame()
        return int(batch.all_frames.number[row])

    @property
    def marked(self):
        pane = self.app.octets
        return pane.data[pane.marked.start : pane.marked.stop]

    async def until(self, condition):
        deadline = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < deadline and self.app.is_running, self.screen
            await self.pilot.pause(0.02)

    async def sees(self, text):
        await self.until(lambda: text in self.screen)

    async def press(self, keys):
        await self.pilot.press(*keys.split())

    async def enters(self, key, text):
        await self.press(key)
        self.app.focused.value = text
        await self.pilot.pause()
        await self.press("enter")


def drive(script, *captures, size=(80, 24), guard=(), **options):
    async def run(recording):
        app = Inspector(recording, inputs=Inputs(guard))
        async with app.run_test(size=size) as pilot:
            user = User(app, pilot)
            await user.until(
                lambda: (
                    recording.is_live
                    or (not recording.is_reading and not recording.frames)
                    or (not recording.is_reading and app.packets.count == recording.frames)
                )
            )
            await script(user)

    with closing(Recording(captures, **options)) as recording:
        asyncio.run(run(recording))
    assert recording.failure is None, recording.failure


def read(*captures):
    recording = Recording(captures)
    recording.proceed.set()
    while recording.is_reading and not recording.failure:
        time.sleep(0.005)
    return closing(recording)


def matches(recording, text):
    choose = Filter(text)
    return [number for batch in recording.store for number in choose(batch).frames.number.tolist()]


def every(items):
    for item in items:
        yield item
        yield from every(item.children() if item.children else ())


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("rtpslens.packets.reader.BATCH_BYTES", 8000)
    monkeypatch.setattr("rtpslens.tui.file_index.CHUNK_BYTES", 4000)


def test_the_three_panes_keep_in_step(small_batches):
    async def script(user):
        await user.sees("295 frames")
        assert user.listed == [str(number) for number in range(1, 10)]
        await user.press("pagedown down")
        assert (user.chosen, user.listed[0]) == (11, "10")
        await user.press("end")
        assert (user.chosen, user.listed[-1]) == (295, "295")
        await user.enters("g", "200")
        await user.until(lambda: user.chosen == 200 and user.app.octets.data == frames_of("healthy")[199].data)
        await user.press("tab up up")
        assert user.marked.hex() == "010f13dad159780900000000"
        await user.press("right")
        await user.sees("hostId: 0x010f13da")
        await user.press("equals_sign")
        await user.sees("rtps.guidPrefix.src == 010f13dad159780900000000")
        await user.until(lambda: user.app.packets.selection.progress is None and "200" in user.listed)
        await user.enters("g", "1")
        await user.sees("The filter hid that frame")
        await user.enters("g", "1.057s")
        await user.until(lambda: user.chosen == 205)
        for text, answer in (("296", "No frame 296"), ("0", "No frame 0"), ("[b]x", '"[b]x" is neither')):
            await user.enters("g", text)
            await user.sees(answer)

    drive(script, path_of("healthy"))


def test_the_mouse():
    async def script(user):
        await user.pilot.click("#packets", (20, 3))
        assert user.chosen == 3
        await user.press("z")
        await user.until(lambda: len(user.listed) > 40)
        await user.press("z")
        await user.pilot.click("#detail", (9, 1))
        await user.pilot.click("#bytes", (7 + 3 * 2, 6))
        await user.until(lambda: user.marked == b"RTPS")
        await user.pilot.click("#network", (12, 2), times=2)
        await user.sees("rtps.guidPrefix == ")
        await user.pilot.click(".tab", (2, 0))
        await user.sees("Its frames")
        await user.pilot.click("#keys", (3, 0))
        await user.sees("Keys and colours")
        await user.press("escape t")
        assert not user.app.current_theme.dark

    drive(script, path_of("healthy"), size=WIDE)


def test_the_filter_bar_completes_and_finds_fault(run):
    expected = run("packets", path_of("healthy"), "-Y", 'rtps.topic == "rt/rosout"', "-Tfields", "-eframe.number")

    async def script(user):
        await user.press("slash t o p i")
        await user.sees('there is no field "topi"')
        await user.press("enter")
        assert user.app.bar.has_focus and not user.app.packets.selection.choose
        await user.sees("rtps.topic ")
        await user.press("down down enter equals_sign equals_sign r o s o tab")
        assert user.app.bar.value == 'rtps.topic=="rt/rosout"'
        await user.press("enter")
        await user.sees(f"{len(expected.stdout.split())} of 295 frames")
        assert user.listed == expected.stdout.split()[:9]
        await user.press("escape")
        await user.until(lambda: user.app.packets.count == 295)
        await user.press("backspace")
        await user.sees(" of 295 frames")
        await user.enters("slash", "frame.len > 9999")
        await user.sees("No frame matches")
        await user.press("down end f equals_sign tab right")

    drive(script, path_of("healthy"))


@pytest.mark.parametrize(
    ("before", "first"),
    [
        ("udp && !rtps.rese", "rtps.resend"),
        ("rtps.sm.id == ackn", "ACKNACK"),
        ("rtps.sm.id in {DATA, HEA", "HEARTBEAT"),
        ('rtps.participant != "pl', '"planner"'),
        ('frame contains "a && rt', None),
        ("frame.len > 1", None),
    ],
)
def test_completion(before, first):
    assert next((offer.text for offer in offers(before, report_of("healthy"))[1]), None) == first


def test_search_follow_and_save(tmp_path, small_batches):
    saved = tmp_path / "shown.pcapng"
    with_text = [n for n, frame in enumerate(frames_of("healthy"), 1) if b"sample 19\0" in frame.data]

    async def script(user):
        await user.enters("s", "who HAS")
        await user.until(lambda: user.chosen == 7)
        await user.enters("s", b"sample 19\0".hex(":"))
        await user.until(lambda: user.chosen == with_text[0])
        await user.press("N")
        await user.sees("wrapped round")
        assert user.chosen == with_text[-1]
        await user.enters("s", "[nowhere]")
        await user.sees('No frame shown has "[nowhere]"')
        await user.press("f")
        await user.sees("of rt/rosout, and its readers")
        await user.press("end enter")
        await user.until(lambda: user.app.packets.selection.choose and user.app.packets.selection.progress is None)
        for path, answer in ((path_of("healthy"), "/"), (tmp_path / "no" / "x", "cannot write"), (saved, "Saved")):
            await user.enters("w", str(path))
            await user.until(lambda answer=answer: user.app.status.text.plain.startswith(answer))
        assert rtpslens.analyze(saved).capture.frames == user.app.packets.count > 20
        assert stat.S_IMODE(saved.stat().st_mode) == 0o600
        before = saved.read_bytes()
        await user.press("escape")
        await user.enters("w", str(saved))
        await user.press("enter")
        assert saved.read_bytes() == before
        await user.enters("w", str(saved))
        await user.press("down enter")
        await user.sees("Saved 295 frames")

    drive(script, path_of("healthy"), guard=(path_of("healthy"),))


def test_findings_topics_and_evidence_at_80_by_24(small_batches):
    report = report_of("qos-mismatch")

    async def script(user):
        await user.press("2")
        await user.sees(f"evidence: {report.hosts[0].evidence[0]}")
        await user.press("4 down")
        await user.sees("Fix: ")
        await user.press("enter")
        await user.until(lambda: user.listed == [str(number) for number in sorted(report.findings[1].frames)])
        await user.press("3 right")
        await user.sees("match: failed")
        await user.press("down enter")
        await user.sees("rtps.writer_guid == ")
        await user.sees("DATA(w)")

    drive(script, path_of("qos-mismatch"))


def test_several_files_one_of_them_compressed(tmp_path):
    frames = frames_of("qos-mismatch")
    (tmp_path / "a").write_bytes(pcap(frames[:30]))
    (tmp_path / "b.gz").write_bytes(gzip.compress(pcap(frames[30:])))

    async def script(user):
        await user.until(lambda: user.listed[:1] == ["2:1"])
        await user.enters("g", "1:3")
        await user.until(lambda: user.app.packets.position == 32)
        await user.press("4 enter")
        cited = report_of("qos-mismatch").findings[0].frames
        await user.until(lambda: user.listed == [f"1:{n - 30}" if n > 30 else f"2:{n}" for n in cited])

    drive(script, tmp_path / "b.gz", tmp_path / "a")


def test_captured_text_stays_text():
    name, topic = "[red]x[/][@click=app.quit]\x1b[2J", 'rt/[/b]"\\\x1b]0;\x07\x9b\u202e:smile:'
    network = Network()
    writer, reader = (network.participant(f"10.0.0.{n}", name=name).announce(0) for n in (1, 2))
    writer.endpoint(0.1, 0x103, topic, to=reader, reliable=False)
    reader.endpoint(0.2, 0x104, topic, to=writer)
    writer.send(0.3, writer.data(0x103, 1), to=reader, user=True)

    async def script(user):
        for keys, text in (
            ("end", "DATA -> rt/[/b]"),
            ("tab up up up right", r"Participant name: [red]x[/][@click=app.quit]\x1b[2J"),
            ("f", r"Sender [red]x[/]"),
            ("escape 2 down down", "Participant [red]x[/]"),
            ("4", "qos-incompatible  since"),
            ("3", r"Topic /[/b]"),
            ("enter", "3 of 7 frames"),
            ("slash ctrl+u r o s full_stop t o p i c equals_sign equals_sign", r'"/[/b]\"\\\x1b]0;'),
        ):
            await user.press(keys)
            await user.sees(text)
            assert user.screen.replace("\n", "").isprintable()

    drive(script, pcap(network.capture()), size=(170, 60))


def test_live_follows_pauses_and_drops():
    reading, writing = os.pipe()
    frames = frames_of("healthy")

    async def script(user):
        async def send(count):
            await asyncio.to_thread(os.write, writing, pcap(frames[user.app.recording.store.frames :][:count])[24:])

        await user.sees("Waiting for frames")
        os.write(writing, pcap([]))
        await send(20)
        await user.until(lambda: user.listed[-1:] == ["20"])
        await user.press("p")
        await send(20)
        await user.sees("Paused, 20 more")
        assert user.listed[-1] == "20"
        await user.press("p")
        await user.until(lambda: user.chosen == 40)
        await user.press("up")
        await send(20)
        await user.sees("Live, End follows · 60 frames")
        assert (user.chosen, user.listed[-1]) == (39, "40")
        await user.press("end")
        for total in range(70, 130, 10):
            await send(10)
            await user.until(lambda total=total: user.chosen == total)
        await user.sees("100 frames · oldest 20 dropped")
        await user.press("p")
        for total in range(130, 160, 10):
            await send(10)
            await user.sees(f"Paused, {total - 120} more")
        await user.press("home")
        assert user.chosen == 21
        await user.press("p")
        await user.sees("oldest 70 dropped")
        os.close(writing)
        await user.sees("Ended")

    with os.fdopen(reading, "rb", buffering=0) as pipe:
        drive(script, pipe, keep=100_000)


def test_the_last_report_puts_a_pipe_that_was_appended_out_of_order_in_order():
    frames, (reading, writing) = frames_of("healthy"), os.pipe()
    with os.fdopen(reading, "rb", buffering=0) as pipe, closing(Recording([pipe])) as recording:
        recording.proceed.set()
        with os.fdopen(writing, "wb") as sender:
            sender.write(pcap(frames[150:] + frames[:150]))
        deadline = time.monotonic() + 60
        while recording.is_reading and not recording.failure and time.monotonic() < deadline:
            time.sleep(0.01)
        assert [row.rule for row in recording.report.findings] == [row.rule for row in report_of("healthy").findings]


def test_a_filter_takes_in_frames_whose_name_came_later(small_batches):
    network = Network()
    writer = network.participant("10.0.0.1").announce(0)
    for sn in range(1, 101):
        writer.send(sn / 100, writer.data(0x103, sn), user=True)
    early = pcap(network.capture())
    writer.endpoint(2, 0x103, "late")
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb", buffering=0) as pipe, closing(Recording([pipe])) as recording:
        recording.proceed.set()
        selection, deadline = FrameSelection(recording, Filter('rtps.topic == "late"')), time.monotonic() + 20
        os.write(writing, early)
        while (recording.frames < 101 or selection.progress is not None) and time.monotonic() < deadline:
            time.sleep(0.01)
        os.write(writing, pcap(network.capture())[len(early) :])
        os.close(writing)
        while len(selection) < 100 and time.monotonic() < deadline:
            time.sleep(0.01)
            selection.refresh()
        assert len(selection) == 100


@pytest.mark.parametrize(
    ("content", "text"),
    [(pcap([]), "No frames."), (pcap(frames_of("healthy")[:5])[:-9], "capture is cut off")],
    ids=["empty", "cut"],
)
def test_captures_with_little_in_them(tmp_path, monkeypatch, content, text):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "capture").write_bytes(content)

    async def script(user):
        await user.sees(text)
        await user.press("down end tab down right 2 enter 3 4 f 1 b b")

    drive(script, "capture")


@pytest.mark.parametrize(
    "path",
    [*sorted(CAPTURES.glob("*.pcap*"))[::3], CAPTURES / "ros2" / "tf-two-parents.pcap.zst"],
    ids=lambda path: path.name,
)
def test_it_reports_what_analyze_does_and_every_line_leads_to_frames(path):
    with read(path) as recording:
        assert recording.report.to_json() == rtpslens.analyze(path).to_json()
        trees = ReportTrees(ReportIndex(recording.report))
        assert all(item.value.about().plain for item in every([*trees.timeline(), *trees.ros()]))
        items = every([*trees.findings(), *trees.network(), *trees.topics()])
        for item in [item for item in items if not item.label.plain.endswith(" stock")][:12]:
            found, finding = matches(recording, item.value.query()), item.value.finding
            assert item.value.about().plain
            assert found == sorted(set(finding.frames)) if finding and finding.frames else found, item.label


def test_each_life_of_a_prefix_has_its_own_frames():
    with read(path_of("guid-reuse-restart")) as recording:
        report = recording.report
        second = next(row for row in report.participants if row.life == 2)
        participants = [row for row in report.participants if row.guid_prefix == second.guid_prefix]
        before, after = (matches(recording, queries.of_participants(report, [row])) for row in participants[:2])
        assert max(before) < min(after) == second.first_frame


@pytest.mark.parametrize("name", ["healthy", "large-samples", "ipv6"])
def test_filtering_by_any_field_keeps_its_frame(name):
    def nodes(parents):
        return [node for parent in parents for node in [parent, *nodes(parent.children)]]

    with read(path_of(name)) as recording:
        for position in (0, 59, recording.frames - 20):
            chunk = recording.chunks[chunk_at(recording.chunks, position)]
            batch, row = recording.store.read(chunk), position - chunk.first
            for node in nodes(detail(batch, row).nodes):
                text = queries.of_node(batch, row, node)
                assert row in Filter(text)(batch).frames.frame if node.name else not text, text


@pytest.mark.parametrize("name", ["lossy-link", "large-samples", "tcp-cyclone", "any-interface"])
def test_a_plain_file_is_read_in_place_and_any_chunk_is_as_in_one_reading(tmp_path, monkeypatch, small_batches, name):
    def contents(batch):
        return [*summaries(batch), *FIELDS["frame.time_delta"].column(batch).values.tolist(), len(batch.assembled)]

    def refuse(*arguments, **options):
        raise AssertionError("a temporary file")

    with path_of(name).open("rb") as file:
        (path := tmp_path / "plain").write_bytes(zstd.open(file).read() if ".zst" in file.name else file.read())
    monkeypatch.setattr("tempfile.TemporaryFile", refuse)
    with read(path) as recording:
        while recording.chunks[-1].extent is None and not recording.failure:
            time.sleep(0.005)
        path.unlink()
        in_order = list(map(contents, recording.store))
        assert len(in_order) > 1
        assert [contents(recording.store.read(chunk)) for chunk in recording.chunks[::-1]] == in_order[::-1]


def test_a_file_that_is_cut_while_it_is_open_ends_with_an_error(tmp_path, small_batches):
    (path := tmp_path / "run.pcap").write_bytes(path_of("healthy").read_bytes())

    async def script(user):
        await user.until(lambda: user.app.recording.chunks[-1].extent)
        path.write_bytes(b"")
        user.app.recording.store.recall.cache_clear()
        await user.press("end")

    with pytest.raises(AssertionError, match="was changed while it was open"):
        drive(script, path)


def test_the_ros_panel_its_search_and_the_timeline():
    async def script(user):
        await user.press("6")
        await user.sees("/robot1/reset_odom  failed  2 unanswered")
        await user.press("down down right")
        await user.sees("→ /robot1/navigate  ok")
        await user.press("2")
        await user.enters("s", "VIEWER")  # the participant is "/mission +1"
        await user.sees("Node /viewer")
        await user.enters("s", "unanswered  /mission called")
        await user.sees("service-unanswered  since 3.5 s")
        await user.press("5")
        await user.until(lambda: re.search(r"\|0 s.*\n.*▲─+ service-unanswered", user.screen))
        await user.press("down enter")
        await user.until(lambda: user.listed == [str(n) for n in sorted(user.app.recording.report.findings[0].frames)])
        assert {row.colour for row in rows_of(*first_row(user.app))} == {"bold magenta"}

    def first_row(app):
        batch, row = app.packets.frame()
        return batch, [row]

    drive(script, CAPTURES / "ros2" / "service-never.pcap.zst", size=(200, 50))


def test_live_topics_show_their_current_rates_the_busiest_first():
    network = Network()
    writer = network.participant("10.0.0.1").live(0, 10)
    for entity, topic, times in ((0x103, "early", range(10, 500)), (0x203, "late", range(10, 1000, 10))):
        writer.endpoint(0, entity, topic, reliable=False)
        for sn, time_ in enumerate(times, 1):
            writer.send(time_ / 100, writer.data(entity, sn), user=True)
    index = ReportIndex(network.report())
    late, early = (item.label.plain.split() for item in ReportTrees(index, pace="flowing").topics())
    assert not any("Hz" in item.label.plain for item in ReportTrees(index, pace="quiet").topics())
    assert (float(late[0]), late[4], early[0]) == (pytest.approx(10, abs=1), "late", "early")


def test_a_span_narrows_the_report():
    async def script(user):
        assert user.app.recording.report.capture.notes == [
            "This covers only the frames from 2 s to 3 s, with names from all of them."
        ]

    drive(script, path_of("id-reuse"), span=TimeSpan(2, 3))


def test_a_pattern_that_runs_away_is_given_up():
    network = Network()
    network.participant("10.0.0.1", name="a" * 200 + "!").announce(0, 1)

    async def script(user):
        await user.enters("slash", 'rtps.param.entityName matches "^(a|aa)+$"')
        await user.until(lambda: user.app.packets.selection.error)
        await user.sees(user.app.packets.selection.error[:40])
        await user.press("escape")
        await user.until(lambda: user.listed == ["1", "2"])

    drive(script, pcap(network.capture()))


def test_a_full_disk_leaves_what_was_read(small_batches):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (9000, limits[1]))
    try:
        with read(path_of("healthy"), pcap([])) as recording:
            problems, numbers = recording.problems, matches(recording, "frame")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "TMPDIR" in problems[0] and 0 < len(numbers) == numbers[-1] < 295


@contextmanager
def on_a_terminal(folder):
    """Run `view -` on the healthy capture, from a pipe that stays open. Yield the process and the terminal."""
    master, side = pytest.importorskip("pty").openpty()
    command, environment = [sys.executable, "-m", "rtpslens", "view", "-"], {**os.environ, "TMPDIR": str(folder)}
    with (
        os.fdopen(master, "r+b", buffering=0) as terminal,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=side, stderr=side, env=environment) as process,
    ):
        try:
            process.stdin.write(path_of("healthy").read_bytes())
            process.stdin.flush()
            drawn = b""
            while b"295 frames" not in drawn:
                assert select.select([terminal], [], [], 20)[0], drawn
                drawn += terminal.read(1 << 16)
            yield process, terminal
        finally:
            process.kill()
            os.close(side)


def drawn_until_the_end(process, terminal):
    deadline, drawn = time.monotonic() + 20, b""
    while time.monotonic() < deadline:
        if select.select([terminal], [], [], 0.05)[0]:
            drawn += terminal.read(1 << 16)
        elif process.poll() is not None:
            break
    return drawn


def test_keys_come_from_the_terminal_while_the_capture_comes_from_a_pipe(tmp_path):
    with on_a_terminal(tmp_path) as (process, terminal):
        terminal.write(b"q")
        drawn_until_the_end(process, terminal)
        assert process.poll() == 0


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_gives_the_terminal_back_and_leaves_no_file(tmp_path, name):
    with on_a_terminal(tmp_path) as (process, terminal):
        process.send_signal(getattr(signal, name))
        assert b"\x1b[?1049l" in drawn_until_the_end(process, terminal)  # back from the alternate screen
        assert (process.poll(), list(tmp_path.iterdir())) == (130, [])


def test_it_ends_when_its_terminal_is_gone(tmp_path):
    with on_a_terminal(tmp_path) as (process, terminal):
        terminal.close()
        process.send_signal(signal.SIGHUP)
        process.wait(20)
        assert list(tmp_path.iterdir()) == []


def test_closing_gives_up_a_save_and_leaves_no_file(tmp_path):
    with read(path_of("healthy")) as recording, recording.lock:  # holds up the save's filter
        recording.spawn(Save(FrameSelection(recording, Filter("rtps")), tmp_path / "shown.pcapng").run)
        while not any(str(tmp_path) in os.path.realpath(file) for file in Path("/proc/self/fd").iterdir()):
            time.sleep(0.005)
        recording.is_closed = True
    assert list(tmp_path.iterdir()) == []


def test_it_refuses_what_it_cannot_show(run):
    for arguments, cause in (([], "needs a terminal"), (["-Y", "rtps.topik"], "did you mean rtps.topic?")):
        result = run("view", path_of("healthy"), *arguments)
        assert (result.exit_code, cause in result.stderr) == (2, True)
    with read(io.BytesIO(b"not a capture at all, really")) as recording:
        assert "not a pcap" in str(recording.failure)


def test_members_are_shown_completed_and_filtered_by():
    async def script(user):
        await user.enters("slash", "dds.message")
        await user.until(lambda: user.app.details.item and user.app.details.item.value.name.startswith("dds.data."))
        member, shown = user.app.details.item.value, user.app.packets.count
        await user.sees(f"{member.label}: {member.text}")
        await user.press("equals_sign")
        await user.until(
            lambda: user.app.bar.value.startswith(f"{member.name} == ") and 0 < user.app.packets.count < shown
        )
        await user.press("slash ctrl+u d d s full_stop d a t a full_stop")
        await user.sees("A member")
        await user.press("escape")
        await user.enters("slash", "dds.data.no_such_member > 1")
        await user.sees('no type in the capture has the member "dds.data.no_such_member"')

    drive(script, CAPTURES / "dds" / "types-connext-connext-xcdr1.pcap.zst", size=WIDE)


def test_a_compressed_file_that_was_appended_out_of_order_gets_the_report_of_analyze():
    with read(path := CAPTURES / "faults" / "appended.pcapng.zst") as recording:
        assert recording.report.to_json() == rtpslens.analyze(path).to_json()
